//! Whether a request that failed is tried again, and when.

use std::time::Duration;

use super::io;
use crate::{Error, Result};

/// Most faults pass at once. Each later delay is four times longer.
const FIRST_DELAY: Duration = Duration::from_millis(20);
const LONGEST_DELAY: Duration = Duration::from_secs(20);
const LONGEST_ASKED_DELAY: Duration = Duration::from_secs(120);
/// A host that cannot be reached at all is more often mistyped than busy.
const RETRIES_TO_CONNECT: u32 = 3;
/// A refusal from a server that is serving other requests uses up no retry, this many times.
const MOST_EXCUSED: u32 = 64;

/// Why an attempt gave no answer.
pub enum Fault {
    Final(Error),
    Unreachable(Error),
    Transient(Error),
    /// The server wants fewer requests, or none for so long.
    Busy(Error, Option<Duration>),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        if error.is_connect() {
            Self::Unreachable(error!(Io, "cannot connect: {}", io::root_cause(error)))
        } else {
            Self::Transient(error!(Io, "the answer was cut short: {}", io::root_cause(error)))
        }
    }
}

/// The failures of one request.
#[derive(Default)]
pub struct Failures {
    counted: u32,
    excused: u32,
}

impl Failures {
    /// How long to wait before the next try, or the error to give up with.
    pub fn add(&mut self, fault: Fault, retries: u32, others_got_through: bool) -> Result<Duration> {
        let (error, asked, allowed) = match fault {
            Fault::Final(error) => return Err(error),
            Fault::Unreachable(error) => (error, Duration::ZERO, retries.min(RETRIES_TO_CONNECT)),
            Fault::Transient(error) => (error, Duration::ZERO, retries),
            Fault::Busy(error, asked) => (error, asked.unwrap_or_default(), retries),
        };
        if asked > LONGEST_ASKED_DELAY {
            return Err(error.at(format_args!("it asks to try again in {} s", asked.as_secs())));
        }
        let tries = self.counted + self.excused + 1;
        if self.counted >= allowed {
            return Err(if tries == 1 { error } else { error.at(format_args!("after {tries} tries")) });
        }
        let step = self.counted.max(self.excused.min(2)).min(8);
        if others_got_through && self.excused < MOST_EXCUSED {
            self.excused += 1;
        } else {
            self.counted += 1;
        }
        // The jitter keeps requests that failed together from returning together.
        let backoff = (FIRST_DELAY * 4u32.pow(step)).mul_f64(0.5 + fastrand::f64() / 2.0);
        Ok(backoff.min(LONGEST_DELAY).max(asked))
    }
}
