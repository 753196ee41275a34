//! `hyperslab index`: saves how many files join, so that they open at once.

use std::path::PathBuf;

use clap::Args;

use crate::failure::Result;
use crate::source::SourceFlags;
use crate::terminal;

/// Save how many files join, as a CF aggregation that opens without them
///
/// The index holds the coordinates, and names the files relative to itself. Making it again reads only
/// the files that are new or have changed.
#[derive(Args)]
#[command(after_help = "Examples:
  hyperslab index 'daily/*.nc' -o all.nc
  hyperslab index 'runs/{member}/*.nc' -o ensemble.nc")]
pub struct Index {
    /// Files, URLs, quoted globs, or @FILE for those that a file lists
    #[arg(required = true)]
    source: Vec<PathBuf>,

    /// A new netCDF file, or an index to replace
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    #[command(flatten)]
    opening: SourceFlags,
}

impl Index {
    pub fn run(self) -> Result<()> {
        let _spinner = terminal::progress(1);
        Ok(self.opening.options()?.index(&self.source, &self.output)?)
    }
}
