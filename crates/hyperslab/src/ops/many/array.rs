//! An array as all the files hold it together.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::agreement::unify;
use super::files::Files;
use crate::Result;
use crate::api::Array;
use crate::format::{ArrayNode, Object};
use crate::layout::{Comb, Layout, Mosaic, Piece, Pieces, Repr, Stored, Transform};
use crate::model::{Attributes, Description};

/// Joins an array, given as each file has it.
pub fn join(files: &Arc<Files>, arrays: Vec<Option<Array>>) -> Result<Option<Arc<dyn ArrayNode>>> {
    let Some(lead) = arrays.iter().flatten().next().cloned() else { return Ok(None) };
    let Some(axis) = files.along.axis_in(&lead)? else {
        return Ok(Some(Arc::new(Repeated { files: files.clone(), lead })));
    };
    let parts = Arc::new(Parts::new(files.clone(), arrays, lead, axis)?);
    Ok(Some(Arc::new(Joined { description: Arc::new(parts.description()), parts, reading: OnceLock::new() })))
}

/// An array without the joined dimension, which every file repeats.
struct Repeated {
    files: Arc<Files>,
    lead: Array,
}

impl Object for Repeated {
    fn attributes(&self) -> Result<Attributes> {
        self.lead.attributes()
    }
}

impl ArrayNode for Repeated {
    fn description(&self) -> Arc<Description> {
        self.lead.node.description()
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        self.lead.node.dimension_names()
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        self.files.require_same(&self.lead)?;
        self.lead.node.stored()
    }
}

/// The arrays of the files, side by side.
struct Parts {
    arrays: Vec<Option<Array>>,
    /// After the arrays, so that it drops the last hold on each file.
    files: Arc<Files>,
    lead: Array,
    axis: usize,
    shape: Vec<u64>,
    /// Where each file starts on the axis, and where the last one ends.
    edges: Vec<u64>,
}

impl Parts {
    fn new(files: Arc<Files>, arrays: Vec<Option<Array>>, lead: Array, axis: usize) -> Result<Self> {
        let full_shape = |array: &Array| {
            files.along.is_new.then_some(1).into_iter().chain(array.shape()).collect::<Vec<_>>()
        };
        let (mut shape, mut edges) = (full_shape(&lead), vec![0u64]);
        for (file, array) in files.list.iter().zip(&arrays) {
            let own = array.as_ref().map(full_shape);
            let length = file.steps.length.or_else(|| own.as_ref()?.get(axis).copied());
            shape[axis] = length.ok_or_else(|| error!(Invalid, "it is not in {}", file.name()))?;
            if let Some(own) = own.filter(|own| *own != shape) {
                let (ours, theirs) = (&lead.handle.name, file.name());
                bail!(
                    Invalid,
                    "the grids differ: its shape in {theirs} is {own:?}, and {ours} calls for {shape:?}"
                );
            }
            let end = edges[edges.len() - 1].checked_add(shape[axis]);
            edges.push(end.ok_or_else(|| error!(Limit, "the joined dimension is too long"))?);
        }
        shape[axis] = edges[arrays.len()];
        Ok(Self { files, arrays, lead, axis, shape, edges })
    }

    fn description(&self) -> Description {
        let mut description = (*self.lead.node.description()).clone();
        if self.files.along.is_new {
            description.max_shape.insert(0, Some(1));
            for lengths in [&mut description.chunks, &mut description.shards].into_iter().flatten() {
                lengths.insert(0, 1);
            }
        }
        description.max_shape[self.axis] = description.max_shape[self.axis].map(|_| self.shape[self.axis]);
        Description { shape: self.shape.clone(), ..description }
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        let new = self.files.along.is_new.then(|| Some(self.files.along.name.clone()));
        Ok(new.into_iter().chain(self.lead.node.dimension_names()?).collect())
    }

    /// The attributes in each file, once it is known that the axes and the grid are the same in all.
    fn survey(&self) -> Result<Vec<(&Array, Attributes)>> {
        let coordinates =
            self.lead.domain()?.coordinates().to_vec().into_iter().filter(|found| !found.axes.is_empty());
        for array in coordinates.map(|found| found.array).chain(self.lead.domain()?.grid_mapping().cloned()) {
            if self.files.along.axis_in(&array)?.is_none() {
                self.files.require_same(&array)?;
            }
        }
        let dims = self.lead.node.dimension_names()?;
        let surveyed = self.files.map(|index, file| {
            let Some(array) = &self.arrays[index] else { return Ok(None) };
            let own = array.stated_dims()?;
            let clash =
                dims.iter().zip(&own).find_map(|(a, b)| a.as_ref().zip(b.as_ref()).filter(|(a, b)| a != b));
            if let Some((ours, theirs)) = clash {
                bail!(
                    Invalid,
                    "an axis is {ours:?} in {}, and {theirs:?} in {}",
                    self.lead.handle.name,
                    file.name()
                );
            }
            Ok(Some((array, array.attributes_with_inherited()?)))
        })?;
        Ok(surveyed.into_iter().flatten().collect())
    }

