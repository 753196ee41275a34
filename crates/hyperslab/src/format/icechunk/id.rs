//! The random bytes that name snapshots, manifests and chunks, and their form in file names.

use std::fmt::{self, Write};

/// Crockford's base 32.
const DIGITS: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";
const DIGIT_COUNT: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Id(pub [u8; 12]);

impl Id {
    pub fn parse(text: &str) -> Option<Self> {
        let digit = |letter: u8| DIGITS.iter().position(|&digit| digit == letter.to_ascii_uppercase());
        let letters: [u8; DIGIT_COUNT] = text.as_bytes().try_into().ok()?;
        let bits =
            letters.into_iter().try_fold(0, |bits, letter| Some(bits << 5 | digit(letter)? as u128))?;
        // The last digit is padded with four zeros.
        let bytes = (bits >> 4).to_be_bytes();
        bytes.last_chunk().filter(|_| bits.is_multiple_of(16)).copied().map(Self)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.0.iter().fold(0, |bits, &byte| bits << 8 | u128::from(byte)) << 4;
        (0..DIGIT_COUNT).rev().try_for_each(|n| f.write_char(DIGITS[(bits >> (5 * n)) as usize % 32].into()))
    }
}
