//! What a user states about a dataset's meaning when opening it.

use super::attributes;
use super::packing::Packing;
use crate::model::Attributes;

#[derive(Clone, Debug, Default)]
pub struct Stated {
    pub packing: Option<Packing>,
    /// By the path of an array. The last one for a path wins.
    pub packing_by_array: Vec<(String, Packing)>,
    /// Values outside the valid range are missing.
    pub valid_range: bool,
    /// A name such as `lat`, or that of a dimension, and the path of its coordinate.
    pub coordinates: Vec<(String, String)>,
}

impl Stated {
    /// A product whose scales are divisors has factors too, such as 0.01 for its angles, so `divide`
    /// for the whole file does not reach those.
    pub fn packing_of(&self, path: &str, attributes: &Attributes) -> Option<Packing> {
        let is_factor = || {
            let scale = attributes.get("scale_factor").ok().flatten().and_then(attributes::numbers);
            scale.is_some_and(|scale| scale.iter().all(|scale| scale.to_f64().abs() < 1.0))
        };
        let own = self.packing_by_array.iter().rfind(|(array, _)| array == path).map(|&(_, rule)| rule);
        own.or(self.packing.filter(|&rule| rule != Packing::Divide || !is_factor()))
    }
}
