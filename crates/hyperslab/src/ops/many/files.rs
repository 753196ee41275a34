//! The open files, and what is known of them together.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::along::Along;
use super::axis::{Holding, JoinedAxis, Nature, sequence_of};
use super::sources::Found;
use crate::Result;
use crate::api::{Array, Dataset, Item, Joining, note_visit};
use crate::domain::agreement::{Excerpt, Reference};
use crate::domain::coverage;
use crate::format::Container;
use crate::model::Attributes;
use crate::runtime::{self, lock};
use crate::store::Location;

pub struct File {
    pub dataset: Dataset,
    /// Each named part of its pattern, and what that matched.
    pub labels: Vec<(String, String)>,
    /// What opens this file again, with its labels.
    pub source: String,
    /// Its place among the files as they were found.
    pub number: usize,
}

pub struct Files {
    /// In their order on the axes. There is at least one.
    pub list: Vec<File>,
    /// Those of named parts come first.
    pub axes: Vec<Arc<JoinedAxis>>,
    pub joining: Joining,
    pub visitor: Visitor,
    /// By the path of an array that is not joined, how each file has it.
    pub(super) compared: Mutex<HashMap<String, Arc<[Likeness]>>>,
    /// The axes of groups that have a coordinate of their own, by its path.
    pub(super) inner_axes: Mutex<HashMap<String, Arc<JoinedAxis>>>,
}

/// How a file has an array, beside the file that it was first found in.
#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    Absent,
    Same,
    Other,
}

/// How files are visited.
#[derive(Clone, Copy)]
pub struct Visitor {
    pub count: usize,
    pub is_remote: bool,
}

impl File {
    pub fn name(&self) -> &str {
        &self.dataset.handle.name
    }

    pub fn array(&self, path: &str) -> Result<Option<Array>> {
        array_in(&self.dataset, path)
    }

    pub fn label(&self, part: &str) -> Option<&str> {
        self.labels.iter().find(|(name, _)| name == part).map(|(_, label)| label.as_str())
    }
}

impl Likeness {
    /// What cannot be read is not the same. Its error comes when the array is needed.
    pub fn of(reference: &Reference, dataset: &Dataset) -> Result<Self> {
        let compare = || {
            let Some(array) = array_in(dataset, reference.array().path())? else { return Ok(Self::Absent) };
            let is_same = Arc::ptr_eq(&array.node, &reference.array().node)
                || reference.difference(&Excerpt::whole(array)?)?.is_none();
            Ok(if is_same { Self::Same } else { Self::Other })
        };
        compare().or_else(
            |error: crate::Error| if error.is_of_the_machine() { Err(error) } else { Ok(Self::Other) },
        )
    }
}

impl Visitor {
    pub fn for_files(found: &[Found]) -> Self {
        Self {
            count: found.len(),
            is_remote: found.iter().any(|file| matches!(file.location, Location::Remote(_))),
        }
    }

    /// Runs a task for each of `count` files, in parallel.
    pub fn map<T: Send>(self, count: usize, task: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
        if self.is_remote { runtime::map_waiting(count, task) } else { runtime::map(count, task) }
    }

    /// Ends a visit.
    pub fn leave(self, dataset: &Dataset) {
        note_visit(&dataset.handle, self.count);
    }
}

impl Files {
    pub fn first(&self) -> &File {
        &self.list[0]
    }

    /// Visits every file, in parallel.
    pub fn map<T: Send>(&self, visit: impl Fn(usize, &File) -> Result<T> + Sync) -> Result<Vec<T>> {
        self.visitor.map(self.list.len(), |index| self.visit(index, |file| visit(index, file)))
    }

    pub fn visit<T>(&self, index: usize, visit: impl FnOnce(&File) -> T) -> T {
        let result = visit(&self.list[index]);
        self.visitor.leave(&self.list[index].dataset);
        result
    }

    /// What is at `path` in the first file that has anything there, and the number of that file.
    pub fn lead(&self, path: &str) -> Result<Option<(usize, Item)>> {
        if let Some(item) = self.first().dataset.find(path)? {
            return Ok(Some((0, item)));
        }
        let holds = self.map(|index, file| Ok(index > 0 && file.dataset.find(path)?.is_some()))?;
        let Some(index) = holds.iter().position(|&holds| holds) else { return Ok(None) };
        Ok(self.list[index].dataset.find(path)?.map(|item| (index, item)))
    }

