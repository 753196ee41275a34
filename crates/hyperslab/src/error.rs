//! The one error type. The code that finds a fault states its cause; the layers above add the
//! object and the file, so that every message names all three.

use std::{fmt, io};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for callers that react to some failures.
///
/// ```
/// let error = hyperslab::open("absent.nc").unwrap_err();
/// assert_eq!(error.kind(), hyperslab::ErrorKind::NotFound);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file, store or remote object does not exist.
    NotFound,
    /// No group, array or attribute has this name.
    Name,
    /// A selection is malformed or out of range.
    Selection,
    /// An argument or a value is not acceptable.
    Invalid,
    /// The stored bytes are cut off, fail a checksum or contradict the format.
    Corrupt,
    /// The input is valid, but hyperslab cannot do this with it.
    Unsupported,
    /// The job passes a stated limit, or does not fit in memory.
    Limit,
    /// The target exists already.
    Exists,
    /// Access was refused.
    Permission,
    /// Another program holds the file's lock.
    Locked,
    /// The file or remote object was replaced while it was being read.
    Changed,
    /// The caller asked to stop.
    Interrupted,
    /// The disk or the network failed.
    Io,
}

/// A failure. Its message names the file, the object and the cause.
///
/// ```
/// let error = hyperslab::open("absent.nc").unwrap_err();
/// assert!(error.to_string().contains("absent.nc"));
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    cause: String,
    object: Option<String>,
    file: Option<String>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, cause: cause.into(), object: None, file: None }))
    }

    /// The category of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Says where inside the object the fault lies, as in "chunk [3, 4]: ...".
    pub(crate) fn at(mut self, place: impl fmt::Display) -> Self {
        self.0.cause = format!("{place}: {}", self.0.cause);
        self
    }

    /// Names the group or array, unless one is named already.
    pub(crate) fn in_object(mut self, path: &str) -> Self {
        self.0.object.get_or_insert_with(|| path.to_owned());
        self
    }

    /// Out of line, so that the checks of a parser take little room in the processor's caches.
    #[cold]
    #[inline(never)]
    pub(crate) fn formatted(kind: ErrorKind, cause: std::fmt::Arguments) -> Self {
        Self::new(kind, cause.to_string())
    }

    /// Names the file, unless one is named already.
    pub(crate) fn in_file(mut self, name: &str) -> Self {
        self.0.file.get_or_insert_with(|| name.to_owned());
        self
    }

    /// Whether the disk, the network, another program or the user stopped the work, and not what was
    /// asked for. Another try may succeed, so such a failure is never remembered or passed over.
    pub(crate) fn is_of_the_machine(&self) -> bool {
        matches!(
            self.0.kind,
            ErrorKind::Io | ErrorKind::Interrupted | ErrorKind::Changed | ErrorKind::Permission
        )
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for subject in [&self.0.file, &self.0.object].into_iter().flatten() {
            write!(f, "{subject}: ")?;
        }
        f.write_str(&self.0.cause)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let error = match error.downcast::<Error>() {
            Ok(ours) => return ours,
            Err(other) => other,
        };
        let kind = match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => ErrorKind::NotFound,
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => ErrorKind::Permission,
            io::ErrorKind::AlreadyExists => ErrorKind::Exists,
            io::ErrorKind::OutOfMemory => ErrorKind::Limit,
            _ => ErrorKind::Io,
        };
        Self::new(kind, error.to_string())
    }
}

/// Builds an error: `error!(Corrupt, "node at {address} has no signature")`.
macro_rules! error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::formatted($crate::ErrorKind::$kind, format_args!($($message)+))
    };
}

/// Returns an error, with the arguments of [`error!`].
macro_rules! bail {
    ($($arguments:tt)+) => { return Err(error!($($arguments)+)) };
}

/// Returns an error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($arguments:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            bail!($($arguments)+);
        }
    }};
}

/// Gives a note about an object: `note!(array.path(), "the nearest level, {level}, is taken")`.
macro_rules! note {
    ($object:expr, $($message:tt)+) => {
        $crate::runtime::give_note(format!("{}: {}", $object, format_args!($($message)+)))
    };
}
