//! The one group of a file, and its variables.

use std::sync::Arc;

use super::file::File;
use super::header::load_attributes;
use crate::Result;
use crate::format::{ArrayNode, GroupNode, Member, Node, Object};
use crate::layout::{Sink, Stored};
use crate::model::{ArraySpec, Attribute, Attributes, Description, Dimension};

pub struct Root(pub Arc<File>);

impl Root {
    fn variable(&self, name: &str) -> Option<Arc<dyn ArrayNode>> {
        let number = self.0.state().header.variables.get_index_of(name)?;
        Some(Arc::new(Variable { file: self.0.clone(), number }))
    }
}

impl Object for Root {
    fn attributes(&self) -> Result<Attributes> {
        Ok(load_attributes(&self.0.state().header.attributes))
    }

    fn set_attribute(&self, name: &str, value: Option<&Attribute>) -> Result<()> {
        self.0.state().define(|definer| definer.attribute(None, name, value))
    }
}

impl GroupNode for Root {
    fn members(&self) -> Result<Vec<Member>> {
        Ok(self.0.state().header.variables.keys().map(Member::named).collect())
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
        let dimension = |(name, length): &(String, Option<u64>)| {
            Dimension::new(name, length.unwrap_or(header.records), length.is_none())
        };
        Ok(header.dimensions.iter().map(dimension).collect())
    }

    fn create_group(&self, _: &str) -> Result<Arc<dyn GroupNode>> {
        bail!(Unsupported, "netCDF-3 has no groups")
    }

    fn create_array(&self, name: &str, spec: &ArraySpec) -> Result<Arc<dyn ArrayNode>> {
        let mut state = self.0.state();
        state.define(|definer| definer.variable(name, spec))?;
        Ok(Arc::new(Variable { file: self.0.clone(), number: state.header.variables.len() - 1 }))
    }

    fn create_dimension(&self, dimension: &Dimension) -> Result<()> {
        let length = Some(dimension.length()).filter(|_| !dimension.is_unlimited());
        self.0.state().define(|definer| definer.dimension(dimension.name(), length))
    }
}

struct Variable {
    file: Arc<File>,
    number: usize,
}

impl Object for Variable {
    fn attributes(&self) -> Result<Attributes> {
        Ok(load_attributes(&self.file.state().header.variables[self.number].attributes))
    }

    fn set_attribute(&self, name: &str, value: Option<&Attribute>) -> Result<()> {
        self.file.state().define(|definer| definer.attribute(Some(self.number), name, value))
    }
}

impl ArrayNode for Variable {
    fn description(&self) -> Arc<Description> {
        crate::runtime::fork::deferring_forks(|| self.file.state().description(self.number))
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        let header = &self.file.state().header;
        let dimensions = header.variables[self.number].dimensions.iter();
        Ok(dimensions.map(|&n| Some(header.dimensions[n].0.clone())).collect())
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        self.file.state().stored(self.number)
    }

    fn sink(&self) -> Result<Sink> {
        self.file.state().sink(self.number)
    }

    fn grow(&self, shape: &[u64]) -> Result<()> {
        self.file.state().define(|definer| definer.records(shape[0]))
    }
}
