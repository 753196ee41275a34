//! Adds, replaces and removes attributes.

use bytes::Bytes;

use super::catalog::Catalog;
use super::disk::Disk;
use super::elements::{store_as, store_new};
use super::header::{Editor, MAX_BODY};
use super::{datatype, message, orphans};
use crate::Result;
use crate::format::hdf5::attributes;
use crate::format::hdf5::element::{Convention, Element};
use crate::format::hdf5::file::File;
use crate::format::hdf5::heap::global::HeapId;
use crate::format::hdf5::message::attribute::AttributeMessage;
use crate::format::hdf5::message::datatype::{Class, Padding};
use crate::format::hdf5::object::ObjectRef;
use crate::model::{Attribute, Values, byte_count};

type Data<'a> = Box<dyn Fn() -> Result<Vec<u8>> + 'a>;

/// A value with its type. Its data may need the global heap, so it is made only once nothing else
/// can refuse the change.
pub struct Value<'a> {
    datatype: Vec<u8>,
    dataspace: Vec<u8>,
    len: usize,
    data: Data<'a>,
}

impl<'a> Value<'a> {
    /// `data` gives `len` bytes. Without a shape there are no elements.
    pub fn new(disk: Disk, datatype: Vec<u8>, shape: Option<&[u64]>, len: usize, data: Data<'a>) -> Self {
        Self { datatype, dataspace: message::dataspace(disk.encoder(), shape, None), len, data }
    }

    /// As h5py stores these values.
    pub fn of(disk: Disk<'a>, values: Values) -> Result<Self> {
        let values = values.cast(&datatype::with_utf8(values.dtype()))?;
        let shape = values.shape().to_vec();
        datatype::check_rank(shape.len())?;
        let mut out = disk.encoder();
        datatype::encode(&mut out, values.dtype())?;
        let len = byte_count(&shape, datatype::stored_size(values.dtype(), out.descriptor_size()))?;
        Ok(Self::new(disk, out.finish(), Some(&shape), len, Box::new(move || store_new(disk, &values))))
    }

    /// An object reference to `address`.
    pub fn reference(disk: Disk, address: u64) -> Result<Self> {
        let (mut out, data) = (disk.encoder(), disk.encoder().address(address).finish());
        datatype::encode_reference(&mut out)?;
        Ok(Self::new(disk, out.finish(), Some(&[]), data.len(), Box::new(move || Ok(data.clone()))))
    }

    /// Text of a fixed size, as netCDF and dimension scales store theirs.
    pub fn text(disk: Disk, text: &[u8]) -> Result<Self> {
        let (mut out, text) = (disk.encoder(), text.to_vec());
        datatype::encode_text(&mut out, text.len().max(1))?;
        let shape = (!text.is_empty()).then_some(&[][..]);
        Ok(Self::new(disk, out.finish(), shape, text.len(), Box::new(move || Ok(text.clone()))))
    }
}

/// The typed values of an attribute, or else its JSON as text.
pub fn values_of(attribute: &Attribute) -> Result<Values> {
    match attribute.values() {
        Some(values) => Ok(values.clone()),
        None => Values::from_strings(&[], attribute.json()),
    }
}

/// Adds or replaces an attribute, or with `None` removes it.
pub fn set(disk: Disk, object: &mut Editor, name: &str, value: Option<&Value>) -> Result<()> {
    let removed = match value {
        Some(value) => replace(disk, object, name, value)?,
        None => Catalog::Attributes.change(disk, object, name, None)?,
    };
    removed.map_or(Ok(()), |removed| find_orphans(disk.file, &removed, &mut object.orphans))
}

/// Adds the objects of the global heap that die with an attribute's message.
pub fn find_orphans(file: &File, message: &[u8], found: &mut Vec<HeapId>) -> Result<()> {
    let message = AttributeMessage::parse(file, message, 0)?;
    // What we cannot read holds nothing that we stored.
    let element =
        message.datatype(file).and_then(|datatype| Element::new(&datatype, file.widths(), Convention::H5py));
    let (Ok(element), Ok(space)) = (element, message.dataspace(file)) else { return Ok(()) };
    let data = message.data.get(..byte_count(&space.shape, element.stored_size)?).unwrap_or_default();
    orphans::find(file, &element, data, &[], found)
}

