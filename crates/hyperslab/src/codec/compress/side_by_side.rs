//! Decodes the independent blocks of one large chunk on several threads.

use crate::Result;
use crate::codec::input::Input;
use crate::runtime;

/// Blocks go to a thread in lots of about this size, which take longer than waking it.
const LOT_BYTES: usize = 256 << 10;

/// Calls `decode` with the number and the room of each block of `out`. `block_size` is not zero.
pub fn decode_blocks(
    out: &mut [u8],
    block_size: usize,
    decode: &(dyn Fn(usize, &mut [u8]) -> Result<()> + Sync),
) -> Result<()> {
    let decode_lot = |start: usize, out: &mut [u8]| {
        (start / block_size..)
            .zip(out.chunks_mut(block_size))
            .try_for_each(|(number, block)| decode(number, block))
    };
    if out.len() < 2 * LOT_BYTES {
        return decode_lot(0, out);
    }
    runtime::for_each_part(out, LOT_BYTES.next_multiple_of(block_size), decode_lot)
}

/// The stored bytes of `count` blocks, each of which follows its big-endian size.
pub fn sized_blocks<'a>(input: &mut Input<'a>, count: usize) -> Result<Vec<&'a [u8]>> {
    (0..count).map(|_| input.size_be(4).and_then(|size| input.take(size))).collect()
}
