//! The `hyperslab` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    hyperslab_cli::run(std::env::args_os()).into()
}
