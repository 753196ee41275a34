//! Lays out a new dataset: groups, dimensions, arrays and attributes, with no values yet.
//!
//! The target's format decides what it can hold, by refusing the rest. Refused arrays are reported
//! together, as one error. What is changed or left out without harm to any value gets a note.

use super::dimensions::{Axes, Dimensions, is_netcdf};
use super::subset::Subset;
use super::{ConvertOptions, Transfer, stand_in, storage};
use crate::cf::{attributes, zarr2_fill};
use crate::model::{Attribute, Attributes, Buffer, Format, Values};
use crate::ops::flatten::Flattening;
use crate::ops::stream::View;
use crate::{Array, Dataset, Error, Group, Result};

const FILL_VALUE: &str = "_FillValue";
const MOST_REFUSALS_SHOWN: usize = 20;

struct Definer<'a> {
    target: &'a Dataset,
    options: &'a ConvertOptions,
    format: Format,
}

pub fn define(subset: &Subset, target: &Dataset, options: &ConvertOptions) -> Result<Vec<Transfer>> {
    let format = target.format();
    storage::check(options, &subset.views, format)?;
    let dimensions = Dimensions::plan(subset, format, options.append.as_deref())?;
    let places = subset.flattening();
    let definer = Definer { target, options, format };
    let mut refusals = Vec::new();
    for group in &subset.groups {
        refusals.extend(definer.group(group, &subset.attributes_of(group)?, &places).err());
    }
    if !refusals.is_empty() {
        return Err(together(refusals));
    }
    for ((group, name), planned) in dimensions.defined.iter().filter(|_| is_netcdf(format)) {
        let group = target.group(&places.of_group(group))?;
        match group.create_dimension(name, Some(planned.length).filter(|_| !planned.grows)) {
            Err(error) if places.dissolves_any() && error.kind() == crate::ErrorKind::Exists => {}
            created => refusals.extend(created.err()),
        }
    }
    let mut transfers = Vec::new();
    for (view, axes) in subset.views.iter().zip(&dimensions.axes) {
        match definer.array(view, axes, &places.of_array(&view.array)) {
            Ok(transfer) => transfers.push(transfer),
            Err(error) => refusals.push(error),
        }
    }
    if refusals.is_empty() { Ok(transfers) } else { Err(together(refusals)) }
}

/// One error of the first one's kind that names them all.
fn together(refusals: Vec<Error>) -> Error {
    let (count, first) = (refusals.len(), refusals[0].clone());
    if count == 1 {
        return first;
    }
    let mut shown: Vec<String> = refusals.iter().take(MOST_REFUSALS_SHOWN).map(Error::to_string).collect();
    shown.extend((count > MOST_REFUSALS_SHOWN).then(|| "...".to_owned()));
    Error::new(first.kind(), format!("{count} things cannot be converted: {}", shown.join("; ")))
}

