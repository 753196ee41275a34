//! The ways in which a command ends without success.

use std::{fmt, io};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Failure {
    /// The arguments make no sense, whatever the files hold.
    Usage(String),
    /// The job could not be done.
    Error(String),
    /// Whoever read the output has stopped, as `head` does. That is nobody's fault.
    OutputClosed,
}

impl Failure {
    pub fn error(message: impl fmt::Display) -> Self {
        Self::Error(message.to_string())
    }

    pub fn usage(message: impl fmt::Display) -> Self {
        Self::Usage(message.to_string())
    }

    /// Puts the file or the object before the cause.
    pub fn about(self, subject: impl fmt::Display) -> Self {
        match self {
            Self::Error(cause) => Self::Error(format!("{subject}: {cause}")),
            other => other,
        }
    }
}

impl From<hyperslab::Error> for Failure {
    fn from(error: hyperslab::Error) -> Self {
        Self::error(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe { Self::OutputClosed } else { Self::error(error) }
    }
}
