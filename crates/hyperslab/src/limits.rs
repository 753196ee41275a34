//! Bounds on what a file may ask of us, set above what real files need. `docs/limits.md` states them.

/// The most axes of one array.
pub const MAX_RANK: usize = 64;
/// The most bytes of one chunk, stored or decoded.
pub const MAX_CHUNK_BYTES: u64 = 4 << 30;
/// The most filters of one array.
pub const MAX_FILTERS: usize = 32;
/// The most bytes of one element.
pub const MAX_ELEMENT_BYTES: usize = 1 << 30;
/// The most pieces that one HDF4 element is joined from: linked blocks, or the rows of an image's chunks.
pub const MAX_HDF4_EXTENTS: u64 = 1 << 22;
/// The most code trees of HDF4's skipping Huffman coding, which has one for each byte of an element.
pub const MAX_HUFFMAN_TREES: u32 = 1024;
/// The most bytes of HDF-EOS structure metadata, and the most points of a swath that are interpolated from.
pub const MAX_EOS_METADATA_BYTES: usize = 64 << 20;
pub const MAX_TIE_POINTS: u64 = 1 << 26;
/// The most bytes before the first message of a GRIB file, and of the index beside one.
pub const MAX_GRIB_PREAMBLE_BYTES: u64 = 64 << 10;
pub const MAX_GRIB_INDEX_BYTES: u64 = 64 << 20;
/// The most parallels between a pole and the equator of a Gaussian grid that gets coordinates.
pub const MAX_GAUSSIAN_PARALLELS: u64 = 8000;
/// The deepest nesting of Zarr's shards, and of its structured types.
pub const MAX_ZARR_NESTING: usize = 16;
/// The most bytes of one element of a Zarr array that has a fill value.
pub const MAX_ZARR_FILL_BYTES: usize = 16 << 20;
/// The most chunks that one axis of a rectilinear Zarr grid lists.
pub const MAX_LISTED_CHUNKS: u64 = 1 << 22;
/// The most bytes of one JSON document: Zarr metadata, or a file of references.
pub const MAX_DOCUMENT_BYTES: u64 = 2 << 30;
/// The most folders that are searched for a Zarr node below one that has no metadata.
pub const MAX_FOLDERS_SEARCHED: usize = 1024;
/// The most bytes of a path or URL in references, once its templates are expanded.
pub const MAX_REFERENCED_NAME_BYTES: usize = 64 << 10;
/// The most bytes of one snapshot, manifest or list of versions in Icechunk, stored or decompressed.
pub const MAX_ICECHUNK_METADATA_BYTES: u64 = 2 << 30;
/// The most chunks of one array that references are written for.
pub const MAX_REFERENCES: u64 = 1 << 24;
/// The most bytes of one array that written references hold inline.
pub const MAX_INLINE_BYTES: usize = 4 << 20;
/// The deepest nesting of groups.
pub const MAX_GROUP_DEPTH: usize = 256;
/// The deepest nesting of virtual arrays that read from each other.
pub const MAX_MOSAIC_DEPTH: usize = 16;
/// The largest product of the pieces that one read touches at each level of such nesting.
pub const MAX_NESTED_PIECES: u64 = 1 << 22;
/// The most parts of files that one read spans, and that one array of an aggregation has along an axis.
pub const MAX_FRAGMENTS: u64 = 1 << 20;
/// The most ways that are tried to place the named parts of a pattern in one path.
pub const MAX_PATTERN_TRIES: u32 = 100_000;
/// The most redirects that one request follows.
pub const MAX_REDIRECTS: usize = 10;
/// The largest file that is held in memory because its server ignores Range.
pub const MAX_UNRANGED_BYTES: u64 = 512 << 20;
/// The most pages, of up to 1,000 names each, in the listing of one folder on S3.
pub const MAX_LISTING_PAGES: usize = 100_000;

/// The deepest nesting of compound, array and variable-length types.
pub const MAX_TYPE_DEPTH: usize = 32;
/// The most sources of one numbered series in a virtual data set.
pub const MAX_VIRTUAL_SOURCES: u64 = 1 << 20;
/// The most runs of neighbours in an irregular selection of a virtual data set.
pub const MAX_MAPPED_RUNS: u64 = 1 << 20;
/// The most soft and external links on the way to one HDF5 object.
pub const MAX_LINKS_FOLLOWED: usize = 32;
/// The most groups beside and below an array's own that are searched for its coordinates.
pub const MAX_GROUPS_SEARCHED: usize = 256;
/// The deepest nesting of brackets in the WKT of a grid mapping.
pub const MAX_WKT_DEPTH: usize = 32;
/// The most numbers that may mark one array's missing values.
pub const MAX_MISSING_MARKERS: usize = 256;
/// The longest header of a netCDF-3 file.
pub const MAX_NETCDF3_HEADER_BYTES: u64 = 256 << 20;
