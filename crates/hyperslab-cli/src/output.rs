//! Where results go: stdout, or a file that appears whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::Path;

use crate::failure::{Failure, Result};
use crate::interrupt;

const BUFFER_BYTES: usize = 1 << 16;

/// A buffered writer whose errors name it, and which fails after Ctrl-C.
pub type Writer<'a> = BufWriter<Output<'a>>;

pub struct Output<'a> {
    name: String,
    sink: &'a mut dyn Write,
    /// The same as `sink`, if that is a regular file.
    file: Option<&'a File>,
}

impl Output<'_> {
    /// Runs `write` on the file at `path`, or else on stdout. If it fails, an existing file stays.
    pub fn write_to(path: Option<&Path>, write: impl FnOnce(&mut Writer<'_>) -> Result<()>) -> Result<()> {
        let name = path.map_or("stdout".to_owned(), |path| path.display().to_string());
        let naming = |error: io::Error| Failure::from(error).about(&name);
        let fill = |sink: &mut dyn Write, file: Option<&File>| {
            let mut writer =
                BufWriter::with_capacity(BUFFER_BYTES, Output { name: name.clone(), sink, file });
            write(&mut writer)?;
            Ok(writer.flush()?)
        };
        let Some(path) = path else { return fill(&mut io::stdout().lock(), None) };
        // A link keeps pointing to the new contents.
        let target = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(naming)?;
        let old = target.metadata().ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            // A pipe or a device is written, never replaced.
            return fill(&mut File::options().write(true).open(path).map_err(naming)?, None);
        }
        let new = tempfile::Builder::new()
            .prefix(".hyperslab-")
            .make_in(target.parent().unwrap_or(&target), |path| File::create_new(path))
            .map_err(naming)?;
        if let Some(old) = old {
            new.as_file().set_permissions(old.permissions()).map_err(naming)?;
        }
        fill(&mut new.as_file(), Some(new.as_file()))?;
        new.persist(&target).map(drop).map_err(|failure| naming(failure.error))
    }

    pub fn can_seek(&self) -> bool {
        self.file.is_some()
    }

    fn naming(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("{}: {error}", self.name))
    }
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        interrupt::check().map_err(|_| io::Error::other("interrupted"))?;
        self.sink.write(bytes).map_err(|error| self.naming(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush().map_err(|error| self.naming(error))
    }
}

impl Seek for Output<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let mut file = self.file.ok_or(io::ErrorKind::NotSeekable)?;
        file.seek(to).map_err(|error| self.naming(error))
    }
}

/// Refuses an output that would replace one of the command's inputs.
pub fn check_is_not_input(output: &Path, input: &Path) -> Result<()> {
    match (output.canonicalize(), input.canonicalize()) {
        (Ok(one), Ok(other)) if one == other => {
            Err(Failure::error("this is also an input: choose another name").about(output.display()))
        }
        _ => Ok(()),
    }
}
