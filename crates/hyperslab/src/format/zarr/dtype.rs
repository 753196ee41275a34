//! Element types, as numpy spells them in version 2 and as version 3 names them.

use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::json::{self, Extension, Object};
use crate::Result;
use crate::layout::{ByteOrder, Convert, Repr};
use crate::limits::{MAX_ELEMENT_BYTES, MAX_ZARR_NESTING};
use crate::model::{DataType, Field, TimeUnit};

/// The types that version 3 and numpy call by the name that they display, and numpy's code.
const NUMBERS: [(DataType, char); 14] = {
    use DataType::*;
    [
        (Bool, 'b'),
        (Int8, 'i'),
        (Int16, 'i'),
        (Int32, 'i'),
        (Int64, 'i'),
        (UInt8, 'u'),
        (UInt16, 'u'),
        (UInt32, 'u'),
        (UInt64, 'u'),
        (Float16, 'f'),
        (Float32, 'f'),
        (Float64, 'f'),
        (Complex64, 'c'),
        (Complex128, 'c'),
    ]
};

/// Which bytes of a stored element are reversed.
#[derive(Clone)]
enum Swaps {
    /// All words of this size. With 1, nothing.
    Words(usize),
    /// In each of several structures, by the size of each field.
    Fields(Vec<(usize, Swaps)>),
}

impl Swaps {
    fn of(dtype: &DataType, order: ByteOrder) -> Self {
        match dtype {
            DataType::Compound(fields) => Self::Fields(
                fields.iter().map(|field| (field.dtype().size(), Self::of(field.dtype(), order))).collect(),
            ),
            _ => Self::Words(dtype.word_size().filter(|_| order != ByteOrder::NATIVE).unwrap_or(1)),
        }
    }

    fn is_none(&self) -> bool {
        match self {
            Self::Words(word) => *word == 1,
            Self::Fields(fields) => fields.iter().all(|(_, swaps)| swaps.is_none()),
        }
    }

    fn apply(&self, mut bytes: &mut [u8]) {
        match self {
            Self::Words(word) => bytes.chunks_exact_mut(*word).for_each(<[u8]>::reverse),
            Self::Fields(fields) => {
                for (size, swaps) in fields.iter().cycle() {
                    let Some(field) = bytes.split_off_mut(..*size) else { return };
                    swaps.apply(field);
                }
            }
        }
    }
}

/// A type, and the byte order of its parts.
#[derive(Clone)]
pub struct StoredType {
    pub dtype: DataType,
    swaps: Swaps,
}

impl StoredType {
    pub fn new(dtype: DataType, order: ByteOrder) -> Self {
        Self { swaps: Swaps::of(&dtype, order), dtype }
    }

    pub fn repr(&self) -> Repr {
        match self.swaps {
            _ if self.swaps.is_none() => Repr::Native,
            Swaps::Words(word) => Repr::Swapped(word),
            Swaps::Fields(_) => Repr::Converted(Arc::new(self.clone())),
        }
    }

    /// From a text such as `<f4`, or a list of fields.
    pub fn from_numpy(spelled: &Value) -> Result<Self> {
        let fields = match spelled {
            Value::String(text) => return parse_numpy(text).map(|(dtype, order)| Self::new(dtype, order)),
            other => other.as_array().map_or(&[][..], Vec::as_slice),
        };
        let (mut members, mut swaps) = (Vec::new(), Vec::new());
        for (position, field) in fields.iter().enumerate() {
            let malformed = || error!(Corrupt, "the field {field} is malformed");
            let name = field[0].as_str().ok_or_else(malformed)?;
            let Self { mut dtype, swaps: own } = Self::from_numpy(&field[1])?;
            let shape: Option<Vec<u64>> =
                serde_json::from_value(field[2].clone()).map_err(|_| malformed())?;
            if let Some(shape) = shape.filter(|shape| !shape.is_empty()) {
                dtype = sized(DataType::Array(dtype.into(), shape.into()))?;
            }
            swaps.push((dtype.size(), own));
            members
                .push(Field::new(if name.is_empty() { format!("f{position}") } else { name.into() }, dtype));
        }
        Ok(Self { dtype: compound(members)?, swaps: Swaps::Fields(swaps) })
    }
}

