//! Finds what the names in a request stand for, in the dataset as the earlier requests would leave it.
//! Nothing is written. A store has no double to try changes on, so its own rules are checked here too.

use std::collections::HashMap;

use super::{Request, Step, split, value};
use crate::model::Attribute;
use crate::{Dataset, Item, Result};

pub struct Rehearsal<'a> {
    dataset: &'a Dataset,
    /// Each path that was given up, and where its object went unless it was deleted.
    moves: Vec<(String, Option<String>)>,
    /// By the first path of the object, and the name. `None` is an attribute that was removed.
    attributes: HashMap<(String, String), Option<Attribute>>,
    /// The first name of a dimension, by the first path of its group and its name now.
    dimensions: HashMap<(String, String), Option<String>>,
}

/// What a name in a request stands for.
enum Named {
    Member(String),
    Dimension(String),
    Attribute(String, String),
}

fn absolute(path: &str) -> String {
    format!("/{}", path.split('/').filter(|name| !matches!(*name, "" | ".")).collect::<Vec<_>>().join("/"))
}

/// What follows `top` in a path that is it or lies below it.
fn below<'p>(path: &'p str, top: &str) -> Option<&'p str> {
    path.strip_prefix(top).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn check_name(name: &str) -> Result<()> {
    ensure!(!matches!(name, "" | "..") && !name.contains('\0'), Invalid, "{name:?} cannot be a name");
    Ok(())
}

impl<'a> Rehearsal<'a> {
    pub fn new(dataset: &'a Dataset) -> Self {
        Self { dataset, moves: Vec::new(), attributes: HashMap::new(), dimensions: HashMap::new() }
    }

    pub fn check(&mut self, request: &Request) -> Result<Step> {
        match request {
            Request::Delete(name) => match self.find(name)? {
                Named::Member(path) => self.leave(path, None),
                Named::Dimension(path) => self.delete_dimension(path),
                Named::Attribute(path, name) => {
                    self.present(&path, &name).and_then(|_| self.set(&path, &name, None))
                }
            },
            Request::Rename(old, new) => match self.find(old)? {
                Named::Member(path) => self.leave(path, Some(absolute(new))),
                Named::Dimension(path) => self.rename_dimension(&path, new),
                // The new name may repeat what stands before the old one.
                Named::Attribute(path, name) => {
                    let new = new.strip_prefix(&old[..old.len() - name.len()]).unwrap_or(new);
                    self.rename_attribute(path, name, new)
                }
            },
            Request::RenameDimension(old, new) => self.rename_dimension(&absolute(old), new),
            Request::Set { name, value: text, is_text } => {
                let (path, name) = self.attribute_in(name)?;
                let old = self.attribute(&path, &name)?.and_then(Result::ok);
                let array = if let Some(Item::Array(array)) = self.item(&path)? { Some(array) } else { None };
                let value = match is_text {
                    true => Ok(text.as_str().into()),
                    false => value::parse(text, &name, old.as_ref(), array.as_ref()),
                };
                let value =
                    value.map_err(|error| error.at(format!("attribute {name:?}")).in_object(&path))?;
                self.set(&path, &name, Some(value))
            }
        }
    }

    fn rename_attribute(&mut self, path: String, old: String, new: &str) -> Result<Step> {
        let value = self.present(&path, &old)??;
        ensure!(
            self.attribute(&path, new)?.is_none(),
            Exists,
            "{path}: the attribute {new:?} exists already"
        );
        self.set(&path, new, Some(value))?;
        self.set(&path, &old, None)?;
        Ok(Step::RenameAttribute { path, old, new: new.to_owned() })
    }

    /// The path that the object at `path` has in the file, unless it would be gone.
    fn first_path(&self, path: &str) -> Option<String> {
        self.moves.iter().rev().try_fold(path.to_owned(), |path, (from, to)| {
            match to.as_deref().and_then(|to| below(&path, to)) {
                Some(rest) => Some(format!("{from}{rest}")),
                None => below(&path, from).is_none().then_some(path),
            }
        })
    }

    fn item(&self, path: &str) -> Result<Option<Item>> {
        match self.first_path(path) {
            Some(first) if self.dataset.contains(&first)? => self.dataset.get(&first).map(Some),
            _ => Ok(None),
        }
    }

    /// Links that lead nowhere count, and so do the groups that a move makes.
    fn exists(&self, path: &str) -> Result<bool> {
        let mut targets = self.moves.iter().filter_map(|(_, to)| to.as_deref());
        if path == "/" || targets.any(|to| below(to, path).is_some() && self.first_path(to).is_some()) {
            return Ok(true);
        }
        let Some(first) = self.first_path(path) else { return Ok(false) };
        let (above, name) = split(&first);
        match self.dataset.find(above)? {
            Some(Item::Group(group)) => group.with_node(|node| node.has_member(name)),
            _ => Ok(false),
        }
    }

