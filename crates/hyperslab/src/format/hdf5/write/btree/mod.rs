//! Insertion into the two kinds of B-tree.

pub mod v1;
pub mod v2;
