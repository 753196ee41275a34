//! The result of a typed read.

use std::ops::Deref;

/// Numbers in C order, with their shape. It derefs to a slice of them.
#[derive(Clone, Debug, PartialEq)]
pub struct Slab<T> {
    pub(super) shape: Vec<u64>,
    pub(super) values: Vec<T>,
}

impl<T> Slab<T> {
    /// The length of each axis.
    pub fn shape(&self) -> &[u64] {
        &self.shape
    }

    /// The numbers, without a copy.
    pub fn into_vec(self) -> Vec<T> {
        self.values
    }
}

impl<T> Deref for Slab<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.values
    }
}
