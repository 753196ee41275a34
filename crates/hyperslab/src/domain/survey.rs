//! Which arrays of a group might describe others, though no attribute points to them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::cf::{Role, attributes};
use crate::format::Node;
use crate::runtime::lock;
use crate::{Array, ErrorKind, Group, Item, Result};

/// The attributes by which an array ties the samples of a ragged array to their stations.
pub const RAGGED: [&str; 2] = ["sample_dimension", "instance_dimension"];

/// A dataset's surveys by the path of their group, so that each group is listed once.
#[derive(Default)]
pub struct Surveys(Mutex<HashMap<String, Arc<Survey>>>);

/// It holds paths, since a handle that held its own arrays would never be dropped.
#[derive(Default)]
pub struct Survey {
    pub with_roles: Vec<(String, Role)>,
    /// The arrays that bear the name of their one dimension.
    pub of_dimensions: Vec<String>,
    pub of_ragged_arrays: Vec<String>,
    /// The arrays that name stations, profiles or trajectories.
    pub of_identities: Vec<String>,
    pub groups: Vec<String>,
}

impl Array {
    /// The survey of the group at `path` in this array's dataset.
    pub(super) fn survey(&self, path: &str) -> Result<Arc<Survey>> {
        let known = || lock(&self.handle.surveys.0);
        if let Some(survey) = known().get(path) {
            return Ok(survey.clone());
        }
        let mut survey = Survey::default();
        if let Some(Item::Group(group)) = Group::root(self.handle.clone()).find(path)? {
            tolerating_bad_objects(survey.add_members(&group))?;
        }
        let survey = Arc::new(survey);
        if !self.is_writable() {
            known().insert(path.to_owned(), survey.clone());
        }
        Ok(survey)
    }
}

impl Survey {
    fn add_members(&mut self, group: &Group) -> Result<()> {
        let members = group.with_node(|node| node.members())?;
        let names: Vec<&str> = members.iter().filter(|it| !it.is_link).map(|it| it.name.as_str()).collect();
        for (name, node) in names.iter().zip(group.with_node(|node| Ok(node.preview_members(&names)))?) {
            let add = |node: Option<Node>| node.map_or(Ok(()), |node| self.add(group.item(name, node)));
            tolerating_bad_objects(node.and_then(add))?;
        }
        Ok(())
    }

    fn add(&mut self, item: Item) -> Result<()> {
        let array = match item {
            Item::Array(array) => array,
            Item::Group(group) => {
                self.groups.push(group.path().to_owned());
                return Ok(());
            }
        };
        let (path, attributes) = (|| array.path().to_owned(), array.attributes()?);
        self.with_roles.extend(Role::of(array.name(), &attributes).map(|role| (path(), role)));
        if array.shape().len() == 1 && array.stated_dims()? == [Some(array.name().to_owned())] {
            self.of_dimensions.push(path());
        }
        let text = |name| attributes::text(&attributes, name).unwrap_or_default();
        if text("cf_role").ends_with("_id")
            || matches!(text("standard_name").as_str(), "platform_name" | "platform_id")
        {
            self.of_identities.push(path());
        }
        if RAGGED.iter().any(|name| attributes::text(&attributes, name).is_some()) {
            self.of_ragged_arrays.push(path());
        }
        Ok(())
    }
}

/// An object that cannot be read, or a store that cannot be listed, must not stop work on the others.
fn tolerating_bad_objects(result: Result<()>) -> Result<()> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Interrupted | ErrorKind::Changed) => {
            Err(error)
        }
        _ => Ok(()),
    }
}
