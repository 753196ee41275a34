//! The `hyperslab` command. It is a library as well only so that the Python wheel can carry it.
//!
//! Data goes to stdout, and notes and progress go to stderr. The exit status is 0 for success, 1 for
//! a failure or a difference, and 2 for wrong usage.

mod access;
mod allocator;
mod cell;
mod convert;
mod cut;
mod diff;
mod edit;
mod failure;
mod get;
mod index;
mod info;
mod interrupt;
mod npy;
mod output;
mod picture;
mod put;
mod query;
mod reader;
mod reduce;
mod references;
mod source;
mod stations;
mod terminal;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use self::failure::{Failure, Result};
use self::output::Output;

const EXAMPLES: &str = "\
Examples:
  hyperslab info era5.nc
  hyperslab get era5.nc t2m '0,10:20,::2'
  hyperslab get 'daily/*.nc' t2m --sel lat=40.01 --sel lon=-105.27 > boulder.csv
  hyperslab convert 'daily/*.nc' series.zarr --chunks time=-1,lat=16,lon=16";

/// Read and write any slice of netCDF, HDF5, HDF4 and Zarr arrays, on disk and over HTTP and S3.
#[derive(Parser)]
#[command(name = "hyperslab", version, after_help = EXAMPLES, max_term_width = 110)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Info(info::Info),
    Get(get::Get),
    Put(put::Put),
    Edit(edit::Edit),
    Convert(convert::Convert),
    Diff(diff::Diff),
    Index(index::Index),
    References(references::References),
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = "Example:\n  source <(hyperslab completions bash)")]
    Completions {
        /// The shell that is to run the script
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self, matches: &ArgMatches) -> Result<()> {
        match self {
            Self::Info(info) => info.run(),
            Self::Get(get) => get.run(),
            Self::Put(put) => put.run(),
            Self::Edit(edit) => edit.run(matches.subcommand().map_or(matches, |(_, own)| own)),
            Self::Convert(convert) => convert.run(),
            Self::Diff(diff) => diff.run(),
            Self::Index(index) => index.run(),
            Self::References(references) => references.run(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "hyperslab", &mut script);
                Output::write_to(None, |out| Ok(out.write_all(&script)?))
            }
        }
    }
}

/// Runs the command with these arguments, its own name first, and returns the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = Vec::from_iter(arguments);
    let matches = Arguments::command().try_get_matches_from(&arguments);
    let (command, matches) =
        match matches.and_then(|matches| Ok((Arguments::from_arg_matches(&matches)?, matches))) {
            Ok((arguments, matches)) => (arguments.command, matches),
            Err(error) => {
                // With its output closed there is nobody to tell.
                _ = error.print();
                let files = arguments.iter().skip(1).filter(|argument| Path::new(argument).exists()).count();
                if error.kind() == clap::error::ErrorKind::UnknownArgument && files > 2 {
                    terminal::note(source::QUOTE_GLOBS);
                }
                return if error.use_stderr() { 2 } else { 0 };
            }
        };
    let (message, status) =
        match interrupt::stopping_on_signals(|| terminal::noting(|| command.run(&matches))) {
            Ok(()) | Err(Failure::OutputClosed) => return 0,
            Err(Failure::Error(message)) => (message, 1),
            Err(Failure::Usage(message)) => (message, 2),
        };
    terminal::note(&message);
    status
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_examples_in_the_help_parse() {
        let root = Arguments::command();
        let texts: Vec<String> = root
            .get_subcommands()
            .chain([&root])
            .filter_map(|one| Some(one.get_after_help()?.to_string()))
            .collect();
        let lines = texts.iter().flat_map(|text| text.lines()).map(str::trim);
        let examples: Vec<&str> = lines.filter(|line| line.starts_with("hyperslab ")).collect();
        assert!(examples.len() > texts.len());
        for example in examples {
            let words =
                example.split(' ').take_while(|&word| word != ">").map(|word| word.trim_matches('\''));
            assert!(Arguments::try_parse_from(words).is_ok(), "{example}");
        }
    }
}
