//! `hyperslab edit`: deletes, renames and sets attributes, in place.

use std::path::PathBuf;

use clap::{ArgMatches, Args};
use hyperslab::{Edits, OpenOptions};

use crate::access::Access;
use crate::failure::{Failure, Result};

/// Delete and rename arrays, groups and dimensions, and set attributes, in place
///
/// All changes are checked first, and then made in their order. ARRAY:NAME is an attribute, and
/// :NAME one of the file.
#[derive(Args)]
#[command(after_help = "Examples:
  hyperslab edit era5.nc --delete q --rename t2m=tas --set tas:units=K --delete tas:note
  hyperslab edit era5.nc --rename-dimension lat=y --rename lat=y --set-text :version=2.0")]
pub struct Edit {
    /// A file, a Zarr store or an s3:// URL
    file: PathBuf,

    /// Delete an array, a group, a link, an attribute or an unused dimension
    #[arg(long, value_name = "NAME")]
    delete: Vec<String>,

    /// Rename an attribute or a dimension without a coordinate, or move anything else to a new path
    #[arg(long, value_name = "OLD=NEW")]
    rename: Vec<String>,

    /// Rename a dimension, and not its coordinate
    #[arg(long, value_name = "OLD=NEW")]
    rename_dimension: Vec<String>,

    /// Set an attribute. It keeps its type; a new one is a number, or several with commas, if it reads so
    #[arg(long, value_name = "ARRAY:NAME=VALUE")]
    set: Vec<String>,

    /// Set an attribute to a text, whatever it reads as
    #[arg(long, value_name = "ARRAY:NAME=TEXT")]
    set_text: Vec<String>,

    #[command(flatten)]
    access: Access,
}

type Add = fn(Edits, &str, &str) -> Edits;

impl Edit {
    /// Only `matches` knows the order of different flags.
    pub fn run(self, matches: &ArgMatches) -> Result<()> {
        let flags: [(&str, &[String], Option<Add>); 5] = [
            ("delete", &self.delete, None),
            ("rename", &self.rename, Some(Edits::rename)),
            ("rename_dimension", &self.rename_dimension, Some(Edits::rename_dimension)),
            ("set", &self.set, Some(Edits::set)),
            ("set_text", &self.set_text, Some(Edits::set_text)),
        ];
        let mut typed = Vec::new();
        for (id, values, add) in flags {
            typed.extend(
                matches
                    .indices_of(id)
                    .into_iter()
                    .flatten()
                    .zip(values)
                    .map(|(place, text)| (place, id, text, add)),
            );
        }
        if typed.is_empty() {
            return Err(Failure::usage("nothing to change: give --delete, --rename or --set"));
        }
        typed.sort_by_key(|(place, ..)| *place);
        let edits = typed.into_iter().try_fold(Edits::new(), |edits, (_, id, text, add)| {
            match (add, text.split_once('=')) {
                (None, _) => Ok(edits.delete(text)),
                (Some(add), Some((name, value))) => Ok(add(edits, name, value)),
                (Some(_), None) => {
                    Err(Failure::usage(format!("--{} {text} lacks its =", id.replace('_', "-"))))
                }
            }
        })?;
        let dataset = OpenOptions::new().storage(self.access.storage()?).writable(true).open(&self.file)?;
        dataset.edit(&edits)?;
        Ok(dataset.close()?)
    }
}
