//! From an entry of HDF5's filter pipeline message to a codec.

use std::sync::Arc;

use crate::Result;
use crate::codec::{Checksum, Codec, Deflate, Shuffle, Unavailable, Zstd};

pub const DEFLATE: u16 = 1;
pub const SHUFFLE: u16 = 2;
pub const FLETCHER32: u16 = 3;
pub const ZSTD: u16 = 32015;

/// The codec for filter number `id` with its client data. An unknown filter gives a codec that
/// fails only when a chunk needs it, because a chunk's mask may skip it.
pub fn codec(id: u16, name: &str, parameters: &[u32]) -> Result<Arc<dyn Codec>> {
    let level = |default| parameters.first().map_or(default, |&level| level as i32);
    Ok(match id {
        DEFLATE => Arc::new(Deflate::zlib(level(-1))),
        SHUFFLE => match parameters.first() {
            Some(&width) => Arc::new(Shuffle::new(width as usize)),
            None => bail!(Corrupt, "the shuffle filter has no element size"),
        },
        FLETCHER32 => Arc::new(Checksum::fletcher32()),
        ZSTD => Arc::new(Zstd::new(level(3), false)),
        _ => {
            let name = format!("filter {id} ({name})");
            let reason = error!(Unsupported, "{name} is not supported");
            Arc::new(Unavailable::new(name, reason))
        }
    })
}
