//! The two kinds of B-tree. Both are searched for many keys at once and a level at a time, so a
//! node is read once a search, and a remote file takes one round trip a level.

pub mod v1;
pub mod v2;

use std::ops::Range;

use super::file::File;
use crate::Result;

/// The nodes of one level that a search must visit, each with the keys that lead to it.
struct Level<P>(Vec<(P, Range<usize>)>);

impl<P: PartialEq> Level<P> {
    /// Keys come in ascending order.
    fn add(&mut self, node: P, key: usize) {
        match self.0.last_mut() {
            Some((last, keys)) if *last == node && keys.end == key => keys.end += 1,
            _ => self.0.push((node, key..key + 1)),
        }
    }

    /// Nodes never overlap, so more of them than fit the file mean that some are shared or loop.
    fn check(&self, file: &File, node_size: u64, root: u64) -> Result<()> {
        let fits = (self.0.len() as u64).saturating_sub(1).saturating_mul(node_size) <= file.end()?;
        ensure!(
            fits,
            Corrupt,
            "cut off or damaged: the B-tree at offset {root} has more nodes than fit the file"
        );
        Ok(())
    }
}

/// How many of `0..len` satisfy `is_before`, which holds for a leading part of them.
pub fn partition_point(len: usize, mut is_before: impl FnMut(usize) -> Result<bool>) -> Result<usize> {
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = low + (high - low) / 2;
        if is_before(middle)? {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    Ok(low)
}
