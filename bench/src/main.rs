//! Times one Rust library, or the limit, on one job. `run.py` calls it as
//!
//!     hyperslab-bench ROUNDS ENTRANT read PATH [START,.. COUNT,..]
//!     hyperslab-bench ROUNDS ENTRANT write PATH FOLDER
//!
//! and it prints the best time in seconds and a checksum of what was read. `write` makes a copy of
//! `PATH`, with its chunks and compression, in `FOLDER`.

mod limit;
mod read;
mod write;

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let [rounds, entrant, job @ ..] = &arguments[..] else { bail!("see the top of main.rs for the usage") };
    let rounds = rounds.parse()?;
    let (seconds, checksum) = match (*entrant, job) {
        ("limit", ["read", path]) => {
            let chunks = limit::Chunks::of(path)?;
            (best_of(rounds, || chunks.decode())?.0, 0)
        }
        (_, ["read", path, corners @ ..]) => {
            let window = read::Window::parse(corners)?;
            let (seconds, values) = best_of(rounds, || read::read(entrant, path, window.as_ref()))?;
            (seconds, values.iter().map(|value| u64::from(value.to_bits())).sum())
        }
        (_, ["write", path, folder]) => {
            let write = write::prepare(entrant, path)?;
            let write_anew = || {
                let folder = tempfile::tempdir_in(folder)?;
                write(&folder.path().join(Path::new(path).file_name().unwrap_or_default()))?;
                Ok(folder)
            };
            (best_of(rounds, write_anew)?.0, 0)
        }
        _ => bail!("see the top of main.rs for the usage"),
    };
    println!("{seconds} {checksum}");
    Ok(())
}

/// The shortest time after a first run, and the last result. Freeing a result is not timed.
fn best_of<T>(rounds: usize, job: impl Fn() -> Result<T>) -> Result<(f64, T)> {
    let (mut best, mut result) = (f64::INFINITY, job()?);
    for _ in 0..rounds {
        drop(result);
        let start = Instant::now();
        result = job()?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    Ok((best, result))
}
