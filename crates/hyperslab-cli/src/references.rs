//! `hyperslab references`: where the chunks of a file lie, for Zarr libraries.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use crate::failure::Result;
use crate::output::{self, Output};
use crate::source::SourceFlags;
use crate::terminal;

/// Write kerchunk references to netCDF or HDF files
///
/// With them, Zarr libraries read the chunks where they lie. Each array or attribute that
/// references cannot express is left out, and named on stderr. Many files are described exactly or
/// not at all.
#[derive(Args)]
#[command(after_help = "Example:\n  hyperslab references s3://bucket/era5.nc -o era5.json")]
pub struct References {
    /// A file, a URL or a quoted glob
    source: PathBuf,

    /// Write to this file [default: stdout]
    #[arg(short, long, value_name = "REFS.json")]
    output: Option<PathBuf>,

    #[command(flatten)]
    flags: SourceFlags,
}

impl References {
    pub fn run(self) -> Result<()> {
        if let Some(output) = &self.output {
            output::check_is_not_input(output, &self.source)?;
        }
        let dataset = self.flags.open(&self.source)?;
        let json = hyperslab::references(&dataset, |reason| terminal::note(&format!("left out: {reason}")))?;
        Output::write_to(self.output.as_deref(), |out| {
            Ok(out.write_all(terminal::inert_json(&json).as_bytes())?)
        })
    }
}