impl Convert for StoredType {
    fn stored_size(&self) -> usize {
        self.dtype.size()
    }

    fn load(&self, stored: &[u8], out: &mut [u8], _: &mut Vec<u8>) -> Result<()> {
        self.store(stored, &[], out)
    }

    fn store(&self, elements: &[u8], _: &[u8], stored: &mut [u8]) -> Result<()> {
        stored.copy_from_slice(elements);
        self.swaps.apply(stored);
        Ok(())
    }
}

fn sized(dtype: DataType) -> Result<DataType> {
    ensure!(dtype.size() > 0, Unsupported, "the type {dtype} has no size");
    ensure!(dtype.size() <= MAX_ELEMENT_BYTES, Limit, "an element passes {MAX_ELEMENT_BYTES} bytes");
    Ok(dtype)
}

fn compound(fields: Vec<Field>) -> Result<DataType> {
    let names: std::collections::HashSet<_> = fields.iter().map(Field::name).collect();
    ensure!(names.len() == fields.len(), Corrupt, "two fields have the same name");
    let dtype = DataType::Compound(fields.into());
    ensure!(!dtype.is_variable(), Unsupported, "a structure with parts of variable length is not supported");
    sized(dtype)
}

fn number_named(name: &str) -> Option<DataType> {
    NUMBERS.into_iter().map(|(dtype, _)| dtype).find(|dtype| dtype.to_string() == name)
}

/// From a text such as `>i2`, `<M8[ns]` or `int32`.
pub fn parse_numpy(text: &str) -> Result<(DataType, ByteOrder)> {
    let order = if text.starts_with('>') { ByteOrder::Big } else { ByteOrder::Little };
    let bare = text.trim_start_matches(['<', '>', '|', '=']);
    let by_code = || {
        let (code, rest) = bare.split_at_checked(1)?;
        let (size, unit) =
            rest.strip_suffix(']').and_then(|rest| rest.split_once('[')).unwrap_or((rest, "generic"));
        Some(match (code, size.parse().ok()?) {
            ("S", size) => DataType::FixedBytes(size),
            ("U", length) => DataType::FixedUnicode(length),
            ("V", size) => DataType::Opaque(size),
            ("M", 8) => DataType::DateTime(unit.parse().ok()?),
            ("m", 8) => DataType::TimeDelta(unit.parse().ok()?),
            (_, size) => {
                NUMBERS.into_iter().find(|(dtype, own)| code.starts_with(*own) && dtype.size() == size)?.0
            }
        })
    };
    let dtype = by_code().or_else(|| number_named(bare));
    Ok((sized(dtype.ok_or_else(|| error!(Unsupported, "the type {text:?} is not supported"))?)?, order))
}

/// From version 3's `data_type`.
pub fn parse_named(named: &Extension, depth: usize) -> Result<DataType> {
    ensure!(depth < MAX_ZARR_NESTING, Limit, "types are nested more than {MAX_ZARR_NESTING} deep");
    let Extension { name, settings, .. } = named;
    let length = || settings.require::<usize>("length_bytes");
    let unit = || -> Result<TimeUnit> {
        let multiple: u32 = settings.get("scale_factor")?.unwrap_or(1);
        format!("{multiple}{}", settings.require::<String>("unit")?).parse()
    };
    let field = |text: &RawValue| {
        let text = text.get().as_bytes();
        let by_name =
            |field: Object| Ok::<_, crate::Error>((field.require("name")?, field.require("data_type")?));
        let (name, named): (String, Extension) =
            json::parse(text).or_else(|_| by_name(json::parse(text)?))?;
        Ok(Field::new(name, parse_named(&named, depth + 1)?))
    };
    let raw_bits =
        name.strip_prefix('r').and_then(|bits| bits.parse::<usize>().ok()).filter(|bits| bits % 8 == 0);
    sized(match name.as_str() {
        "string" | "variable_length_utf8" => DataType::String,
        "bytes" | "variable_length_bytes" => DataType::Bytes,
        "null_terminated_bytes" => DataType::FixedBytes(length()?),
        "fixed_length_utf32" => DataType::FixedUnicode(length()? / 4),
        "raw_bytes" => DataType::Opaque(length()?),
        "numpy.datetime64" => DataType::DateTime(unit()?),
        "numpy.timedelta64" => DataType::TimeDelta(unit()?),
        "struct" | "structured" => {
            let fields: Vec<Box<RawValue>> = settings.require("fields")?;
            compound(fields.iter().map(|text| field(text)).collect::<Result<_>>()?)?
        }
        _ => number_named(name)
            .or(raw_bits.map(|bits| DataType::Opaque(bits / 8)))
            .ok_or_else(|| error!(Unsupported, "the type {name:?} is not supported"))?,
    })
}