impl Definer<'_> {
    fn group(&self, source: &Group, stated: &Attributes, places: &Flattening) -> Result<()> {
        let path = places.of_group(source.path());
        let group = if self.target.contains(&path)? {
            self.target.group(&path)
        } else {
            self.target.create_group(&path)
        }?;
        let (taken, mut attributes) = (group.attributes()?, Attributes::default());
        for (name, value) in stated.iter() {
            let is_taken = !matches!(taken.get(name), Ok(None));
            let prefix =
                if is_taken { format!("{}_", source.path()[1..].replace('/', "_")) } else { String::new() };
            attributes.push(prefix + name, value.cloned());
        }
        self.attributes(source.path(), &attributes, |name, value| group.set_attribute(name, value))
    }

    fn array(&self, view: &View, axes: &Axes, path: &str) -> Result<Transfer> {
        view.check_readable()?;
        let mut attributes = stated_for_cf(&view.array)?;
        self.keep_meaning_of_fill(&view.array, &mut attributes);
        let (view, array) = match self.create(view, axes, path, &mut attributes) {
            Ok(array) => (view.clone(), array),
            Err(refusal) => {
                let plainer = stand_in::plainer(view, &mut attributes).ok_or_else(|| refusal.clone())?;
                let array = self.create(&plainer, axes, path, &mut attributes).map_err(|_| refusal)?;
                let (from, to) = (view.dtype(), plainer.dtype());
                note!(view.array.path(), "{} has no {from}, so it is written as {to}", self.format);
                (plainer, array)
            }
        };
        let is_recounted = view.is_changed() || view.array.handle.files.len() > 1;
        if let Some(units) = attributes::text(&attributes, "units").filter(|units| {
            is_recounted && units.ends_with("seconds since 1970-01-01") && !units.starts_with("seconds")
        }) {
            note!(view.array.path(), "its times need {units:?}, which CDO and NCO do not read");
        }
        // A format may store a type as a near one, which must then take the values.
        let nothing = Values::from_parts(view.dtype(), &[0], Buffer::default(), Vec::new())?;
        nothing.cast(&array.dtype()).map_err(|error| array.named(error))?;
        self.attributes(view.array.path(), &attributes, |name, value| array.set_attribute(name, value))?;
        Ok(Transfer { is_new: true, offset: vec![0; view.picks.len()], view, array })
    }

    /// Fill values that readers would refuse, or take otherwise than in the source.
    fn keep_meaning_of_fill(&self, source: &Array, attributes: &mut Attributes) {
        let (path, fill) = (source.path(), attributes.get(FILL_VALUE).ok().flatten().cloned());
        let is_zero = |fill: Values| fill.number(0).is_some_and(|fill| fill.to_f64() == 0.0);
        match fill {
            Some(fill) if source.dtype().is_integer() && fill.number().is_some_and(f64::is_nan) => {
                note!(
                    path,
                    "no integer is NaN, so that {FILL_VALUE} is written as missing_value, where it does no harm"
                );
                attributes.retain(|name| name != FILL_VALUE);
                if matches!(attributes.get("missing_value"), Ok(None)) {
                    attributes.set("missing_value", fill);
                }
            }
            None if (source.handle.opened.format, self.format != Format::Zarr2) == (Format::Zarr2, true)
                && source.fill_value().is_some_and(is_zero)
                && source.stated_dims().is_ok_and(|dims| dims.iter().any(Option::is_some)) =>
            {
                note!(
                    path,
                    "xarray takes its Zarr 2 fill value, 0, as missing, but in the copy 0 is a value; set \
                     {FILL_VALUE} to 0 if it is not"
                );
            }
            _ => {}
        }
    }

    /// Takes `_FillValue` out of the attributes where the array's fill value says it.
    fn create(&self, view: &View, axes: &Axes, path: &str, attributes: &mut Attributes) -> Result<Array> {
        let mut layout = storage::choose(self.options, view, &axes.grows, self.format)?;
        let names = axes.names.clone().map_or_else(|| view.array.dims(), Ok)?;
        if !self.format.is_zarr() {
            layout = layout
                .unlimited(names.iter().zip(&axes.grows).filter(|(_, grows)| **grows).map(|(name, _)| name));
        }
        layout = axes.names.iter().fold(layout, |layout, names| layout.dims(names));
        let marker = marker(view, attributes);
        // In netCDF and Zarr 2 a fill value marks data as missing, so only a marker may become one.
        let is_harmless = matches!(self.format, Format::Hdf5 | Format::Zarr3)
            || self.format == view.array.handle.opened.format && self.format.is_zarr();
        let unwritten =
            view.array.fill_value().filter(|_| is_harmless).and_then(|fill| view.change(fill).ok());
        layout =
            marker.clone().or(unwritten).into_iter().fold(layout, |layout, fill| layout.fill_value(fill));
        let layout = super::structure::with_stored_type(layout, view, self.options, self.format)?;
        let array = self.target.create_array(path, &view.shape(), view.dtype(), &layout)?;
        if let Some(marker) = marker {
            let is_said =
                is_netcdf(self.format) || zarr2_fill(&array.node.description(), self.format).is_some();
            attributes.set(FILL_VALUE, marker.into());
            attributes.retain(|name| !(is_said && name == FILL_VALUE));
        }
        Ok(array)
    }

    fn attributes(
        &self,
        path: &str,
        attributes: &Attributes,
        set: impl Fn(&str, Attribute) -> Result<()>,
    ) -> Result<()> {
        for (name, value) in attributes.iter() {
            let Err(refusal) = value.clone().and_then(|value| set(name, value.clone())) else { continue };
            if refusal.is_of_the_machine() {
                return Err(refusal);
            }
            let is_plain = |c: char| c.is_alphanumeric() || c == '_';
            let plain_name = name.replace(|c| !is_plain(c), "_");
            let is_free = matches!(attributes.get(&plain_name), Ok(None));
            let value = value.ok();
            let outcome = if value.and_then(stand_in::as_json).is_some_and(|json| set(name, json).is_ok()) {
                "is written as JSON".to_owned()
            } else if value.is_some_and(|value| is_free && set(&plain_name, value.clone()).is_ok()) {
                format!("is called {plain_name:?}")
            } else {
                format!("is left out ({refusal})")
            };
            note!(path, "the attribute {name:?} {outcome}");
        }
        Ok(())
    }
}

/// Packing that CF's readers would misread is restated. What nobody can decode is copied as it is.
fn stated_for_cf(array: &Array) -> Result<Attributes> {
    array.cf_attributes().or_else(|error| {
        let own = array.attributes()?;
        let needs_restating =
            array.handle.opened.format == Format::Hdf4 || array.stated_packing(&own).is_some();
        if needs_restating { Err(error) } else { Ok(own) }
    })
}

/// The element that `_FillValue` marks as missing, in the type of the view.
fn marker(view: &View, attributes: &Attributes) -> Option<Values> {
    let (array, dtype) = (&view.array, view.array.dtype());
    let stored = match attributes.get(FILL_VALUE).ok()? {
        Some(attribute) if dtype.is_integer() || dtype.is_float() => {
            let rules = array.number_rules(&Attributes::default()).ok()?;
            let markers = array.number_rules(attributes).unwrap_or(rules).markers_in(attribute).ok()??;
            Values::from_bytes(dtype, &[], markers.values()?.element(0).to_vec()).ok()?
        }
        Some(attribute) => attribute.values()?.cast(&dtype).ok()?.reshape(&[]).ok()?,
        None => zarr2_fill(&array.node.description(), array.handle.opened.format).and(array.fill_value())?,
    };
    view.change(stored).ok()
}
