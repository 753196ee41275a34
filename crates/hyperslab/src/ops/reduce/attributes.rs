//! The attributes of a result: the source's where they stay true, and CF's account of each step.

use std::collections::HashSet;

use super::chain::{Chain, Fate, Over};
use super::step::{Statistic, Word};
use crate::Result;
use crate::cf::attributes::text;
use crate::model::{Attributes, DataType};

/// They speak of the numbers that went in.
const OF_INPUT: [&str; 8] = [
    "actual_range",
    "valid_range",
    "valid_min",
    "valid_max",
    "flag_values",
    "flag_masks",
    "flag_meanings",
    "ancillary_variables",
];
/// They speak of cells that a step over the area joins.
const OF_CELLS: [&str; 5] = ["cell_measures", "grid_mapping", "mesh", "location", "grid"];

/// What one step did.
pub struct Entry {
    statistic: Statistic,
    /// As `cell_methods` has it.
    method: String,
    /// Of the extents, for an integral.
    units: Option<String>,
}

impl Chain {
    pub(super) fn entry(&self, statistic: Statistic, over: &Over, units: Option<String>) -> Result<Entry> {
        let horizontal = self.domain.horizontal_axes()?;
        let is_area = (horizontal.len() > 1 || matches!(over.word, Some(Word::Area | Word::Regions)))
            && horizontal.iter().all(|axis| over.axes.contains(axis));
        let name = |&axis: &usize| match self.time_axis() {
            _ if is_area && horizontal.contains(&axis) => "area: ".to_owned(),
            Some((time, own)) if own == axis && matches!(over.word, Some(Word::Period(_))) => {
                format!("{}: ", time.array.name())
            }
            // CF lets a standard name stand for an axis that is gone.
            Some((_, own)) if own == axis && statistic != Statistic::Anomaly => "time: ".to_owned(),
            _ => format!("{}: ", self.axes[axis].name),
        };
        let mut names: Vec<String> = over.axes.iter().map(name).collect();
        names.dedup();
        let (method, remark) = match statistic {
            Statistic::Mean => ("mean", None),
            Statistic::Std => ("standard_deviation", None),
            Statistic::Var => ("variance", None),
            Statistic::Sum => ("sum", None),
            Statistic::Min | Statistic::Percentile(0.0) => ("minimum", None),
            Statistic::Max | Statistic::Percentile(100.0) => ("maximum", None),
            Statistic::Percentile(50.0) => ("median", None),
            Statistic::Percentile(percent) => ("percentile", Some(percent.to_string())),
            Statistic::Count => ("sum", Some("count of values".to_owned())),
            Statistic::Above(limit) => ("sum", Some(format!("count of values above {limit}"))),
            Statistic::Below(limit) => ("sum", Some(format!("count of values below {limit}"))),
            Statistic::Integral => ("sum", Some("integral".to_owned())),
            Statistic::Anomaly => ("anomaly_wrt_mean", None),
        };
        let cycle = if let Some(Word::Cycle(cycle)) = over.word {
            Some(format!("by {}", cycle.names()[1]))
        } else {
            None
        };
        let remarks: Vec<String> = remark.into_iter().chain(cycle).collect();
        let remarks = if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join(", ")) };
        Ok(Entry { statistic, method: format!("{}{method}{remarks}", names.concat()), units })
    }

    pub fn attributes(&self) -> Result<Attributes> {
        let mut attributes = self.decoded.array.attributes()?;
        self.decoded.rules.strip(&mut attributes);
        let joins_cells =
            self.domain.horizontal_axes()?.iter().any(|&axis| !matches!(self.axes[axis].fate, Fate::Kept));
        attributes.retain(|name| !(OF_INPUT.contains(&name) || joins_cells && OF_CELLS.contains(&name)));
        let (mut units, mut is_same_quantity) = (text(&attributes, "units"), true);
        for entry in &self.history {
            let factor = |units: String| {
                if units.contains(['/', ' ', '-', '^', '*', '.'])
                    || units.ends_with(|c: char| c.is_ascii_digit())
                {
                    format!("({units})")
                } else {
                    units
                }
            };
            is_same_quantity &=
                entry.units.is_none() && !entry.statistic.is_count() && entry.statistic != Statistic::Anomaly;
            units = match (entry.statistic, units, &entry.units) {
                (statistic, ..) if statistic.is_count() => Some("1".to_owned()),
                (Statistic::Var, Some(units), _) if units != "1" => Some(format!("{}^2", factor(units))),
                (_, Some(units), Some(extents)) if units == "1" => Some(extents.clone()),
                (_, Some(units), Some(extents)) if units.contains('/') => {
                    Some(format!("({units}) {extents}"))
                }
                (_, Some(units), Some(extents)) => Some(format!("{units} {extents}")),
                (_, units, _) => units,
            };
        }
        attributes.retain(|name| is_same_quantity || name != "standard_name");
        units.iter().for_each(|units| attributes.set("units", units.as_str().into()));
        let methods = text(&attributes, "cell_methods")
            .into_iter()
            .chain(self.history.iter().map(|it| it.method.clone()));
        attributes.set("cell_methods", methods.collect::<Vec<_>>().join(" ").as_str().into());
        attributes.set(
            "_FillValue",
            if self.dtype == DataType::Float32 { f32::NAN.into() } else { f64::NAN.into() },
        );
        Ok(attributes)
    }
}

/// Takes the names of arrays that the result lacks out of the attributes that point to them.
pub fn forget(attributes: &mut Attributes, gone: &HashSet<String>) {
    let is_gone = |word: &str| gone.contains(word.rsplit('/').next().unwrap_or(word));
    for name in ["coordinates", "ancillary_variables", "bounds", "cell_measures", "formula_terms"] {
        let Some(old) = text(attributes, name).filter(|old| old.split_whitespace().any(is_gone)) else {
            continue;
        };
        let left: Vec<&str> = old.split_whitespace().filter(|word| !is_gone(word)).collect();
        if left.is_empty() || old.contains(':') {
            attributes.retain(|other| other != name);
        } else {
            attributes.set(name, left.join(" ").as_str().into());
        }
    }
}
