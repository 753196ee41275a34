//! Dimension scales: data sets that stand for an axis of others, which refer to them by attribute.

use super::attributes;
use super::element::Convention;
use super::fields::text;
use super::header::ObjectKind;
use super::heap::global::HeapId;
use super::message::dataspace::Dataspace;
use super::message::datatype::{Class, Reference};
use super::object::ObjectRef;
use super::paths::path_of;
use crate::Result;

pub const CLASS: &str = "CLASS";
pub const NAME: &str = "NAME";
pub const DIMENSION_LIST: &str = "DIMENSION_LIST";
pub const REFERENCE_LIST: &str = "REFERENCE_LIST";
pub const DIMENSION_LABELS: &str = "DIMENSION_LABELS";
/// The `CLASS` of a scale.
pub const DIMENSION_SCALE: &str = "DIMENSION_SCALE";

pub fn is_scale(object: &ObjectRef) -> Result<bool> {
    Ok(object.kind()? == ObjectKind::Dataset && attributes::starts_with(object, CLASS, DIMENSION_SCALE)?)
}

/// The scale that a hard link of this name in `group` leads to.
pub fn named(group: &ObjectRef, name: &str) -> Result<Option<ObjectRef>> {
    let link = super::links::find(&group.file, &*group.header()?, name)?;
    let Some(object) = link.and_then(|link| link.target.address()).map(|address| group.at(address)) else {
        return Ok(None);
    };
    Ok(is_scale(&object)?.then_some(object))
}

pub fn dataspace(object: &ObjectRef) -> Result<Dataspace> {
    object.header()?.require(&object.file)
}

/// For each of `rank` axes, the address of the scale that was attached last. A scale stands for its
/// own first axis.
pub fn attached(dataset: &ObjectRef, rank: usize) -> Result<Vec<Option<u64>>> {
    let (file, mut scales) = (&dataset.file, vec![None; rank]);
    let Some(raw) = attributes::find(dataset, DIMENSION_LIST)? else {
        if rank > 0 && is_scale(dataset)? {
            scales[0] = Some(dataset.address);
        }
        return Ok(scales);
    };
    let message = raw.parse(file)?;
    let datatype = message.datatype(file)?;
    if !matches!(&datatype.class, Class::Sequence(base) if base.class == Class::Reference(Reference::Object))
    {
        return Ok(scales);
    }
    let stored_axes = message.dataspace(file)?.shape.first().map_or(1, |&length| length as usize);
    for (scale, element) in scales.iter_mut().zip(message.data.chunks_exact(datatype.size)).take(stored_axes)
    {
        let mut fields = file.fields(element, dataset.address);
        let (count, id) = (u64::from(fields.u32_le()?), HeapId::parse(&mut fields)?);
        if let (Some(last), Some(id)) = (count.checked_sub(1), id) {
            let references = id.read(file)?;
            let mut fields = file.fields(&references, id.collection);
            fields.bytes(last * (references.len() as u64 / count))?;
            *scale = fields.address()?.filter(|&address| address != 0);
        }
    }
    Ok(scales)
}

/// The last part of a scale's path.
pub fn name_of(scale: &ObjectRef) -> Result<Option<String>> {
    Ok(path_of(&scale.file, scale.address)?.and_then(|path| Some(path.rsplit_once('/')?.1.to_owned())))
}

/// Names each axis after its label, or else after its scale if that has the same length.
pub fn axis_names(dataset: &ObjectRef, shape: &[u64]) -> Result<Vec<Option<String>>> {
    let labels = attributes::values(dataset, DIMENSION_LABELS, Convention::H5py)?;
    let mut labels = labels.iter().filter_map(|labels| labels.items()).flatten();
    let name = |(scale, &length): (Option<u64>, &u64)| {
        if let Some(label) = labels.next().filter(|label| !label.is_empty()) {
            return Ok(Some(text(label)));
        }
        let Some(scale) = scale.map(|address| dataset.at(address)) else { return Ok(None) };
        // A scale may have been deleted since it was attached, so its path is sought first.
        let Some(name) = name_of(&scale)? else { return Ok(None) };
        Ok((scale.kind()? == ObjectKind::Dataset && dataspace(&scale)?.shape == [length]).then_some(name))
    };
    attached(dataset, shape.len())?.into_iter().zip(shape).map(name).collect()
}
