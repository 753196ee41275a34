//! The dimensions of a whole file. Each is known by the address of its scale.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::{COORDINATES, DIMENSION_ID, is_placeholder};
use crate::Result;
use crate::format::hdf5::cache::Fresh;
use crate::format::hdf5::element::Convention;
use crate::format::hdf5::file::File;
use crate::format::hdf5::header::{Header, ObjectKind};
use crate::format::hdf5::message::dataspace::Dataspace;
use crate::format::hdf5::object::ObjectRef;
use crate::format::hdf5::{attributes, paths, scales};
use crate::model::{Dimension, Values};
use crate::runtime::lock;

pub struct Dimensions {
    root: ObjectRef,
    /// The number for the next new dimension, once it is known.
    pub next_id: Mutex<Option<i32>>,
    /// These two are kept up as variables are made and grow, and found again after other changes.
    growable: Fresh<Growable>,
    usage: Fresh<Mutex<HashMap<u64, Usage>>>,
    by_id: Fresh<HashMap<i128, u64>>,
    /// These two are by the address of a group.
    member_counts: Fresh<Mutex<HashMap<u64, usize>>>,
    unnamed: Fresh<Mutex<HashMap<u64, FixedLengths>>>,
}

/// The fixed length of `dim_0`, `dim_1` and so on, where that has been looked up.
pub type FixedLengths = Vec<Option<u64>>;

/// The length of a dimension.
#[derive(Clone, Copy)]
pub enum Extent {
    Fixed(u64),
    Unlimited(u64),
}

impl Extent {
    pub fn length(self) -> u64 {
        let (Self::Fixed(length) | Self::Unlimited(length)) = self;
        length
    }
}

struct Growable {
    /// The data sets that had an unlimited axis when this was loaded.
    datasets: Vec<(ObjectRef, Dataspace)>,
    /// The length of the longest such axis.
    longest: AtomicU64,
}

/// The variables of an unlimited dimension, and the length of the longest.
#[derive(Default)]
struct Usage {
    length: u64,
    variables: BTreeSet<u64>,
}

impl Dimensions {
    pub fn new(file: &Arc<File>) -> Self {
        Self {
            root: ObjectRef::root(file),
            next_id: Mutex::default(),
            growable: Fresh::default(),
            usage: Fresh::default(),
            by_id: Fresh::default(),
            member_counts: Fresh::default(),
            unnamed: Fresh::default(),
        }
    }

    /// How many variables and groups each group has, as far as that is known.
    pub fn member_counts(&self) -> Result<Arc<Mutex<HashMap<u64, usize>>>> {
        self.member_counts.get(self.root.file.link_generation(), || Ok(Mutex::default()))
    }

    /// What each group sees of the dimensions that axes without a name get.
    pub fn unnamed(&self) -> Result<Arc<Mutex<HashMap<u64, FixedLengths>>>> {
        self.unnamed.get(self.root.file.link_generation(), || Ok(Mutex::default()))
    }

    /// To be called for a variable that is new or has grown.
    pub fn note_shape(&self, variable: &ObjectRef) -> Result<()> {
        let space = scales::dataspace(variable)?;
        if let Some(longest) = unlimited_axes(&space.shape, &space.max_shape).map(|(_, length)| length).max()
        {
            let (usage, scales) = (self.usage()?, self.of(variable, space.shape.len())?);
            enter(&mut lock(&usage), variable, &space, &scales);
            self.growable()?.longest.fetch_max(longest, Ordering::Relaxed);
        }
        Ok(())
    }

    /// The variables of an unlimited dimension, and its scale.
    pub fn sharing(&self, scale: u64) -> Result<BTreeSet<u64>> {
        let usage = self.usage()?;
        let usage = lock(&usage);
        Ok(usage.get(&scale).iter().flat_map(|usage| &usage.variables).copied().chain([scale]).collect())
    }

    /// Every variable with the scale of each of its axes.
    pub fn variables(&self) -> Result<Vec<(ObjectRef, Vec<Option<u64>>)>> {
        self.filter_datasets(|dataset| {
            if is_placeholder(&dataset)? {
                return Ok(None);
            }
            let scales = self.of(&dataset, scales::dataspace(&dataset)?.shape.len())?;
            Ok(Some((dataset, scales)))
        })
    }

    /// Whether `object` lies in this file, and not behind an external link.
    pub fn covers(&self, object: &ObjectRef) -> bool {
        Arc::ptr_eq(&object.file, &self.root.file)
    }

    /// The scale of each axis of a variable.
    pub fn of(&self, variable: &ObjectRef, rank: usize) -> Result<Vec<Option<u64>>> {
        let mut scales = scales::attached(variable, rank)?;
        // No scale can be attached to another, and a writer may choose to attach none at all.
        if scales.contains(&None)
            && let Some(ids) = attributes::values(variable, COORDINATES, Convention::Netcdf)?
        {
            let by_id = self.by_id()?;
            for (axis, scale) in scales.iter_mut().enumerate() {
                *scale = scale.or_else(|| by_id.get(&integer(&ids, axis)?).copied());
            }
        }
        Ok(scales)
    }

