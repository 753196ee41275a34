//! The `hyperslab` command.

use std::ffi::OsString;

use clap::Parser;

#[derive(Parser)]
#[command(name = "hyperslab", version, about, arg_required_else_help = true)]
struct Arguments {}

/// Runs the command with these arguments, its own name first, and returns the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    Arguments::try_parse_from(arguments)
        .map_or_else(|error| error.print().map_or(1, |()| error.exit_code() as u8), |_| 0)
}
