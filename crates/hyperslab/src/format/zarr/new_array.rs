//! The documents of a new array, with codecs that every Zarr library has.

use serde_json::{Value, json};

use super::attributes::DIMENSIONS;
use super::documents::Documents;
use super::json::Object;
use super::{Version, dtype, fill};
use crate::Result;
use crate::layout::{ByteOrder, Repr};
use crate::model::{ArraySpec, BloscInner, Compression, DataType, Values};

/// An array as version 2 describes it.
pub struct Version2Array<'a> {
    pub shape: &'a [u64],
    pub chunks: &'a [u64],
    pub dtype: &'a DataType,
    pub byte_order: ByteOrder,
    pub fill_value: Option<&'a Values>,
    pub filters: Vec<Value>,
    pub compressor: Option<Value>,
}

impl Version2Array<'_> {
    pub fn document(self) -> Result<Object> {
        let repr = dtype::StoredType::new(self.dtype.clone(), self.byte_order).repr();
        let fill = self.fill_value.map(|fill| fill::spell(fill, &repr, Version::Two)).transpose()?;
        Ok(Object::default()
            .with("zarr_format", 2)
            .with("shape", self.shape)
            .with("chunks", self.chunks)
            .with("dtype", dtype::spell_numpy(self.dtype, self.byte_order)?)
            .with("fill_value", fill)
            .with("order", "C")
            .with("filters", Some(self.filters).filter(|filters| !filters.is_empty()))
            .with("compressor", self.compressor)
            .with("dimension_separator", "."))
    }
}

pub fn documents(spec: &ArraySpec, version: Version) -> Result<Documents> {
    let chunks = spec.chunks.as_deref().unwrap_or_default();
    // xarray asks for names even where there are no axes.
    let dims = spec.dims.as_deref().or(spec.shape.is_empty().then_some(&[]));
    let (mut main, mut attributes) = (Object::default(), Object::default());
    if version == Version::Two {
        main = Version2Array {
            shape: &spec.shape,
            chunks,
            dtype: &spec.dtype,
            byte_order: ByteOrder::Little,
            fill_value: spec.fill_value.as_ref(),
            filters: item_codec(&spec.dtype).map(|name| json!({"id": name})).into_iter().collect(),
            compressor: compressor(spec, version).map(|(name, mut settings)| {
                settings["id"] = name.into();
                settings
            }),
        }
        .document()?
        .with("dimension_separator", spec.separator.unwrap_or('.'));
        dims.inspect(|dims| attributes.set(DIMENSIONS, dims));
    } else {
        let data_type = dtype::spell_named(&spec.dtype)?;
        let fill = spec.fill_value.clone().map_or_else(|| fill::default(&spec.dtype), Ok)?;
        main = main
            .with("zarr_format", 3)
            .with("node_type", "array")
            .with("shape", &spec.shape)
            .with("data_type", data_type)
            .with(
                "chunk_grid",
                named("regular", json!({"chunk_shape": spec.shards.as_deref().unwrap_or(chunks)})),
            )
            .with("chunk_key_encoding", named("default", json!({"separator": spec.separator.unwrap_or('/')})))
            .with("fill_value", fill::spell(&fill, &Repr::Native, version)?)
            .with("codecs", codecs(spec));
        dims.inspect(|dims| main.set("dimension_names", dims));
    }
    Ok(Documents::new(version, true, main, Ok(attributes)))
}

fn named(name: &str, settings: Value) -> Value {
    json!({"name": name, "configuration": settings})
}

fn item_codec(dtype: &DataType) -> Option<&'static str> {
    dtype.is_variable().then_some(if *dtype == DataType::String { "vlen-utf8" } else { "vlen-bytes" })
}

fn codecs(spec: &ArraySpec) -> Vec<Value> {
    let bytes = named("bytes", json!({"endian": "little"}));
    let mut codecs = vec![item_codec(&spec.dtype).map_or(bytes.clone(), |name| named(name, json!({})))];
    codecs.extend(compressor(spec, Version::Three).map(|(name, settings)| named(name, settings)));
    if spec.shards.is_none() {
        return codecs;
    }
    let settings = json!({
        "chunk_shape": spec.chunks,
        "codecs": codecs,
        "index_codecs": [bytes, {"name": "crc32c"}],
        "index_location": "end",
    });
    vec![named("sharding_indexed", settings)]
}

/// Only blosc has a shuffle that all readers know, so a shuffle puts the compressor inside blosc.
fn compressor(spec: &ArraySpec, version: Version) -> Option<(&'static str, Value)> {
    let is_two = version == Version::Two;
    let (inner, level) = match (spec.compression, spec.shuffle) {
        (None, _) => return None,
        (Some(Compression::Deflate(level)), false) => {
            return Some((if is_two { "zlib" } else { "gzip" }, json!({"level": level})));
        }
        (Some(Compression::Zstd(level)), false) if is_two => return Some(("zstd", json!({"level": level}))),
        (Some(Compression::Zstd(level)), false) => {
            return Some(("zstd", json!({"level": level, "checksum": false})));
        }
        (Some(Compression::Deflate(level)), true) => ("zlib", level),
        // Blosc's level n stands for zstd's 2n - 1.
        (Some(Compression::Zstd(level)), true) => ("zstd", (level / 2 + 1).clamp(1, 9) as u8),
        (Some(Compression::Blosc(BloscInner::Lz4, level)), _) => ("lz4", level),
        (Some(Compression::Blosc(BloscInner::Zstd, level)), _) => ("zstd", level),
        (Some(Compression::Lzf | Compression::BitshuffleLz4 | Compression::BitshuffleZstd(_)), _) => {
            unreachable!("the options refuse what does not suit the format")
        }
    };
    let mut settings =
        json!({"cname": inner, "clevel": level, "shuffle": u8::from(spec.shuffle), "blocksize": 0});
    if !is_two {
        let width = u8::try_from(spec.dtype.size()).ok().filter(|_| !spec.dtype.is_variable());
        settings["shuffle"] = if spec.shuffle { "shuffle" } else { "noshuffle" }.into();
        settings["typesize"] = width.unwrap_or(1).into();
    }
    Some(("blosc", settings))
}
