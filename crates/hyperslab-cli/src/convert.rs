//! `hyperslab convert`: a dataset, or a part of it, into another format or layout.

use std::path::PathBuf;

use clap::Args;
use hyperslab::{ConvertOptions, Format};

use crate::failure::{Failure, Result};
use crate::query::{QueryFlags, terms};
use crate::reduce::ReduceFlags;
use crate::source::SourceFlags;
use crate::terminal;

/// Copy, cut or rechunk a dataset, in bounded memory
///
/// Groups, dimensions, attributes and packing are kept. The target appears whole or not at all.
#[derive(Args)]
#[command(after_help = "Examples:
  hyperslab convert 'daily/*.nc' series.zarr --chunks time=-1,lat=16,lon=16 --verify
  hyperslab convert MOD11A1.hdf region.nc -v LST_Day_1km --bbox=-113,40.5,-111,42
  hyperslab convert 'daily/*.nc' anomalies.nc --reduce anomaly:month-of-year --baseline 1991..2020
  hyperslab convert today.nc archive.zarr --append time")]
pub struct Convert {
    /// Files, Zarr stores, URLs, quoted globs, or @FILE for those that a file lists
    #[arg(required = true)]
    source: Vec<PathBuf>,

    /// A new file or Zarr store, or an s3:// URL for Zarr
    target: PathBuf,

    /// Only these arrays or groups, with the coordinates that they need
    #[arg(short = 'v', long, value_name = "A,B", value_delimiter = ',', help_heading = "Selection")]
    arrays: Vec<String>,

    #[command(flatten)]
    query: QueryFlags,

    #[command(flatten)]
    reduce: ReduceFlags,

    /// netcdf3, netcdf4, hdf5, zarr2 or zarr3 [default: by the target's suffix]
    #[arg(long, help_heading = "Target")]
    format: Option<Format>,

    /// The length of a chunk along dimensions, where -1 is the whole [default: the source's]
    #[arg(long, value_name = "DIM=LENGTH,...", help_heading = "Target")]
    chunks: Vec<String>,

    /// The same for the shards of Zarr 3
    #[arg(long, value_name = "DIM=LENGTH,...", help_heading = "Target")]
    shards: Vec<String>,

    /// none, deflate:4, zstd:3, or in Zarr blosc:lz4:5 [default: the source's]
    #[arg(long, value_name = "NAME:LEVEL", help_heading = "Target")]
    compression: Option<String>,

    /// Shuffle bytes before compressing them
    #[arg(long, help_heading = "Target")]
    shuffle: bool,

    /// Add the source's steps to the target along this dimension
    #[arg(long, value_name = "DIM", conflicts_with = "overwrite", help_heading = "Target")]
    append: Option<String>,

    /// Replace a target that exists
    #[arg(long, help_heading = "Target")]
    overwrite: bool,

    /// Read the result back and compare it with the source
    #[arg(long, help_heading = "Target")]
    verify: bool,

    /// The most memory for values, such as 64MB [default: 1GiB]
    #[arg(long, value_name = "SIZE", help_heading = "Target")]
    max_memory: Option<String>,

    #[command(flatten)]
    opening: SourceFlags,
}

impl Convert {
    pub fn run(self) -> Result<()> {
        let options = self.options()?;
        let conversion = terminal::noting(|| -> Result<_> {
            Ok(options.start(&self.opening.options()?.open_sources(&self.source)?, &self.target)?)
        })?;
        let bar = terminal::progress(u64::MAX);
        Ok(conversion.run(|done, total| {
            bar.set_length(total);
            bar.set_position(done);
        })?)
    }

    fn options(&self) -> Result<ConvertOptions> {
        let mut options = ConvertOptions::new()
            .select(self.query.query()?)
            .chunks(lengths("--chunks", &self.chunks)?)
            .shards(lengths("--shards", &self.shards)?)
            .repeats(self.opening.repeats.unwrap_or_default())
            .verify(self.verify)
            .overwrite(self.overwrite)
            .storage(self.opening.file.access.storage()?);
        if !self.arrays.is_empty() {
            options =
                options.arrays(self.arrays.iter().map(|name| name.trim()).filter(|name| !name.is_empty()));
        }
        if self.shuffle {
            options = options.shuffle(true);
        }
        if let Some(reduce) = self.reduce.options()? {
            options = options.reduce(reduce);
        }
        if let Some(format) = self.format {
            options = options.format(format);
        }
        if let Some(compression) = &self.compression {
            options = options.compression(compression);
        }
        if let Some(append) = &self.append {
            options = options.append(append);
        }
        Ok(match &self.max_memory {
            Some(max_memory) => options.max_memory(max_memory),
            None => options,
        })
    }
}

fn lengths<'a>(flag: &str, arguments: &'a [String]) -> Result<Vec<(&'a str, i64)>> {
    let length = |(name, text): (&'a str, &str)| {
        let length = text.trim_end_matches(',').replace(['−', '–'], "-").parse();
        let refusal = |_| Failure::usage(format!("{flag} {name}={text}: give a whole number, or -1 for all"));
        Ok((name, length.map_err(refusal)?))
    };
    terms(flag, arguments)?.into_iter().map(length).collect()
}
