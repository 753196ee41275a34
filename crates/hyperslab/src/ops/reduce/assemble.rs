//! Lays out the result: the reduced arrays, the coordinates of their new axes, and whatever else of
//! the source no step has made untrue.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::attributes::forget;
use super::chain::{Axis, Chain, Fate};
use super::choose::{Chosen, Part};
use super::fold::volume;
use super::memory::{Memory, Output};
use super::periods::Periods;
use super::result::ResultGroup;
use crate::cf::zarr2_fill;
use crate::format::computed::Computed;
use crate::model::{Attributes, DataType, Description, Format, Values};
use crate::ops::stream::View;
use crate::plan::rechunk::Extent;
use crate::{Array, Result};

/// An array that stays as it is, and has up to so many elements, is copied while planning.
const SMALL: u64 = 1 << 18;
/// A chunk of the result has at least so many elements, if the result and the source's chunks have them.
const SMALLEST_CHUNK: u64 = 1 << 14;
/// The dimension of the two ends of a period.
const ENDS: &str = "bnds";

struct Assembly<'a> {
    root: ResultGroup,
    outputs: Vec<Output>,
    memory: &'a mut Memory,
    format: Format,
    unlimited: HashSet<String>,
    /// The names of the source's arrays that the result lacks.
    gone: HashSet<String>,
    /// The values of each new coordinate, by its path. Several arrays may bring the same one.
    coordinates: HashMap<String, Values>,
}

/// The tree of the result, and the work that fills it.
pub fn assemble(chosen: Chosen, memory: &mut Memory, format: Format) -> Result<(ResultGroup, Vec<Output>)> {
    let (mut changed, mut dims_of) = (HashSet::new(), HashMap::new());
    for chain in chosen.parts.iter().filter_map(|part| part.chain.as_ref()) {
        let dims = chain.array.dims()?;
        let axes = dims.iter().cloned().zip(chain.array.shape()).zip(&chain.axes);
        changed.extend(axes.filter(|(_, axis)| !matches!(axis.fate, Fate::Kept)).map(|(dim, _)| dim));
        // Where axes have no names, a coordinate takes those that the array's are known by.
        for coordinate in
            chain.domain.coordinates().iter().filter(|it| it.axes.len() == it.array.shape().len())
        {
            let own: Vec<String> = coordinate.axes.iter().map(|&axis| dims[axis].clone()).collect();
            dims_of.insert(coordinate.array.path().to_owned(), own);
        }
    }
    let mut assembly = Assembly {
        root: ResultGroup::default(),
        outputs: Vec::new(),
        memory,
        format,
        unlimited: HashSet::new(),
        gone: HashSet::new(),
        coordinates: HashMap::new(),
    };
    for (group, attributes) in chosen.groups {
        assembly.root.group(group.path())?.attributes = attributes;
        // In Zarr every axis can grow, so that says nothing.
        let grows = group
            .dimensions()?
            .into_iter()
            .filter(|it| it.is_unlimited() && !group.handle.opened.format.is_zarr());
        assembly.unlimited.extend(grows.map(|dimension| dimension.name().to_owned()));
    }
    let mut kept = Vec::new();
    for part in chosen.parts {
        let array = &part.view.array;
        let dims = dims_of.get(array.path()).cloned().map_or_else(|| array.dims(), Ok)?;
        let is_changed = dims.iter().cloned().zip(array.shape()).any(|dim| changed.contains(&dim));
        let is_odd =
            array.dtype().is_variable() && !matches!(array.dtype(), DataType::String | DataType::Bytes);
        if part.chain.is_some() || !(is_changed || is_odd) {
            kept.push((part, dims));
            continue;
        }
        if !part.describes_others {
            note!(
                array.path(),
                "it cannot be reduced as the others are, and is left out; arrays= chooses them"
            );
        }
        assembly.gone.insert(array.name().to_owned());
    }
    for (Part { view, chain, .. }, dims) in kept {
        let array = view.array.clone();
        let added = match chain {
            Some(chain) => assembly.add_reduced(chain),
            None => assembly.add_unchanged(view, dims),
        };
        added.map_err(|error| array.named(error))?;
    }
    Ok((assembly.root, assembly.outputs))
}

