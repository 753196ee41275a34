//! The messages of a new data set. It gets space when it is first written.

use super::disk::Disk;
use super::elements::store_new;
use super::encoder::all_ones;
use super::header::{MAX_BODY, Message};
use super::{datatype, message};
use crate::Result;
use crate::format::hdf5::filters;
use crate::format::hdf5::message::kind;
use crate::format::hdf5::message::pipeline::Filter;
use crate::model::{ArraySpec, Compression, Values};

/// The message never changes, so libhdf5 need not watch it.
const CONSTANT: u8 = 1;

/// A data set that HDF5 can hold. Making the plan writes nothing.
pub struct Plan {
    messages: Vec<Message>,
    is_chunked: bool,
    fill_value: Option<Values>,
}

impl Plan {
    pub fn new(disk: Disk, spec: &ArraySpec) -> Result<Self> {
        datatype::check_rank(spec.shape.len())?;
        let size = datatype::stored_size(&spec.dtype, disk.encoder().descriptor_size());
        let bytes =
            |shape: &[u64]| shape.iter().fold(size as u64, |bytes, &length| bytes.saturating_mul(length));
        let most = all_ones(disk.file.widths().length).min(i64::MAX as u64);
        let fits = spec.shape.iter().chain([&bytes(&spec.shape)]).all(|&number| number < most);
        ensure!(fits, Limit, "the shape {:?} passes HDF5's limit of {most} bytes", spec.shape);
        let fits = spec.fill_value.is_none() || size + 8 <= MAX_BODY;
        ensure!(fits, Limit, "the fill value passes HDF5's limit of 64 KiB");
        let chunks = chunk_shape(spec);
        let layout = match &chunks {
            Some(chunks) => {
                ensure!(bytes(chunks) <= u32::MAX.into(), Limit, "a chunk passes HDF5's limit of 4 GiB");
                message::chunked_layout(disk.encoder(), chunks, size)
            }
            None => message::contiguous_layout(disk.encoder(), bytes(&spec.shape)),
        };
        let mut messages = vec![
            Message::new(
                kind::DATASPACE,
                message::dataspace(disk.encoder(), Some(&spec.shape), Some(&spec.unlimited)),
            ),
            datatype_message(disk, &spec.dtype)?,
            Message::new(kind::LAYOUT, layout),
        ];
        let filters = filters_of(spec, size)?;
        if chunks.is_some() && !filters.is_empty() {
            let body = message::pipeline(disk.encoder(), &filters);
            messages.push(Message { flags: CONSTANT, ..Message::new(kind::FILTER_PIPELINE, body) });
        }
        Ok(Self { messages, is_chunked: chunks.is_some(), fill_value: spec.fill_value.clone() })
    }

    /// A fill value of variable length is written to the global heap now.
    pub fn into_messages(mut self, disk: Disk) -> Result<Vec<Message>> {
        let fill = self.fill_value.map(|value| store_new(disk, &value)).transpose()?;
        let body = message::fill_value(disk.encoder(), self.is_chunked, fill.as_deref());
        self.messages.insert(2, Message { flags: CONSTANT, ..Message::new(kind::FILL_VALUE, body) });
        Ok(self.messages)
    }
}

pub fn datatype_message(disk: Disk, dtype: &crate::model::DataType) -> Result<Message> {
    let mut out = disk.encoder();
    datatype::encode(&mut out, dtype)?;
    ensure!(out.len() <= MAX_BODY, Limit, "the description of the type passes HDF5's limit of 64 KiB");
    Ok(Message { flags: CONSTANT, ..Message::new(kind::DATATYPE, out.finish()) })
}

/// libhdf5 allows no chunks without axes, and none that are longer than a fixed axis.
fn chunk_shape(spec: &ArraySpec) -> Option<Vec<u64>> {
    let chunks = spec.chunks.as_ref().filter(|chunks| !chunks.is_empty())?;
    let axes = chunks.iter().zip(&spec.shape).zip(&spec.unlimited);
    Some(
        axes.map(|((&chunk, &length), &grows)| if grows { chunk } else { chunk.min(length.max(1)) })
            .collect(),
    )
}

fn filters_of(spec: &ArraySpec, element_size: usize) -> Result<Vec<Filter>> {
    let filter =
        |id, name: &str, parameter| Filter { id, name: name.to_owned(), parameters: vec![parameter] };
    let compressor = match spec.compression {
        None => None,
        Some(Compression::Deflate(level)) => Some(filter(filters::DEFLATE, "", level.into())),
        Some(Compression::Zstd(level)) => Some(filter(filters::ZSTD, "zstd", level as u32)),
        Some(other) => bail!(Unsupported, "{other} is for Zarr; HDF5 and netCDF-4 take deflate or zstd"),
    };
    // Filters would see only pointers into the heap, and netCDF refuses such a variable.
    if spec.dtype.is_variable() {
        return Ok(Vec::new());
    }
    let shuffle = spec.shuffle.then(|| filter(filters::SHUFFLE, "", element_size as u32));
    Ok(shuffle.into_iter().chain(compressor).collect())
}
