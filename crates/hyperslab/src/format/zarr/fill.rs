//! Fill values, in every spelling.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Version, json};
use crate::Result;
use crate::layout::Repr;
use crate::model::{Buffer, DataType, Number, Values};

/// What unwritten elements hold where no fill value is stated: zeros, but a time is missing.
pub fn default(dtype: &DataType) -> Result<Values> {
    match dtype {
        DataType::DateTime(_) | DataType::TimeDelta(_) => Values::from(i64::MIN).reinterpret(dtype.clone()),
        _ => Values::from_parts(dtype.clone(), &[], Buffer::zeroed(dtype.size())?, Vec::new()),
    }
}

/// One element of `dtype`. A structure that is given as bytes has them in the form `repr`.
pub fn parse(spelled: &Value, dtype: &DataType, repr: &Repr) -> Result<Values> {
    let unfit = || error!(Corrupt, "the fill value {spelled} is not of the type {dtype}");
    let item = |contents: &[u8]| Values::from_items(dtype.clone(), &[], [contents]);
    match (dtype, spelled) {
        // netCDF-C 4.8.0 put it in a list.
        (_, Value::Array(list))
            if list.len() == 1 && (dtype.is_integer() || dtype.is_float() || list[0].is_string()) =>
        {
            parse(&list[0], dtype, repr)
        }
        (DataType::String, Value::String(text)) => item(text.as_bytes()),
        // zarr-python 2 left its default of 0 on arrays of objects. Its successor reads "0".
        (DataType::String, Value::Number(number)) => item(number.to_string().as_bytes()),
        (DataType::Bytes, Value::Number(_)) => item(&[]),
        (DataType::String, _) => Err(unfit()),
        (DataType::Bytes, _) => item(&bytes_of(spelled).ok_or_else(unfit)?),
        _ => {
            let mut element = Buffer::zeroed(dtype.size())?;
            parse_into(spelled, dtype, &mut element).ok_or_else(unfit)?;
            let is_stored_form = matches!((dtype, spelled), (DataType::Compound(_), Value::String(_)));
            if is_stored_form { repr } else { &Repr::Native }.load(dtype, &[], &element)
        }
    }
}

fn bytes_of(spelled: &Value) -> Option<Vec<u8>> {
    match spelled {
        Value::String(text) => BASE64_STANDARD.decode(text).ok(),
        list => serde_json::from_value(list.clone()).ok(),
    }
}

fn parse_into(spelled: &Value, dtype: &DataType, element: &mut [u8]) -> Option<()> {
    use DataType::{Complex64, Complex128, Compound, FixedBytes, FixedUnicode, Opaque};
    let mut start_with =
        |bytes: &[u8]| element.get_mut(..bytes.len()).map(|start| start.copy_from_slice(bytes));
    match (dtype, spelled) {
        (_, Value::Number(zero)) if zero.as_u64() == Some(0) => Some(()),
        (FixedUnicode(_), Value::String(text)) => {
            start_with(bytemuck::cast_slice(&text.chars().map(u32::from).collect::<Vec<_>>()))
        }
        (Compound(fields), Value::Object(members)) => {
            let mut rest = element;
            fields.iter().try_for_each(|field| {
                let part = rest.split_off_mut(..field.dtype().size())?;
                members.get(field.name()).map_or(Some(()), |member| parse_into(member, field.dtype(), part))
            })
        }
        // netCDF-C writes a character as it is.
        (FixedBytes(_), Value::String(text)) => {
            start_with(&bytes_of(spelled).unwrap_or_else(|| text.as_bytes().to_vec()))
        }
        (FixedBytes(_) | Opaque(_) | Compound(_), _) => start_with(&bytes_of(spelled)?),
        (Complex64 | Complex128, Value::Array(parts)) if parts.len() == 2 => {
            let part = part_of(dtype);
            let mut halves = parts.iter().zip(element.chunks_exact_mut(part.size()));
            halves.try_for_each(|(spelled, half)| parse_into(spelled, &part, half))
        }
        (_, Value::String(text)) if dtype.is_float() && text.starts_with("0x") => {
            let bits =
                u64::from_str_radix(&text[2..], 16).ok().filter(|_| text.len() == 2 + 2 * dtype.size())?;
            let unsigned = [DataType::UInt16, DataType::UInt32, DataType::UInt64];
            Number::Integer(bits.into())
                .write(unsigned.iter().find(|same| same.size() == dtype.size())?, element)
        }
        (DataType::DateTime(_) | DataType::TimeDelta(_), _) => {
            let count = if spelled == "NaT" { Number::Integer(i64::MIN.into()) } else { number_of(spelled)? };
            count.write(&DataType::Int64, element)
        }
        _ => {
            let number = number_of(spelled)?;
            // A float that is too large for its type becomes an infinity, as in numpy.
            let infinity = Number::Float(number.to_f64() * f64::INFINITY);
            number.write(dtype, element).or_else(|| infinity.write(dtype, element))
        }
    }
}

fn number_of(spelled: &Value) -> Option<Number> {
    match spelled {
        Value::Bool(truth) => Some(Number::Integer((*truth).into())),
        Value::Number(number) => number.as_i128().map(Number::Integer).or(number.as_f64().map(Number::Float)),
        Value::String(text) => text.parse().map(Number::Integer).or(text.parse().map(Number::Float)).ok(),
        _ => None,
    }
}

fn part_of(complex: &DataType) -> DataType {
    if *complex == DataType::Complex64 { DataType::Float32 } else { DataType::Float64 }
}

/// The JSON for one element, whose stored form is `repr`.
pub fn spell(fill: &Values, repr: &Repr, version: Version) -> Result<Value> {
    let base64 = |bytes: &[u8]| json!(BASE64_STANDARD.encode(bytes));
    let real = |dtype: &DataType, element: &[u8]| match Number::read(dtype, element) {
        Some(Number::Integer(truth)) if *dtype == DataType::Bool => json!(truth != 0),
        Some(Number::Integer(integer)) => json!(integer),
        Some(Number::Float(float)) => json::name_of_float(float).map_or(json!(float), Value::from),
        None => Value::Null,
    };
    let item = |fill: &Values| fill.items().and_then(|mut items| items.next()).unwrap_or_default().to_vec();
    Ok(match fill.dtype() {
        DataType::String | DataType::FixedUnicode(_) => {
            let text = String::from_utf8(item(&fill.cast(&DataType::String)?));
            text.map_err(|_| error!(Invalid, "the fill value is not UTF-8"))?.into()
        }
        DataType::Bytes | DataType::FixedBytes(_) => base64(&item(fill)),
        DataType::Compound(fields) if version == Version::Three => {
            let member = |name: &str| Ok((name.to_owned(), spell(&fill.field(name)?, repr, version)?));
            Value::Object(fields.iter().map(|field| member(field.name())).collect::<Result<_>>()?)
        }
        DataType::Compound(_) | DataType::Opaque(_) => base64(&repr.store(fill)?),
        complex @ (DataType::Complex64 | DataType::Complex128) => {
            fill.bytes().chunks(complex.size() / 2).map(|half| real(&part_of(complex), half)).collect()
        }
        dtype => real(dtype, fill.bytes()),
    })
}
