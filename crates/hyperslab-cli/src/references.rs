//! `hyperslab references`: where the chunks of a file lie, for Zarr libraries.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use crate::failure::{Failure, Result};
use crate::output::{self, Output};
use crate::source::{self, FileFlags};
use crate::terminal;

/// Write kerchunk references to a netCDF or HDF file
///
/// With them, Zarr libraries read the file's chunks where they lie. Each array or attribute that
/// references cannot express is left out, and named on stderr.
#[derive(Args)]
#[command(after_help = "Example:\n  hyperslab references s3://bucket/era5.nc -o era5.json")]
pub struct References {
    /// A file, or an http(s):// or s3:// URL
    source: PathBuf,

    /// Write to this file [default: stdout]
    #[arg(short, long, value_name = "REFS.json")]
    output: Option<PathBuf>,

    #[command(flatten)]
    flags: FileFlags,
}

impl References {
    pub fn run(self) -> Result<()> {
        self.output.iter().try_for_each(|output| output::check_is_not_input(output, &self.source))?;
        if source::is_glob(&self.source) {
            return Err(
                Failure::error("references are made for one file, not a glob").about(self.source.display())
            );
        }
        let dataset = self.flags.options()?.open(&self.source)?;
        let json = hyperslab::references(&dataset, |reason| terminal::note(&format!("left out: {reason}")))?;
        Output::write_to(self.output.as_deref(), |out| {
            Ok(out.write_all(terminal::inert_json(&json).as_bytes())?)
        })
    }
}
