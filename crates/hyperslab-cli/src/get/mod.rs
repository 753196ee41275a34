//! `hyperslab get`: a selection of one array, streamed in bounded memory to one of several formats.

mod auxiliary;
mod column;
mod csv;
mod json;
mod locate;
mod npy;
mod picture;
mod reduced;
mod table;

use std::cell::OnceCell;
use std::io::{self, IsTerminal, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use clap::Args;
use hyperslab::{BlockStream, Coordinates, Plan, ReduceOptions, Selection, Values};

use crate::cut::{self, Cut};
use crate::failure::{Failure, Result};
use crate::output::{Output, Writer, check_is_not_input};
use crate::query::QueryFlags;
use crate::reader::{BLOCK_BYTES, Reader};
use crate::reduce::ReduceFlags;
use crate::source::{self, SourceFlags};
use crate::{stations, terminal};

/// Read a selection of an array
///
/// Values are decoded: unpacked, missing where they are marked so, and times as dates. They go to a
/// short table on a terminal, and into a pipe as CSV.
#[derive(Args)]
#[command(after_help = "Examples:
  hyperslab get era5.nc t2m '0,10:20,::2' -o values.npy
  hyperslab get 'daily/*.nc' t2m --sel lat=40.01 --sel lon=-105.27 --sel time=2021-06..2021-08
  hyperslab get 'daily/*.nc' t2m --points stations.csv -o series.csv
  hyperslab get 'daily/*.nc' t2m --reduce mean:year --reduce mean:area -o global.png
  hyperslab get s3://bucket/era5.zarr t2m --isel time=-1 --bbox=-12,35,30,60 -o map.png")]
pub struct Get {
    /// A file, a Zarr store, a URL, or a glob in quotes
    file: PathBuf,

    /// The array's name or path
    array: String,

    /// Indices as in numpy, such as '0,10:20,::2' [default: all]
    #[arg(allow_hyphen_values = true)]
    key: Option<String>,

    /// Write to this file, in the format that its suffix names: .csv, .json, .npy or .png
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// Print JSON
    #[arg(long, conflicts_with = "output")]
    json: bool,

    /// Give the array's values as they are stored
    #[arg(long, conflicts_with = "reduce")]
    raw: bool,

    /// Add columns for auxiliary coordinates, such as a curvilinear cell's latitude and longitude
    #[arg(long)]
    coords: bool,

    /// Print what the read would cost, as JSON, and read no values
    #[arg(long, conflicts_with = "output")]
    explain: bool,

    /// Indices in netCDF-Java's notation, such as '0,10:19,:': ends included, axes kept
    #[arg(long, conflicts_with = "key", help_heading = "Selection")]
    section: Option<String>,

    /// The cell nearest to each station of a CSV file with name, lat and lon columns
    #[arg(long, value_name = "FILE", conflicts_with = "bbox", help_heading = "Selection")]
    points: Option<PathBuf>,

    #[command(flatten)]
    query: QueryFlags,

    #[command(flatten)]
    reduce: ReduceFlags,

    /// The most memory for a reduction, such as 64MB [default: 1GiB]
    #[arg(long, value_name = "SIZE", requires = "reduce", help_heading = "Reduction")]
    max_memory: Option<String>,

    #[command(flatten)]
    source: SourceFlags,
}

type Format = fn(&Job, &mut Writer<'_>) -> Result<()>;

impl Get {
    pub fn run(self) -> Result<()> {
        let (format, query) = (self.format()?, self.query.query()?);
        let selection = match &self.section {
            Some(section) => Selection::section(section).map_err(Failure::usage)?,
            None => parse_key(self.key.as_deref().unwrap_or("..."))?,
        };
        for input in std::iter::once(&self.file).chain(&self.points).chain(&self.reduce.regions) {
            self.output.iter().try_for_each(|output| check_is_not_input(output, input))?;
        }
        let stations = self.points.as_deref().map(stations::read).transpose()?;
        let opening = terminal::progress(1);
        let dataset = self.source.open(&self.file)?;
        let array = source::array(&dataset, &self.array)?;
        let reader = if self.raw || self.explain {
            Reader::raw(&array)
        } else {
            Reader::decoding(&array)
                .map_err(|error| Failure::error(format!("{error}; --raw gives the stored values")))?
        };
        let mut job = Job {
            cut: Cut::default(),
            reader,
            coordinates: OnceCell::new(),
            adds_auxiliaries: self.coords,
            shows_progress: true,
        };
        job.cut = match stations.as_deref().zip(self.points.as_deref()) {
            Some((stations, file)) => locate::stations(&job, &selection, &query, stations, file)?,
            None => locate::cells(&job, &selection, &query)?,
        };
        drop(opening);
        if self.query.has_values() {
            locate::note_chosen_cell(&job);
        }
        if let Some(options) = self.reduce.options()? {
            let options = self.max_memory.iter().fold(options, ReduceOptions::max_memory);
            let query = job.whole_query(query, &selection)?;
            let reduction = options.arrays([array.path()]).select(query).start(&dataset)?;
            if self.explain {
                let (shape, plan) = (reduction.shape_of(array.path())?, reduction.explain()?);
                return Output::write_to(None, |out| write_plan(&shape, &plan, out));
            }
            job = job.reduced(reduction)?;
        }
        // A bar would be drawn in among the data.
        job.shows_progress = self.output.is_some() || !io::stdout().is_terminal();
        Output::write_to(self.output.as_deref(), |out| format(&job, out))
    }

    fn format(&self) -> Result<Format> {
        let Some(output) = &self.output else {
            return Ok(match () {
                () if self.explain => explain,
                () if self.json => json::write,
                () if io::stdout().is_terminal() => table::write,
                () => csv::write,
            });
        };
        Ok(match output.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("csv") => csv::write,
            Some("json") => json::write,
            Some("npy" | "png") if self.coords => {
                return Err(Failure::usage("--coords adds columns, which only CSV, JSON and the table have"));
            }
            Some("npy") => npy::write,
            Some("png") => picture::write,
            _ => {
                let advice = "end it in .csv, .json, .npy or .png, or use convert for netCDF, HDF5 and Zarr";
                return Err(Failure::usage(format!(
                    "{}: the name does not tell the format: {advice}",
                    output.display()
                )));
            }
        })
    }
}

/// A key may start with a minus, so a mistyped flag and the files of an expanded glob end up here.
pub fn parse_key(text: &str) -> Result<Selection> {
    text.parse().map_err(|error| match text.strip_prefix('-') {
        Some(flag) if flag.starts_with(|next: char| next == '-' || next.is_alphabetic()) => {
            Failure::usage(format!("there is no flag {text}; --help lists them"))
        }
        _ if text.contains(char::is_alphabetic) && Path::new(text).exists() => {
            Failure::usage(source::QUOTE_GLOBS)
        }
        _ => Failure::usage(error),
    })
}

/// What is to be written.
pub struct Job {
    reader: Reader,
    cut: Cut,
    /// Finding them costs requests, which some formats do not need.
    coordinates: OnceCell<Coordinates>,
    adds_auxiliaries: bool,
    shows_progress: bool,
}

impl Job {
    fn coordinates(&self) -> Result<&Coordinates> {
        match self.coordinates.get() {
            Some(found) => Ok(found),
            None => {
                Ok(self.reader.array.coordinates().map(|found| self.coordinates.get_or_init(|| found))?)
            }
        }
    }

    fn blocks(&self) -> Result<BlockStream> {
        self.reader.blocks(&self.cut.selection(&self.cut.whole()), BLOCK_BYTES)
    }

    /// Blocks in the order of the rows. Narrow values get less room, since each may have a label.
    fn rows(&self) -> Result<BlockStream> {
        let dtype = self.reader.dtype();
        let eighths = if dtype.is_variable() { 2 } else { dtype.size().clamp(1, 8) as u64 };
        Ok(self.reader.blocks(&self.cut.selection(&self.cut.whole()), BLOCK_BYTES / 8 * eighths)?.in_order())
    }

    /// Visits each block with its slab, and shows the progress.
    fn for_each(
        &self,
        blocks: BlockStream,
        mut visit: impl FnMut(&[Range<u64>], Values) -> Result<()>,
    ) -> Result<()> {
        let bar = self.shows_progress.then(|| terminal::progress(self.cut.len()));
        for block in blocks {
            let (slab, values) = block?;
            visit(&slab, values)?;
            if let Some(bar) = &bar {
                bar.inc(cut::slab_len(&slab) as u64);
            }
        }
        Ok(())
    }

    fn refusal(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::error(cause).about(source::subject(&self.reader.array))
    }
}

fn explain(job: &Job, out: &mut Writer<'_>) -> Result<()> {
    let plan = job.reader.array.explain(&job.cut.selection(&job.cut.whole()))?;
    write_plan(&job.cut.shape(), &plan, out)
}

fn write_plan(shape: &[u64], plan: &Plan, out: &mut Writer<'_>) -> Result<()> {
    let report = serde_json::json!({
        "shape": shape,
        "chunks": plan.chunks(),
        "runs": plan.runs(),
        "bytes": plan.bytes(),
        "requests": plan.requests(),
        "requested_bytes": plan.requested_bytes(),
    });
    Ok(writeln!(out, "{report}")?)
}
