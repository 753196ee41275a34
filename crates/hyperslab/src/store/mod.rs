//! Where bytes come from and go to: files, memory, HTTP and S3.
//!
//! A [`Source`] is one run of bytes, and a [`Store`] is a tree of them by key. Both block, and both
//! are shared between threads. Bytes that a source lacks are an error, never zeros.

mod commit;
mod cursor;
mod directory;
mod draft;
mod extents;
mod file;
mod growing;
mod keys;
mod lazy_file;
mod location;
mod lock;
mod lock_file;
mod markers;
mod memory;
mod origin;
mod precondition;
mod read_ahead;
pub mod remote;
mod seekable;
mod source;
mod staging;
mod stamp;
mod trial;
mod untorn;
mod zip;

pub use commit::{Document, complete_cut_commit, lock_conversion, lock_metadata, store_documents};
pub use cursor::Cursor;
pub use draft::{Draft, hidden_name};
pub use extents::Extents;
pub use file::LocalFile;
pub use keys::{Entry, KeyStore, Store, confirm_files, list_sorted};
pub use location::Location;
pub use lock::{Lock, Rival};
pub use lock_file::lock_beside;
pub use markers::{is_metadata, is_node, marks_node};
pub use memory::Memory;
pub use origin::Origin;
pub use precondition::Precondition;
pub use seekable::Seekable;
pub use source::{Access, Blob, ByteSource, ReadAt, Source, Span, check_range};
pub use staging::{Staging, TEMPORARY_PREFIX, remove_temporaries};
pub use stamp::{Stamp, unknown_revision};
pub use untorn::PAGE;
pub use zip::Zip;
