//! Fletcher-32 as HDF5 defines it: big-endian words, summed with end-around carry.

/// The words that can be weighted and summed within 32 bits.
const BLOCK: usize = 256;

/// How often each word of a block enters the sum of running sums.
const WEIGHTS: [u16; BLOCK] = {
    let (mut weights, mut index) = ([0; BLOCK], 0);
    while index < BLOCK {
        weights[index] = (BLOCK - index) as u16;
        index += 1;
    }
    weights
};

pub fn fletcher32(data: &[u8]) -> u32 {
    let (words, odd_byte) = data.as_chunks::<2>();
    let last = odd_byte.first().map(|&byte| [byte, 0]);
    let (mut low, mut high) = (0, 0);
    for block in words.chunks(BLOCK).chain([last.as_slice()]) {
        let (sum, weighted) = sum_block(block);
        high = fold(high + low * block.len() as u64 + u64::from(weighted));
        low = fold(low + u64::from(sum));
    }
    // Modulo 65535, swapping the bytes of a sum is the same as swapping those of every word.
    u32::from((high as u16).swap_bytes()) << 16 | u32::from((low as u16).swap_bytes())
}

/// A dot product in place of a running sum, so that it vectorises.
fn sum_block(words: &[[u8; 2]]) -> (u32, u32) {
    words.iter().zip(&WEIGHTS[BLOCK - words.len()..]).fold((0, 0), |(sum, weighted), (&word, &weight)| {
        let word = u32::from(u16::from_le_bytes(word));
        (sum + word, weighted + word * u32::from(weight))
    })
}

/// Reduces modulo 65535. Only zero gives zero.
fn fold(sum: u64) -> u64 {
    sum.checked_sub(1).map_or(0, |less| less % 65535 + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn word_by_word(data: &[u8]) -> u32 {
        let (mut low, mut high) = (0, 0);
        for word in data.chunks(2) {
            low = fold(low + u64::from(u16::from_be_bytes([word[0], word.get(1).copied().unwrap_or(0)])));
            high = fold(high + low);
        }
        (high << 16 | low) as u32
    }

    #[test]
    fn blocks_agree_with_the_definition() {
        let mixed: Vec<u8> = (0..20_001_u32).map(|i| (i.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
        for data in [mixed, vec![0xff; 20_001], vec![0; 20_001]] {
            for length in (0..70).chain([8191, 8192, 8193, 20_001]) {
                assert_eq!(fletcher32(&data[..length]), word_by_word(&data[..length]), "{length} bytes");
            }
        }
    }
}
