//! numpy's `.npy` files: a Python literal that gives the type and the shape, then the elements.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use hyperslab::{DataType, Field, Index, Selection, Values};
use serde_json::Value;

use crate::failure::{Failure, Result};

const MAGIC: &[u8] = b"\x93NUMPY";
const NATIVE: char = if cfg!(target_endian = "little") { '<' } else { '>' };
const NUMBERS: [(&str, DataType); 14] = [
    ("b1", DataType::Bool),
    ("i1", DataType::Int8),
    ("i2", DataType::Int16),
    ("i4", DataType::Int32),
    ("i8", DataType::Int64),
    ("u1", DataType::UInt8),
    ("u2", DataType::UInt16),
    ("u4", DataType::UInt32),
    ("u8", DataType::UInt64),
    ("f2", DataType::Float16),
    ("f4", DataType::Float32),
    ("f8", DataType::Float64),
    ("c8", DataType::Complex64),
    ("c16", DataType::Complex128),
];

/// What comes before the elements.
pub fn header(dtype: &DataType, shape: &[u64]) -> Result<Vec<u8>> {
    let (descr, inner) = describe(dtype)?;
    let shape = tuple(&[shape, &inner].concat());
    let mut text = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}");
    // Version 1, which every reader knows, has a short length and no UTF-8.
    let (version, width) = if text.is_ascii() && text.len() < 65_000 { (1, 2) } else { (3, 4) };
    let used = MAGIC.len() + 2 + width + text.len() + 1;
    text += &" ".repeat(used.next_multiple_of(64) - used);
    text.push('\n');
    Ok([MAGIC, &[version, 0], &(text.len() as u32).to_le_bytes()[..width], text.as_bytes()].concat())
}

/// The runs of a box among elements of `shape`: the start in the file, that in the box, and the length.
pub fn runs_of(shape: &[u64], place: &[Range<u64>]) -> Result<impl Iterator<Item = (u64, u64, u64)>> {
    Ok(hyperslab::runs(shape, &Selection::new(place.iter().cloned().map(Index::from)))?)
}

/// The literal for a type, and its subarray axes.
fn describe(dtype: &DataType) -> Result<(String, Vec<u64>)> {
    let code = match dtype {
        DataType::Enum(base, _) => return describe(base),
        DataType::Array(base, shape) => {
            return describe(base).map(|(descr, inner)| (descr, [&shape[..], &inner].concat()));
        }
        DataType::Compound(fields) => {
            let member = |field: &Field| {
                let (descr, inner) = describe(field.dtype())?;
                Ok(format!("({}, {descr}, {})", Value::from(field.name()), tuple(&inner)))
            };
            let members = fields.iter().map(member).collect::<Result<Vec<_>>>()?;
            return Ok((format!("[{}]", members.join(", ")), Vec::new()));
        }
        DataType::FixedBytes(_) | DataType::FixedUnicode(_) | DataType::Opaque(_) => dtype.to_string(),
        DataType::DateTime(unit) => format!("M8[{unit}]"),
        DataType::TimeDelta(unit) => format!("m8[{unit}]"),
        _ => match NUMBERS.iter().find(|(_, number)| number == dtype) {
            Some((code, _)) => (*code).to_owned(),
            None => {
                return Err(Failure::error(format!("a .npy file cannot hold {dtype}: use .csv or .json")));
            }
        },
    };
    Ok((format!("'{NATIVE}{code}'"), Vec::new()))
}

fn tuple(lengths: &[u64]) -> String {
    format!("({})", lengths.iter().map(|length| format!("{length},")).collect::<Vec<_>>().join(" "))
}

/// A file whose header has been read. Its values are in either byte order and either order of axes.
pub struct Npy {
    file: File,
    pub shape: Vec<u64>,
    layout: Layout,
    is_fortran: bool,
    /// Where the values start, unless the file is a pipe.
    start: Option<u64>,
}

impl Npy {
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;
        let mut next = |count: u64| {
            let mut bytes = Vec::new();
            (&mut file).take(count).read_to_end(&mut bytes).map(|_| bytes)
        };
        let width = match next(8)?.strip_prefix(MAGIC) {
            Some([1, _]) => 2,
            Some([2 | 3, _]) => 4,
            _ => return Err(Failure::error("this is not a .npy file, as numpy.save writes them")),
        };
        let length = next(width)?.iter().rev().fold(0, |length, &byte| length << 8 | u64::from(byte));
        let header = literal(&String::from_utf8_lossy(&next(length)?));
        let (Some(shape), Some(is_fortran)) = (lengths(&header["shape"]), header["fortran_order"].as_bool())
        else {
            return Err(Failure::error("the .npy header is damaged"));
        };
        let layout = Layout::parse(&header["descr"])
            .filter(|layout| layout.dtype.size() > 0)
            .ok_or_else(|| Failure::error(format!("values of type {} cannot be read", header["descr"])))?;
        let metadata = file.metadata()?;
        let start = metadata.is_file().then(|| file.stream_position()).transpose()?;
        let npy = Self { file, shape, layout, is_fortran, start };
        start.map_or(Ok(()), |start| npy.check_length(&npy.shape, metadata.len().saturating_sub(start)))?;
        Ok(npy)
    }

    pub fn dtype(&self) -> &DataType {
        &self.layout.dtype
    }

    /// Whether the values can be read a part at a time, and more than once.
    pub fn has_parts(&self) -> bool {
        self.start.is_some() && !self.is_fortran
    }

    /// The values at `place`, with the file's elements taken to have `shape`.
    pub fn read_part(&self, shape: &[u64], place: &[Range<u64>]) -> Result<Values> {
        let lengths: Vec<u64> = place.iter().map(|range| range.end - range.start).collect();
        let mut elements = vec![0; self.bytes(&lengths) as usize];
        for (in_file, in_part, count) in runs_of(shape, place)? {
            (&self.file).seek(SeekFrom::Start(self.start.unwrap_or(0) + self.bytes(&[in_file])))?;
            (&self.file).read_exact(
                &mut elements[self.bytes(&[in_part]) as usize..][..self.bytes(&[count]) as usize],
            )?;
        }
        self.layout.swap(&mut elements);
        Ok(Values::from_bytes(self.dtype().clone(), &lengths, elements)?)
    }

    pub fn read_whole(self) -> Result<Values> {
        let (mut elements, size) = (Vec::new(), self.dtype().size());
        (&self.file).read_to_end(&mut elements)?;
        self.check_length(&self.shape, elements.len() as u64)?;
        self.layout.swap(&mut elements);
        let elements = if self.is_fortran { to_c_order(&elements, &self.shape, size) } else { elements };
        Ok(Values::from_bytes(self.layout.dtype, &self.shape, elements)?)
    }

    fn bytes(&self, shape: &[u64]) -> u64 {
        shape.iter().copied().fold(self.dtype().size() as u64, u64::saturating_mul)
    }

    fn check_length(&self, shape: &[u64], found: u64) -> Result<()> {
        match self.bytes(shape) {
            needed if needed == found => Ok(()),
            needed => Err(Failure::error(format!(
                "the header promises {needed} bytes of values, and {found} follow"
            ))),
        }
    }
}

