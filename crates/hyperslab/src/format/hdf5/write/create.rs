//! The messages of a new data set. It gets space when it is first written.

use super::disk::Disk;
use super::elements::store_as;
use super::encoder::all_ones;
use super::header::{MAX_BODY, Message};
use super::{datatype, message};
use crate::Result;
use crate::format::hdf5::filters;
use crate::format::hdf5::message::datatype::Datatype;
use crate::format::hdf5::message::pipeline::Filter;
use crate::format::hdf5::message::{Parse, kind};
use crate::model::{ArraySpec, Compression, StoredType, Values};

/// The message never changes, so libhdf5 need not watch it.
const CONSTANT: u8 = 1;

/// A data set that HDF5 can hold. Making the plan writes nothing.
pub struct Plan {
    messages: Vec<Message>,
    datatype: Datatype,
    is_chunked: bool,
    fill_value: Option<Values>,
}

impl Plan {
    pub fn new(disk: Disk, spec: &ArraySpec) -> Result<Self> {
        datatype::check_rank(spec.shape.len())?;
        let type_message = match &spec.stored_type {
            None => datatype_message(disk, &spec.dtype)?,
            Some(StoredType::Message(body)) => constant(kind::DATATYPE, body.to_vec()),
            Some(StoredType::Reference) => {
                let mut out = disk.encoder();
                datatype::encode_reference(&mut out).map(|()| constant(kind::DATATYPE, out.finish()))?
            }
        };
        let datatype = Datatype::parse(&mut disk.file.fields(&type_message.body, 0))?;
        let size = datatype.size;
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
            type_message,
            Message::new(kind::LAYOUT, layout),
        ];
        let filters = filters_of(spec, size, chunks.as_deref().map_or(0, bytes))?;
        if chunks.is_some() && !filters.is_empty() {
            messages.push(constant(kind::FILTER_PIPELINE, message::pipeline(disk.encoder(), &filters)));
        }
        Ok(Self { messages, datatype, is_chunked: chunks.is_some(), fill_value: spec.fill_value.clone() })
    }

    /// A fill value of variable length is written to the global heap now.
    pub fn into_messages(mut self, disk: Disk) -> Result<Vec<Message>> {
        let fill = self.fill_value.map(|value| store_as(disk, &self.datatype, &value)).transpose()?;
        let body = message::fill_value(disk.encoder(), self.is_chunked, fill.as_deref());
        self.messages.insert(2, constant(kind::FILL_VALUE, body));
        Ok(self.messages)
    }
}

pub fn datatype_message(disk: Disk, dtype: &crate::model::DataType) -> Result<Message> {
    let mut out = disk.encoder();
    datatype::encode(&mut out, dtype)?;
    ensure!(out.len() <= MAX_BODY, Limit, "the description of the type passes HDF5's limit of 64 KiB");
    Ok(constant(kind::DATATYPE, out.finish()))
}

pub fn constant(kind: u16, body: Vec<u8>) -> Message {
    Message { flags: CONSTANT, ..Message::new(kind, body) }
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

fn filters_of(spec: &ArraySpec, element_size: usize, chunk_bytes: u64) -> Result<Vec<Filter>> {
    let filter = |id, name: &str, parameters: &[u32]| Filter {
        id,
        name: name.to_owned(),
        parameters: parameters.to_vec(),
    };
    // The parameters of these two start with the versions of the filter, which no reader checks.
    let lzf = || filter(filters::LZF, "lzf", &[4, 0x0105, chunk_bytes as u32]);
    let bitshuffle = |compressor: &[u32]| {
        filter(filters::BITSHUFFLE, "bitshuffle", &[&[0, 4, element_size as u32, 0][..], compressor].concat())
    };
    let compressor = match spec.compression {
        None => None,
        Some(Compression::Deflate(level)) => Some(filter(filters::DEFLATE, "", &[level.into()])),
        Some(Compression::Zstd(level)) => Some(filter(filters::ZSTD, "zstd", &[level as u32])),
        Some(Compression::Lzf) => Some(lzf()),
        Some(Compression::BitshuffleLz4) => Some(bitshuffle(&[2])),
        Some(Compression::BitshuffleZstd(level)) => Some(bitshuffle(&[3, level as u32])),
        Some(other @ Compression::Blosc(..)) => bail!(Unsupported, "{other} is for Zarr"),
    };
    // Filters would see only pointers into the heap, and netCDF refuses such a variable.
    if spec.dtype.is_variable() {
        return Ok(Vec::new());
    }
    let shuffle = spec.shuffle.then(|| filter(filters::SHUFFLE, "", &[element_size as u32]));
    Ok(shuffle.into_iter().chain(compressor).collect())
}
