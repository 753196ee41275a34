//! General compressors, and the containers that hold their blocks.

pub(super) mod bitshuffle;
pub(super) mod block;
pub(super) mod blosc;
pub(super) mod bzip2;
pub(super) mod deflate;
pub(super) mod fastlz;
pub(super) mod inflater;
pub(super) mod lz4;
pub(super) mod lzf;
pub(super) mod lzma;
pub(super) mod run_length;
mod side_by_side;
pub(super) mod skipping_huffman;
pub(super) mod stream;
pub(super) mod szip;
pub(super) mod szip_hdf4;
pub(super) mod zstd;