/// Reads a Python literal by respelling it as JSON. What is malformed becomes `null`.
fn literal(text: &str) -> Value {
    let (mut json, mut characters) = (String::new(), text.chars());
    while let Some(character) = characters.next() {
        match character {
            '\'' | '"' => {
                let quoted: String = characters.by_ref().take_while(|&next| next != character).collect();
                json += &Value::from(quoted).to_string();
            }
            '(' => json.push('['),
            ')' | ']' | '}' => {
                json.truncate(json.trim_end_matches([',', ' ']).len());
                json.push(if character == '}' { '}' } else { ']' });
            }
            other => json.push(other.to_ascii_lowercase()),
        }
    }
    serde_json::from_str(&json).ok().filter(Value::is_object).unwrap_or_default()
}

fn lengths(list: &Value) -> Option<Vec<u64>> {
    list.as_array()?.iter().map(Value::as_u64).collect()
}

/// A type as it is stored.
struct Layout {
    dtype: DataType,
    /// The stretches of an element that are in the other byte order: offset, length and word size.
    swapped: Vec<[usize; 3]>,
}

impl Layout {
    fn parse(descr: &Value) -> Option<Self> {
        let Some(members) = descr.as_array() else { return Self::parse_plain(descr.as_str()?) };
        let (mut fields, mut swapped, mut offset) = (Vec::new(), Vec::new(), 0usize);
        for member in members {
            let Self { mut dtype, swapped: inner } = Self::parse(&member[1])?;
            if let Some(shape) = lengths(&member[2]).filter(|shape| !shape.is_empty()) {
                if matches!(dtype, DataType::Compound(_)) && !inner.is_empty() {
                    return None;
                }
                dtype = DataType::Array(dtype.into(), shape.into());
            }
            let (start, is_repeated) = (offset, matches!(dtype, DataType::Array(..)));
            offset = offset.checked_add(dtype.size())?;
            let placed = |[at, length, word]: [usize; 3]| {
                [start + at, if is_repeated { dtype.size() } else { length }, word]
            };
            swapped.extend(inner.into_iter().map(placed));
            fields.push(Field::new(member[0].as_str()?, dtype));
        }
        Some(Self { dtype: DataType::Compound(fields.into()), swapped })
    }

    fn parse_plain(descr: &str) -> Option<Self> {
        let (order, code) = descr.split_at_checked(1)?;
        let unit = |text: &str| text.strip_prefix("8[")?.strip_suffix(']')?.parse().ok();
        let dtype = match code.split_at_checked(1)? {
            ("S", size) => DataType::FixedBytes(size.parse().ok()?),
            ("U", length) => DataType::FixedUnicode(length.parse().ok()?),
            ("V", size) => DataType::Opaque(size.parse().ok()?),
            ("M", rest) => DataType::DateTime(unit(rest)?),
            ("m", rest) => DataType::TimeDelta(unit(rest)?),
            _ => NUMBERS.iter().find(|(known, _)| *known == code)?.1.clone(),
        };
        let word = match dtype {
            DataType::FixedBytes(_) | DataType::Opaque(_) => 1,
            DataType::FixedUnicode(_) | DataType::Complex64 => 4,
            _ => dtype.size().min(8),
        };
        let is_foreign = matches!(order, "<" | ">") && !order.starts_with(NATIVE);
        Some(Self { swapped: Vec::from_iter(is_foreign.then_some([0, dtype.size(), word])), dtype })
    }

    fn swap(&self, elements: &mut [u8]) {
        for &[offset, length, word] in &self.swapped {
            for element in elements.chunks_exact_mut(self.dtype.size()) {
                element[offset..][..length].chunks_exact_mut(word).for_each(<[u8]>::reverse);
            }
        }
    }
}

fn to_c_order(elements: &[u8], shape: &[u64], size: usize) -> Vec<u8> {
    let mut ordered = Vec::with_capacity(elements.len());
    for position in 0..elements.len() / size {
        let (mut rest, mut source) = (position, 0);
        for &length in shape.iter().rev() {
            source = source * length as usize + rest % length as usize;
            rest /= length as usize;
        }
        ordered.extend_from_slice(&elements[source * size..][..size]);
    }
    ordered
}
