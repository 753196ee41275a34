//! The loops that turn stored numbers into values, shaped for the compiler to vectorise. A read runs
//! them within its gather.

use bytemuck::Pod;

use super::decoding::{Decoding, is_real};
use super::packing::Scale;
use super::valid::ValidRange;
use crate::Result;
use crate::kernel::{Conversion, with_widest_vectors};
use crate::model::{Buffer, DataType, Number, Values, byte_count};
use crate::runtime;

/// The elements that one worker takes at a time.
const PART: usize = 1 << 18;
/// The elements that stay in the first-level cache while each marker passes over them.
const BLOCK: usize = 1 << 10;

trait Stored: Pod + PartialEq + Send + Sync {
    fn of(number: Number) -> Self;
    fn widen(self) -> f64;
}

macro_rules! stored {
    ($($rust:ty),+) => {$(
        impl Stored for $rust {
            #[inline(always)]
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

/// Unpacks, masks and widens numbers of one type into another.
pub struct Unpacker {
    sizes: (usize, usize),
    scale: Option<Scale>,
    markers: Vec<Number>,
    /// With the type of the values.
    valid: Option<(ValidRange, DataType)>,
    convert: fn(&Self, &[u8], &mut [u8]) -> bool,
    /// `convert` gives `f32`, which goes on to `f64`. The values are then the same in either type.
    widens: bool,
}

/// Names the loop for the stored type `$from`, or returns `None` from the function around it.
macro_rules! by_stored_type {
    ($from:expr, $run:ident, $to:ty, $($dtype:ident $rust:ty),+) => {
        match $from {
            $(DataType::$dtype => $run::<$rust, $to>,)+
            _ => return None,
        }
    };
}

impl Unpacker {
    /// `to` is a float, or else an integer that holds all of `from` and there are no rules.
    fn new(from: &DataType, to: &DataType, scale: Option<Scale>, markers: &[Number]) -> Option<Self> {
        macro_rules! from_integer {
            ($to:ty) => {
                by_stored_type!(from, widen, $to, Int8 i8, Int16 i16, Int32 i32, UInt8 u8, UInt16 u16, UInt32 u32)
            };
        }
        macro_rules! from_real {
            ($to:ty) => {
                by_stored_type!(
                    from, unpack_fastest, $to, Int8 i8, Int16 i16, Int32 i32, Int64 i64, UInt8 u8, UInt16 u16,
                    UInt32 u32, UInt64 u64, Float32 f32, Float64 f64
                )
            };
        }
        let convert = match to {
            DataType::Float32 if from == to && scale.is_none() => mask::<f32>,
            DataType::Float64 if from == to && scale.is_none() => mask::<f64>,
            DataType::Float32 => from_real!(f32),
            DataType::Float64 => from_real!(f64),
            // Only unsigned numbers widen to an unsigned type, and they have the same bits in the signed one.
            DataType::Int16 | DataType::UInt16 => from_integer!(i16),
            DataType::Int32 | DataType::UInt32 => from_integer!(i32),
            DataType::Int64 | DataType::UInt64 => from_integer!(i64),
            _ => return None,
        };
        let markers = markers.iter().copied().filter(|marker| !marker.to_f64().is_nan()).collect();
        Some(Self { sizes: (from.size(), to.size()), scale, markers, valid: None, convert, widens: false })
    }

    /// For a type `to` that holds every number of `from` exactly.
    pub fn widening(from: &DataType, to: &DataType) -> Option<Self> {
        from.widens_to(to).then(|| Self::new(from, to, None, &[]))?
    }

    fn unpack(&self, from: &[u8], to: &mut [u8]) -> bool {
        let is_converted = (self.convert)(self, from, to);
        let Some((valid, dtype)) = &self.valid else { return is_converted };
        if !valid.needs_masking(dtype, if is_converted { to } else { from }) {
            return is_converted;
        }
        if !is_converted {
            to.copy_from_slice(from);
        }
        valid.mask(dtype, to);
        true
    }
}

impl Conversion for Unpacker {
    fn sizes(&self) -> (usize, usize) {
        self.sizes
    }

    fn apply(&self, from: &[u8], to: &mut [u8]) -> bool {
        if !self.widens {
            return self.unpack(from, to);
        }
        let mut stage = [0f32; BLOCK];
        for (from, to) in from.chunks(BLOCK * self.sizes.0).zip(to.chunks_mut(BLOCK * size_of::<f64>())) {
            let singles = bytemuck::cast_slice_mut(&mut stage[..to.len() / size_of::<f64>()]);
            let singles = if self.unpack(from, singles) { &*singles } else { from };
            let doubles: &mut [f64] = bytemuck::cast_slice_mut(to);
            for (&single, double) in bytemuck::cast_slice::<u8, f32>(singles).iter().zip(doubles) {
                *double = single.into();
            }
        }
        true
    }
}

impl Decoding {
    /// What gives the values of [`Self::decode`] within a gather, as the float type `to`, which holds
    /// them exactly. Times, half floats and integers have none.
    pub fn unpacker(&self, to: &DataType) -> Option<Unpacker> {
        let dtype = self.dtype();
        if !is_real(&self.stored) || !dtype.is_float() {
            return None;
        }
        let unpacker = Unpacker::new(&self.read_as, &dtype, self.scale, &self.markers)?;
        let (sizes, widens) = ((unpacker.sizes.0, to.size()), *to != dtype);
        Some(Unpacker { sizes, widens, valid: self.valid.clone().map(|valid| (valid, dtype)), ..unpacker })
    }

    /// Whether the values are the stored elements, and need not be looked at.
    pub fn changes_nothing(&self) -> bool {
        !self.stored.is_float() && self.valid.is_none() && self.dtype() == self.stored
    }
}

/// Unpacks real numbers into the float type `to`, with NaN for each of `markers`.
pub fn unpack(values: Values, to: &DataType, scale: Option<&Scale>, markers: &[Number]) -> Result<Values> {
    let Some(unpacker) = Unpacker::new(values.dtype(), to, scale.copied(), markers) else {
        return unpack(values.cast(&DataType::Float32)?, to, scale, markers);
    };
    let (size, to_size) = unpacker.sizes;
    let mut out = Buffer::zeroed(byte_count(values.shape(), to_size)?)?;
    in_parts(&mut out, |start, part| {
        let stored = &values.bytes()[start / to_size * size..];
        for (from, to) in stored.chunks(BLOCK * size).zip(part.chunks_mut(BLOCK * to_size)) {
            if !unpacker.apply(from, to) {
                to.copy_from_slice(from);
            }
        }
        Ok(())
    })?;
    Values::from_parts(to.clone(), values.shape(), out, Vec::new())
}

/// Packed values are nearly always 16 bits wide, so those alone get a second, wider loop.
fn unpack_fastest<S: Stored, F: Float>(rules: &Unpacker, stored: &[u8], out: &mut [u8]) -> bool {
    if const { size_of::<S>() == 2 } {
        return with_widest_vectors(
            #[inline(always)]
            || unpack_numbers::<S, F>(rules, stored, out),
        );
    }
    unpack_numbers::<S, F>(rules, stored, out)
}

#[inline(always)]
fn unpack_numbers<S: Stored, F: Float>(rules: &Unpacker, stored: &[u8], out: &mut [u8]) -> bool {
    let (stored, out): (&[S], &mut [F]) = (bytemuck::cast_slice(stored), bytemuck::cast_slice_mut(out));
    if let Some(scale) = rules.scale {
        for (number, out) in stored.iter().zip(out.iter_mut()) {
            *out = F::of(Number::Float(scale.unpack(number.widen())));
        }
    } else {
        for (number, out) in stored.iter().zip(out.iter_mut()) {
            *out = F::of(Number::Float(number.widen()));
        }
    }
    for &marker in &rules.markers {
        let marker = S::of(marker);
        if contains(stored, marker) {
            for (&number, out) in stored.iter().zip(out.iter_mut()) {
                *out = if number == marker { F::NAN } else { *out };
            }
        }
    }
    true
}

/// Most blocks have no marker, and looking costs less than writing.
fn mask<F: Float>(rules: &Unpacker, stored: &[u8], out: &mut [u8]) -> bool {
    let numbers: &[F] = bytemuck::cast_slice(stored);
    let has = |marker: F| {
        with_widest_vectors(
            #[inline(always)]
            || contains(numbers, marker),
        )
    };
    rules.markers.iter().any(|&marker| has(F::of(marker))) && unpack_numbers::<F, F>(rules, stored, out)
}

/// It does not stop early, so that it is vectorised.
#[inline(always)]
fn contains<S: Stored>(numbers: &[S], marker: S) -> bool {
    let mut found = false;
    for &number in numbers {
        found |= number == marker;
    }
    found
}

fn widen<S: Stored + Into<i64>, T: Stored>(_: &Unpacker, stored: &[u8], out: &mut [u8]) -> bool {
    let (stored, out): (&[S], &mut [T]) = (bytemuck::cast_slice(stored), bytemuck::cast_slice_mut(out));
    for (&number, out) in stored.iter().zip(out) {
        *out = T::of(Number::Integer(Into::<i64>::into(number).into()));
    }
    true
}

/// Calls `task` with each part of `out` and the position where it starts, in parallel.
pub fn in_parts<T: Send>(out: &mut [T], task: impl Fn(usize, &mut [T]) -> Result<()> + Sync) -> Result<()> {
    runtime::for_each_part(out, PART, task)
}
