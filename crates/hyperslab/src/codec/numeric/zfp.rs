//! ZFP. HDF5 keeps the stream's header among the filter's parameters; numcodecs, in each chunk.
//!
//! There is no encoder: rewriting part of a lossy chunk would change the values around it.

use bytemuck::Pod;
use zfp_rs::{
    ZfpBitStream, ZfpConfig, ZfpFieldMetadata, ZfpFieldMut, ZfpHeaderMask, ZfpScalar, ZfpScalarType,
};

use crate::Result;
use crate::codec::input::damaged;
use crate::codec::scratch::zeroed;
use crate::codec::{Codec, room};

#[derive(Clone, Copy, Debug)]
struct Header {
    field: ZfpFieldMetadata,
    config: ZfpConfig,
}

impl Header {
    fn read(stream: &mut ZfpBitStream) -> Result<Self> {
        let header = stream.read_header(ZfpHeaderMask::FULL).map_err(damaged)?;
        let (field, config) = header.metadata.zip(header.config).ok_or_else(|| damaged("no header"))?;
        Ok(Self { field, config })
    }
}

#[derive(Debug)]
pub struct Zfp {
    header: Option<Header>,
    big_endian: bool,
}

impl Zfp {
    /// numcodecs' `zfpy`. Output is little-endian.
    pub fn numcodecs() -> Self {
        Self { header: None, big_endian: false }
    }

    /// The filter cut the header into `words` in its machine's byte order, which the array shares.
    pub fn hdf5(words: &[u32]) -> Result<Self> {
        let big_endian = words.first().is_some_and(|word| word.to_be_bytes().starts_with(b"zfp"));
        let spell = if big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
        let bytes: Vec<u8> = words.iter().copied().flat_map(spell).collect();
        Ok(Self { header: Some(Header::read(&mut open(&bytes)?)?), big_endian })
    }

    fn decode_as<T>(&self, header: Header, stream: &mut ZfpBitStream, out: &mut [u8]) -> Result<usize>
    where
        T: ZfpScalar + Pod,
    {
        let axes = header.field.dims.into_iter().filter(|&length| length > 0);
        let out = room(out, axes.fold(size_of::<T>(), usize::saturating_mul))?;
        let mut values = zeroed::<T>(out.len() / size_of::<T>())?;
        let mut field = ZfpFieldMut::new(&mut values, header.field.dims).map_err(damaged)?;
        stream.decompress(&header.config, &mut field).map_err(damaged)?;
        out.copy_from_slice(bytemuck::cast_slice(&values));
        if self.big_endian != cfg!(target_endian = "big") {
            out.chunks_mut(size_of::<T>()).for_each(<[u8]>::reverse);
        }
        Ok(out.len())
    }
}

impl Codec for Zfp {
    fn name(&self) -> String {
        "zfp".into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        let mut stream = open(stored)?;
        let header = self.header.map_or_else(|| Header::read(&mut stream), Ok)?;
        match header.field.scalar_type {
            ZfpScalarType::I32 => self.decode_as::<i32>(header, &mut stream, out),
            ZfpScalarType::I64 => self.decode_as::<i64>(header, &mut stream, out),
            ZfpScalarType::F32 => self.decode_as::<f32>(header, &mut stream, out),
            ZfpScalarType::F64 => self.decode_as::<f64>(header, &mut stream, out),
        }
    }
}

/// HDF5's filter writes whole bytes where the decoder reads whole words, so the last is padded.
fn open(bytes: &[u8]) -> Result<ZfpBitStream> {
    let mut words = zeroed::<u64>(bytes.len().div_ceil(size_of::<u64>()))?;
    bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
    words.iter_mut().for_each(|word| *word = u64::from_le(*word));
    Ok(ZfpBitStream::from_words(words))
}
