//! Gives a copy of an HDF5 file what only HDF5 has: links, committed types, and the exact types of
//! attributes, references among them. The copy has its groups, arrays and attributes already.

use std::any::Any;

use bytes::Bytes;
use indexmap::IndexMap;

use super::attribute::{self, Value};
use super::create::constant;
use super::disk::Disk;
use super::header::Editor;
use super::{elements, group, message};
use crate::Result;
use crate::format::Object;
use crate::format::hdf5::attributes::{self, RawAttribute};
use crate::format::hdf5::dataset::Dataset;
use crate::format::hdf5::element::{Convention, Element};
use crate::format::hdf5::fields::{Widths, text};
use crate::format::hdf5::group::Group;
use crate::format::hdf5::header::ObjectKind;
use crate::format::hdf5::message::datatype::{Class, Datatype};
use crate::format::hdf5::message::kind;
use crate::format::hdf5::message::link::Target;
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::scales::{self, DIMENSION_LIST, REFERENCE_LIST};
use crate::format::hdf5::{cache, links};
use crate::model::{StoredType, Values};

/// Those of the files that we make. The size of some types rests on them.
const NEW_WIDTHS: Widths = Widths { address: 8, length: 8 };

/// The type of an array of HDF5, where texts or references make it more than what it reads as, and
/// we can write it. References can be kept only in a copy that `is_whole`.
pub fn stored_type(array: &dyn Object, is_whole: bool) -> Result<Option<StoredType>> {
    let Some(Dataset { object, .. }) = own(array) else { return Ok(None) };
    let (file, header) = (&object.file, object.header()?);
    let (datatype, Some(message)) = (header.require::<Datatype>(file)?, header.find(kind::DATATYPE)) else {
        return Ok(None);
    };
    let is_reference = |class: &Class| matches!(class, Class::Reference(_));
    let is_text = |class: &Class| matches!(class, Class::String { .. } | Class::VariableString { .. });
    let is_special = if has(&datatype, &is_reference) { is_whole } else { has(&datatype, &is_text) };
    let is_storable =
        elements::check_storable(&Element::new(&datatype, file.widths(), Convention::H5py)?).is_ok();
    (is_special && is_storable && file.widths() == NEW_WIDTHS)
        .then(|| header.body(file, message).map(StoredType::Message))
        .transpose()
}

/// The node of HDF5 that an object is, or adds to.
fn own<T: Object>(object: &dyn Object) -> Option<&T> {
    (object.covered().unwrap_or(object) as &dyn Any).downcast_ref()
}

fn has(datatype: &Datatype, is_wanted: &dyn Fn(&Class) -> bool) -> bool {
    match &datatype.class {
        Class::Compound(members) => members.iter().any(|member| has(&member.datatype, is_wanted)),
        Class::Sequence(base) | Class::Array(base, _) => has(base, is_wanted),
        class => is_wanted(class),
    }
}

/// Whether an array of HDF5 has references anywhere in its elements.
pub fn has_references(array: &dyn Object) -> Result<bool> {
    let Some(Dataset { object, .. }) = own(array) else { return Ok(false) };
    Ok(has(&object.header()?.require(&object.file)?, &|class| matches!(class, Class::Reference(_))))
}

/// Does nothing unless both roots are HDF5's. Unless the copy `is_whole`, it gets only the links
/// that lead to something in it.
pub fn complete(source: &dyn Object, target: &dyn Object, is_whole: bool) -> Result<()> {
    let root = |root: &dyn Object| Some(own::<Group>(root)?.object.clone());
    let (Some(source), Some(target)) = (root(source), root(target)) else { return Ok(()) };
    let mut replica = Replica {
        copies: IndexMap::from([(source.address, (target.address, String::new()))]),
        source,
        target,
        is_whole,
    };
    let mut next = 0;
    while next < replica.copies.len() {
        replica.pair_members(next)?;
        next += 1;
    }
    let pairs = || {
        replica
            .copies
            .iter()
            .map(|(&from, (to, path))| (replica.source.at(from), replica.target.at(*to), path))
    };
    pairs().try_for_each(|(from, to, _)| replica.add_links(&from, &to))?;
    let mut keeps_scales = is_whole;
    for (from, to, _) in
        pairs().filter(|(from, ..)| from.kind().is_ok_and(|kind| kind == ObjectKind::Dataset))
    {
        let space = scales::dataspace(&from)?;
        keeps_scales &= space.shape.len() == scales::dataspace(&to)?.shape.len();
        if space.is_null {
            make_null(&to)?;
        }
    }
    pairs().try_for_each(|(from, to, path)| {
        retype_attributes(&from, &to, if path.is_empty() { "/" } else { path }, keeps_scales)
    })
}

/// Takes the shape from a data set without elements, as h5py's `Empty` has none.
fn make_null(dataset: &ObjectRef) -> Result<()> {
    let disk = Disk::of(&dataset.file)?;
    let mut editor = Editor::open(disk, dataset.address)?;
    editor.messages.retain(|message| message.kind != kind::FILTER_PIPELINE);
    editor.set(kind::DATASPACE, message::dataspace(disk.encoder(), None, None))?;
    editor.set(kind::LAYOUT, message::contiguous_layout(disk.encoder(), 0))?;
    editor.set(kind::FILL_VALUE, message::fill_value(disk.encoder(), false, None))?;
    editor.commit(disk).map(drop)
}

