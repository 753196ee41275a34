//! The attributes of an object: in the header itself, or in a fractal heap.

use std::sync::Arc;

use bytes::Bytes;

use super::btree::v2::record;
use super::cache::lasting;
use super::element::{Convention, Element};
use super::fields::{little_endian, text};
use super::file::File;
use super::header::{Header, Message, ORDER_TRACKED};
use super::links::dense_records;
use super::message::attribute::AttributeMessage;
use super::message::info::{AttributeInfo, Dense};
use super::message::{flag, kind, shared};
use super::object::ObjectRef;
use crate::codec::checksum::lookup3;
use crate::model::{Attribute, Attributes, DataType, Values};
use crate::{Error, Result};

// A record of the name index is a heap ID, message flags, the creation order and the name's hash.
const FLAGS_POSITION: usize = 8;
const ORDER_POSITION: usize = 9;
const HASH_POSITION: usize = 13;

/// More attributes than this are kept once read, since callers ask for them one after another.
const MANY: usize = 8;

/// An attribute message, wherever it was stored.
pub struct RawAttribute {
    pub body: Bytes,
    pub creation_order: u64,
    address: u64,
}

impl RawAttribute {
    fn compact(file: &File, header: &Header, message: Message) -> Result<Self> {
        let (creation_order, address) = (message.creation_order.into(), message.address);
        Ok(Self { body: header.body(file, message)?, creation_order, address })
    }

    pub fn parse(&self, file: &File) -> Result<AttributeMessage<'_>> {
        AttributeMessage::parse(file, &self.body, self.address)
    }
}

/// Every attribute that `is_shown`, in the order of creation if that is tracked, and else by name.
/// All callers with one object and one convention must show the same.
pub fn read(
    object: &ObjectRef,
    convention: Convention,
    is_shown: impl Fn(&str) -> bool,
) -> Result<Attributes> {
    let (file, header) = (&object.file, object.header()?);
    let load = || read_shown(file, &header, convention, &is_shown);
    if header.all(kind::ATTRIBUTE).nth(MANY).is_none() && dense(file, &header)?.is_none() {
        return Ok(load()?.0);
    }
    let place = object.address..object.address.saturating_add(convention as u64);
    file.cached(place, load).map(Arc::unwrap_or_clone)
}

/// The attributes, and the bytes that they take.
fn read_shown(
    file: &Arc<File>,
    header: &Header,
    convention: Convention,
    is_shown: impl Fn(&str) -> bool,
) -> Result<(Attributes, usize)> {
    let stored = stored(file, header, None)?;
    let is_tracked = header.flags & ORDER_TRACKED != 0;
    let parse = |raw| Ok((raw, RawAttribute::parse(raw, file)?));
    let mut messages = stored.iter().map(parse).collect::<Result<Vec<_>>>()?;
    messages.sort_by_key(|(raw, message)| (if is_tracked { raw.creation_order } else { 0 }, message.name));
    let (mut attributes, mut bytes) = (Attributes::default(), 0);
    for (raw, message) in messages {
        let name = text(message.name);
        if is_shown(&name) {
            let value = lasting(value(file, &message, convention))?;
            bytes += raw.body.len()
                + value.iter().filter_map(Attribute::values).map(|values| values.heap().len()).sum::<usize>();
            attributes.push(name, value);
        }
    }
    Ok((attributes, bytes))
}

fn dense(file: &File, header: &Header) -> Result<Option<Dense>> {
    Ok(header.get(file)?.and_then(|AttributeInfo(info)| info.dense))
}

/// One attribute as it is stored, found without reading the rest.
pub fn find(object: &ObjectRef, name: &str) -> Result<Option<RawAttribute>> {
    let (file, header) = (&object.file, object.header()?);
    let is_named = |body: &[u8], address| {
        Ok::<_, Error>(AttributeMessage::parse(file, body, address)?.name == name.as_bytes())
    };
    if dense(file, &header)?.is_some() {
        for raw in stored(file, &header, Some(lookup3(name.as_bytes())))? {
            if is_named(&raw.body, raw.address)? {
                return Ok(Some(raw));
            }
        }
        return Ok(None);
    }
    for message in header.all(kind::ATTRIBUTE) {
        // Only a shared message has to be fetched to see its name.
        if message.flags & flag::SHARED != 0 || is_named(message.body, message.address)? {
            let raw = RawAttribute::compact(file, &header, message)?;
            if is_named(&raw.body, raw.address)? {
                return Ok(Some(raw));
            }
        }
    }
    Ok(None)
}

