//! Matches the fields of one grid, swath or zonal average to the arrays of the file.

use std::collections::HashMap;
use std::sync::Arc;

use super::odl::Block;
use super::{Version, unless_damaged};
use crate::Result;
use crate::format::{ArrayNode, GroupNode, Node};
use crate::model::Dimension;

const DATA: &str = "Data Fields";
const GEOLOCATION: &str = "Geolocation Fields";

/// A group and its path from the root, which is empty or ends in a slash.
#[derive(Clone)]
pub struct Folder {
    pub path: String,
    pub node: Arc<dyn GroupNode>,
}

impl Folder {
    pub fn below(&self, names: &[&str]) -> Result<Option<Self>> {
        let mut folder = self.clone();
        for name in names {
            let Some(Node::Group(node)) = unless_damaged(folder.node.member(name))?.flatten() else {
                return Ok(None);
            };
            folder = Self { path: format!("{}{name}/", folder.path), node };
        }
        Ok(Some(folder))
    }
}

#[derive(Clone)]
pub struct FieldAxis {
    /// What the metadata calls it, such as `XDim`, and what users see, such as `XDim:Tile`.
    pub role: String,
    pub name: String,
    pub length: u64,
}

impl FieldAxis {
    pub fn dimension(&self) -> Dimension {
        Dimension::new(&self.name, self.length, false)
    }
}

pub struct Field {
    pub name: String,
    pub node: Arc<dyn ArrayNode>,
    pub axes: Vec<FieldAxis>,
}

pub struct Structure<'a> {
    pub name: &'a str,
    pub block: &'a Block,
    /// The groups of the structure and of its fields. All are the root in an HDF4 file without Vgroups.
    pub home: Folder,
    pub data_folder: Folder,
    pub geolocation_folder: Folder,
    pub data: Vec<Field>,
    pub geolocation: Vec<Field>,
}

impl<'a> Structure<'a> {
    /// `kind` is the group that holds such structures in version 5.
    pub fn find(
        root: &Folder,
        version: Version,
        kind: &str,
        name: &'a str,
        block: &'a Block,
    ) -> Result<Option<Self>> {
        let step = name.replace('/', "_");
        let (home, suffix) = match version {
            Version::Two => (root.below(&[&step])?.or_else(|| Some(root.clone())), format!(":{step}")),
            Version::Five => (root.below(&["HDFEOS", kind, name])?, String::new()),
        };
        let Some(home) = home else { return Ok(None) };
        let folder = |name| Ok::<_, crate::Error>(home.below(&[name])?.unwrap_or_else(|| home.clone()));
        let (data_folder, geolocation_folder) = (folder(DATA)?, folder(GEOLOCATION)?);
        let data = fields(&data_folder, block, "DataField", &suffix)?;
        let geolocation = fields(&geolocation_folder, block, "GeoField", &suffix)?;
        Ok(Some(Self { name, block, home, data_folder, geolocation_folder, data, geolocation }))
    }
}

/// Version 2 ends the name of each dimension in `suffix`. That also tells the axes of an array that
/// the metadata does not list, such as several fields merged into one.
fn fields(folder: &Folder, structure: &Block, kind: &str, suffix: &str) -> Result<Vec<Field>> {
    let key = format!("{kind}Name");
    let listed = |field| Some((Block::text(field, &key)?.replace('/', "_"), field.list("DimList")));
    let listed: HashMap<String, Vec<&str>> = structure.each(kind).iter().filter_map(listed).collect();
    let takes_unlisted = !suffix.is_empty() && folder.path.ends_with(&format!("{DATA}/"));
    let members = unless_damaged(folder.node.members())?.unwrap_or_default();
    let names: Vec<&str> = members
        .iter()
        .map(|member| &*member.name)
        .filter(|name| takes_unlisted || listed.contains_key(*name))
        .collect();
    let mut fields = Vec::new();
    for (name, node) in names.iter().zip(folder.node.open_members(&names)) {
        let Some(Node::Array(node)) = unless_damaged(node)?.flatten() else { continue };
        let Some(own) = unless_damaged(node.dimension_names())? else { continue };
        let (shape, roles) = (&node.description().shape, listed.get(*name));
        let axis = |axis: usize| {
            let own = own.get(axis).cloned().flatten();
            let role = match roles {
                Some(roles) => (roles.len() == shape.len()).then(|| roles[axis].to_owned())?,
                None => own.as_deref()?.split(suffix).next()?.to_owned(),
            };
            let name = own.unwrap_or_else(|| format!("{role}{suffix}").replace('/', "_"));
            Some(FieldAxis { role, name, length: shape[axis] })
        };
        if let Some(axes) = (0..shape.len()).map(axis).collect() {
            fields.push(Field { name: (*name).to_owned(), node, axes });
        }
    }
    Ok(fields)
}
