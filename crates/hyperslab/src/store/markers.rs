//! The keys by which a store is known for Zarr's, without reading them.

use std::path::Path;

/// In the order in which they are stored.
pub(super) const METADATA: [&str; 5] = [".zattrs", ".zarray", ".zgroup", ".zmetadata", "zarr.json"];
const NODE_MARKERS: [&str; 3] = ["zarr.json", ".zgroup", ".zarray"];

pub fn is_metadata(key: &str) -> bool {
    METADATA.contains(&leaf(key))
}

/// Whether a key with this last part makes a group or an array.
pub fn marks_node(leaf: &str) -> bool {
    NODE_MARKERS.contains(&leaf)
}

/// Whether a directory is a group or an array.
pub fn is_node(folder: &Path) -> bool {
    NODE_MARKERS.iter().any(|leaf| folder.join(leaf).is_file())
}

pub(super) fn leaf(key: &str) -> &str {
    key.rsplit('/').next().unwrap_or(key)
}
