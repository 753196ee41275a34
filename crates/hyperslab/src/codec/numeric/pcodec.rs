//! Pcodec's standalone format, which names its own number type. Output is little-endian.

use bytemuck::Pod;
use pco::data_types::{Number, NumberType};
use pco::standalone::{FileDecompressor, simple_decompress_into};

use crate::Result;
use crate::codec::input::damaged;
use crate::codec::{Codec, copy_into, overflow};

#[derive(Debug)]
pub struct Pcodec;

impl Codec for Pcodec {
    fn name(&self) -> String {
        "pcodec".into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        let (file, chunks) = FileDecompressor::new(stored).map_err(damaged)?;
        match file.peek_number_type_or_termination(chunks).map_err(damaged)? {
            None => Ok(0),
            Some(NumberType::U8) => decode_as::<u8>(stored, out),
            Some(NumberType::I8) => decode_as::<i8>(stored, out),
            Some(NumberType::U16) => decode_as::<u16>(stored, out),
            Some(NumberType::I16) => decode_as::<i16>(stored, out),
            Some(NumberType::U32) => decode_as::<u32>(stored, out),
            Some(NumberType::I32) => decode_as::<i32>(stored, out),
            Some(NumberType::U64) => decode_as::<u64>(stored, out),
            Some(NumberType::I64) => decode_as::<i64>(stored, out),
            Some(NumberType::F16) => decode_as::<half::f16>(stored, out),
            Some(NumberType::F32) => decode_as::<f32>(stored, out),
            Some(NumberType::F64) => decode_as::<f64>(stored, out),
            Some(other) => bail!(Unsupported, "pcodec's number type {other:?} is not supported"),
        }
    }
}

fn decode_as<T: Number + Pod>(stored: &[u8], out: &mut [u8]) -> Result<usize> {
    // The spare element shows up a chunk that is too long.
    let mut values = crate::codec::scratch::zeroed::<T>(out.len() / size_of::<T>() + 1)?;
    let progress = simple_decompress_into(stored, &mut values).map_err(damaged)?;
    if !progress.finished {
        return Err(overflow());
    }
    values.truncate(progress.n_processed);
    let length = copy_into(bytemuck::cast_slice(&values), out)?;
    if cfg!(target_endian = "big") {
        out[..length].chunks_mut(size_of::<T>()).for_each(<[u8]>::reverse);
    }
    Ok(length)
}
