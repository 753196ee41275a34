//! From the address of an object to its path, for references and dimension scales.
//!
//! A file stores only the other direction, so its groups are listed, a level at a time and no
//! deeper than needed. An object with several paths gets a shortest one, and of several names in
//! one group the last, which is the one that netCDF-C gives a dimension.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;

use super::cache::lasting;
use super::file::File;
use super::header::Header;
use super::links;
use super::message::link::Link;
use crate::runtime::lock;
use crate::{Error, Result};

pub struct Paths {
    /// For each address, the position of its group in this map, and its name there.
    found: IndexMap<u64, (usize, String)>,
    /// How many of `found` were looked into.
    listed: usize,
    /// Why something could not be listed. It matters only to a search that finds nothing.
    damage: Option<Error>,
}

/// The path of an object, unless no link leads to it.
pub fn path_of(file: &File, address: u64) -> Result<Option<String>> {
    let paths = paths(file)?;
    let mut paths = lock(&paths);
    while !paths.found.contains_key(&address) && paths.deepen(file)? {}
    let Some(mut position) = paths.found.get_index_of(&address) else { return Ok(None) };
    let mut names = Vec::new();
    while position > 0 {
        let (parent, name) = &paths.found[position];
        names.push(name.as_str());
        position = *parent;
    }
    names.reverse();
    Ok(Some(format!("/{}", names.join("/"))))
}

/// The address of every object that hard links lead to, from the root down.
pub fn every_object(file: &File) -> Result<Vec<u64>> {
    let paths = paths(file)?;
    let mut paths = lock(&paths);
    while paths.deepen(file)? {}
    Ok(paths.found.keys().copied().collect())
}

/// Takes in a new object, which would be missed if its group has been listed already.
pub fn note_new(file: &File, group: u64, name: &str, address: u64) {
    let Some(paths) = file.paths.peek(file.link_generation()) else { return };
    let mut paths = lock(&paths);
    if let Some(parent) = paths.found.get_index_of(&group).filter(|&parent| parent < paths.listed) {
        paths.found.insert(address, (parent, name.to_owned()));
    }
}

fn paths(file: &File) -> Result<Arc<Mutex<Paths>>> {
    file.paths.get(file.link_generation(), || {
        let found = IndexMap::from([(file.superblock.root, (0, String::new()))]);
        Ok(Mutex::new(Paths { found, listed: 0, damage: None }))
    })
}

impl Paths {
    /// Lists one more level, if there is one.
    fn deepen(&mut self, file: &File) -> Result<bool> {
        let level = self.listed..self.found.len();
        if level.is_empty() {
            return self.damage.clone().map_or(Ok(false), Err);
        }
        for (parent, links) in level.clone().zip(self.list(file, level.clone())?) {
            match links {
                Ok(links) => links.into_iter().for_each(|link| self.add(parent, link)),
                Err(error) => self.damage = Some(error),
            }
        }
        self.listed = level.end;
        Ok(true)
    }

    fn list(&self, file: &File, level: Range<usize>) -> Result<Vec<Result<Vec<Link>>>> {
        let addresses: Vec<u64> = self.found[level].keys().copied().collect();
        Header::prefetch(file, &addresses)?;
        file.each(&addresses, |&address| {
            lasting(Header::load(file, address).and_then(|header| links::list(file, &header)))
        })
    }

    fn add(&mut self, parent: usize, link: Link) {
        if let Some(address) = link.target.address() {
            let known = self.found.entry(address).or_insert((parent, String::new()));
            if known.0 == parent {
                known.1 = link.name;
            }
        }
    }
}
