//! Filters between stored bytes and elements, shared by all formats. One file a codec.
//!
//! A codec verifies every checksum that its stream carries, never writes past the room that it
//! is given, and answers damaged input with an error.

pub mod bits;
pub mod checksum;
mod compress;
mod contract;
#[cfg(test)]
mod damage_tests;
pub mod grib;
mod image;
mod input;
mod numeric;
mod pipeline;
pub mod planes;
mod resumable;
mod scratch;
mod shuffle;
mod unavailable;

pub use checksum::{Checksum, Location};
pub use compress::bitshuffle::Bitshuffle;
pub use compress::blosc::{Blosc, Blosc2, BloscCompressor, BloscShuffle};
pub use compress::bzip2::Bzip2;
pub use compress::deflate::Deflate;
pub use compress::lz4::Lz4;
pub use compress::lzf::Lzf;
pub use compress::lzma::{Lzma, LzmaFilter};
pub use compress::run_length::RunLength;
pub use compress::skipping_huffman::SkippingHuffman;
pub use compress::szip::{Ccsds, Szip};
pub use compress::szip_hdf4::SzipHdf4;
pub use compress::zstd::Zstd;
pub use contract::{Arrangement, Codec, Wanted, copy_into, overflow, room};
pub use image::imcomp::Imcomp;
pub use image::jpeg::Jpeg;
pub use image::jpeg_ls::JpegLs;
pub use numeric::arithmetic::Arithmetic;
pub use numeric::bit_field::BitField;
pub use numeric::cast_value::CastValue;
pub use numeric::nbit::Nbit;
pub use numeric::number::{Number, NumberKind, Value as Numeric};
pub use numeric::packbits::PackBits;
pub use numeric::pass_through::PassThrough;
pub use numeric::pcodec::Pcodec;
pub use numeric::scale_offset::ScaleOffset;
pub use numeric::zfp::Zfp;
pub use pipeline::Pipeline;
pub use resumable::{Opening, Progress, Resumable};
pub use scratch::Scratch;
pub use shuffle::Shuffle;
pub use unavailable::Unavailable;
