//! Classic netCDF: CDF-1, CDF-2 and CDF-5.
//!
//! A file is a header, the variables of fixed size, and then records, each with one slice of every
//! variable that has the unlimited dimension. All of it is big-endian and unfiltered, so a variable
//! is one chunk whose first stride may be the size of a record.
//!
//! Definitions change in memory, and the file catches up when its data is next needed or flushed.
//! Many changes thus cost one move of the data at most.

mod define;
mod encode;
mod file;
mod header;
mod node;
mod parse;
mod placement;
mod settle;
mod tail;

use std::sync::Arc;

use self::file::File;
use self::settle::Disk;
use super::{Input, Node, Opened};
use crate::Result;
use crate::model::Format;
use crate::store::{LocalFile, Location};

pub fn has_signature(head: &[u8]) -> bool {
    matches!(head, [b'C', b'D', b'F', 1 | 2 | 5, ..])
}

pub fn open(input: &Input) -> Result<Opened> {
    let (header, placement) = parse::parse(&*input.source)?;
    let disk = match (&input.file, &input.origin.location) {
        (Some(file), Location::Local(path)) if input.writable => {
            Some(Disk::of_existing(path, file.clone(), &header, &placement)?)
        }
        (Some(file), _) => {
            // Another program may write values and append records, whose count comes before this.
            file.depend_only_on(12..placement.header_len.max(12))?;
            None
        }
        _ => None,
    };
    Ok(opened(File::new(input.source.clone(), header, placement, disk)))
}

pub fn create(location: &Location) -> Result<Opened> {
    let Location::Local(path) = location else {
        bail!(Unsupported, "netCDF-3 is written to local files only")
    };
    let file = LocalFile::open(path, true)?;
    let disk = Disk::of_new(path, file.clone());
    Ok(opened(File::new(file, Default::default(), Default::default(), Some(disk))))
}

fn opened(file: Arc<File>) -> Opened {
    let root = Node::Group(Arc::new(node::Root(file.clone())));
    Opened { format: Format::Netcdf3, root, container: file }
}
