//! Filters between stored bytes and elements, shared by all formats. One file a codec.
//!
//! A codec verifies every checksum that its stream carries, never writes past the room that it
//! is given, and answers damaged input with an error.

mod arithmetic;
mod bit_field;
pub mod bits;
mod bitshuffle;
mod block;
mod blosc;
mod bzip2;
mod cast_value;
pub mod checksum;
mod contract;
#[cfg(test)]
mod damage_tests;
mod deflate;
mod fastlz;
mod imcomp;
mod inflater;
mod input;
mod jpeg;
mod jpeg_ls;
mod lz4;
mod lzf;
mod lzma;
mod nbit;
mod number;
mod packbits;
mod pass_through;
mod pcodec;
mod pipeline;
pub mod planes;
mod resumable;
mod run_length;
mod scale_offset;
mod scratch;
mod shuffle;
mod skipping_huffman;
mod stream;
mod szip;
mod szip_hdf4;
mod unavailable;
mod zfp;
mod zstd;

pub use arithmetic::Arithmetic;
pub use bit_field::BitField;
pub use bitshuffle::Bitshuffle;
pub use blosc::{Blosc, Blosc2, BloscCompressor, BloscShuffle};
pub use bzip2::Bzip2;
pub use cast_value::CastValue;
pub use checksum::{Checksum, Location};
pub use contract::{Arrangement, Codec, copy_into, overflow, room};
pub use deflate::Deflate;
pub use imcomp::Imcomp;
pub use jpeg::Jpeg;
pub use jpeg_ls::JpegLs;
pub use lz4::Lz4;
pub use lzf::Lzf;
pub use lzma::{Lzma, LzmaFilter};
pub use nbit::Nbit;
pub use number::{Number, NumberKind, Value as Numeric};
pub use packbits::PackBits;
pub use pass_through::PassThrough;
pub use pcodec::Pcodec;
pub use pipeline::Pipeline;
pub use resumable::{Opening, Progress, Resumable};
pub use run_length::RunLength;
pub use scale_offset::ScaleOffset;
pub use scratch::Scratch;
pub use shuffle::Shuffle;
pub use skipping_huffman::SkippingHuffman;
pub use szip::Szip;
pub use szip_hdf4::SzipHdf4;
pub use unavailable::Unavailable;
pub use zfp::Zfp;
pub use zstd::Zstd;