impl Assembly<'_> {
    fn add_unchanged(&mut self, view: View, dims: Vec<String>) -> Result<()> {
        let (array, shape) = (view.array.clone(), view.shape());
        let (mut attributes, source) =
            (array.cf_attributes().or_else(|_| array.attributes())?, array.node.description());
        if zarr2_fill(&source, array.handle.opened.format).is_some() {
            source.fill_value.iter().for_each(|fill| attributes.set("_FillValue", fill.clone().into()));
        }
        forget(&mut attributes, &self.gone);
        let dims: Vec<_> = dims.into_iter().map(Some).collect();
        let result = if volume(&shape) <= SMALL || view.dtype().is_variable() {
            Computed::of(
                &view.read(&Extent { origin: vec![0; shape.len()], counts: shape })?,
                dims,
                attributes,
            )?
        } else {
            let (dtype, axes) = (view.dtype(), (0..shape.len()).collect());
            let stored = self.fill_later(view, Vec::new(), &dtype, axes)?;
            let description = like(&source, shape.into_iter().zip((0..).map(Some)).collect(), dtype);
            Computed { description, dims, attributes, stored }
        };
        self.add(&array, array.path(), result)
    }

    fn add_reduced(&mut self, chain: Chain) -> Result<()> {
        let mut attributes = chain.attributes()?;
        forget(&mut attributes, &self.gone);
        let shown: Vec<(usize, &Axis)> =
            chain.axes.iter().enumerate().filter(|(_, it)| !matches!(it.fate, Fate::Gone)).collect();
        for (_, axis) in &shown {
            self.add_coordinate(&chain.array, axis)?;
        }
        let kept_axis = |&(number, axis): &(usize, &Axis)| {
            (axis.length, matches!(axis.fate, Fate::Kept).then_some(number))
        };
        let description =
            like(&chain.array.node.description(), shown.iter().map(kept_axis).collect(), chain.dtype.clone());
        let (axes, dims) = shown.iter().map(|(number, axis)| (*number, Some(axis.name.clone()))).unzip();
        let view = View::as_floats(&chain.decoded, chain.picks);
        let stored = self.fill_later(view, chain.links, &chain.dtype, axes)?;
        self.add(&chain.array, chain.array.path(), Computed { description, dims, attributes, stored })
    }

    fn fill_later(
        &mut self,
        view: View,
        links: Vec<super::chain::Link>,
        dtype: &DataType,
        axes: Vec<usize>,
    ) -> Result<Arc<crate::layout::Stored>> {
        let output = self.memory.build(view, links, dtype, axes)?;
        let stored = output.stages[output.stages.len() - 1].held.stored();
        self.outputs.push(output);
        Ok(stored)
    }

    fn add_coordinate(&mut self, array: &Array, axis: &Axis) -> Result<()> {
        let dims = vec![Some(axis.name.clone())];
        match &axis.fate {
            Fate::Kept | Fate::Gone => Ok(()),
            Fate::Labelled(labels, long_name) => {
                let mut attributes = Attributes::default();
                attributes.set("long_name", (*long_name).into());
                let folder = array.path().rsplit_once('/').unwrap_or_default().0;
                let path = format!("{folder}/{}", axis.name);
                let Some(texts) = labels.items().filter(|_| self.format == Format::Netcdf3) else {
                    return self.add_once(array, path, labels, dims, attributes);
                };
                attributes.set("_Encoding", "utf-8".into());
                let dims = [dims, vec![Some(format!("{}_strlen", axis.name))]].concat();
                self.add_once(array, path, &characters(&texts.collect::<Vec<_>>())?, dims, attributes)
            }
            Fate::Periods(time, periods) => {
                let (stamps, bounds, mut attributes) = dates(time, periods)?;
                let ends = vec![Some(axis.name.clone()), Some(ENDS.to_owned())];
                attributes.set("bounds", format!("{}_{ENDS}", time.name()).as_str().into());
                self.add_once(array, time.path().to_owned(), &stamps, dims, attributes)?;
                self.add_once(array, format!("{}_{ENDS}", time.path()), &bounds, ends, Attributes::default())
            }
        }
    }

    fn add_once(
        &mut self,
        source: &Array,
        path: String,
        values: &Values,
        dims: Vec<Option<String>>,
        attributes: Attributes,
    ) -> Result<()> {
        let Some(known) = self.coordinates.insert(path.clone(), values.clone()) else {
            return self.add(source, &path, Computed::of(values, dims, attributes)?);
        };
        let is_same = known.bytes() == values.bytes() && known.heap() == values.heap();
        ensure!(is_same, Invalid, "its {path} would differ from that of other arrays, so reduce them apart");
        Ok(())
    }

    fn add(&mut self, source: &Array, path: &str, array: Computed) -> Result<()> {
        self.root.add(path, array, source.stated_dims()?.contains(&None), &self.unlimited)
    }
}

/// Texts as netCDF-3 holds them: a row of characters for each.
fn characters(texts: &[&[u8]]) -> Result<Values> {
    let width = texts.iter().map(|text| text.len()).fold(1, usize::max);
    let rows = texts.iter().flat_map(|text| text.iter().copied().chain(std::iter::repeat(0)).take(width));
    Values::from_bytes(DataType::FixedBytes(1), &[texts.len() as u64, width as u64], rows.collect::<Vec<_>>())
}

/// The starts and the bounds of periods, and the attributes of their coordinate.
fn dates(time: &Array, periods: &Periods) -> Result<(Values, Values, Attributes)> {
    let ((unit, name), count) = (periods.unit(), periods.bounds.len() as u64);
    let bounds: Vec<f64> = periods.bounds.as_flattened().iter().map(|bound| (bound / unit) as f64).collect();
    let stamps: Vec<f64> = bounds.iter().step_by(2).copied().collect();
    let mut attributes = time.attributes()?;
    attributes.retain(|name| matches!(name, "standard_name" | "long_name" | "axis"));
    attributes.set("units", format!("{name} since 1970-01-01 00:00:00").as_str().into());
    attributes.set("calendar", periods.calendar.to_string().as_str().into());
    Ok((Values::new(&[count], &stamps)?, Values::new(&[count, 2], &bounds)?, attributes))
}

/// The source's filters, and its chunks along the axes that stay. Each axis has its length, and its
/// number in the source if it stays.
fn like(source: &Description, axes: Vec<(u64, Option<usize>)>, dtype: DataType) -> Arc<Description> {
    let shape: Vec<u64> = axes.iter().map(|(length, _)| *length).collect();
    let chunks = source.chunks.as_ref().filter(|_| !shape.is_empty()).map(|old| {
        let mut chunks: Vec<u64> =
            axes.iter().map(|&(length, own)| own.map_or(1, |own| old[own].min(length))).collect();
        let least = SMALLEST_CHUNK.min(volume(old));
        for axis in (0..shape.len()).rev() {
            chunks[axis] = (chunks[axis] * (least / volume(&chunks)).max(1)).min(shape[axis]);
        }
        chunks
    });
    Arc::new(Description { chunks, filters: source.filters.clone(), ..Description::plain(shape, dtype) })
}
