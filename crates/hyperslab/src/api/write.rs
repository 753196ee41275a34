//! The methods of groups and arrays that change a dataset. Each checks all that it can before the
//! format sees anything, so that a refusal leaves the file untouched.

use super::{Array, Group, Handle, Item};
use crate::engine::Held;
use crate::format::{GroupNode, Node, Object};
use crate::model::{
    ArrayOptions, Attribute, Block, DataType, Dimension, Element, Format, Pick, Region, Selection, Values,
};
use crate::plan::Part;
use crate::{Result, engine};

impl Group {
    /// Makes a group, and any that `path` names on the way to it.
    ///
    /// # Errors
    ///
    /// A dataset that is closed or open for reading only, a name that is taken or not allowed, and a format
    /// without groups.
    pub fn create_group(&self, path: &str) -> Result<Group> {
        let (parent, name) = self.parent_for(path)?;
        let node = parent.adding(name, |node| node.create_group(name))?;
        let Item::Group(group) = parent.item(name, Node::Group(node)) else {
            unreachable!("it was made a group")
        };
        Ok(group)
    }

    /// Makes an array, and any groups that `path` names on the way to it. In a new Zarr store that is
    /// still empty, the path `/` makes the store itself an array.
    ///
    /// # Errors
    ///
    /// A dataset that is closed or open for reading only, a name that is taken or not allowed, and a type or
    /// options that the format cannot hold.
    pub fn create_array(
        &self,
        path: &str,
        shape: &[u64],
        dtype: DataType,
        options: &ArrayOptions,
    ) -> Result<Array> {
        let format = self.handle.opened.format;
        let resolve = |visible: &[Dimension]| {
            let grows = |name: &str| {
                visible.iter().find(|found| found.name() == name).is_some_and(Dimension::is_unlimited)
            };
            options
                .resolve(format, shape, &dtype, grows)
                .map_err(|error| self.handle.naming(&self.path_of(path), error))
        };
        let alone = resolve(&[])?;
        if self.path_of(path).trim_matches('/').is_empty() {
            let node = self.changing("/", |root| root.become_array(&alone))?;
            return Ok(Array::new(self.handle.clone(), "/".to_owned(), node));
        }
        self.making_way_to(path, |parent, name| {
            let names = if format.is_zarr() { &[] } else { options.dimension_names() };
            let spec = resolve(&parent.visible_dimensions(names)?)?;
            let node = parent.adding(name, |node| node.create_array(name, &spec))?;
            Ok(Array::new(self.handle.clone(), parent.path_of(name), node))
        })
    }

    /// Makes an array of the shape and the type of `values`, and writes them. If that fails, the
    /// array goes again. In netCDF, a list that has the name of a dimension is its coordinate.
    ///
    /// ```
    /// use hyperslab::{ArrayOptions, Values};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let dataset = hyperslab::create(folder.path().join("a.h5"))?;
    /// let array = dataset.create_array_from("x", &Values::new(&[3], &[1, 2, 3])?, &ArrayOptions::new())?;
    /// assert_eq!(array.shape(), [3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As [`Self::create_array`] and [`Array::write_values`].
    pub fn create_array_from(&self, path: &str, values: &Values, options: &ArrayOptions) -> Result<Array> {
        let mut options = options.clone();
        if let ([length], [], Ok((parent, name))) =
            (values.shape(), options.dimension_names(), self.holder_of(path))
            && matches!(self.handle.opened.format, Format::Netcdf3 | Format::Netcdf4)
            && parent
                .with_node(|node| node.dimension(name))?
                .is_some_and(|own| own.is_unlimited() || own.length() == *length)
        {
            options = options.dims([name]);
        }
        let array = self.create_array(path, values.shape(), values.dtype().clone(), &options)?;
        // An unlimited dimension may be longer than the values.
        let whole = values.shape().iter().map(|&length| Pick::span(0, length));
        let write =
            || array.write_or_hold(&Region::outer(whole.collect()), &values.as_elements(&array.dtype())?);
        self.handle.changing(array.path(), write).inspect_err(|_| _ = self.delete(path))?;
        Ok(array)
    }

    /// The group at `path`, which is made unless it exists.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// let dataset = hyperslab::create(folder.path().join("a.h5"))?;
    /// assert_eq!(dataset.require_group("runs/1")?, dataset.require_group("runs/1")?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If an array is there, or the group cannot be made.
    pub fn require_group(&self, path: &str) -> Result<Group> {
        if self.contains(path)? { self.group(path) } else { self.create_group(path.trim_end_matches('/')) }
    }

    /// Defines a dimension ahead of the arrays that use it. Without a length it is unlimited.
    ///
    /// # Errors
    ///
    /// A dataset that is closed or open for reading only, and a name that is taken or not allowed.
    pub fn create_dimension(&self, name: &str, length: Option<u64>) -> Result<()> {
        let dimension = Dimension::new(name, length.unwrap_or(0), length.is_none());
        self.changing(self.path(), |node| {
            check_name(name)?;
            ensure!(node.dimension(name)?.is_none(), Exists, "the dimension {name:?} exists already");
            node.create_dimension(&dimension)
        })
    }

