//! Moves elements: from decoded chunks into results, and from users' values into chunks.

mod gather;
mod scatter;
mod swap;
mod uncached;
mod window;

pub use gather::Form;
pub use scatter::{repeat, scatter};
pub use swap::swap_in_place;
pub use window::{Cells, Strip, Window};
