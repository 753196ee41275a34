//! The one group of a file, and its variables.

use std::sync::Arc;

use super::file::File;
use super::header::{Header, StoredAttribute, load_attributes};
use crate::Result;
use crate::format::{ArrayNode, GroupNode, Member, Node, Object};
use crate::layout::{Sink, Stored};
use crate::model::{ArraySpec, Attribute, Attributes, Description, Dimension};

pub struct Root(pub Arc<File>);

impl Root {
    fn variable(&self, name: &str) -> Option<Arc<dyn ArrayNode>> {
        Some(Arc::new(Variable { file: self.0.clone(), serial: self.0.state().serial_of(name)? }))
    }

    fn serial_of(&self, name: &str) -> Result<usize> {
        self.0.state().serial_of(name).ok_or_else(|| error!(Name, "there is no variable {name:?}"))
    }
}

fn describe(header: &Header, (name, length): &(String, Option<u64>)) -> Dimension {
    Dimension::new(name, length.unwrap_or(header.records), length.is_none())
}

impl Object for Root {
    fn attributes(&self) -> Result<Attributes> {
        Ok(load_attributes(&self.0.state().header.attributes))
    }

    fn attribute(&self, name: &str) -> Result<Option<Attribute>> {
        self.0.state().header.attributes.get(name).map(StoredAttribute::load).transpose()
    }

    fn set_attribute(&self, name: &str, value: Option<&Attribute>) -> Result<()> {
        self.0.state().define(|definer| definer.attribute(None, name, value))
    }
}

impl GroupNode for Root {
    fn members(&self) -> Result<Vec<Member>> {
        Ok(self.0.state().header.variables.keys().map(Member::named).collect())
    }

    fn member_count(&self) -> Result<usize> {
        Ok(self.0.state().header.variables.len())
    }

    fn member(&self, name: &str) -> Result<Option<Node>> {
        Ok(self.variable(name).map(Node::Array))
    }

    /// Writers other than netCDF-C put slashes in names.
    fn find(&self, path: &[&str]) -> Result<Option<(String, Node)>> {
        let name = path.join("/");
        Ok(self.member(&name)?.map(|node| (name, node)))
    }

    fn dimensions(&self) -> Result<Vec<Dimension>> {
        let header = &self.0.state().header;
        Ok(header.dimensions.iter().map(|dimension| describe(header, dimension)).collect())
    }

    fn dimension(&self, name: &str) -> Result<Option<Dimension>> {
        let header = &self.0.state().header;
        Ok(header.dimensions.iter().find(|(found, _)| found == name).map(|found| describe(header, found)))
    }

    fn create_group(&self, _: &str) -> Result<Arc<dyn GroupNode>> {
        bail!(Unsupported, "netCDF-3 has no groups")
    }

    fn create_array(&self, name: &str, spec: &ArraySpec) -> Result<Arc<dyn ArrayNode>> {
        let number = self.member_count()?;
        self.0.state().define_variable(number, |definer| definer.variable(name, spec))?;
        Ok(Arc::new(Variable { file: self.0.clone(), serial: self.serial_of(name)? }))
    }

    fn create_dimension(&self, dimension: &Dimension) -> Result<()> {
        let length = Some(dimension.length()).filter(|_| !dimension.is_unlimited());
        self.0.state().define(|definer| definer.dimension(dimension.name(), length))
    }

    fn delete(&self, name: &str) -> Result<()> {
        let serial = self.serial_of(name)?;
        self.0.state().delete(serial)
    }

    fn delete_dimension(&self, name: &str) -> Result<()> {
        self.0.state().define(|definer| definer.delete_dimension(name))
    }

    fn move_member(&self, name: &str, _: &dyn GroupNode, new_name: &str) -> Result<()> {
        let serial = self.serial_of(name)?;
        let mut state = self.0.state();
        let number = state.number_of(serial)?;
        state.define(|definer| definer.rename_variable(number, new_name))
    }

    fn rename_dimension(&self, old: &str, new: &str) -> Result<()> {
        self.0.state().define(|definer| definer.rename_dimension(old, new))
    }
}

struct Variable {
    file: Arc<File>,
    serial: usize,
}

impl Object for Variable {
    fn serial(&self) -> Option<u64> {
        Some(self.serial as u64)
    }

    fn attributes(&self) -> Result<Attributes> {
        let state = self.file.state();
        Ok(load_attributes(&state.header.variables[state.number_of(self.serial)?].attributes))
    }

    fn attribute(&self, name: &str) -> Result<Option<Attribute>> {
        let state = self.file.state();
        let own = &state.header.variables[state.number_of(self.serial)?].attributes;
        own.get(name).map(StoredAttribute::load).transpose()
    }

    fn set_attribute(&self, name: &str, value: Option<&Attribute>) -> Result<()> {
        let mut state = self.file.state();
        let number = state.number_of(self.serial)?;
        state.define_variable(number, |definer| definer.attribute(Some(number), name, value))
    }
}

impl ArrayNode for Variable {
    fn description(&self) -> Arc<Description> {
        crate::runtime::fork::deferring_forks(|| self.file.state().description(self.serial))
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        let state = self.file.state();
        let header = &state.header;
        let dimensions = header.variables[state.number_of(self.serial)?].dimensions.iter();
        Ok(dimensions.map(|&n| Some(header.dimensions[n].0.clone())).collect())
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        self.file.state().stored(self.serial)
    }

    fn sink(&self) -> Result<Sink> {
        self.file.state().sink(self.serial)
    }

    fn grow(&self, shape: &[u64]) -> Result<()> {
        let mut state = self.file.state();
        state.number_of(self.serial)?;
        state.set_records(shape[0])
    }

    fn shrink(&self, shape: &[u64]) -> Result<()> {
        let now = self.description();
        if let Some(axis) =
            (0..shape.len()).find(|&axis| shape[axis] < now.shape[axis] && now.max_shape[axis].is_some())
        {
            bail!(
                Invalid,
                "axis {axis} cannot shrink, since its dimension has a fixed length; `convert` copies a part of it"
            );
        }
        self.grow(shape)
    }
}
