//! Integers and floats of any size and layout.

use super::{Form, words};
use crate::Result;
use crate::format::hdf5::message::datatype::{Float, Integer};
use crate::layout::ByteOrder;
use crate::model::DataType;

/// The most bytes of a number.
const WIDEST: usize = 16;

/// The size, and the bits of the exponent and the mantissa, of each IEEE float.
const IEEE: [(DataType, usize, u8, u8); 3] =
    [(DataType::Float16, 2, 5, 10), (DataType::Float32, 4, 8, 23), (DataType::Float64, 8, 11, 52)];

pub fn integer(integer: Integer, size: usize) -> Result<(DataType, Form)> {
    let Integer { order, is_signed, precision, .. } = integer;
    ensure!(
        size <= WIDEST && precision <= 64,
        Unsupported,
        "integers of {} bits are not supported",
        8 * size
    );
    let (signed, unsigned) = match size {
        1 => (DataType::Int8, DataType::UInt8),
        2 => (DataType::Int16, DataType::UInt16),
        3 | 4 => (DataType::Int32, DataType::UInt32),
        _ => (DataType::Int64, DataType::UInt64),
    };
    let is_plain = usize::from(precision) == 8 * size && size == signed.size();
    Ok((
        if is_signed { signed } else { unsigned },
        if is_plain { words(size, order) } else { Form::Integer(integer) },
    ))
}

/// The narrowest float that holds every value, and else `Float64`.
pub fn float(float: Float, size: usize) -> Result<(DataType, Form)> {
    let possible = size <= WIDEST && float.exponent_size < 32 && (!float.is_vax || size.is_multiple_of(2));
    ensure!(possible, Unsupported, "this float of {} bits is not supported", 8 * size);
    for (dtype, native_size, exponent_size, mantissa_size) in IEEE {
        let bias = (1 << (exponent_size - 1)) - 1;
        let (sign, exponent) = (exponent_size + mantissa_size, mantissa_size);
        let (is_vax, is_implied, mantissa) = (false, true, 0);
        let ieee = Float {
            is_vax,
            is_implied,
            sign,
            exponent,
            exponent_size,
            mantissa,
            mantissa_size,
            bias,
            ..float
        };
        if size == native_size && float == ieee {
            return Ok((dtype, words(size, float.order)));
        }
        let highest = (1i64 << float.exponent_size) - 1 - i64::from(float.bias);
        if size <= native_size
            && float.mantissa_size <= mantissa_size
            && highest <= i64::from(bias) + 1
            && float.bias <= bias
        {
            return Ok((dtype, Form::Float(float)));
        }
    }
    Ok((DataType::Float64, Form::Float(float)))
}

fn bits(stored: &[u8], order: ByteOrder) -> u128 {
    let push = |bits: u128, &byte: &u8| bits << 8 | u128::from(byte);
    if order == ByteOrder::Big { stored.iter().fold(0, push) } else { stored.iter().rev().fold(0, push) }
}

/// `size` bits from bit `start` on. There is at least one, and all lie inside `bits`.
fn field(bits: u128, start: u32, size: u32) -> u128 {
    bits >> start & u128::MAX >> (128 - size)
}

pub fn read_integer(integer: Integer, stored: &[u8]) -> i128 {
    let (offset, precision) = (integer.offset.into(), integer.precision.into());
    let (value, unused) = (field(bits(stored, integer.order), offset, precision) as i128, 128 - precision);
    if integer.is_signed { value << unused >> unused } else { value }
}

pub fn write_integer(integer: Integer, value: i128, stored: &mut [u8]) -> Result<()> {
    let bits = field(value as u128, 0, integer.precision.into()) << integer.offset;
    stored.copy_from_slice(&bits.to_le_bytes()[..stored.len()]);
    if integer.order == ByteOrder::Big {
        stored.reverse();
    }
    let fits = read_integer(integer, stored) == value;
    ensure!(fits, Invalid, "{value} does not fit the stored {} bits", integer.precision);
    Ok(())
}

pub fn read_float(float: Float, stored: &[u8]) -> f64 {
    let push_word = |bits: u128, word: &[u8; 2]| bits << 16 | u128::from(u16::from_le_bytes(*word));
    let bits =
        if float.is_vax { stored.as_chunks().0.iter().fold(0, push_word) } else { bits(stored, float.order) };
    let exponent = field(bits, float.exponent.into(), float.exponent_size.into()) as i64;
    let mut mantissa = field(bits, float.mantissa.into(), float.mantissa_size.into());
    let fraction_size = u32::from(float.mantissa_size).min(127) - u32::from(!float.is_implied);
    let magnitude = if exponent == (1 << float.exponent_size) - 1 && !float.is_vax {
        if mantissa & ((1 << fraction_size) - 1) == 0 { f64::INFINITY } else { f64::NAN }
    } else {
        mantissa |= u128::from(float.is_implied && exponent != 0) << fraction_size;
        scale(mantissa as f64, exponent.max(1) - i64::from(float.bias) - i64::from(fraction_size))
    };
    if field(bits, float.sign.into(), 1) == 0 { magnitude } else { -magnitude }
}

/// `value` times two to the `power`, in two steps that each stay inside the range of a float.
fn scale(value: f64, power: i64) -> f64 {
    let (power, two_to) =
        (power.clamp(-2000, 2000), |power: i64| f64::from_bits(((power + 1023) as u64) << 52));
    value * two_to(power / 2) * two_to(power - power / 2)
}
