//! Opening what a user names: one file, or with a glob many as one dataset.

use std::path::{Path, PathBuf};

use clap::Args;
use hyperslab::{Array, Dataset, OpenOptions, Repeats};

use crate::access::Access;
use crate::failure::{Failure, Result};

#[derive(Args)]
pub struct SourceFlags {
    /// The dimensions along which files are joined [default: the unlimited one, or time]
    #[arg(long, value_name = "DIM", value_delimiter = ',', help_heading = "Source")]
    along: Vec<String>,
    /// Which file counts where several hold a step: first or last [default: it is an error]
    #[arg(long, value_name = "WHICH", help_heading = "Source")]
    pub repeats: Option<Repeats>,
    /// Leave these arrays out, and so out of what files must agree on
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Source")]
    exclude: Vec<String>,
    #[command(flatten)]
    pub file: FileFlags,
}

#[derive(Args)]
pub struct FileFlags {
    /// How scale_factor and add_offset apply: cf, hdf4 or divide, to every array or to one
    #[arg(long, value_name = "[ARRAY=]RULE", help_heading = "Source")]
    packing: Vec<String>,
    /// Make values outside valid_range, valid_min and valid_max missing
    #[arg(long, help_heading = "Source")]
    valid_range: bool,
    /// Name a coordinate that attributes do not reveal, as in lat=latCell
    #[arg(long, value_name = "NAME=ARRAY", help_heading = "Source")]
    coordinate: Vec<String>,
    /// Let links, virtual arrays and references name files below this place as well
    #[arg(long, value_name = "DIR|URL", help_heading = "Source")]
    trust: Vec<PathBuf>,
    /// The branch, tag or snapshot of an Icechunk repository [default: main]
    #[arg(long, value_name = "VERSION", help_heading = "Source")]
    pub at: Option<String>,
    #[command(flatten)]
    pub access: Access,
}

impl FileFlags {
    pub fn options(&self) -> Result<OpenOptions> {
        let mut options = OpenOptions::new().storage(self.access.storage()?).valid_range(self.valid_range);
        for (name, array) in crate::query::terms("--coordinate", &self.coordinate)? {
            options = options.coordinate(name, array);
        }
        let options = self.at.as_deref().into_iter().fold(options, OpenOptions::version);
        self.packing.iter().try_fold(self.trust.iter().fold(options, OpenOptions::trust), |options, text| {
            Ok(match text.rsplit_once('=') {
                Some((array, rule)) => {
                    options.packing_of(array.trim(), rule.parse().map_err(Failure::usage)?)
                }
                None => options.packing(text.parse().map_err(Failure::usage)?),
            })
        })
    }
}

impl SourceFlags {
    pub fn options(&self) -> Result<OpenOptions> {
        let options = self.file.options()?.along(&self.along).exclude(&self.exclude);
        Ok(options.repeats(self.repeats.unwrap_or_default()))
    }

    pub fn open(&self, source: &Path) -> Result<Dataset> {
        Ok(self.options()?.open_sources([source])?)
    }
}

pub fn array(dataset: &Dataset, path: &str) -> Result<Array> {
    dataset.array(path).map_err(|error| lookup_failure(error, path))
}

/// A file's name in the place of an array's means that the shell has expanded a glob.
pub fn lookup_failure(error: hyperslab::Error, path: &str) -> Failure {
    if error.kind() == hyperslab::ErrorKind::Name && Path::new(path).is_file() {
        return Failure::error(format!("{error}; {QUOTE_GLOBS}"));
    }
    error.into()
}

pub const QUOTE_GLOBS: &str = "to open many files as one, put the glob in quotes: 'daily/*.nc'";

/// How a message about an array opens, as in the engine's own.
pub fn subject(array: &Array) -> String {
    format!("{}: {}", array.source_name(), array.path())
}
