//! Single elements of any type.

mod spell;

use hyperslab::{Calendar, DataType, Date, TimeUnit, Values};

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// NaN, or a time that is missing.
    Missing,
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Single(f32),
    Double(f64),
    /// A date, and its count of units since 1970.
    Instant(Date, i64),
    /// Valid JSON.
    Json(String),
    /// Text that we spelled ourselves, such as a duration.
    Spelled(String),
    /// A file's or a user's text, which need not be UTF-8.
    Text(Vec<u8>),
    List(Vec<Cell>),
    Record(Vec<(String, Cell)>),
}

/// The elements of some values, by flat position.
pub enum Cells {
    Fixed { values: Values, size: usize },
    Dates { values: Values, calendar: Calendar, unit: TimeUnit },
    Variable(Vec<Cell>),
}

impl Cells {
    /// With a calendar, times and durations are its dates, which count from 1970.
    pub fn new(values: Values, calendar: Option<Calendar>) -> hyperslab::Result<Self> {
        Ok(match (values.dtype(), calendar) {
            (&(DataType::DateTime(unit) | DataType::TimeDelta(unit)), Some(calendar)) => {
                Self::Dates { values, calendar, unit }
            }
            (dtype, _) if dtype.is_variable() => Self::Variable(all(&values)?),
            (dtype, _) => Self::Fixed { size: dtype.size(), values },
        })
    }

    pub fn get(&self, index: usize) -> Cell {
        match self {
            Self::Fixed { values, size } => fixed(values.dtype(), &values.bytes()[index * size..][..*size]),
            Self::Dates { values, calendar, unit } => {
                instant(bytemuck::pod_read_unaligned(&values.bytes()[index * 8..][..8]), *unit, *calendar)
            }
            Self::Variable(cells) => cells[index].clone(),
        }
    }
}

/// Every element, in C order.
pub fn all(values: &Values) -> hyperslab::Result<Vec<Cell>> {
    let positions = 0..values.len();
    Ok(match values.dtype() {
        dtype if !dtype.is_variable() => {
            let size = dtype.size();
            positions.map(|index| fixed(dtype, &values.bytes()[index * size..][..size])).collect()
        }
        DataType::Sequence(_) => {
            positions.map(|index| all(&values.sequence(index)?).map(Cell::List)).collect::<Result<_, _>>()?
        }
        DataType::Array(..) => {
            let flat = values.clone().flatten_array_type();
            let (cells, inner) = (all(&flat)?, &flat.shape()[values.shape().len()..]);
            let each = cells.len() / values.len().max(1);
            positions.map(|index| nested(&cells[index * each..][..each], inner)).collect()
        }
        DataType::Compound(fields) => {
            let mut records = vec![Vec::new(); values.len()];
            for field in fields.iter() {
                for (record, cell) in records.iter_mut().zip(all(&values.field(field.name())?)?) {
                    record.push((field.name().to_owned(), cell));
                }
            }
            records.into_iter().map(Cell::Record).collect()
        }
        _ => values.items().into_iter().flatten().map(|text| Cell::Text(text.to_vec())).collect(),
    })
}

/// Lists within lists, of this shape.
pub fn nested(cells: &[Cell], shape: &[u64]) -> Cell {
    match shape {
        [] => cells.first().cloned().unwrap_or(Cell::Missing),
        [length, inner @ ..] => {
            let each = (cells.len() / (*length as usize).max(1)).max(1);
            Cell::List(cells.chunks(each).map(|part| nested(part, inner)).collect())
        }
    }
}

