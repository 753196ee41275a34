//! When two elements are the same: numbers by value whatever their type, and text whatever its form.

use crate::Result;
use crate::cf::{Calendar, show};
use crate::model::{DataType, Number, Values};

/// Whether elements of two types can be equal.
pub fn are_comparable(a: &DataType, b: &DataType) -> bool {
    use DataType::*;
    let is_text = |dtype: &DataType| matches!(dtype, String | Bytes | FixedBytes(_) | FixedUnicode(_));
    let is_number = |dtype: &DataType| dtype.plain().is_integer() || dtype.is_float() || *dtype == Bool;
    match (&spelled_whole(a), &spelled_whole(b)) {
        (DateTime(_), DateTime(_)) | (TimeDelta(_), TimeDelta(_)) => true,
        (Complex64 | Complex128, Complex64 | Complex128) => true,
        (Sequence(a), Sequence(b)) => are_comparable(a, b),
        (Array(a, ours), Array(b, theirs)) => ours == theirs && are_comparable(a, b),
        (Compound(ours), Compound(theirs)) => {
            let has_match = |a: &crate::Field| {
                theirs.iter().any(|b| a.name() == b.name() && are_comparable(a.dtype(), b.dtype()))
            };
            ours.len() == theirs.len() && ours.iter().all(has_match)
        }
        (a, b) => a == b || is_text(a) && is_text(b) || is_number(a) && is_number(b),
    }
}

/// In a compound of netCDF, a text of fixed length is an array of characters.
fn spelled_whole(dtype: &DataType) -> DataType {
    match dtype {
        DataType::Array(base, _) if **base == DataType::FixedBytes(1) => DataType::FixedBytes(dtype.size()),
        _ => dtype.clone(),
    }
}

/// For each element of comparable values, whether it differs.
pub fn unequal(a: &Values, b: &Values) -> Result<Vec<bool>> {
    let [a, b] = [a, b].map(|values| values.clone().reinterpret(spelled_whole(values.dtype())));
    let (a, b) = (&a?, &b?);
    let any_in_each = |mask: Vec<bool>| {
        mask.chunks(mask.len().checked_div(a.len()).unwrap_or(0).max(1))
            .map(|part| part.contains(&true))
            .collect()
    };
    let each = 0..a.len();
    Ok(match a.dtype() {
        DataType::Compound(fields) => {
            let mut mask = vec![false; a.len()];
            for name in fields.iter().map(|field| field.name()) {
                let column = unequal(&a.field(name)?, &b.field(name)?)?;
                mask.iter_mut().zip(column).for_each(|(any, differs)| *any |= differs);
            }
            mask
        }
        DataType::Array(..) => {
            any_in_each(unequal(&a.clone().flatten_array_type(), &b.clone().flatten_array_type())?)
        }
        DataType::Complex64 | DataType::Complex128 => {
            let pair = DataType::Array(DataType::Float64.into(), [2].into());
            let parts = |values: &Values| values.cast(&DataType::Complex128)?.reinterpret(pair.clone());
            unequal(&parts(a)?, &parts(b)?)?
        }
        DataType::Sequence(_) => {
            let differs = |n| {
                let (a, b) = (a.sequence(n)?, b.sequence(n)?);
                Ok(a.len() != b.len() || unequal(&a, &b)?.contains(&true))
            };
            each.map(differs).collect::<Result<_>>()?
        }
        DataType::Opaque(_) => each.map(|n| a.element(n) != b.element(n)).collect(),
        _ if a.number(0).is_some() => each.map(|n| !same_number(number(a, n), number(b, n))).collect(),
        _ if a.is_empty() => Vec::new(),
        _ => {
            let (a, b) = (a.cast(&DataType::Bytes)?, b.cast(&DataType::Bytes)?);
            a.items()
                .into_iter()
                .flatten()
                .zip(b.items().into_iter().flatten())
                .map(|(a, b)| a != b)
                .collect()
        }
    })
}

/// How far apart two numbers are, or in seconds two times.
pub fn distance(a: &Values, b: &Values, index: usize) -> Option<f64> {
    let distance = match (number(a, index)?, number(b, index)?) {
        (Number::Integer(a), Number::Integer(b)) => a.abs_diff(b) as f64,
        (a, b) => (a.to_f64() - b.to_f64()).abs(),
    };
    Some(if is_time(a.dtype()) { distance / 1e9 } else { distance })
}

/// An element as a message shows it, if it is a number, a time or a text.
pub fn describe(values: &Values, index: usize, calendar: Option<Calendar>) -> Option<String> {
    if values.number(index).is_none() {
        let texts = values.cast(&DataType::String).ok()?;
        return Some(format!("{:?}", String::from_utf8_lossy(texts.items()?.nth(index)?)));
    }
    Some(match (number(values, index), values.dtype()) {
        (None, _) => "missing".to_owned(),
        (Some(number), DataType::Float32) => (number.to_f64() as f32).to_string(),
        (Some(number), DataType::Float64) => number.to_f64().to_string(),
        (Some(number), DataType::TimeDelta(_)) if calendar.is_none() => format!("{number} ns"),
        (Some(number), DataType::DateTime(_)) => show(number, calendar.or(Some(Calendar::Gregorian))),
        (Some(number), _) => show(number, calendar),
    })
}

pub fn is_time(dtype: &DataType) -> bool {
    matches!(dtype, DataType::DateTime(_) | DataType::TimeDelta(_))
}

/// `None` if it is missing. Times count nanoseconds.
fn number(values: &Values, index: usize) -> Option<Number> {
    match (values.dtype(), values.number(index)?) {
        (DataType::DateTime(unit) | DataType::TimeDelta(unit), Number::Integer(count)) => {
            let count = i64::try_from(count).ok().filter(|&count| count != i64::MIN)?;
            Some(Number::Integer(Calendar::Gregorian.nanoseconds(count, *unit).unwrap_or(count.into())))
        }
        (_, number) => Some(number).filter(|number| !number.to_f64().is_nan()),
    }
}

fn same_number(a: Option<Number>, b: Option<Number>) -> bool {
    match (a, b) {
        (Some(Number::Integer(whole)), Some(other)) | (Some(other), Some(Number::Integer(whole))) => {
            other.whole() == Some(whole)
        }
        _ => a == b,
    }
}
