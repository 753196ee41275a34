//! Describes netCDF or HDF files as kerchunk references, version 1: a Zarr 2 store whose chunks
//! are ranges of the files. What that cannot express of one file is left out, and named. Many files
//! are described exactly or not at all.

mod array;
mod joined;

use std::collections::HashSet;

use crate::api::{Array, Dataset, Group, Item};
use crate::format::zarr::json::Object;
use crate::format::zarr::{self, Version, attributes, documents};
use crate::limits::MAX_GROUP_DEPTH;
use crate::model::{Attributes, Format};
use crate::{Error, ErrorKind, Result};

/// Describes a netCDF-3, netCDF-4, HDF5 or HDF4 file as kerchunk references, with which Zarr
/// libraries read its chunks where they lie. [`open`](crate::open) reads the JSON once it is saved.
///
/// `omitted` is told of each array, group or attribute that references cannot express, and why.
///
/// ```no_run
/// let days = hyperslab::open_many(["daily/*.nc"], None)?;
/// let json = hyperslab::references(&days, |reason| eprintln!("left out: {reason}"))?;
/// # Ok::<(), hyperslab::Error>(())
/// ```
///
/// # Errors
///
/// If the dataset is not in such files, or is joined from files whose packing, filters or chunks do
/// not make one Zarr array. [`index`](crate::index) saves any join.
pub fn references(dataset: &Dataset, omitted: impl FnMut(Error)) -> Result<String> {
    let (format, refusal) = (dataset.format(), |error| Err(dataset.handle.naming("/", error)));
    if format.is_zarr() || format == Format::References {
        return refusal(error!(
            Unsupported,
            "references are made for netCDF and HDF files, and this is {format}"
        ));
    }
    if dataset.location().is_none() && dataset.files().is_empty() {
        return refusal(error!(Invalid, "references need files that have a path or a URL"));
    }
    let mut places = dataset.location().into_iter().chain(dataset.files().iter().map(String::as_str));
    if places.any(|place| place.starts_with("http") && place.contains('?')) {
        return refusal(error!(
            Invalid,
            "references would have to hold the URL's query, which may be a secret"
        ));
    }
    let mut builder = Builder { is_join: dataset.files().len() > 1, ..Builder::default() };
    builder.group(dataset, 0)?;
    builder.omitted.into_iter().for_each(omitted);
    Ok(format!("{{\"version\": 1, \"refs\": {}}}\n", builder.keys.to_text()))
}

#[derive(Default)]
struct Builder {
    is_join: bool,
    keys: Object,
    omitted: Vec<Error>,
    seen: HashSet<u64>,
    /// The length of each dimension that was made up for axes without a name.
    phony: Vec<u64>,
}

impl Builder {
    /// Notes what cannot be expressed. A damaged file or a failed request ends the job.
    fn unless_omitted<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if cannot_be_said(&error) => {
                self.omitted.push(error);
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    fn group(&mut self, group: &Group, depth: usize) -> Result<()> {
        let naming = |error| group.handle.naming(group.path(), error);
        if depth > MAX_GROUP_DEPTH {
            return Err(naming(error!(Limit, "groups are nested more than {MAX_GROUP_DEPTH} deep")));
        }
        if group.node.object().identity().is_some_and(|identity| !self.seen.insert(identity)) {
            return Ok(());
        }
        let (prefix, members) = (prefix_of(group.path()), group.with_node(|node| node.members())?);
        let attributes = self.spell(&group.attributes()?, naming)?;
        self.keys.set(&format!("{prefix}{}", documents::GROUP), r#"{"zarr_format": 2}"#);
        self.keys.set(&format!("{prefix}{}", documents::ATTRIBUTES), attributes.to_line());
        for member in members.into_iter().filter(|member| !member.is_link) {
            let named = zarr::check_name(&member.name, Version::Two).map_err(naming);
            let added = named.and_then(|()| match group.get(&member.name)? {
                Item::Group(inner) => self.group(&inner, depth + 1),
                Item::Array(array) if self.is_join => self.joined_array(array),
                Item::Array(array) => self.array(&array),
            });
            if self.is_join { added? } else { _ = self.unless_omitted(added)? }
        }
        Ok(())
    }

    fn joined_array(&mut self, array: Array) -> Result<()> {
        // Times that each file counts from its own day are few, and go inline under one unit.
        let (array, is_packed_apart) = match array.unified()? {
            Some(unified) if unified.decoded_quietly()?.calendar().is_some() => (unified, false),
            unified => (array, unified.is_some()),
        };
        self.array(&array).map_err(|error| match error.kind() {
            ErrorKind::Invalid if !is_packed_apart => error,
            _ if cannot_be_said(&error) => error.at("references cannot be exact, and `index` can"),
            _ => error,
        })
    }

    fn array(&mut self, array: &Array) -> Result<()> {
        let naming = |error| array.handle.naming(array.path(), error);
        let is_hdf4 = array.handle.opened.format == Format::Hdf4;
        let own = if is_hdf4 { array.cf_attributes() } else { array.attributes() }?;
        let prefix = prefix_of(array.path());
        let (document, chunks) = array::describe(array, &own, &prefix).map_err(naming)?;
        let attributes = self.spell(&own, naming)?.with(attributes::DIMENSIONS, self.dimensions(array)?);
        self.keys.set(&format!("{prefix}{}", documents::ARRAY), document.to_line());
        self.keys.set(&format!("{prefix}{}", documents::ATTRIBUTES), attributes.to_line());
        self.keys.0.extend(chunks.0);
        Ok(())
    }

    fn spell(&mut self, attributes: &Attributes, naming: impl Fn(Error) -> Error) -> Result<Object> {
        let mut spelled = Object::default();
        for (name, value) in attributes.iter() {
            let text = value.and_then(|value| {
                let text = attributes::spell(name, value, None, Version::Two);
                text.map_err(|error| naming(error.at(format_args!("attribute {name:?}"))))
            });
            spelled.0.extend(self.unless_omitted(text)?.map(|text| (name.to_owned(), text)));
        }
        Ok(spelled)
    }

    /// xarray needs a name for each axis, and one length for each name.
    fn dimensions(&mut self, array: &Array) -> Result<Vec<String>> {
        let (shape, mut taken) = (array.shape(), Vec::new());
        let mut names = array.handle.reading(array.path(), || array.node.dimension_names())?.into_iter();
        let name = |length: u64| {
            names.next().flatten().unwrap_or_else(|| {
                let free = (0..self.phony.len()).find(|n| self.phony[*n] == length && !taken.contains(n));
                let number = free.unwrap_or(self.phony.len());
                self.phony.extend(free.is_none().then_some(length));
                taken.push(number);
                format!("phony_dim_{number}")
            })
        };
        Ok(shape.into_iter().map(name).collect())
    }
}

fn cannot_be_said(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::Limit | ErrorKind::Invalid)
}

fn prefix_of(path: &str) -> String {
    zarr::prefix_of(path.trim_matches('/'))
}
