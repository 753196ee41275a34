//! Finds the messages of a file, and reads their headers.

use bytes::Bytes;
use memchr::memmem;

use super::field::{Field, Interpreter};
use super::message::{self, END, Message, START};
use crate::Result;
use crate::runtime::check_interrupt;
use crate::store::{Source, check_range};

/// One local read holds the end of a message and the headers of the next.
const WINDOW: u64 = 1 << 10;
/// So much is searched at a time for the start of a message.
const SEARCH: u64 = 64 << 10;
/// The indicator section of GRIB 1, which is enough to know a message by.
const INDICATOR: u64 = 8;
/// A bulletin's heading is shorter than this. It may hold any digits.
const LONGEST_HEADING: u64 = 256;

pub struct Scanner<'a> {
    source: &'a Source,
    size: u64,
    /// The bytes that were read last, and their offset.
    window: (u64, Bytes),
    interpreter: Interpreter<'a>,
}

impl<'a> Scanner<'a> {
    pub fn new(source: &'a Source) -> Result<Self> {
        let interpreter = Interpreter::new(source.name());
        Ok(Self { source, size: source.len()?, window: Default::default(), interpreter })
    }

    fn read(&mut self, offset: u64, len: u64) -> Result<Bytes> {
        check_range(offset, len, self.size)?;
        if self.source.is_remote() {
            return self.source.metadata(offset, len);
        }
        if offset < self.window.0 || offset + len > self.window.0 + self.window.1.len() as u64 {
            self.window = (offset, self.source.read(offset, len.max(WINDOW).min(self.size - offset))?);
        }
        let start = (offset - self.window.0) as usize;
        Ok(self.window.1.slice(start..start + len as usize))
    }

    /// The fields of every message from `position` on.
    pub fn all_from(&mut self, mut position: u64) -> Result<Vec<Field>> {
        let mut fields = Vec::new();
        while let Some(offset) = self.next_message(position, self.size)? {
            check_interrupt()?;
            let (own, end) = self.message(offset, self.size)?;
            ensure!(
                self.read(end - 4, 4)? == END,
                Corrupt,
                "the GRIB message at offset {offset} is cut off or damaged: it does not end in 7777"
            );
            fields.extend(own);
            position = end;
        }
        Ok(fields)
    }

    /// The fields and the end of the message at `offset`, which must end by `limit`.
    pub fn message(&mut self, offset: u64, limit: u64) -> Result<(Vec<Field>, u64)> {
        let mut parse = || {
            let Message { end, fields } =
                message::parse(&mut |offset, len| self.read(offset, len), offset, limit)?;
            let fields = fields.into_iter().enumerate();
            let fields =
                fields.map(|(n, (header, storage))| self.interpreter.field(&header, storage, (offset, n)));
            Ok((fields.collect::<Result<_>>()?, end))
        };
        parse().map_err(|error: crate::Error| error.at(format_args!("the GRIB message at offset {offset}")))
    }

    /// Passes over headings and padding, up to `limit`.
    pub fn next_message(&mut self, from: u64, limit: u64) -> Result<Option<u64>> {
        let (mut position, mut reach, mut has_an_end) = (from, LONGEST_HEADING, false);
        let found = loop {
            check_interrupt()?;
            let bytes = self.read(position, reach.min(limit - position))?;
            let start = memmem::find_iter(&bytes, START).find(|&start| message::starts(&bytes[start..]));
            has_an_end |= memmem::find(&bytes[..start.unwrap_or(bytes.len())], END).is_some();
            if let Some(start) = start {
                break Some(position + start as u64);
            }
            if position + bytes.len() as u64 == limit {
                let tail = &bytes[bytes.len().saturating_sub(INDICATOR as usize - 1)..];
                // A letter or two may follow a download whose range was a little long.
                let is_begun = memmem::find(tail, START).is_some();
                ensure!(!is_begun, Corrupt, "the file is cut off at the start of a GRIB message");
                break None;
            }
            (position, reach) = (position + bytes.len() as u64 - INDICATOR, SEARCH.min(reach * 16));
        };
        let skipped = found.unwrap_or(limit) - from;
        if has_an_end && skipped > LONGEST_HEADING {
            note!(
                self.source.name(),
                "{skipped} bytes at offset {from} are passed over, and may be a damaged message"
            );
        }
        Ok(found)
    }
}
