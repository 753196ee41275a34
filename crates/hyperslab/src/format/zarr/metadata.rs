//! What an array's document says. Only a shape is needed to open the array: whatever else is
//! unknown or malformed fails when values are asked for.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::Value;

use super::chain::{self, Chain};
use super::chunks::{self, Chunks, KeyEncoding};
use super::documents::Documents;
use super::dtype::{self, StoredType};
use super::freshness::Watch;
use super::hierarchy::{Hierarchy, Mode};
use super::json::{Extension, Object};
use super::{Version, codecs, fill, prefix_of};
use crate::Result;
use crate::layout::{Body, ByteOrder, Edges, Encoding, Grid, Layout, Repr, Stored};
use crate::limits::{MAX_RANK, MAX_ZARR_FILL_BYTES};
use crate::model::{DataType, Description, Values};

const GROUP_MEMBERS: [&str; 4] = ["zarr_format", "node_type", "attributes", "consolidated_metadata"];
const ARRAY_MEMBERS: [&str; 11] = [
    "zarr_format",
    "node_type",
    "shape",
    "data_type",
    "chunk_grid",
    "chunk_key_encoding",
    "fill_value",
    "codecs",
    "attributes",
    "storage_transformers",
    "dimension_names",
];

#[derive(Clone)]
pub struct ArrayMetadata {
    pub description: Arc<Description>,
    pub storage: Result<(Arc<Stored>, Arc<Chunks>)>,
}

/// What the two versions spell differently.
struct Spelled {
    repr: Repr,
    grid: Grid,
    keys: KeyEncoding,
    encoding: Encoding,
}

impl ArrayMetadata {
    pub fn parse(documents: &Documents, hierarchy: &Hierarchy, path: &str) -> Result<Self> {
        let Hierarchy { store, mode, pins_decoding, .. } = hierarchy;
        let array = &documents.main;
        let shape: Vec<u64> = array.require("shape")?;
        ensure!(shape.len() <= MAX_RANK, Limit, "{} axes pass the limit of {MAX_RANK}", shape.len());
        ensure!(
            shape.iter().all(|&length| i64::try_from(length).is_ok()),
            Limit,
            "the shape {shape:?} is too large"
        );
        let mut description = Description::plain(shape, DataType::Opaque(1));
        let spelled = match documents.version {
            Version::Two => version_2(array, &mut description),
            Version::Three => version_3(array, &mut description),
        };
        let storage = spelled.and_then(|Spelled { repr, grid, keys, encoding }| {
            describe_chunks(&grid, &encoding, &mut description);
            description.separator = Some(keys.separator);
            let Description { shape, dtype, fill_value, .. } = &mut description;
            let stated = array.get::<Value>("fill_value")?;
            // Opening an array spells out its fill, whether or not anything is read.
            let is_large = dtype.size() > MAX_ZARR_FILL_BYTES;
            ensure!(
                !is_large || stated.is_none(),
                Limit,
                "an element with a fill value passes the limit of {MAX_ZARR_FILL_BYTES} bytes"
            );
            *fill_value = stated.map(|spelled| fill::parse(&spelled, dtype, &repr)).transpose()?;
            let fill = match fill_value {
                Some(fill) => stored_form(fill, &repr)?,
                None if is_large => Bytes::new(),
                None => stored_form(&fill::default(dtype)?, &repr)?,
            };
            let prefix = prefix_of(path);
            let watch = (*mode != Mode::Create).then(|| Watch::new(&prefix, documents, *pins_decoding));
            let chunks = Arc::new(Chunks {
                store: store.clone(),
                prefix,
                keys,
                watch,
                is_updated: *mode == Mode::Update,
                are_gzip_files: encoding.filters.names().last().is_some_and(|name| name.starts_with("gzip")),
            });
            let layout = Layout::Chunks { grid, index: chunks.clone(), encoding };
            Ok((Arc::new(Stored::new(shape.clone(), dtype.clone(), repr, fill, layout)), chunks))
        });
        Ok(Self { description: Arc::new(description), storage })
    }
}