fn fixed(dtype: &DataType, bytes: &[u8]) -> Cell {
    use bytemuck::pod_read_unaligned as get;
    let single = |value: f32| if value.is_nan() { Cell::Missing } else { Cell::Single(value) };
    match dtype {
        DataType::Bool => Cell::Bool(bytes[0] != 0),
        DataType::Int8 => Cell::Signed(get::<i8>(bytes).into()),
        DataType::Int16 => Cell::Signed(get::<i16>(bytes).into()),
        DataType::Int32 => Cell::Signed(get::<i32>(bytes).into()),
        DataType::Int64 => Cell::Signed(get(bytes)),
        DataType::UInt8 => Cell::Unsigned(bytes[0].into()),
        DataType::UInt16 => Cell::Unsigned(get::<u16>(bytes).into()),
        DataType::UInt32 => Cell::Unsigned(get::<u32>(bytes).into()),
        DataType::UInt64 => Cell::Unsigned(get(bytes)),
        DataType::Float16 => single(get::<half::f16>(bytes).into()),
        DataType::Float32 => single(get(bytes)),
        DataType::Float64 if get::<f64>(bytes).is_nan() => Cell::Missing,
        DataType::Float64 => Cell::Double(get(bytes)),
        DataType::Complex64 => complex(get::<[f32; 2]>(bytes)),
        DataType::Complex128 => complex(get::<[f64; 2]>(bytes)),
        DataType::DateTime(_) | DataType::TimeDelta(_) if get::<i64>(bytes) == i64::MIN => Cell::Missing,
        DataType::DateTime(unit) => instant(get(bytes), *unit, Calendar::Gregorian),
        DataType::TimeDelta(unit) => Cell::Spelled(duration(get(bytes), *unit)),
        DataType::FixedBytes(_) => Cell::Text(without_padding(bytes).to_vec()),
        DataType::FixedUnicode(_) => {
            let character = |unit| char::from_u32(get(unit)).unwrap_or(char::REPLACEMENT_CHARACTER);
            let text: String = bytes.chunks_exact(4).map(character).collect();
            Cell::Text(without_padding(text.as_bytes()).to_vec())
        }
        DataType::Enum(base, _) => fixed(base, bytes),
        DataType::Array(base, shape) => {
            let cells = bytes.chunks_exact(base.size().max(1)).map(|element| fixed(base, element));
            nested(&cells.collect::<Vec<_>>(), shape)
        }
        DataType::Compound(fields) => {
            let mut rest = bytes;
            let members = fields.iter().map(|field| {
                let member = rest.split_off(..field.dtype().size()).unwrap_or_default();
                (field.name().to_owned(), fixed(field.dtype(), member))
            });
            Cell::Record(members.collect())
        }
        _ => Cell::Spelled(bytes.iter().fold("0x".to_owned(), |text, byte| text + &format!("{byte:02x}"))),
    }
}

fn instant(count: i64, unit: TimeUnit, calendar: Calendar) -> Cell {
    match calendar.date(count, unit) {
        Some(date) => Cell::Instant(date, count),
        None if count == i64::MIN => Cell::Missing,
        None => Cell::Spelled(format!("1970-01-01/{}", duration(count, unit))),
    }
}

/// A duration in ISO 8601, such as `P3D` or `-PT1.5S`.
fn duration(count: i64, unit: TimeUnit) -> String {
    let sign = if count < 0 { "-" } else { "" };
    let size = u128::from(count.unsigned_abs()) * u128::from(unit.multiple());
    let digits = ["s", "ms", "us", "ns", "ps", "fs", "as"].iter().position(|&code| code == unit.code());
    match (unit.code(), digits.map(|thousands| 3 * thousands)) {
        (_, Some(digits)) => {
            let parts = 10u128.pow(digits as u32);
            let fraction = format!(".{:0digits$}", size % parts);
            format!("{sign}PT{}{}S", size / parts, fraction.trim_end_matches(['0', '.']))
        }
        (code @ ("h" | "m"), _) => format!("{sign}PT{size}{}", code.to_uppercase()),
        ("generic", _) => format!("{sign}{size}"),
        (code, _) => format!("{sign}P{size}{code}"),
    }
}

fn complex<T: std::fmt::Debug>([real, imaginary]: [T; 2]) -> Cell {
    let imaginary = format!("{imaginary:?}");
    Cell::Spelled(format!("{real:?}{}{imaginary}j", if imaginary.starts_with('-') { "" } else { "+" }))
}

fn without_padding(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl Cell {
    pub fn list<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    pub fn record<const N: usize>(members: [(&str, Self); N]) -> Self {
        Self::Record(members.map(|(name, cell)| (name.to_owned(), cell)).into())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<u64> for Cell {
    fn from(number: u64) -> Self {
        Self::Unsigned(number)
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}