    /// The axes for a group of one file. Where it, or a group above it, has its own coordinate for
    /// one, the files are placed by that.
    pub fn axes_for(&self, file: usize, group: &str) -> Result<Vec<Arc<JoinedAxis>>> {
        let nearest = |axis: &Arc<JoinedAxis>| {
            let mut folder = group.trim_end_matches('/');
            while let Some((above, _)) = folder.rsplit_once('/').filter(|_| !axis.is_named()) {
                let path = format!("{folder}/{}", axis.name);
                if axis.coordinate.as_ref() == Some(&path) {
                    break;
                }
                if let Some(coordinate) =
                    self.list[file].array(&path)?.filter(|found| found.label_shape().len() <= 1)
                {
                    return self.inner_axis(&coordinate);
                }
                folder = above;
            }
            Ok(axis.clone())
        };
        self.axes.iter().map(nearest).collect()
    }

    fn inner_axis(&self, coordinate: &Array) -> Result<Arc<JoinedAxis>> {
        if let Some(known) = lock(&self.inner_axes).get(coordinate.path()) {
            return Ok(known.clone());
        }
        let along = Along::of_coordinate(coordinate)?;
        let holding = |_, file: &File| match file.array(coordinate.path())? {
            Some(_) => Holding::of(&file.dataset, &along),
            None => Ok(Holding::default()),
        };
        let holdings = self.map(holding)?;
        let axis =
            JoinedAxis::new(&along, sequence_of(&along, &self.list, &holdings)?, &self.list, &holdings)?;
        Ok(lock(&self.inner_axes).entry(coordinate.path().to_owned()).or_insert(Arc::new(axis)).clone())
    }

    /// The first holder's `attributes` of the object at `path`, with what they say of its coverage true of all.
    pub fn covering_all(&self, path: &str, mut attributes: Attributes) -> Result<Attributes> {
        if coverage::stated(attributes.clone()).iter().next().is_some() {
            let of_file = |_, file: &File| match file.dataset.find(path)? {
                Some(Item::Array(array)) => array.attributes().map(coverage::stated).map(Some),
                Some(Item::Group(group)) => group.attributes().map(coverage::stated).map(Some),
                None => Ok(None),
            };
            self.map(of_file)?.iter().flatten().for_each(|theirs| coverage::widen(&mut attributes, theirs));
        }
        Ok(attributes)
    }

    /// How each file has an array that is not joined.
    pub fn likeness(&self, array: &Array) -> Result<Arc<[Likeness]>> {
        if let Some(known) = lock(&self.compared).get(array.path()) {
            return Ok(known.clone());
        }
        if self.list.len() == 1 {
            return Ok([Likeness::Same].into());
        }
        let reference = Reference::new(Excerpt::whole(array.clone())?)?;
        let likeness = self.map(|_, file| Likeness::of(&reference, &file.dataset))?;
        Ok(lock(&self.compared).entry(array.path().to_owned()).or_insert(likeness.into()).clone())
    }

    /// Fails unless the files with these numbers hold the values that `array` has in its own.
    pub fn require_same(&self, array: &Array, numbers: &[usize]) -> Result<()> {
        let likeness = self.likeness(array)?;
        if numbers.iter().all(|&number| likeness[number] == Likeness::Same) {
            return Ok(());
        }
        let reference = Reference::new(Excerpt::whole(array.clone())?)?;
        let compare = |file: &File| {
            let difference = match file.array(array.path())? {
                Some(other) => reference.difference(&Excerpt::whole(other)?)?,
                None => Some("the second lacks it".to_owned()),
            };
            difference.map_or(Ok(()), |difference| Err(self.disagreement(&reference, file, &difference)))
        };
        self.visitor.map(numbers.len(), |n| self.visit(numbers[n], compare)).map(drop)
    }

    fn disagreement(&self, reference: &Reference, file: &File, difference: &str) -> crate::Error {
        let (name, ours, theirs) = (reference.array().name(), reference.array().source_name(), file.name());
        let joined =
            self.axes.iter().find(|axis| matches!(axis.nature, Nature::Dimension | Nature::Undefined));
        let subject = match joined {
            _ if reference.is_of_the_grid() => format!("the grids differ: {name}"),
            Some(axis) => format!("{name} has no dimension {:?}, and", axis.name),
            None => name.to_owned(),
        };
        error!(
            Invalid,
            "{subject} is not the same in {ours} and {theirs}: {difference}; `exclude` leaves it out"
        )
    }
}

impl Drop for Files {
    /// On one thread, freeing what was parsed of the files is a large part of a short job.
    fn drop(&mut self) {
        let files: Vec<_> = self.list.drain(..).map(|file| Mutex::new(Some(file))).collect();
        _ = runtime::for_each(files.len(), |index| {
            lock(&files[index]).take();
            Ok(())
        });
    }
}

impl Container for Files {
    fn close(&self) -> Result<()> {
        self.list.iter().map(|file| file.dataset.close()).fold(Ok(()), Result::and)
    }
}

pub fn array_in(dataset: &Dataset, path: &str) -> Result<Option<Array>> {
    Ok(match dataset.find(path)? {
        Some(Item::Array(array)) => Some(array),
        _ => None,
    })
}