    /// `transforms` is empty, or has one for each file that has the array.
    fn stored(self: &Arc<Self>, description: &Description, transforms: Vec<Transform>) -> Arc<Stored> {
        let mut transforms = transforms.into_iter();
        let transforms =
            self.arrays.iter().map(|array| array.as_ref().and_then(|_| transforms.next())).collect();
        let layout = Layout::Mosaic(Arc::new(Row { parts: self.clone(), transforms }));
        Arc::new(Stored::new(
            self.shape.clone(),
            description.dtype.clone(),
            Repr::Native,
            Bytes::new(),
            layout,
        ))
    }
}

/// The parts as the engine reads them.
struct Row {
    parts: Arc<Parts>,
    transforms: Vec<Option<Transform>>,
}

impl Mosaic for Row {
    fn pieces(&self, bounds: &[Range<u64>]) -> Result<Pieces> {
        let Parts { files, arrays, axis, shape, edges, .. } = &*self.parts;
        let piece = |index: usize| {
            let mut from: Vec<_> = shape.iter().map(|&length| Comb::span(0, length)).collect();
            from[*axis] = Comb::span(0, edges[index + 1] - edges[index]);
            let mut place = from.clone();
            place[*axis].start = edges[index];
            from.drain(..usize::from(files.along.is_new));
            let node = arrays[index].as_ref().map(|array| array.node.clone());
            let source = move || {
                node.as_ref().ok_or_else(|| error!(Name, "this file lacks the array"))?.stored().map(Some)
            };
            let (transform, name) = (self.transforms[index].clone(), files.list[index].name().into());
            Piece { place, from, source: Arc::new(source), transform, name }
        };
        let first = edges[1..].partition_point(|&end| end <= bounds[*axis].start);
        let end = edges[..arrays.len()].partition_point(|&start| start < bounds[*axis].end);
        Ok(Pieces { list: (first..end).map(piece).collect(), tiled: true, remote: files.is_remote })
    }
}

struct Joined {
    parts: Arc<Parts>,
    description: Arc<Description>,
    reading: OnceLock<Reading>,
}

/// The ways in which a joined array can be read.
struct Reading {
    stored: Result<Arc<Stored>>,
    unified: Option<Arc<Unified>>,
}

impl Joined {
    fn reading(&self) -> Result<&Reading> {
        crate::runtime::get_or_try_init(&self.reading, || {
            let stored = self.parts.stored(&self.description, Vec::new());
            let Some(unity) = unify(&self.parts.survey()?, self.parts.files.first().dataset.format())? else {
                return Ok(Reading { stored: Ok(stored), unified: None });
            };
            let fill_value = unity.attributes.get("_FillValue")?.and_then(|fill| fill.values().cloned());
            let description =
                Arc::new(Description { dtype: unity.dtype, fill_value, ..(*self.description).clone() });
            let unified = Unified {
                parts: self.parts.clone(),
                stored: self.parts.stored(&description, unity.transforms),
                attributes: without_range(unity.attributes),
                description,
            };
            let stored = unity.conflict.map_or(Ok(stored), |conflict| Err(error!(Invalid, "{conflict}")));
            Ok(Reading { stored, unified: Some(Arc::new(unified)) })
        })
    }
}

impl Object for Joined {
    /// The first file's packing is not shown where it is untrue of the others.
    fn attributes(&self) -> Result<Attributes> {
        match self.reading() {
            Ok(Reading { stored: Err(_), unified: Some(unified) }) => unified.attributes(),
            _ => self.parts.lead.attributes_with_inherited().map(without_range),
        }
    }
}

impl ArrayNode for Joined {
    fn description(&self) -> Arc<Description> {
        self.description.clone()
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        self.parts.dimension_names()
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        self.reading()?.stored.clone()
    }

    fn unified(&self) -> Result<Option<Arc<dyn ArrayNode>>> {
        Ok(self.reading()?.unified.clone().map(|unified| unified as _))
    }
}

/// The decoded values of files that differ.
struct Unified {
    parts: Arc<Parts>,
    description: Arc<Description>,
    attributes: Attributes,
    stored: Arc<Stored>,
}

impl Object for Unified {
    fn attributes(&self) -> Result<Attributes> {
        Ok(self.attributes.clone())
    }
}

impl ArrayNode for Unified {
    fn description(&self) -> Arc<Description> {
        self.description.clone()
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        self.parts.dimension_names()
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        Ok(self.stored.clone())
    }
}

/// One file's least and greatest value are not those of all.
fn without_range(mut attributes: Attributes) -> Attributes {
    attributes.retain(|name| name != "actual_range");
    attributes
}
