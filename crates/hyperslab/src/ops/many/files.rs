//! The open files in their order, and the check that they share one grid.

use std::collections::HashSet;
use std::sync::Mutex;

use super::agreement::Reference;
use super::order::{self, Along, Steps};
use super::sources::Named;
use crate::Result;
use crate::api::{Array, Dataset, Item, OpenOptions};
use crate::format::Container;
use crate::runtime::{self, lock};
use crate::store::Location;

pub struct File {
    pub dataset: Dataset,
    pub steps: Steps,
}

pub struct Files {
    /// There is at least one.
    pub list: Vec<File>,
    pub along: Along,
    pub is_remote: bool,
    /// The paths of the arrays that are known to be the same in every file.
    compared: Mutex<HashSet<String>>,
}

impl File {
    pub fn name(&self) -> &str {
        &self.dataset.handle.name
    }

    pub fn array(&self, path: &str) -> Result<Option<Array>> {
        array_in(&self.dataset, path)
    }
}

impl Files {
    pub fn open(options: &OpenOptions, sources: &[Named], along: Option<&str>) -> Result<Self> {
        let open = |(name, location): &Named| options.open_lazily(name.clone(), location.clone());
        let sample = open(&sources[0])?;
        let along = Along::choose(&sample, along, sources.len() == 1)?;
        let grid = grid_of(&sample, &along)?;
        let is_remote = sources.iter().any(|(_, location)| matches!(location, Location::Remote(_)));
        let mut list = map(is_remote, sources.len(), |index| {
            let dataset = if index == 0 { sample.clone() } else { open(&sources[index])? };
            let file = File { steps: along.steps(&dataset)?, dataset };
            grid.iter().try_for_each(|reference| reference.compare(&file))?;
            Ok(file)
        })?;
        order::sort(&mut list, &along)?;
        let compared = Mutex::new(grid.iter().map(|reference| reference.path().to_owned()).collect());
        Ok(Self { list, along, is_remote, compared })
    }

    pub fn first(&self) -> &File {
        &self.list[0]
    }

    /// Visits every file, in parallel.
    pub fn map<T: Send>(&self, visit: impl Fn(usize, &File) -> Result<T> + Sync) -> Result<Vec<T>> {
        map(self.is_remote, self.list.len(), |index| visit(index, &self.list[index]))
    }

    /// Fails unless every file holds the values that `array` has in its own.
    pub fn require_same(&self, array: &Array) -> Result<()> {
        if self.list.len() > 1 && !lock(&self.compared).contains(array.path()) {
            let reference = Reference::new(array.clone(), &self.along)?;
            self.map(|_, file| reference.compare(file))?;
            lock(&self.compared).insert(array.path().to_owned());
        }
        Ok(())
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

fn map<T: Send>(is_remote: bool, count: usize, task: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    if is_remote { runtime::map_waiting(count, task) } else { runtime::map(count, task) }
}

/// The coordinates of the root's other dimensions.
fn grid_of(sample: &Dataset, along: &Along) -> Result<Vec<Reference>> {
    let mut grid = Vec::new();
    for dimension in sample.dimensions()? {
        if let Some(array) = array_in(sample, dimension.name())?
            && along.axis_in(&array)?.is_none()
        {
            grid.push(Reference::new(array, along)?);
        }
    }
    Ok(grid)
}
