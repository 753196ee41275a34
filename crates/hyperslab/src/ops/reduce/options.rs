//! What a user asks of a reduction.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::regions::{self, Region};
use super::step::Step;
use crate::{Error, Query, Result};

/// Statistics over time, areas, regions or any dimensions, of arrays of any size.
///
/// A step is `STATISTIC:OVER`, such as `mean:month`, `p95:time`, `above=303.15:year` or `sum:regions`.
/// Cells are selected first, and then the steps run in order. Missing values are skipped, and means
/// weigh each cell by its length in time or its area. The manual's page on reductions has all the rules.
///
/// ```
/// use hyperslab::{Query, ReduceOptions, Selection};
///
/// # let files = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_*.nc");
/// let options = ReduceOptions::new(["max:day", "mean:area"])
///     .arrays(["t2m"])
///     .select(Query::new().bbox(-110.0, 35.0, -100.0, 45.0));
/// let daily = hyperslab::open_many([files], None)?.reduce(&options)?;
/// assert_eq!(daily.array("t2m")?.decoded()?.read::<f64>(&Selection::all())?.len(), 7);
/// # Ok::<(), hyperslab::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ReduceOptions {
    steps: Vec<String>,
    pub(crate) arrays: Option<Vec<String>>,
    pub(crate) query: Query,
    regions: Option<Polygons>,
    pub(super) weights: Option<String>,
    pub(super) baseline: Option<[Option<String>; 2]>,
    pub(super) min_valid: Option<f64>,
    pub(crate) max_memory: Option<String>,
}

#[derive(Clone, Debug)]
enum Polygons {
    File(PathBuf),
    Text(Arc<[u8]>),
}

impl ReduceOptions {
    /// These steps, for every array of numbers that they apply to.
    pub fn new<S: Into<String>>(steps: impl IntoIterator<Item = S>) -> Self {
        Self {
            steps: steps.into_iter().map(Into::into).collect(),
            arrays: None,
            query: Query::new(),
            regions: None,
            weights: None,
            baseline: None,
            min_valid: None,
            max_memory: None,
        }
    }

    /// Reduces only these arrays or groups. Their coordinates come along.
    pub fn arrays<S: Into<String>>(mut self, paths: impl IntoIterator<Item = S>) -> Self {
        self.arrays = Some(paths.into_iter().map(Into::into).collect());
        self
    }

    /// Takes only these cells. A dimension that is cut to one cell stays, with a length of one.
    pub fn select(mut self, query: Query) -> Self {
        self.query = query;
        self
    }

    /// Names a GeoJSON file of polygons, for a step over `regions`.
    pub fn regions(mut self, path: impl AsRef<Path>) -> Self {
        self.regions = Some(Polygons::File(path.as_ref().to_owned()));
        self
    }

    /// As [`Self::regions`], with the contents of such a file.
    pub fn regions_geojson(mut self, text: impl AsRef<[u8]>) -> Self {
        self.regions = Some(Polygons::Text(text.as_ref().into()));
        self
    }

    /// Weighs cells by the array of this name in place of their extents, or with `none` all alike.
    pub fn weights(mut self, name: impl Into<String>) -> Self {
        self.weights = Some(name.into());
        self
    }

    /// Takes the means of an anomaly between two dates, whole or in part. Both are included.
    pub fn baseline(mut self, from: Option<&str>, to: Option<&str>) -> Self {
        self.baseline = Some([from, to].map(|end| end.map(str::to_owned)));
        self
    }

    /// Makes a result missing where less than this share, from 0 to 1, of its period or region has values.
    pub fn min_valid(mut self, share: f64) -> Self {
        self.min_valid = Some(share);
        self
    }

    /// Bounds the memory for values, as in `64MB`, `1.5 GiB` or a number of bytes. The default is 1 GiB.
    /// Results that would take more than a quarter of it are held in a temporary file.
    pub fn max_memory(mut self, size: impl ToString) -> Self {
        self.max_memory = Some(size.to_string());
        self
    }

    pub(super) fn parsed_steps(&self) -> Result<Vec<Step>> {
        ensure!(!self.steps.is_empty(), Invalid, "a reduction needs a step, such as mean:month");
        if let Some(share) = self.min_valid.filter(|share| !(0.0..=1.0).contains(share)) {
            bail!(Invalid, "min_valid is a share from 0 to 1, and not {share}");
        }
        self.steps.iter().map(|step| step.parse()).collect()
    }

    /// The regions, and what messages call them.
    pub(super) fn read_regions(&self) -> Result<Option<(Vec<Region>, String)>> {
        let (name, bytes) = match &self.regions {
            None => return Ok(None),
            Some(Polygons::Text(text)) => ("regions".to_owned(), Ok(text.to_vec())),
            Some(Polygons::File(path)) => (path.display().to_string(), std::fs::read(path)),
        };
        let regions = bytes.map_err(Error::from).and_then(|bytes| regions::parse(&bytes, &name));
        Ok(Some((regions.map_err(|error| error.in_file(&name))?, name)))
    }
}