    /// The shape that a variable's dimensions give a data set of this shape.
    pub fn shape_of(&self, variable: &ObjectRef, shape: &[u64]) -> Result<Vec<Extent>> {
        let extent = |(scale, &own): (Option<u64>, &u64)| {
            let Some(scale) = scale else { return Ok(Extent::Fixed(own)) };
            let space = scales::dataspace(&variable.at(scale))?;
            Ok(match space.max_shape.first() {
                Some(Some(_)) => Extent::Fixed(space.shape[0]),
                // Usually all variables are as long, and then nobody else's dimensions are looked up.
                Some(None) if own >= self.growable()?.longest.load(Ordering::Relaxed) => {
                    Extent::Unlimited(own)
                }
                Some(None) => Extent::Unlimited(own.max(self.unlimited_length(scale)?)),
                None => Extent::Fixed(own),
            })
        };
        let scales = self.of(variable, shape.len())?;
        Header::prefetch(&variable.file, &scales.iter().flatten().copied().collect::<Vec<_>>())?;
        scales.into_iter().zip(shape).map(extent).collect()
    }

    pub fn unlimited_length(&self, scale: u64) -> Result<u64> {
        Ok(lock(&*self.usage()?).get(&scale).map_or(0, |usage| usage.length))
    }

    fn usage(&self) -> Result<Arc<Mutex<HashMap<u64, Usage>>>> {
        self.usage.get(self.root.file.link_generation(), || {
            let (growable, mut usage) = (self.growable()?, HashMap::new());
            let scales_of = |(dataset, space): &(ObjectRef, Dataspace)| {
                if is_placeholder(dataset)? { Ok(Vec::new()) } else { self.of(dataset, space.shape.len()) }
            };
            let scales = self.root.file.each(&growable.datasets, scales_of)?;
            for ((dataset, space), scales) in growable.datasets.iter().zip(scales) {
                enter(&mut usage, dataset, space, &scales);
            }
            Ok(Mutex::new(usage))
        })
    }

    fn growable(&self) -> Result<Arc<Growable>> {
        self.growable.get(self.root.file.link_generation(), || {
            let datasets = self.filter_datasets(|dataset| {
                let space = scales::dataspace(&dataset)?;
                Ok(space.max_shape.contains(&None).then_some((dataset, space)))
            })?;
            let axes = datasets.iter().flat_map(|(_, space)| unlimited_axes(&space.shape, &space.max_shape));
            let longest = axes.map(|(_, length)| length).max().unwrap_or(0);
            Ok(Growable { datasets, longest: longest.into() })
        })
    }

    fn by_id(&self) -> Result<Arc<HashMap<i128, u64>>> {
        self.by_id.get(self.root.file.generation(), || Ok(HashMap::from_iter(self.numbered()?)))
    }

    /// The number and the scale of each dimension. Those that store none count on from those before them.
    pub fn numbered(&self) -> Result<Vec<(i128, u64)>> {
        let scales = self.filter_datasets(|dataset| {
            Ok(if scales::is_scale(&dataset)? { Some((id_of(&dataset)?, dataset.address)) } else { None })
        })?;
        let mut next = 0;
        let numbered = scales.into_iter().map(|(id, address)| {
            let id = id.unwrap_or(next);
            next = next.max(id.saturating_add(1));
            (id, address)
        });
        Ok(numbered.collect())
    }

    /// The dimension that a scale stands for, unless it has no axes.
    pub fn describe(&self, name: &str, scale: &ObjectRef) -> Result<Option<Dimension>> {
        let space = scales::dataspace(scale)?;
        let Some(&length) = space.shape.first() else { return Ok(None) };
        let is_unlimited = space.max_shape[0].is_none();
        let length = if is_unlimited { self.unlimited_length(scale.address)? } else { length };
        Ok(Some(Dimension::new(name, length, is_unlimited)))
    }

    pub fn filter_datasets<T: Send>(
        &self,
        task: impl Fn(ObjectRef) -> Result<Option<T>> + Sync,
    ) -> Result<Vec<T>> {
        let found = self.root.file.each(&paths::every_object(&self.root.file)?, |&address| {
            let object = self.root.at(address);
            if object.kind()? == ObjectKind::Dataset { task(object) } else { Ok(None) }
        })?;
        Ok(found.into_iter().flatten().collect())
    }
}

fn enter(usage: &mut HashMap<u64, Usage>, variable: &ObjectRef, space: &Dataspace, scales: &[Option<u64>]) {
    for (axis, length) in unlimited_axes(&space.shape, &space.max_shape) {
        if let Some(&Some(scale)) = scales.get(axis) {
            let usage = usage.entry(scale).or_default();
            usage.length = usage.length.max(length);
            usage.variables.insert(variable.address);
        }
    }
}

/// The number that a scale stores for its dimension.
pub fn id_of(scale: &ObjectRef) -> Result<Option<i128>> {
    Ok(attributes::values(scale, DIMENSION_ID, Convention::Netcdf)?.and_then(|id| integer(&id, 0)))
}

fn integer(values: &Values, index: usize) -> Option<i128> {
    (index < values.len()).then(|| values.number(index)?.whole())?
}

/// Each unlimited axis and its length.
fn unlimited_axes<'a>(
    shape: &'a [u64],
    max_shape: &'a [Option<u64>],
) -> impl Iterator<Item = (usize, u64)> + 'a {
    shape.iter().copied().enumerate().filter(|&(axis, _)| max_shape[axis].is_none())
}
