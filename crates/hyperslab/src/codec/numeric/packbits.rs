//! numcodecs' `packbits`: the number of padding bits, then eight booleans a byte, highest bit first.

use crate::Result;
use crate::codec::{Codec, room};

#[derive(Debug)]
pub struct PackBits;

impl Codec for PackBits {
    fn name(&self) -> String {
        "packbits".into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        let [padding @ 0..8, packed @ ..] = stored else {
            bail!(Corrupt, "the count of padding bits is wrong")
        };
        let out = room(out, packed.len().saturating_mul(8).saturating_sub((*padding).into()))?;
        for (booleans, byte) in out.chunks_mut(8).zip(packed) {
            booleans.iter_mut().zip((0..8).rev()).for_each(|(boolean, bit)| *boolean = byte >> bit & 1);
        }
        Ok(out.len())
    }

    fn can_encode(&self) -> bool {
        true
    }

    fn encode(&self, decoded: &[u8], out: &mut Vec<u8>) -> Result<()> {
        ensure!(decoded.iter().all(|&byte| byte <= 1), Invalid, "only the values 0 and 1 can be stored");
        out.clear();
        out.push((decoded.len().next_multiple_of(8) - decoded.len()) as u8);
        out.extend(decoded.chunks(8).map(|booleans| {
            booleans.iter().zip((0..8).rev()).fold(0, |byte, (boolean, bit)| byte | boolean << bit)
        }));
        Ok(())
    }

    fn stored_size(&self, decoded: usize) -> Option<usize> {
        Some(1 + decoded.div_ceil(8))
    }
}