fn unfit<T>(dtype: &DataType) -> Result<T> {
    bail!(Unsupported, "Zarr has no type for {dtype}")
}

fn field_type(field: &Field) -> Result<&DataType> {
    if field.dtype().is_variable() { unfit(field.dtype()) } else { Ok(field.dtype()) }
}

/// Version 2's `dtype`. An enumeration becomes its integers. A field that is an array is refused,
/// because zarr-python would no longer list the group.
pub fn spell_numpy(dtype: &DataType, order: ByteOrder) -> Result<Value> {
    let dtype = dtype.plain();
    let mark = match order {
        _ if dtype.word_size().unwrap_or(1) == 1 => '|',
        ByteOrder::Little => '<',
        ByteOrder::Big => '>',
    };
    let time = |code, unit: &TimeUnit| match unit.code() {
        "generic" => format!("{code}8"),
        _ => format!("{code}8[{unit}]"),
    };
    let spell_field = |field: &Field| Ok(json!([field.name(), spell_numpy(field_type(field)?, order)?]));
    let code = match dtype {
        DataType::Compound(fields) => return fields.iter().map(spell_field).collect(),
        DataType::String | DataType::Bytes => "O".to_owned(),
        DataType::FixedBytes(_) | DataType::FixedUnicode(_) | DataType::Opaque(_) => dtype.to_string(),
        DataType::DateTime(unit) => time('M', unit),
        DataType::TimeDelta(unit) => time('m', unit),
        _ => match NUMBERS.into_iter().find(|(number, _)| number == dtype) {
            Some((_, code)) => format!("{code}{}", dtype.size()),
            None => return unfit(dtype),
        },
    };
    Ok(format!("{mark}{code}").into())
}

/// Version 3's `data_type`, with zarr-python's names where the specification has none.
pub fn spell_named(dtype: &DataType) -> Result<Value> {
    let named = |name, settings| json!({"name": name, "configuration": settings});
    let of_length = |name| named(name, json!({"length_bytes": dtype.size()}));
    let time =
        |name, unit: &TimeUnit| named(name, json!({"unit": unit.code(), "scale_factor": unit.multiple()}));
    let field =
        |field: &Field| Ok(json!({"name": field.name(), "data_type": spell_named(field_type(field)?)?}));
    Ok(match dtype.plain() {
        DataType::Bytes => json!("variable_length_bytes"),
        DataType::FixedBytes(_) => of_length("null_terminated_bytes"),
        DataType::FixedUnicode(_) => of_length("fixed_length_utf32"),
        DataType::Opaque(_) => of_length("raw_bytes"),
        DataType::DateTime(unit) => time("numpy.datetime64", unit),
        DataType::TimeDelta(unit) => time("numpy.timedelta64", unit),
        DataType::Compound(fields) => {
            named("struct", json!({"fields": fields.iter().map(field).collect::<Result<Value>>()?}))
        }
        DataType::Sequence(_) | DataType::Array(..) => return unfit(dtype),
        plain => json!(plain.to_string()),
    })
}