fn version_2(array: &Object, description: &mut Description) -> Result<Spelled> {
    let spelled: Value = array.require("dtype")?;
    let element = if spelled == "|O" {
        let listed = chain::listed_in_version_2(array)?;
        let first = listed.first().ok_or_else(|| error!(Corrupt, "an array of objects has no codec"))?;
        StoredType::new(chain::item_type(first).ok_or_else(|| codecs::refusal(first))?, ByteOrder::NATIVE)
    } else {
        StoredType::from_numpy(&spelled)?
    };
    description.dtype = element.dtype.clone();
    let is_big = spelled.as_str().is_some_and(|text| text.starts_with('>'));
    let flowing = (element.dtype.clone(), if is_big { ByteOrder::Big } else { ByteOrder::Little });
    Ok(Spelled {
        repr: element.repr(),
        grid: chunks::regular_grid(&array.require::<Vec<u64>>("chunks")?, &description.shape)?,
        keys: KeyEncoding::version_2(array)?,
        encoding: chain::version_2(array, flowing, description.shape.len())?,
    })
}

fn version_3(array: &Object, description: &mut Description) -> Result<Spelled> {
    description.dtype = dtype::parse_named(&array.require("data_type")?, 0)?;
    check_extensions(array)?;
    let grid = chunks::named_grid(&array.require("chunk_grid")?, &description.shape)?;
    let chain = Chain::new(description.dtype.clone(), description.shape.len());
    let (encoding, order) = chain.follow(&array.require::<Vec<Extension>>("codecs")?)?;
    chunks::check_shards(&grid, &encoding)?;
    let repr = StoredType::new(description.dtype.clone(), order).repr();
    Ok(Spelled { repr, grid, keys: KeyEncoding::named(&array.require("chunk_key_encoding")?)?, encoding })
}

/// Fails if the document of a version 3 group has a member that a reader must understand.
pub fn check_group(group: &Object) -> Result<()> {
    check_members(group, &GROUP_MEMBERS)
}

fn check_members(node: &Object, known: &[&str]) -> Result<()> {
    for name in node.0.keys().filter(|name| !known.contains(&name.as_str())) {
        let is_optional = node.get::<Value>(name)?.is_some_and(|member| member["must_understand"] == false);
        ensure!(is_optional, Unsupported, "the extension {name:?} is not supported");
    }
    Ok(())
}

fn check_extensions(array: &Object) -> Result<()> {
    check_members(array, &ARRAY_MEMBERS)?;
    for transformer in array.get::<Vec<Extension>>("storage_transformers")?.unwrap_or_default() {
        let name = transformer.name;
        ensure!(
            !transformer.must_understand,
            Unsupported,
            "the storage transformer {name:?} is not supported"
        );
    }
    Ok(())
}

fn describe_chunks(grid: &Grid, encoding: &Encoding, description: &mut Description) {
    let regular = |edges: &Edges| if let Edges::Regular(length) = edges { Some(*length) } else { None };
    let last_end = |edges: &Edges| if let Edges::Listed(ends) = edges { ends.last().copied() } else { None };
    description.max_shape = grid.0.iter().map(last_end).collect();
    let outer = grid.0.iter().map(regular).collect();
    (description.chunks, description.shards) = match encoding.innermost().1 {
        Some(inner) => (Some(inner.to_vec()), outer),
        None => (outer, None),
    };
    description.filters = filter_names(encoding);
}

fn filter_names(encoding: &Encoding) -> Vec<String> {
    let inner = if let Body::Shard(shard) = &encoding.body { filter_names(&shard.inner) } else { Vec::new() };
    [inner, encoding.filters.names()].concat()
}

fn stored_form(fill: &Values, repr: &Repr) -> Result<Bytes> {
    Ok(match fill.items().filter(|_| fill.dtype().is_variable()) {
        Some(mut items) => Bytes::copy_from_slice(items.next().unwrap_or_default()),
        None if fill.bytes().iter().all(|&byte| byte == 0) => Bytes::new(),
        None => Bytes::copy_from_slice(&repr.store(fill)?),
    })
}
