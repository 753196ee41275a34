//! HDF5's links, references and virtual arrays: names that stand for something else.

use super::{Array, Group, Item};
use crate::Result;
use crate::model::Link;

impl Group {
    /// Makes a link at `path` in an HDF5 file, and any groups on the way to it. What a soft or an
    /// external link names need not exist yet.
    ///
    /// ```
    /// use hyperslab::Link;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// let dataset = hyperslab::create(folder.path().join("a.h5"))?;
    /// dataset.create_group("runs/7")?;
    /// dataset.link("latest", &Link::soft("/runs/7"))?;
    /// assert_eq!(dataset.links()?, [("latest".to_owned(), Link::soft("/runs/7"))]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the name is taken, the format has no links, or a hard link names nothing in this file.
    pub fn link(&self, path: &str, link: &Link) -> Result<()> {
        let mut parts = link.file().into_iter().chain([link.path()]);
        if parts.any(|part| part.is_empty() || part.contains('\0')) {
            let cause = error!(Invalid, "a link cannot lead to {:?}", link.to_string());
            return Err(self.handle.naming(&self.path_of(path), cause));
        }
        let is_relative = link.is_hard() && !link.path().starts_with('/');
        if is_relative && !self.group(self.path()).is_ok_and(|found| found == *self) {
            return Err(self
                .handle
                .naming(self.path(), error!(Changed, "it was moved or deleted; open it again")));
        }
        let link = match link.is_hard().then(|| self.get(link.path())).transpose()? {
            Some(Item::Array(array)) => Link::hard(array.path()),
            Some(Item::Group(group)) => Link::hard(group.path()),
            None => link.clone(),
        };
        self.making_way_to(path, |parent, name| {
            parent
                .adding(name, |node| self.handle.stop_backlog().and_then(|()| node.create_link(name, &link)))
        })
    }

    /// The soft and external links directly inside, by name. See [`Self::link`] for an example.
    ///
    /// # Errors
    /// If the group cannot be listed.
    pub fn links(&self) -> Result<Vec<(String, Link)>> {
        self.with_node(|node| node.links())
    }
}

impl Array {
    /// Whether the elements are references of HDF5. They read as the paths of their objects, and a
    /// null one as an empty text. See [`ArrayOptions::references`](crate::ArrayOptions::references).
    ///
    /// # Errors
    /// If the array cannot be read.
    pub fn holds_references(&self) -> Result<bool> {
        self.handle.reading(self.path(), || self.node.holds_references())
    }

    /// The arrays that a virtual array of HDF5 takes its values from. Other arrays have none.
    ///
    /// ```no_run
    /// for source in hyperslab::open("master.h5")?.array("frames")?.sources()? {
    ///     println!("{source}");
    /// }
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    ///
    /// # Errors
    /// If its list of sources is damaged.
    pub fn sources(&self) -> Result<Vec<Link>> {
        self.handle.reading(self.path(), || self.node.sources())
    }
}
