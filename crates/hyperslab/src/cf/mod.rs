//! The CF conventions: what stored numbers mean, and where cells lie in space and time.
//!
//! Everything here works on attributes and values in memory. The API does the reading.

mod angle;
pub mod attributes;
mod axis;
mod calendar;
mod date_text;
mod decoding;
mod encoding;
mod globe;
mod labels;
mod missing;
mod packing;
mod projection;
mod role;
mod rotation;
mod time;
pub mod typed;
mod unpack;

pub use angle::{is_in_radians, parse_latitude, parse_longitude, to_degrees};
pub use axis::{Axis, compare, number_at, show};
pub use calendar::{Calendar, Date};
pub use decoding::Decoding;
pub use encoding::{describe_times, recount, tick_of};
pub use globe::{Area, Mesh, Place};
pub use labels::Labels;
pub use missing::zarr2_fill;
pub use packing::{Packing, PackingRules};
pub use projection::Projection;
pub use role::Role;
#[cfg(fuzzing)]
pub use time::TimeScale;
pub use unpack::Unpacker;