    /// Adds or replaces an attribute.
    ///
    /// # Errors
    ///
    /// A dataset that is closed or open for reading only, and a name or a value that the format cannot hold.
    pub fn set_attribute(&self, name: &str, value: impl Into<Attribute>) -> Result<()> {
        self.handle.set_attribute(self.path(), self.node.object(), name, Some(&value.into()))
    }

    /// Removes an attribute.
    ///
    /// # Errors
    ///
    /// A dataset that is closed or open for reading only, and no attribute of that name.
    pub fn remove_attribute(&self, name: &str) -> Result<()> {
        self.handle.set_attribute(self.path(), self.node.object(), name, None)
    }

    /// The dimensions of these names in this group, and then in each one above it.
    fn visible_dimensions(&self, names: &[String]) -> Result<Vec<Dimension>> {
        let above = self.path().trim_end_matches('/').rmatch_indices('/');
        let above = above.map(|(slash, _)| self.group(&self.path()[..=slash]));
        let mut dimensions = Vec::new();
        for group in [Ok(self.clone())].into_iter().chain(above).take_while(|_| !names.is_empty()) {
            let group = group?;
            for name in names {
                dimensions.extend(group.with_node(|node| node.dimension(name))?);
            }
        }
        Ok(dimensions)
    }

    /// The group that is to hold `path`, made if need be, and the last name of the path.
    pub(super) fn parent_for<'a>(&self, path: &'a str) -> Result<(Group, &'a str)> {
        let mut names = path.strip_prefix('/').unwrap_or(path).split('/');
        names.clone().try_for_each(check_name).map_err(|error| self.handle.naming(self.path(), error))?;
        let last = names.next_back().unwrap_or_default();
        let mut parent = if path.starts_with('/') { Group::root(self.handle.clone()) } else { self.clone() };
        for name in names {
            parent = parent.require_group(name)?;
        }
        Ok((parent, last))
    }

    pub(super) fn adding<T>(&self, name: &str, add: impl FnOnce(&dyn GroupNode) -> Result<T>) -> Result<T> {
        self.changing(&self.path_of(name), |node| {
            ensure!(!node.has_member(name)?, Exists, "it exists already");
            add(node)
        })
    }

    pub(super) fn changing<T>(
        &self,
        path: &str,
        change: impl FnOnce(&dyn GroupNode) -> Result<T>,
    ) -> Result<T> {
        self.handle.changing(path, || match &self.node {
            Node::Group(node) => change(&**node),
            Node::Array(_) => bail!(Unsupported, "this store is one array, and holds nothing else"),
        })
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    let allowed = !matches!(name, "" | "." | "..") && !name.contains(['\0', '/']);
    ensure!(allowed, Invalid, "{name:?} cannot be a name");
    Ok(())
}

impl Handle {
    fn set_attribute(
        &self,
        path: &str,
        object: &dyn Object,
        name: &str,
        value: Option<&Attribute>,
    ) -> Result<()> {
        self.changing(path, || {
            ensure!(
                !name.is_empty() && !name.contains('\0'),
                Invalid,
                "{name:?} cannot be the name of an attribute"
            );
            let is_held = !value.is_some_and(Attribute::is_reference) || self.opened.format == Format::Hdf5;
            ensure!(is_held, Unsupported, "attribute {name:?}: only HDF5 has references");
            // One that cannot be read can still be removed.
            ensure!(
                value.is_some() || !matches!(object.attribute(name), Ok(None)),
                Name,
                "there is no attribute {name:?}"
            );
            object.set_attribute(name, value).map_err(|error| error.at(format!("attribute {name:?}")))
        })
    }
}

impl Array {
    /// Writes values, which broadcast to the selection as in numpy. One that does not fit the
    /// stored type is an error.
    ///
    /// # Errors
    ///
    /// A dataset that is closed or open for reading only, a selection or values that do not fit, a filter
    /// that cannot be written, and failures of the storage.
    pub fn write_values(&self, selection: &Selection, values: &Values) -> Result<()> {
        self.write_at(&|shape| selection.region(shape), values)
    }

    /// Writes to the region that `region` gives for the array's present shape.
    pub(crate) fn write_at(&self, region: &dyn Fn(&[u64]) -> Result<Region>, values: &Values) -> Result<()> {
        if self.write_side_by_side(region, values)? {
            return Ok(());
        }
        self.handle.changing(self.path(), || {
            let description = self.node.description();
            self.write_or_hold(&region(&description.shape)?, &values.as_elements(&description.dtype)?)
        })
    }

    /// Writes one number for each element of the selection, in C order.
    ///
    /// # Errors
    ///
    /// Those of [`Self::write_values`], and another count of numbers.
    pub fn write<T: Element>(&self, selection: &Selection, numbers: &[T]) -> Result<()> {
        let shape = selection.shape(&self.shape()).map_err(|error| self.named(error))?;
        Values::lending(&shape, numbers, |values| {
            self.write_values(selection, &values.map_err(|error| self.named(error))?)
        })
    }

