//! The data model that all formats share: types, values, attributes, dimensions and selections.

mod attribute;
mod block;
mod buffer;
mod cast;
mod dimension;
mod dtype;
mod element;
mod format;
mod index_from;
mod link;
mod nested;
mod notation;
mod region;
mod result_axes;
mod selection;
mod spec;
mod values;

pub use attribute::{Attribute, Attributes};
pub use block::Block;
pub use buffer::{Buffer, zeroed_vec};
pub use cast::Number;
pub use dimension::Dimension;
pub use dtype::{DataType, Field, SLOT_SIZE, TimeUnit};
pub use element::Element;
pub use format::Format;
pub use link::Link;
pub use region::{Pick, Picks, Region};
pub use result_axes::ResultAxes;
pub use selection::{Index, Selection};
pub use spec::{ArrayOptions, ArraySpec, BloscInner, Compression, Description, StoredType, default_chunks};
pub use values::{Slot, Values, byte_count, element_count, without_trailing};
