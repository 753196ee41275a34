//! Moves elements: from decoded chunks into results, and from users' values into chunks.

mod gather;
mod scatter;
mod strip;
mod swap;
mod target;
mod uncached;
mod vectors;
mod window;

pub use gather::Form;
pub use scatter::{repeat, scatter};
pub use strip::Strip;
pub use swap::swap_in_place;
pub use target::Conversion;
pub use vectors::with_widest_vectors;
pub use window::{Cells, Window};
