//! `hyperslab info`: what a dataset holds, as a tree or as JSON. It reads no values, but for the two
//! ends of each coordinate.

mod facts;
mod json;
mod tree;

use std::path::PathBuf;

use clap::Args;
use hyperslab::Item;

use self::facts::{ArrayFacts, Contents};
use crate::failure::{Failure, Result};
use crate::output::Output;
use crate::source::{self, SourceFlags};
use crate::terminal;

/// Show the groups, arrays and attributes of a dataset
#[derive(Args)]
#[command(after_help = "Examples:
  hyperslab info era5.nc
  hyperslab info 'daily/*.nc' t2m
  hyperslab info https://example.org/MOD11A1.hdf --json")]
pub struct Info {
    /// A file, a Zarr store, a URL, or a glob in quotes
    file: PathBuf,

    /// Show this array in full, or this group alone
    array: Option<String>,

    /// Print JSON, with every attribute in full
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    source: SourceFlags,
}

impl Info {
    pub fn run(self) -> Result<()> {
        let opening = terminal::progress(1);
        let dataset = self.source.open(&self.file)?;
        let path = self.array.as_deref().unwrap_or("/");
        let mut contents = Contents::new(&dataset);
        match dataset.get(path).map_err(|error| source::lookup_failure(error, path))? {
            Item::Array(array) => contents.arrays.push(ArrayFacts::with_coordinates(&array)?),
            _ => contents.add_all_below(&dataset.group(path)?)?,
        }
        drop(opening);
        let write = if self.json { json::write } else { tree::write };
        Output::write_to(None, |out| write(&contents, out))?;
        match &contents.errors[..] {
            [] => Ok(()),
            [only] => Err(Failure::error(only)),
            [first, rest @ ..] => {
                Err(Failure::error(format!("{first} (and {} more, which --json lists)", rest.len())))
            }
        }
    }
}
