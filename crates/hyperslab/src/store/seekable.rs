//! A user's reader as a source.

use std::io::{Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex};

use super::{ByteSource, Source, check_range};
use crate::Result;
use crate::runtime::{Claim, Turns, fork, lock};

pub struct Seekable<R> {
    name: String,
    len: u64,
    /// The reader is foreign code, so its lock is taken in turns.
    turns: Turns,
    reader: Mutex<R>,
}

impl<R: Read + Seek + Send + 'static> Seekable<R> {
    pub fn source(name: &str, mut reader: R) -> Result<Source> {
        let len = fork::allowing_forks(|| reader.seek(SeekFrom::End(0)))?;
        Ok(Arc::new(Self { name: name.to_owned(), len, turns: Turns::default(), reader: Mutex::new(reader) }))
    }
}

impl<R: Read + Seek + Send> ByteSource for Seekable<R> {
    fn name(&self) -> &str {
        &self.name
    }

    fn len(&self) -> Result<u64> {
        Ok(self.len)
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        check_range(offset, out.len() as u64, self.len)?;
        let _turn = self.turns.take(Claim::All)?;
        fork::allowing_forks(|| {
            let mut reader = lock(&self.reader);
            reader.seek(SeekFrom::Start(offset))?;
            Ok(reader.read_exact(out)?)
        })
    }
}
