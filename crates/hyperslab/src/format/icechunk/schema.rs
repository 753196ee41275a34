//! The fields of Icechunk's flatbuffers that reading needs, named as its specification names them.
//!
//! One declaration gives a table both its checks and its accessors, so nothing is read unchecked.

use bytes::Bytes;
use flatbuffers::{
    Follow, ForwardsUOffset, InvalidFlatbuffer, SimpleToVerifyInSlice, Table, Vector, Verifiable, Verifier,
    VerifierOptions, field_index_to_field_offset,
};

use crate::Result;

/// Tables may share their parts. More sharing than this is a small file that poses as a huge one.
const MOST_SHARING: usize = 64;

type Text<'a> = ForwardsUOffset<&'a str>;
type List<'a, T> = ForwardsUOffset<Vector<'a, T>>;
type Tables<'a, T> = List<'a, ForwardsUOffset<T>>;

/// Declares tables. Each field has its position in the schema, and is `None` where it is absent.
macro_rules! tables {
    ($($table:ident { $($position:literal $field:ident: $type:ty,)+ })+) => {$(
        #[derive(Clone, Copy)]
        pub struct $table<'a>(Table<'a>);

        impl<'a> Follow<'a> for $table<'a> {
            type Inner = Self;

            unsafe fn follow(buffer: &'a [u8], position: usize) -> Self {
                // SAFETY: the caller vouches for a table of this type at `position`.
                Self(unsafe { Table::new(buffer, position) })
            }
        }

        impl<'a> Verifiable for $table<'a> {
            fn run_verifier(verifier: &mut Verifier, position: usize) -> Result<(), InvalidFlatbuffer> {
                verifier
                    .visit_table(position)?
                    $(.visit_field::<$type>(stringify!($field), field_index_to_field_offset($position), false)?)+
                    .finish();
                Ok(())
            }
        }

        impl<'a> $table<'a> {$(
            pub fn $field(self) -> Option<<$type as Follow<'a>>::Inner> {
                // SAFETY: a table comes from a verified buffer, where this field was checked as this type.
                unsafe { self.0.get::<$type>(field_index_to_field_offset($position), None) }
            }
        )+}
    )+};
}

tables! {
    Repo {
        1 tags: Tables<'a, Ref<'a>>,
        2 branches: Tables<'a, Ref<'a>>,
        4 snapshots: Tables<'a, SnapshotInfo<'a>>,
        5 status: ForwardsUOffset<RepoStatus<'a>>,
        9 config: List<'a, u8>,
    }
    Ref {
        0 name: Text<'a>,
        1 snapshot_index: u32,
    }
    SnapshotInfo {
        0 id: Struct<12>,
    }
    RepoStatus {
        0 availability: u8,
        2 limited_availability_reason: Text<'a>,
    }

    Snapshot {
        0 id: Struct<12>,
        2 nodes: Tables<'a, NodeSnapshot<'a>>,
        6 manifest_files: List<'a, Struct<32>>,
        7 manifest_files_v2: Tables<'a, ManifestFileInfoV2<'a>>,
    }
    ManifestFileInfoV2 {
        0 id: Struct<12>,
        2 num_chunk_refs: u32,
    }
    NodeSnapshot {
        0 id: Struct<8>,
        1 path: Text<'a>,
        2 user_data: List<'a, u8>,
        3 node_data_type: u8,
        // That of a group is a table without fields.
        4 node_data: ForwardsUOffset<ArrayNodeData<'a>>,
    }
    ArrayNodeData {
        2 manifests: Tables<'a, ManifestRef<'a>>,
    }
    ManifestRef {
        0 object_id: Struct<12>,
        1 extents: List<'a, Struct<8>>,
    }

    Manifest {
        0 id: Struct<12>,
        1 arrays: Tables<'a, ArrayManifest<'a>>,
        2 location_dictionary: List<'a, u8>,
        3 compression_algorithm: u8,
    }
    ArrayManifest {
        0 node_id: Struct<8>,
        1 refs: Tables<'a, ChunkRef<'a>>,
    }
    ChunkRef {
        0 index: List<'a, u32>,
        1 inline: List<'a, u8>,
        2 offset: u64,
        3 length: u64,
        4 chunk_id: Struct<12>,
        5 location: Text<'a>,
        6 checksum_etag: Text<'a>,
        7 checksum_last_modified: u32,
        8 compressed_location: List<'a, u8>,
    }
}

/// A struct of the schema, which is read as its bytes.
#[repr(transparent)]
pub struct Struct<const N: usize>([u8; N]);

impl<const N: usize> Follow<'_> for Struct<N> {
    type Inner = [u8; N];

    unsafe fn follow(buffer: &[u8], position: usize) -> [u8; N] {
        *buffer[position..].first_chunk().expect("the verifier found it inside the buffer")
    }
}

impl<const N: usize> Verifiable for Struct<N> {
    fn run_verifier(verifier: &mut Verifier, position: usize) -> Result<(), InvalidFlatbuffer> {
        verifier.in_buffer::<Self>(position)
    }
}

impl<const N: usize> SimpleToVerifyInSlice for Struct<N> {}

/// The root table, once all that it leads to has been checked.
pub fn verify<'a, T: Follow<'a> + Verifiable + 'a>(buffer: &'a [u8]) -> Result<T::Inner> {
    let options = VerifierOptions {
        max_tables: usize::MAX,
        max_apparent_size: buffer.len().saturating_mul(MOST_SHARING),
        ..VerifierOptions::default()
    };
    flatbuffers::root_with_opts::<T>(&options, buffer).map_err(|cause| {
        error!(Corrupt, "cut off or damaged: {}", cause.to_string().lines().next().unwrap_or_default())
    })
}

pub fn required<T>(field: Option<T>, name: &str) -> Result<T> {
    field.ok_or_else(|| error!(Corrupt, "the field {name} is missing"))
}

/// The flatbuffer of a manifest, which is verified once and looked into many times.
pub struct ManifestBuffer(Bytes);

impl ManifestBuffer {
    pub fn new(buffer: Bytes) -> Result<Self> {
        verify::<Manifest>(&buffer)?;
        Ok(Self(buffer))
    }

    pub fn root(&self) -> Manifest<'_> {
        // SAFETY: `new` verified these bytes, which never change.
        unsafe { flatbuffers::root_unchecked::<Manifest>(&self.0) }
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }
}
