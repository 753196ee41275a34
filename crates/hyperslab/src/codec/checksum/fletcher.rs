//! Fletcher-32 as HDF5 defines it: big-endian words, summed with end-around carry.

/// Words are summed in independent columns, which the compiler turns into vectors.
const LANES: usize = 16;
/// The rows that can be summed before a column of 32 bits might overflow.
const ROWS: usize = 256;

pub fn fletcher32(data: &[u8]) -> u32 {
    let (rows, tail) = data.as_chunks::<{ 2 * LANES }>();
    let (mut low, mut high) = (0, 0);
    for block in rows.chunks(ROWS) {
        let (sums, running) = sum_columns(block);
        high += low * (block.len() * LANES) as u64;
        for lane in 0..LANES {
            low += u64::from(sums[lane]);
            high += LANES as u64 * u64::from(running[lane]) - lane as u64 * u64::from(sums[lane]);
        }
        (low, high) = (fold(low), fold(high));
    }
    for word in tail.chunks(2) {
        low += u64::from(u16::from_le_bytes([word[0], word.get(1).copied().unwrap_or(0)]));
        high += low;
    }
    // Modulo 65535, swapping the bytes of a sum is the same as swapping those of every word.
    let half = |sum| u32::from((fold(sum) as u16).swap_bytes());
    half(high) << 16 | half(low)
}

fn sum_columns(rows: &[[u8; 2 * LANES]]) -> ([u32; LANES], [u32; LANES]) {
    let (mut sums, mut running) = ([0; LANES], [0; LANES]);
    for row in rows {
        let words: [u16; LANES] = bytemuck::cast(*row);
        for lane in 0..LANES {
            sums[lane] += u32::from(u16::from_le(words[lane]));
            running[lane] += sums[lane];
        }
    }
    (sums, running)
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
    fn columns_agree_with_the_definition() {
        let mixed: Vec<u8> = (0..20_001_u32).map(|i| (i.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
        for data in [mixed, vec![0xff; 20_001], vec![0; 20_001]] {
            for length in (0..70).chain([8191, 8192, 8193, 20_001]) {
                assert_eq!(fletcher32(&data[..length]), word_by_word(&data[..length]), "{length} bytes");
            }
        }
    }
}
