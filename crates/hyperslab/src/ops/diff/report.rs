//! How two arrays differ.

use std::fmt;

/// How one array differs between two datasets. It displays as one line.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// let next_day = hyperslab::open(path.replace("06-01", "06-02"))?;
/// for difference in hyperslab::diff(&hyperslab::open(path)?, &next_day)? {
///     println!("{difference}");
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Difference {
    path: String,
    finding: Finding,
}

#[derive(Clone, Debug)]
pub(super) enum Finding {
    OnlyIn(String),
    Shapes(Vec<u64>, Vec<u64>),
    /// Types whose values cannot be equal.
    Types(String, String),
    Elements {
        unequal: Unequal,
        total: u64,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Unequal {
    pub count: u64,
    /// The first in C order, and what the two hold there if that is short to say.
    pub first: Vec<u64>,
    pub values: Option<[String; 2]>,
    /// In seconds, between times.
    pub largest: Option<f64>,
    pub is_time: bool,
}

impl Unequal {
    pub fn merged(self, other: Self) -> Self {
        let largest = self.largest.into_iter().chain(other.largest).reduce(f64::max);
        let count = self.count + other.count;
        Self { count, largest, ..if self.first <= other.first { self } else { other } }
    }
}

impl Difference {
    pub(super) fn new(path: String, finding: Finding) -> Self {
        Self { path, finding }
    }

    /// The path of the array.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// How many elements differ. `None` if the array is on one side only, or its shapes or types
    /// leave nothing to compare.
    pub fn count(&self) -> Option<u64> {
        self.unequal().map(|unequal| unequal.count)
    }

    /// The position of the first element that differs, in C order.
    pub fn first(&self) -> Option<&[u64]> {
        self.unequal().map(|unequal| &unequal.first[..])
    }

    /// The largest difference between two numbers, or in seconds between two times.
    pub fn largest(&self) -> Option<f64> {
        self.unequal()?.largest
    }

    fn unequal(&self) -> Option<&Unequal> {
        if let Finding::Elements { unequal, .. } = &self.finding { Some(unequal) } else { None }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.path)?;
        let (Unequal { count, first, values, largest, is_time }, total) = match &self.finding {
            Finding::OnlyIn(name) => return write!(f, "only in {name}"),
            Finding::Shapes(ours, theirs) => return write!(f, "the shapes are {ours:?} and {theirs:?}"),
            Finding::Types(ours, theirs) => return write!(f, "the types are {ours} and {theirs}"),
            Finding::Elements { unequal, total } => (unequal, total),
        };
        write!(f, "{count} of {total} elements differ; the first is at {first:?}")?;
        if let Some([ours, theirs]) = values {
            write!(f, ", {ours} against {theirs}")?;
        }
        let unit = if *is_time { " s" } else { "" };
        largest.map_or(Ok(()), |largest| write!(f, "; the largest difference is {:?}{unit}", largest as f32))
    }
}
