//! The bodies of messages, in the versions that HDF5 1.8 reads.

use super::encoder::Encoder;
use crate::format::hdf5::message::info::Info;
use crate::format::hdf5::message::link::Target;
use crate::format::hdf5::message::pipeline::Filter;

const UTF8: u8 = 1;

/// A link info or attribute info message, whose creation order takes `order_width` bytes.
pub fn info(mut out: Encoder, info: &Info, order_width: usize) -> Vec<u8> {
    out.u8(0).u8(u8::from(info.next_order.is_some()) | u8::from(info.is_order_indexed) << 1);
    if let Some(order) = info.next_order {
        out.uint(order, order_width);
    }
    out.address(info.dense.map(|dense| dense.heap)).address(info.dense.map(|dense| dense.by_name));
    if info.is_order_indexed {
        out.address(info.dense.and_then(|dense| dense.by_order));
    }
    out.finish()
}

/// The paths of a soft or an external link take less than 64 KiB.
pub fn link(mut out: Encoder, name: &str, order: Option<u64>, target: &Target) -> Vec<u8> {
    let (link_type, value) = match target {
        Target::Hard(_) | Target::Unknown(_) => (None, String::new()),
        Target::Soft(path) => (Some(1), path.clone()),
        Target::External { file, path } => (Some(64), format!("\0{file}\0{path}\0")),
    };
    let size_bits = if name.len() <= 0xff { 0 } else { 2 };
    let has =
        u8::from(order.is_some()) << 2 | u8::from(link_type.is_some()) << 3 | u8::from(!name.is_ascii()) << 4;
    out.u8(1).u8(size_bits | has).bytes(link_type.as_slice());
    out.u64s(order.as_slice()).bytes(if name.is_ascii() { &[] } else { &[UTF8] });
    out.uint(name.len() as u64, 1 << size_bits).bytes(name.as_bytes());
    match target.address() {
        Some(address) => out.address(address).finish(),
        None => out.u16(value.len() as u16).bytes(value.as_bytes()).finish(),
    }
}

/// Without a shape, the dataspace is null. Without `unlimited`, it cannot grow.
pub fn dataspace(mut out: Encoder, shape: Option<&[u64]>, unlimited: Option<&[bool]>) -> Vec<u8> {
    let Some(shape) = shape else { return vec![2, 0, 0, 2] };
    let unlimited = unlimited.filter(|_| !shape.is_empty());
    out.u8(2).u8(shape.len() as u8).u8(unlimited.is_some().into()).u8((!shape.is_empty()).into());
    let most = shape
        .iter()
        .zip(unlimited.unwrap_or_default())
        .map(|(&now, &grows)| if grows { u64::MAX } else { now });
    shape.iter().copied().chain(most).fold(&mut out, Encoder::length).finish()
}

/// The name, the type and the dataspace are each shorter than 64 KiB.
pub fn attribute(mut out: Encoder, name: &str, datatype: &[u8], dataspace: &[u8], data: &[u8]) -> Vec<u8> {
    out.u8(3).u8(0).u16(name.len() as u16 + 1).u16(datatype.len() as u16).u16(dataspace.len() as u16);
    out.u8(if name.is_ascii() { 0 } else { UTF8 }).bytes(name.as_bytes()).u8(0);
    out.bytes(datatype).bytes(dataspace).bytes(data).finish()
}

/// Space is allocated when it is first written, and filled then. `None` stands for zeros.
pub fn fill_value(mut out: Encoder, is_chunked: bool, value: Option<&[u8]>) -> Vec<u8> {
    let (late, incremental, written_if_set, has_value) = (2, 3, 2 << 2, 0x20);
    let flags = written_if_set | if is_chunked { incremental } else { late };
    match value {
        Some(value) => out.u8(3).u8(flags | has_value).u32(value.len() as u32).bytes(value).finish(),
        None => vec![3, flags],
    }
}

pub fn contiguous_layout(mut out: Encoder, len: u64) -> Vec<u8> {
    out.u8(3).u8(1).address(None).length(len).finish()
}

/// The chunks are indexed by a version 1 B-tree.
pub fn chunked_layout(mut out: Encoder, chunk: &[u64], element_size: usize) -> Vec<u8> {
    out.u8(3).u8(2).u8(chunk.len() as u8 + 1).address(None);
    chunk.iter().fold(&mut out, |out, &length| out.u32(length as u32)).u32(element_size as u32).finish()
}

/// Only filters from outside the library have names. All are optional, as h5py's and netCDF's are.
pub fn pipeline(mut out: Encoder, filters: &[Filter]) -> Vec<u8> {
    const OPTIONAL: u16 = 1;
    out.u8(2).u8(filters.len() as u8);
    for Filter { id, name, parameters } in filters {
        let name = if name.is_empty() { Vec::new() } else { [name.as_bytes(), &[0]].concat() };
        out.u16(*id);
        if !name.is_empty() {
            out.u16(name.len() as u16);
        }
        out.u16(OPTIONAL).u16(parameters.len() as u16).bytes(&name);
        parameters.iter().copied().fold(&mut out, Encoder::u32);
    }
    out.finish()
}
