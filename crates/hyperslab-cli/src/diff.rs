//! `hyperslab diff`: the arrays whose values differ between two datasets.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use crate::failure::{Failure, Result};
use crate::output::Output;
use crate::source::SourceFlags;
use crate::terminal;

/// Compare the values of two datasets, whatever their formats and chunks
///
/// Values are compared decoded, and attributes are not compared. Each array that differs gets a line,
/// and the exit status is then 1. --at is about the first dataset.
#[derive(Args)]
#[command(after_help = "Example:\n  hyperslab diff 'daily/*.nc' series.zarr")]
pub struct Diff {
    /// A file, a Zarr store, a URL or a quoted glob
    a: PathBuf,

    /// Another
    b: PathBuf,

    #[command(flatten)]
    opening: SourceFlags,
}

impl Diff {
    pub fn run(mut self) -> Result<()> {
        let spinner = terminal::progress(1);
        let first = self.opening.open(&self.a)?;
        self.opening.file.at = None;
        let differences = hyperslab::diff(&first, &self.opening.open(&self.b)?)?;
        drop(spinner);
        let mut lines = differences.iter().map(|difference| terminal::printable(&difference.to_string()));
        match (
            Output::write_to(None, |out| Ok(lines.try_for_each(|line| writeln!(out, "{line}"))?)),
            differences.len(),
        ) {
            (Err(Failure::OutputClosed) | Ok(()), 1) => Err(Failure::error("1 array differs")),
            (Err(Failure::OutputClosed) | Ok(()), count @ 2..) => {
                Err(Failure::error(format!("{count} arrays differ")))
            }
            (written, _) => written,
        }
    }
}