/// Returns the message that had the name before.
fn replace(disk: Disk, object: &mut Editor, name: &str, value: &Value) -> Result<Option<Bytes>> {
    let encode =
        |data: &[u8]| message::attribute(disk.encoder(), name, &value.datatype, &value.dataspace, data);
    let fits = name.len().max(value.datatype.len()) < MAX_BODY;
    ensure!(fits, Limit, "its name or its type passes HDF5's limit of 64 KiB");
    ensure!(
        !object.is_old() || encode(&[]).len() + value.len <= MAX_BODY,
        Limit,
        "it passes 64 KiB, the limit for an object in HDF5's earliest format"
    );
    Catalog::Attributes.change(disk, object, name, Some((name, &|_| Ok(encode(&(value.data)()?)))))
}

/// As [`set`], and makes the change live.
pub fn set_at(object: &ObjectRef, name: &str, value: Option<&Value>) -> Result<()> {
    let disk = Disk::of(&object.file)?;
    let mut object = Editor::open(disk, object.address)?;
    set(disk, &mut object, name, value)?;
    object.commit(disk).map(drop)
}

/// Gives an attribute another name, and leaves the rest of it as it is stored.
pub fn rename(object: &ObjectRef, old: &str, new: &str) -> Result<()> {
    let disk = Disk::of(&object.file)?;
    ensure!(attributes::find(object, new)?.is_none(), Exists, "the attribute {new:?} exists already");
    ensure!(new.len() < MAX_BODY / 2, Limit, "the name passes HDF5's limit");
    let raw = attributes::find(object, old)?.ok_or_else(|| error!(Name, "there is no attribute {old:?}"))?;
    let stored = raw.parse(disk.file)?;
    let (datatype, space) = (stored.datatype_body(disk.file)?, stored.dataspace(disk.file)?);
    let dataspace =
        message::dataspace(disk.encoder(), Some(&space.shape[..]).filter(|_| !space.is_null), None);
    let encode = |_| Ok(message::attribute(disk.encoder(), new, &datatype, &dataspace, stored.data));
    let mut editor = Editor::open(disk, object.address)?;
    Catalog::Attributes.change(disk, &mut editor, old, Some((new, &encode)))?;
    editor.commit(disk).map(drop)
}

/// Replaces one text by another of the same kind, and tells whether it did. One of a fixed length
/// is left to the caller without `keeps_fixed`.
pub fn replace_text(object: &ObjectRef, name: &str, text: &str, keeps_fixed: bool) -> Result<bool> {
    /// Where a datatype message has the size of an element.
    const SIZE: std::ops::Range<usize> = 4..8;
    let (disk, file) = (Disk::of(&object.file)?, &object.file);
    let Some(raw) = attributes::find(object, name)? else { return Ok(false) };
    let old = raw.parse(file)?;
    let (datatype, shape, mut body) =
        (old.datatype(file)?, old.dataspace(file)?.shape, old.datatype_body(file)?.to_vec());
    let data = match datatype.class {
        _ if shape.iter().any(|&length| length != 1) => return Ok(false),
        Class::VariableString { .. } => store_as(disk, &datatype, &Values::from_strings(&[], [text])?)?,
        Class::String { padding, .. } if keeps_fixed => {
            let mut data = text.as_bytes().to_vec();
            if padding == Padding::NulTerminated || data.is_empty() {
                data.push(if padding == Padding::Spaces { b' ' } else { 0 });
            }
            body[SIZE].copy_from_slice(&(data.len() as u32).to_le_bytes());
            data
        }
        _ => return Ok(false),
    };
    let value = Value::new(disk, body, Some(&shape), data.len(), Box::new(|| Ok(data.clone())));
    set_at(object, name, Some(&value)).map(|()| true)
}
