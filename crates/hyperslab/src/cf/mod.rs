//! The CF conventions: what stored numbers mean, and where cells lie in space and time.
//!
//! Everything here works on attributes and values in memory. The API does the reading.

mod angle;
pub mod attributes;
mod axis;
mod calendar;
mod date_text;
mod decoding;
mod edges;
mod encoding;
mod globe;
mod labels;
mod mesh;
mod missing;
mod packing;
mod projection;
mod role;
mod stated;
mod time;
pub mod typed;
mod unpack;
mod valid;

pub use angle::{is_in_radians, parse_latitude, parse_longitude, rescale};
pub use axis::{Axis, TURN, compare, number_at, show};
pub use calendar::{Calendar, DAY, Date, HOUR, SECOND};
pub use decoding::Decoding;
pub use edges::reach_beside_gap;
pub use encoding::{describe_times, recount, tick_of, whole_tick};
pub use globe::{Area, Place, Vector, chord};
pub use labels::Labels;
pub use mesh::Mesh;
pub use missing::zarr2_fill;
pub use packing::Packing;
pub use projection::Projection;
pub use role::{Role, degrees_per_unit};
pub use stated::Stated;
#[cfg(fuzzing)]
pub use time::TimeScale;
pub use unpack::Unpacker;