/// One attribute as [`read`] gives it, found without reading the rest.
pub fn one(
    object: &ObjectRef,
    name: &str,
    convention: Convention,
    is_shown: impl Fn(&str) -> bool,
) -> Result<Option<Attribute>> {
    // A name that is not UTF-8 is not stored as it is shown.
    if name.contains(char::REPLACEMENT_CHARACTER) {
        return Ok(read(object, convention, is_shown)?.get(name)?.cloned());
    }
    let Some(raw) = find(object, name)?.filter(|_| is_shown(name)) else { return Ok(None) };
    value(&object.file, &raw.parse(&object.file)?, convention).map(Some)
}

/// The values of one attribute.
pub fn values(object: &ObjectRef, name: &str, convention: Convention) -> Result<Option<Values>> {
    let Some(raw) = find(object, name)? else { return Ok(None) };
    load(&object.file, &raw.parse(&object.file)?, convention).map(Some)
}

/// Whether an attribute is text that starts with `prefix`.
pub fn starts_with(object: &ObjectRef, name: &str, prefix: &str) -> Result<bool> {
    let values = values(object, name, Convention::H5py)?;
    Ok(values
        .as_ref()
        .and_then(|values| values.items()?.next())
        .is_some_and(|text| text.starts_with(prefix.as_bytes())))
}

/// All attributes, or at least those whose name has this hash.
pub fn stored(file: &File, header: &Header, hash: Option<u32>) -> Result<Vec<RawAttribute>> {
    let Some(dense) = dense(file, header)? else {
        return header
            .all(kind::ATTRIBUTE)
            .map(|message| RawAttribute::compact(file, header, message))
            .collect();
    };
    let (heap, records) = dense_records(file, dense, record::ATTRIBUTE_NAME, HASH_POSITION, hash)?;
    let (shared, own): (Vec<_>, Vec<_>) =
        records.iter().partition(|record| record[FLAGS_POSITION] & flag::SHARED != 0);
    let mut bodies = heap.objects(file, own.iter().map(|record| &record[..FLAGS_POSITION]))?;
    for record in &shared {
        bodies.push(shared::from_heap(file, kind::ATTRIBUTE, &record[..FLAGS_POSITION])?);
    }
    let raw = |(record, body): (&&Bytes, Bytes)| {
        let creation_order = little_endian(&record[ORDER_POSITION..HASH_POSITION]);
        RawAttribute { body, creation_order, address: dense.heap }
    };
    Ok(own.iter().chain(&shared).zip(bodies).map(raw).collect())
}

fn load(file: &Arc<File>, message: &AttributeMessage, convention: Convention) -> Result<Values> {
    let element = Element::new(&message.datatype(file)?, file.widths(), convention)?;
    let dtype = element.dtype.clone();
    element.into_repr(file).load(&dtype, &message.dataspace(file)?.shape, message.data)
}

fn value(file: &Arc<File>, message: &AttributeMessage, convention: Convention) -> Result<Attribute> {
    let mut values = load(file, message, convention)?;
    let is_netcdf = convention == Convention::Netcdf;
    // netCDF has no scalars: it stores one number as a list of one, and no text as an empty list.
    if is_netcdf && values.len() == 1 {
        values = values.reshape(&[])?;
    }
    let is_one_text = values.shape().is_empty() || is_netcdf && values.is_empty();
    if is_one_text && matches!(values.dtype(), DataType::FixedBytes(_)) {
        return Ok(Attribute::from_text_bytes(
            values.items().and_then(|mut items| items.next()).unwrap_or_default(),
        ));
    }
    Ok(values.into())
}