struct Replica {
    source: ObjectRef,
    target: ObjectRef,
    is_whole: bool,
    /// The address and the path of the copy of each object, by the address of the original.
    copies: IndexMap<u64, (u64, String)>,
}

impl Replica {
    /// Finds the copies of the members of one object, and makes those of committed types.
    fn pair_members(&mut self, number: usize) -> Result<()> {
        let (&from, (to, path)) = self.copies.get_index(number).expect("the caller counts them");
        let (from, to, path, disk) =
            (self.source.at(from), self.target.at(*to), path.clone(), Disk::of(&self.target.file)?);
        for link in links::list(&from.file, &*from.header()?)? {
            let Some(member) =
                link.target.address().filter(|at| !self.copies.contains_key(at)).map(|at| from.at(at))
            else {
                continue;
            };
            let mut copy =
                links::find(disk.file, &*to.header()?, &link.name)?.and_then(|link| link.target.address());
            if copy.is_none()
                && self.is_whole
                && from.file.widths() == NEW_WIDTHS
                && member.kind()? == ObjectKind::Datatype
            {
                let header = member.header()?;
                let body = header
                    .find(kind::DATATYPE)
                    .map_or(Ok(Bytes::new()), |message| header.body(&from.file, message))?;
                let build = || Ok(Editor::new(NEW_WIDTHS, vec![constant(kind::DATATYPE, body.to_vec())]));
                copy = Some(group::add(&to, &link.name, build)?.address);
                disk.file.relinked();
            }
            self.copies.extend(copy.map(|copy| (member.address, (copy, format!("{path}/{}", link.name)))));
        }
        Ok(())
    }

    fn add_links(&self, from: &ObjectRef, to: &ObjectRef) -> Result<()> {
        let (mut present, mut has_added) = (Vec::new(), false);
        for link in links::list(&from.file, &*from.header()?)? {
            if links::find(&to.file, &*to.header()?, &link.name)?.is_none() {
                let target = match link.target {
                    Target::Hard(address) => self.copies.get(&address).map(|(copy, _)| Target::Hard(*copy)),
                    Target::Unknown(_) => None,
                    Target::Soft(_) if to.follow(&link.target).is_ok() => Some(link.target),
                    other => self.is_whole.then_some(other),
                };
                let Some(target) = target else { continue };
                group::link(to, &link.name, &target)?;
                has_added = true;
            }
            present.push(link.name);
        }
        if has_added {
            present.iter().try_for_each(|name| group::put_last(to, name))?;
            to.file.relinked();
        }
        Ok(())
    }
}

/// Stores again, in the source's own type, each attribute that the copy has with the same values.
fn retype_attributes(from: &ObjectRef, to: &ObjectRef, path: &str, keeps_scales: bool) -> Result<()> {
    let (disk, is_type) = (Disk::of(&to.file)?, from.kind()? == ObjectKind::Datatype);
    for raw in attributes::stored(&from.file, &*from.header()?, None)? {
        let name = text(raw.parse(&from.file)?.name);
        let Ok(Some(values)) = cache::lasting(attributes::values(from, &name, Convention::H5py))? else {
            continue;
        };
        let is_wanted = match attributes::values(to, &name, Convention::H5py)? {
            // The copy has its marker in the type of the array, which may mark other elements.
            Some(copied) => name == "_FillValue" || is_same(&values, &copied),
            None => is_type || keeps_scales && matches!(&*name, DIMENSION_LIST | REFERENCE_LIST),
        };
        if is_wanted
            && let Err(refusal) = retype(disk, from, &raw, &values)
                .and_then(|value| value.map_or(Ok(()), |value| attribute::set_at(to, &name, Some(&value))))
        {
            if refusal.is_of_the_machine() {
                return Err(refusal);
            }
            note!(
                path,
                "the attribute {name:?} keeps its values and not its type ({refusal}); copy the whole file to keep references"
            );
        }
    }
    Ok(())
}

fn is_same(original: &Values, copied: &Values) -> bool {
    match (original.items(), copied.items()) {
        (Some(original), Some(copied)) => original.eq(copied),
        _ => {
            original.dtype() == copied.dtype()
                && (original.dtype().is_variable() || original.bytes() == copied.bytes())
        }
    }
}

/// The attribute for the file of `disk`, unless its type cannot be the same there.
fn retype<'a>(
    disk: Disk<'a>,
    from: &ObjectRef,
    raw: &RawAttribute,
    values: &Values,
) -> Result<Option<Value<'a>>> {
    let message = raw.parse(&from.file)?;
    let (datatype, space) = (message.datatype(&from.file)?, message.dataspace(&from.file)?);
    let data = if !values.dtype().is_variable() {
        message.data[..values.len() * datatype.size].to_vec()
    } else if from.file.widths() == NEW_WIDTHS {
        elements::store_as(disk, &datatype, values)?
    } else {
        return Ok(None);
    };
    let (body, shape) =
        (message.datatype_body(&from.file)?.to_vec(), Some(&space.shape[..]).filter(|_| !space.is_null));
    Ok(Some(Value::new(disk, body, shape, data.len(), Box::new(move || Ok(data.clone())))))
}