    fn find(&self, name: &str) -> Result<Named> {
        let path = absolute(name);
        Ok(match name.contains(':') {
            _ if self.exists(&path)? => Named::Member(path),
            _ if self.dimension(&path)?.is_some() => Named::Dimension(path),
            true => self.attribute_in(name).map(|(path, name)| Named::Attribute(path, name))?,
            false => return Err(self.absent(&path)),
        })
    }

    fn absent(&self, path: &str) -> crate::Error {
        let unchanged = self.first_path(path).and_then(|first| self.dataset.get(&first).err());
        unchanged.unwrap_or_else(|| error!(Name, "{path} is gone by then, through an earlier change"))
    }

    /// Splits at the first colon that follows the path of an object, since names may hold colons too.
    fn attribute_in(&self, text: &str) -> Result<(String, String)> {
        for (colon, _) in text.match_indices(':') {
            if self.exists(&absolute(&text[..colon]))? {
                return Ok((absolute(&text[..colon]), text[colon + 1..].to_owned()));
            }
        }
        let Some((path, _)) = text.split_once(':') else {
            bail!(Invalid, "{text:?} names no attribute: write ARRAY:{text}, or :{text} for one of the file")
        };
        Err(self.absent(&absolute(path)))
    }

    fn key(&self, path: &str, name: &str) -> (String, String) {
        (self.first_path(path).unwrap_or_else(|| path.to_owned()), name.to_owned())
    }

    /// The inner error is that of an attribute which cannot be read.
    fn attribute(&self, path: &str, name: &str) -> Result<Option<Result<Attribute>>> {
        if let Some(changed) = self.attributes.get(&self.key(path, name)) {
            return Ok(changed.clone().map(Ok));
        }
        let all = match self.item(path)? {
            Some(Item::Array(array)) => array.attributes()?,
            Some(Item::Group(group)) => group.attributes()?,
            None => return Ok(None),
        };
        Ok(all.get(name).map(Option::<&Attribute>::cloned).transpose())
    }

    fn present(&self, path: &str, name: &str) -> Result<Result<Attribute>> {
        self.attribute(path, name)?
            .ok_or_else(|| error!(Name, "there is no attribute {name:?}").in_object(path))
    }

    fn set(&mut self, path: &str, name: &str, value: Option<Attribute>) -> Result<Step> {
        if value.is_some() {
            check_name(name)?;
        }
        self.attributes.insert(self.key(path, name), value.clone());
        Ok(Step::Set { path: path.to_owned(), name: name.to_owned(), value })
    }

    /// Deletes what is at `path`, or moves it.
    fn leave(&mut self, path: String, to: Option<String>) -> Result<Step> {
        ensure!(path != "/", Invalid, "the root cannot be deleted or moved");
        if let Some(to) = &to {
            ensure!(!self.exists(to)?, Exists, "{to} exists already");
            ensure!(below(to, &path).is_none(), Invalid, "{path} cannot move into itself, to {to}");
            let container = &self.dataset.handle.opened.container;
            to[1..]
                .split('/')
                .try_for_each(|name| check_name(name).and_then(|()| container.check_name(name)))?;
            for (slash, _) in to.match_indices('/').skip(1) {
                let is_array = matches!(self.item(&to[..slash])?, Some(Item::Array(_)));
                ensure!(!is_array, Name, "{} is an array, not a group", &to[..slash]);
            }
        }
        self.moves.push((path.clone(), to.clone()));
        Ok(match to {
            Some(to) => Step::Move(path, to),
            None => Step::Delete(path),
        })
    }

    /// The name that the dimension at `path` has in the file.
    fn dimension(&self, path: &str) -> Result<Option<String>> {
        let (above, name) = split(path);
        if let Some(changed) = self.dimensions.get(&self.key(above, name)) {
            return Ok(changed.clone());
        }
        let Some(Item::Group(group)) = self.item(above)? else { return Ok(None) };
        Ok(group.with_node(|node| node.has_dimension(name))?.then(|| name.to_owned()))
    }

    fn rename_dimension(&mut self, path: &str, new: &str) -> Result<Step> {
        let (group, old) = split(path);
        let new = if split(&absolute(new)).0 == group { split(new).1 } else { new };
        let first = self.dimension(path)?.ok_or_else(|| error!(Name, "there is no dimension {path}"))?;
        check_name(new)?;
        ensure!(!new.contains('/'), Invalid, "a dimension stays in its group, so it cannot become {new:?}");
        ensure!(
            self.dimension(&absolute(&format!("{group}/{new}")))?.is_none(),
            Exists,
            "the dimension {new:?} exists already"
        );
        self.dimensions.extend([(self.key(group, old), None), (self.key(group, new), Some(first))]);
        Ok(Step::RenameDimension { group: group.to_owned(), old: old.to_owned(), new: new.to_owned() })
    }

    fn delete_dimension(&self, path: String) -> Result<Step> {
        let is_tried = self.dataset.handle.opened.container.writable_file().is_some();
        ensure!(is_tried, Invalid, "{path} is a dimension, which goes with the last array that has it");
        Ok(Step::Delete(path))
    }
}
