//! The flags that reduce, which `get` and `convert` share.

use std::path::PathBuf;

use clap::Args;
use hyperslab::ReduceOptions;

use crate::failure::{Failure, Result};

#[derive(Args)]
pub struct ReduceFlags {
    /// A step, after the selection: mean:month, max:time, p95:year, mean:area, anomaly:month-of-year. May be repeated
    ///
    /// STATISTIC is mean, std, var, sum, min, max, count, integral, median, p95, above=X, below=X or
    /// anomaly. OVER is dimensions such as time or lat,lon, or one of hour, 6h, day, month, season, year,
    /// hour-of-day, day-of-year, month-of-year, season-of-year, area and regions.
    #[arg(long, value_name = "STATISTIC:OVER", help_heading = "Reduction")]
    reduce: Vec<String>,

    /// A GeoJSON file of polygons, for a step over regions
    #[arg(long, value_name = "FILE", requires = "reduce", help_heading = "Reduction")]
    pub regions: Option<PathBuf>,

    /// An array to weigh cells by, or none [default: their lengths in time and their areas]
    #[arg(long, value_name = "ARRAY", requires = "reduce", help_heading = "Reduction")]
    weights: Option<String>,

    /// The dates whose means an anomaly subtracts, such as 1991..2020 [default: all]
    #[arg(long, value_name = "FROM..TO", requires = "reduce", help_heading = "Reduction")]
    baseline: Option<String>,

    /// Make a result missing where less than this share of its period or region has values, such as 0.8
    #[arg(long, value_name = "SHARE", requires = "reduce", help_heading = "Reduction")]
    min_valid: Option<f64>,
}

impl ReduceFlags {
    pub fn options(&self) -> Result<Option<ReduceOptions>> {
        if self.reduce.is_empty() {
            return Ok(None);
        }
        let mut options = ReduceOptions::new(&self.reduce);
        if let Some(text) = &self.baseline {
            if text.contains("...") || text.matches("..").count() > 1 {
                return Err(Failure::usage(format!(
                    "--baseline {text}: a range has two dots, once, as in 1991..2020"
                )));
            }
            let (from, to) = text.split_once("..").unwrap_or((text, text));
            let [from, to] = [from, to].map(|end| Some(end.trim()).filter(|end| !end.is_empty()));
            options = options.baseline(from, to);
        }
        if let Some(regions) = &self.regions {
            options = options.regions(regions);
        }
        if let Some(weights) = &self.weights {
            options = options.weights(weights);
        }
        Ok(Some(match self.min_valid {
            Some(min_valid) => options.min_valid(min_valid),
            None => options,
        }))
    }
}
