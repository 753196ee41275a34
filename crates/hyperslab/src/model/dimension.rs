//! Named dimensions.

/// A named dimension of a group.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// for dimension in hyperslab::open(path)?.dimensions()? {
///     println!("{} = {}", dimension.name(), dimension.length());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dimension {
    name: String,
    length: u64,
    unlimited: bool,
}

impl Dimension {
    pub(crate) fn new(name: impl Into<String>, length: u64, unlimited: bool) -> Self {
        Self { name: name.into(), length, unlimited }
    }

    /// The dimension's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its present length.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// Whether it can grow.
    pub fn is_unlimited(&self) -> bool {
        self.unlimited
    }
}
