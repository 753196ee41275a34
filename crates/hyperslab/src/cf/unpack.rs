//! The loops that turn stored numbers into values. They are shaped for the compiler to vectorise,
//! and large results are shared among the workers.

use std::sync::Mutex;

use bytemuck::Pod;

use super::packing::Scale;
use crate::Result;
use crate::model::{Buffer, DataType, Number, Values, byte_count};
use crate::runtime::{self, lock};

/// The elements that one worker takes at a time.
const PART: usize = 1 << 18;
/// The elements that stay in the first-level cache while each marker passes over them.
const BLOCK: usize = 1 << 11;

trait Stored: Pod + PartialEq + Send + Sync {
    fn of(number: Number) -> Self;
    fn widen(self) -> f64;
}

macro_rules! stored {
    ($($rust:ty),+) => {$(
        impl Stored for $rust {
            fn of(number: Number) -> Self {
                match number {
                    Number::Integer(integer) => integer as Self,
                    Number::Float(float) => float as Self,
                }
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                self as f64
            }
        }
    )+};
}

stored!(i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);

trait Float: Stored {
    const NAN: Self;
}

impl Float for f32 {
    const NAN: Self = f32::NAN;
}

impl Float for f64 {
    const NAN: Self = f64::NAN;
}

/// Unpacks real numbers into the float type `to`, with NaN for each of `markers`.
pub fn unpack(values: Values, to: &DataType, scale: Option<&Scale>, markers: &[Number]) -> Result<Values> {
    match to {
        DataType::Float32 => unpack_to::<f32>(values, to, scale, markers),
        _ => unpack_to::<f64>(values, to, scale, markers),
    }
}

fn unpack_to<F: Float>(
    mut values: Values,
    to: &DataType,
    scale: Option<&Scale>,
    markers: &[Number],
) -> Result<Values> {
    if values.is_empty() {
        return Values::from_parts(to.clone(), values.shape(), Buffer::default(), Vec::new());
    }
    if scale.is_none() && values.dtype() == to {
        mask_in_place::<F>(&mut values, markers)?;
        return Ok(values);
    }
    let convert = match values.dtype() {
        DataType::Int8 => convert::<i8, F>,
        DataType::Int16 => convert::<i16, F>,
        DataType::Int32 => convert::<i32, F>,
        DataType::Int64 => convert::<i64, F>,
        DataType::UInt8 => convert::<u8, F>,
        DataType::UInt16 => convert::<u16, F>,
        DataType::UInt32 => convert::<u32, F>,
        DataType::UInt64 => convert::<u64, F>,
        DataType::Float32 => convert::<f32, F>,
        DataType::Float64 => convert::<f64, F>,
        _ => return unpack_to::<F>(values.cast(&DataType::Float32)?, to, scale, markers),
    };
    let mut out = Buffer::zeroed(byte_count(values.shape(), to.size())?)?;
    let size = values.dtype().size();
    in_parts(bytemuck::cast_slice_mut(&mut out), |start, part| {
        convert(&values.bytes()[start * size..][..part.len() * size], part, scale, markers);
        Ok(())
    })?;
    Values::from_parts(to.clone(), values.shape(), out, Vec::new())
}

fn convert<S: Stored, F: Float>(stored: &[u8], out: &mut [F], scale: Option<&Scale>, markers: &[Number]) {
    let stored: &[S] = bytemuck::cast_slice(stored);
    for (stored, out) in stored.chunks(BLOCK).zip(out.chunks_mut(BLOCK)) {
        let pairs = stored.iter().map(|number| number.widen()).zip(out.iter_mut());
        match scale.copied() {
            Some(scale) => pairs.for_each(|(number, out)| *out = F::of(Number::Float(scale.unpack(number)))),
            None => pairs.for_each(|(number, out)| *out = F::of(Number::Float(number))),
        }
        for marker in markers.iter().map(|&marker| S::of(marker)) {
            for (&number, out) in stored.iter().zip(out.iter_mut()) {
                *out = if number == marker { F::NAN } else { *out };
            }
        }
    }
}

fn mask_in_place<F: Float>(values: &mut Values, markers: &[Number]) -> Result<()> {
    let markers: Vec<F> =
        markers.iter().filter(|marker| !marker.to_f64().is_nan()).map(|&n| F::of(n)).collect();
    if markers.is_empty() {
        return Ok(());
    }
    in_parts(bytemuck::cast_slice_mut::<u8, F>(values.bytes_mut()?), |_, part| {
        for block in part.chunks_mut(BLOCK) {
            for &marker in &markers {
                // Most blocks have no marker, and looking costs less than writing.
                if block.iter().fold(false, |found, &number| found | (number == marker)) {
                    block
                        .iter_mut()
                        .for_each(|number| *number = if *number == marker { F::NAN } else { *number });
                }
            }
        }
        Ok(())
    })
}

/// Calls `task` with each part of `out` and the position where it starts, in parallel.
pub fn in_parts<T: Send>(out: &mut [T], task: impl Fn(usize, &mut [T]) -> Result<()> + Sync) -> Result<()> {
    let parts: Vec<_> = out.chunks_mut(PART).map(Mutex::new).collect();
    runtime::for_each(parts.len(), |index| task(index * PART, &mut lock(&parts[index])))
}