    /// Writes a block whose shape is that of the values, growing the array where it may grow.
    ///
    /// # Errors
    ///
    /// Those of [`Self::write_values`], and a block that passes an edge which cannot grow.
    pub fn write_block(&self, block: &Block, values: &Values) -> Result<()> {
        self.handle.changing(self.path(), || {
            let description = self.node.description();
            let values = values.as_elements(&description.dtype)?;
            let (region, needed) = block.write_region(description.shape.len(), values.shape())?;
            if !region.is_empty() {
                let shape: Vec<u64> =
                    needed.iter().zip(&description.shape).map(|(needed, now)| *needed.max(now)).collect();
                self.grow(&shape, crate::ErrorKind::Selection)?;
            }
            self.write_or_hold(&region, &values)
        })
    }

    /// Grows the array. New elements read as the fill value. To cut it, see [`Self::shrink`].
    ///
    /// # Errors
    ///
    /// A dataset that is closed or open for reading only, and a shape that is smaller or passes
    /// [`Self::max_shape`].
    pub fn resize(&self, shape: &[u64]) -> Result<()> {
        self.handle.changing(self.path(), || self.grow(shape, crate::ErrorKind::Invalid))
    }

    /// Adds or replaces an attribute.
    ///
    /// # Errors
    ///
    /// A dataset that is closed or open for reading only, and a name or a value that the format cannot hold.
    pub fn set_attribute(&self, name: &str, value: impl Into<Attribute>) -> Result<()> {
        self.change_attribute(name, Some(&value.into()))
    }

    /// Removes an attribute.
    ///
    /// # Errors
    ///
    /// A dataset that is closed or open for reading only, and no attribute of that name.
    pub fn remove_attribute(&self, name: &str) -> Result<()> {
        self.change_attribute(name, None)
    }

    fn change_attribute(&self, name: &str, value: Option<&Attribute>) -> Result<()> {
        // What this one does depends on whether the array has been written.
        if name == "_FillValue" {
            self.handle.catch_up(self.path())?;
        }
        self.handle.set_attribute(self.path(), &*self.node, name, value)
    }

    /// As [`Self::resize`], for a caller who writes every new element. No chunk is touched.
    pub(crate) fn make_room(&self, shape: &[u64]) -> Result<()> {
        let grows = || self.would_grow(shape, crate::ErrorKind::Invalid);
        self.handle.changing(self.path(), || if grows()? { self.node.grow(shape) } else { Ok(()) })
    }

    pub(super) fn grow(&self, shape: &[u64], too_long: crate::ErrorKind) -> Result<()> {
        if !self.would_grow(shape, too_long)? {
            return Ok(());
        }
        if self.node.may_have_been_shrunk() {
            let (sink, stored) = (self.node.sink()?, self.node.stored()?);
            // Another writer may have grown it further.
            let shape: Vec<u64> = shape.iter().zip(&stored.shape).map(|(new, now)| *new.max(now)).collect();
            engine::clear_margins(&stored, &sink, &shape)?;
        }
        self.node.grow(shape)
    }

    /// Passing a fixed edge is an error of kind `too_long`.
    pub(super) fn would_grow(&self, shape: &[u64], too_long: crate::ErrorKind) -> Result<bool> {
        let description = self.node.description();
        let now = &description.shape;
        ensure!(shape.len() == now.len(), Invalid, "the shape {shape:?} does not have {} axes", now.len());
        for (axis, (&length, most)) in shape.iter().zip(&description.max_shape).enumerate() {
            ensure!(
                length >= now[axis],
                Unsupported,
                "axis {axis} cannot shrink from {} to {length}, which loses values, unless you ask for `shrink`",
                now[axis]
            );
            let most = most.unwrap_or(i64::MAX as u64).max(now[axis]);
            if length > most {
                return Err(crate::Error::new(
                    too_long,
                    format!("axis {axis} cannot grow to {length}, past its limit of {most}"),
                ));
            }
        }
        Ok(shape != now)
    }

    fn write_or_hold(&self, region: &Region, values: &Values) -> Result<()> {
        let write = |held: &Held| self.write_region(region, values, held);
        match self.handle.backlog() {
            Some(mut backlog) => backlog.holding(self.path(), &self.node, write),
            None => write(&Held::piecemeal()),
        }
    }

    pub(crate) fn write_region(&self, region: &Region, values: &Values, held: &Held) -> Result<()> {
        let part = Part::broadcast(region, values.shape())?;
        if region.is_empty() {
            return Ok(());
        }
        let is_all = part.covers(&self.node.description().shape);
        let sink = if is_all { self.node.sink_for_all()? } else { self.node.sink()? };
        engine::write(&*self.node.stored()?, &sink, region, values, held)
    }
}
