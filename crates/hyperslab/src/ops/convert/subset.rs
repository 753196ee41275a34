//! Which groups and arrays of the source are copied, and which cells of them.

use std::collections::HashSet;

use super::ConvertOptions;
use crate::format::Node;
use crate::limits::MAX_GROUP_DEPTH;
use crate::model::Attributes;
use crate::ops::flatten::Flattening;
use crate::ops::stream::View;
use crate::{Array, Dataset, Group, Item, Result};

pub struct Subset {
    /// Parents come before their members.
    pub groups: Vec<Group>,
    pub views: Vec<View>,
    /// How the names of the groups' attributes start that the cut makes untrue.
    outdated: Vec<&'static str>,
    /// Arrays were not chosen by name.
    pub is_everything: bool,
    /// The paths of links and of second names, each with which of the two it is.
    pub other_names: Vec<(String, &'static str)>,
}

#[derive(Default)]
struct Found {
    groups: Vec<Group>,
    arrays: Vec<Array>,
    paths: HashSet<String>,
    identities: HashSet<u64>,
    other_names: Vec<(String, &'static str)>,
}

impl Subset {
    pub fn choose(source: &Dataset, options: &ConvertOptions) -> Result<Self> {
        let mut found = Found::default();
        match &options.arrays {
            None => found.add_all(source.get("/")?)?,
            Some(paths) => {
                ensure!(!paths.is_empty(), Invalid, "the list of arrays to convert is empty");
                for path in paths {
                    found.add_all(source.get(path)?)?;
                }
                for array in found.arrays.clone() {
                    array.companions()?.into_iter().try_for_each(|array| found.add_array(array))?;
                }
            }
        }
        let cut = options.query.cut(&found.arrays)?;
        Ok(Self {
            views: cut.parts.into_iter().map(|(array, picks)| View::new(array, picks)).collect(),
            outdated: cut.outdated,
            groups: found.groups,
            other_names: found.other_names,
            is_everything: options.arrays.is_none(),
        })
    }

    /// The attributes of one of its groups that are still true, and the names of the others.
    pub fn true_attributes_of(&self, group: &Group) -> Result<(Attributes, Vec<String>)> {
        let (mut attributes, mut untrue) = (group.attributes()?, Vec::new());
        attributes.retain(|name| {
            let is_outdated = self.outdated.iter().any(|start| name.starts_with(start));
            untrue.extend(is_outdated.then(|| name.to_owned()));
            !is_outdated
        });
        Ok((attributes, untrue))
    }

    /// As [`Self::true_attributes_of`], with a note of what is left out.
    pub fn attributes_of(&self, group: &Group) -> Result<Attributes> {
        let (attributes, untrue) = self.true_attributes_of(group)?;
        if !untrue.is_empty() {
            note!(group.path(), "the attributes {untrue:?} are not true of the cut, and are left out");
        }
        Ok(attributes)
    }

    pub fn flattening(&self) -> Flattening {
        Flattening::of(&self.views.iter().map(|view| view.array.clone()).collect::<Vec<_>>())
    }
}

impl Found {
    fn add_all(&mut self, item: Item) -> Result<()> {
        let group = match item {
            Item::Array(array) => return self.add_array(array),
            Item::Group(group) => group,
        };
        let depth = group.path().matches('/').count();
        ensure!(depth <= MAX_GROUP_DEPTH, Limit, "groups are nested more than {MAX_GROUP_DEPTH} deep");
        self.add_parents(&group, &format!("{}/", group.path().trim_end_matches('/')))?;
        self.is_new(&group.node);
        let (links, members): (Vec<_>, Vec<_>) =
            group.with_node(|node| node.members())?.into_iter().partition(|member| member.is_link);
        self.other_names.extend(links.iter().map(|link| (group.path_of(&link.name), "a link")));
        let names: Vec<&str> = members.iter().map(|member| member.name.as_str()).collect();
        for (name, node) in names.iter().zip(group.with_node(|node| Ok(node.open_members(&names)))?) {
            let path = group.path_of(name);
            match node.map_err(|error| group.handle.naming(&path, error))? {
                Some(node) if self.is_new(&node) => self.add_all(group.item(name, node))?,
                Some(_) if !self.paths.contains(&path) => self.other_names.push((path, "a second name")),
                _ => {}
            }
        }
        Ok(())
    }

    fn add_array(&mut self, array: Array) -> Result<()> {
        if array.path() != "/" {
            self.add_parents(&Group::root(array.handle.clone()), array.path())?;
        }
        if self.paths.insert(array.path().to_owned()) {
            self.arrays.push(array);
        }
        Ok(())
    }

    /// Adds the group before each slash of `path`. Zarr need not have one there.
    fn add_parents(&mut self, anywhere: &Group, path: &str) -> Result<()> {
        for (slash, _) in path.match_indices('/') {
            let parent = &path[..slash.max(1)];
            if self.paths.insert(parent.to_owned())
                && let Some(Item::Group(group)) = anywhere.find(parent)?
            {
                self.groups.push(group);
            }
        }
        Ok(())
    }

    fn is_new(&mut self, node: &Node) -> bool {
        node.object().identity().is_none_or(|identity| self.identities.insert(identity))
    }
}
