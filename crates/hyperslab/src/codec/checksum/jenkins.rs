//! Bob Jenkins' lookup3 hash (`hashlittle`), which guards HDF5's metadata.

const BLOCK: usize = 12;

type State = [u32; 3];

/// The hash with a seed of zero.
pub fn lookup3(data: &[u8]) -> u32 {
    seeded(data, 0)
}

pub fn seeded(data: &[u8], seed: u32) -> u32 {
    let mut state = [0xdead_beef_u32.wrapping_add(data.len() as u32).wrapping_add(seed); 3];
    if data.is_empty() {
        return state[2];
    }
    // The last block is finished instead of mixed, even when it is full.
    let (body, tail) = data.split_at((data.len() - 1) / BLOCK * BLOCK);
    for block in body.as_chunks().0 {
        state = mix(absorb(state, *block));
    }
    let mut last = [0; BLOCK];
    last[..tail.len()].copy_from_slice(tail);
    finish(absorb(state, last))
}

#[inline]
fn absorb([a, b, c]: State, block: [u8; BLOCK]) -> State {
    let [x, y, z] = bytemuck::cast::<_, State>(block).map(u32::from_le);
    [a.wrapping_add(x), b.wrapping_add(y), c.wrapping_add(z)]
}

#[inline]
fn mix(state: State) -> State {
    [4, 6, 8, 16, 19, 4]
        .into_iter()
        .fold(state, |[a, b, c], turn| [b, c.wrapping_add(b), a.wrapping_sub(c) ^ c.rotate_left(turn)])
}

#[inline]
fn finish(state: State) -> u32 {
    let [_, last, _] = [14, 11, 25, 16, 4, 14, 24]
        .into_iter()
        .fold(state, |[a, b, c], turn| [b, (c ^ b).wrapping_sub(b.rotate_left(turn)), a]);
    last
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_the_published_values() {
        assert_eq!(lookup3(b""), 0xdead_beef);
        assert_eq!(lookup3(b"Four score and seven years ago"), 0x1777_0551);
        assert_eq!(seeded(b"Four score and seven years ago", 1), 0xcd62_8161);
    }
}
