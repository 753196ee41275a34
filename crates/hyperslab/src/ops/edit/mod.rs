//! A list of changes to names and attributes, which are all checked before the first is made.

mod rehearsal;
mod value;

use std::sync::Arc;

use self::rehearsal::Rehearsal;
use crate::api::Handle;
use crate::cf::attributes;
use crate::format::{self, Node, Object};
use crate::model::Attribute;
use crate::store::LocalFile;
use crate::{Dataset, Item, Result};

/// The attributes of CF whose words are the names of arrays.
const NAMING_ARRAYS: [&str; 7] = [
    "coordinates",
    "bounds",
    "climatology",
    "grid_mapping",
    "ancillary_variables",
    "cell_measures",
    "formula_terms",
];

/// Changes for [`Dataset::edit`], in their order.
///
/// A name is the path of an array, a group, a link or a dimension. `PATH:NAME` is an attribute, and
/// `:NAME` one of the root. Each change sees the names that the earlier ones leave.
///
/// ```no_run
/// let edits = hyperslab::Edits::new().delete("q").rename("t2m", "tas").set("tas:units", "K");
/// let dataset = hyperslab::OpenOptions::new().writable(true).open("era5.nc")?;
/// dataset.edit(&edits)?;
/// dataset.close()?;
/// # Ok::<(), hyperslab::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Edits(Vec<Request>);

#[derive(Clone, Debug)]
enum Request {
    Delete(String),
    Rename(String, String),
    RenameDimension(String, String),
    Set { name: String, value: String, is_text: bool },
}

/// A request that has passed its checks. Paths are absolute.
enum Step {
    Delete(String),
    Move(String, String),
    RenameDimension {
        group: String,
        old: String,
        new: String,
    },
    RenameAttribute {
        path: String,
        old: String,
        new: String,
    },
    /// Without a value, the attribute is removed.
    Set {
        path: String,
        name: String,
        value: Option<Attribute>,
    },
}

impl Edits {
    /// No changes yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Deletes an array, a group, a link, an unused dimension or an attribute.
    pub fn delete(self, name: &str) -> Self {
        self.with(Request::Delete(name.to_owned()))
    }

    /// Renames an attribute or a dimension that has no coordinate, or moves anything else to a new path.
    pub fn rename(self, old: &str, new: &str) -> Self {
        self.with(Request::Rename(old.to_owned(), new.to_owned()))
    }

    /// Renames a dimension, and not its coordinate.
    pub fn rename_dimension(self, old: &str, new: &str) -> Self {
        self.with(Request::RenameDimension(old.to_owned(), new.to_owned()))
    }

    /// Sets an attribute. The value takes the type of the one that it replaces, or that of its array
    /// for `_FillValue`, `valid_range` and their kin. Otherwise it is a number, or several with commas
    /// between them, if it reads so, and else a text.
    pub fn set(self, name: &str, value: &str) -> Self {
        self.with(Request::Set { name: name.to_owned(), value: value.to_owned(), is_text: false })
    }

    /// Sets an attribute to a text, whatever it reads as.
    pub fn set_text(self, name: &str, text: &str) -> Self {
        self.with(Request::Set { name: name.to_owned(), value: text.to_owned(), is_text: true })
    }

    fn with(mut self, request: Request) -> Self {
        self.0.push(request);
        self
    }
}

impl Dataset {
    /// Checks all the changes, and then makes them in order. See [`Edits`] for an example.
    ///
    /// # Errors
    /// If a name is absent or taken, or a value does not fit. Nothing has changed then, unless the
    /// message says how many changes were made.
    pub fn edit(&self, edits: &Edits) -> Result<()> {
        let checked = match self.handle.opened.container.writable_file() {
            Some(file) => self.try_out(&file, edits),
            None => {
                let mut rehearsal = Rehearsal::new(self);
                edits.0.iter().map(|request| rehearsal.check(request)).collect()
            }
        };
        let checked = checked.map_err(|error| self.handle.naming("/", error))?;
        for (done, step) in checked.iter().enumerate() {
            self.take(step).map_err(|error| match done {
                0 => error,
                _ => error.at(format_args!("after {done} of the {} changes were made", checked.len())),
            })?;
        }
        // The changes are made, so what cannot be looked through must not pass for their failure.
        _ = self.note_stale_names(&checked);
        Ok(())
    }

    /// Makes the changes to a double of the file, so that the format itself refuses what it cannot do.
    fn try_out(&self, file: &Arc<LocalFile>, edits: &Edits) -> Result<Vec<Step>> {
        self.flush()?;
        let double = Handle::for_reading(self.handle.name.clone(), None, format::open_trial(file)?);
        let double = Self::new(double.writable(true, None));
        let tried = edits.0.iter().map(|request| {
            let step = Rehearsal::new(&double).check(request)?;
            double.take(&step).map(|()| step)
        });
        let steps: Result<Vec<Step>> = tried.collect();
        double.handle.close(false).and(steps)
    }

    fn take(&self, step: &Step) -> Result<()> {
        match step {
            Step::Delete(path) => self.delete(path),
            Step::Move(from, to) => self.r#move(from, to),
            Step::RenameDimension { group, old, new } => self.group(group)?.rename_dimension(old, new),
            Step::RenameAttribute { path, old, new } => {
                self.change(path, |object| object.rename_attribute(old, new))
            }
            Step::Set { path, name, value } => self.change(path, |object| {
                let set = match value.as_ref().filter(|_| name != value::FILL_VALUE).and_then(Attribute::text)
                {
                    Some(text) => object.replace_text(name, &text),
                    None => object.set_attribute(name, value.as_ref()),
                };
                set.map_err(|error| error.at(format!("attribute {name:?}")))
            }),
        }
    }

    fn change(&self, path: &str, change: impl FnOnce(&dyn Object) -> Result<()>) -> Result<()> {
        let node = match self.get(path)? {
            Item::Array(array) => Node::Array(array.node),
            Item::Group(group) => group.node,
        };
        // What `_FillValue` does depends on whether the array has been written.
        self.handle.catch_up(path)?;
        self.handle.changing(path, || change(node.object()))
    }

    /// Tells of attributes that still name an array which is gone, and of coordinates that are none any more.
    fn note_stale_names(&self, steps: &[Step]) -> Result<()> {
        for step in steps {
            let (Step::Delete(path) | Step::Move(path, _)) = step else { continue };
            let (above, gone) = split(path);
            let (false, Ok(group)) = (self.contains(path)?, self.group(above)) else { continue };
            if matches!(step, Step::Move(..)) && group.dimensions()?.iter().any(|own| own.name() == gone) {
                note!(path, "the dimension keeps this name, and has no coordinate; rename the dimension too");
            }
            for array in group.walk().flatten() {
                let own = array.attributes()?;
                let names_it = |name: &&str| {
                    attributes::text(&own, name)
                        .is_some_and(|text| text.split_whitespace().any(|word| word == gone))
                };
                for name in NAMING_ARRAYS.into_iter().filter(names_it) {
                    note!(array.path(), "its attribute {name:?} still names {gone:?}; set that too");
                }
            }
        }
        Ok(())
    }
}

/// The group above an absolute path, and the last name.
fn split(path: &str) -> (&str, &str) {
    let (above, name) = path.rsplit_once('/').unwrap_or(("", path));
    (if above.is_empty() { "/" } else { above }, name)
}
