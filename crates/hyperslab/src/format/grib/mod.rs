//! GRIB, editions 1 and 2.
//!
//! A file is a heap of messages with no directory. Each field of a message is one horizontal slice,
//! and says what it is of. Opening reads the headers, and arranges the fields into arrays with CF
//! coordinates, in which each field is a chunk.
//!
//! ```text
//! scan or index ──► message ──► field (product, grid) ──► arrange ──► group ──► chunks
//! ```

mod arrange;
mod chunks;
mod codec;
mod describe;
mod field;
mod grid;
mod group;
mod index;
mod message;
mod product;
mod referenced;
mod scan;
mod tables;

use std::sync::Arc;

pub use referenced::{MessageCodec, Turning};

use self::field::Field;
use self::scan::Scanner;
use super::{Container, Input, Node, Opened};
use crate::Result;
use crate::limits::MAX_GRIB_PREAMBLE_BYTES;
use crate::model::Format;
use crate::store::Source;

/// Whether a message starts the file.
pub fn has_signature(head: &[u8]) -> bool {
    message::starts(head)
}

/// Whether a message follows something else, such as a bulletin's heading.
pub fn has_later_message(source: &Source) -> Result<bool> {
    let head = source.metadata(0, source.len()?.min(MAX_GRIB_PREAMBLE_BYTES))?;
    Ok(memchr::memmem::find_iter(&head, message::START).any(|start| message::starts(&head[start..])))
}

pub fn open(input: &Input) -> Result<Opened> {
    ensure!(!input.writable, Unsupported, "GRIB files cannot be updated: convert this one first");
    let fields = match index::fields(input)? {
        Some(fields) => fields,
        None => Scanner::new(&input.source)?.all_from(0)?,
    };
    let file = Arc::new(File { source: input.source.clone(), fields });
    Ok(Opened { format: Format::Grib, root: Node::Group(Arc::new(group::root(&file)?)), container: file })
}

struct File {
    source: Source,
    /// In the order of the file.
    fields: Vec<Field>,
}

impl Container for File {
    fn close(&self) -> Result<()> {
        self.source.close();
        Ok(())
    }
}
