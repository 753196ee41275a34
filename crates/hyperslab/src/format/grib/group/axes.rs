//! The coordinates of time, step, member and level.
//!
//! The arrays of a group share each axis, which holds what any of them has. An array with one step,
//! member or level has no such axis, and a scalar coordinate in its place.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::{Group, texts};
use crate::Result;
use crate::format::computed::Notes;
use crate::format::grib::arrange::{Kind, Names, Series};
use crate::format::grib::describe::list;
use crate::format::grib::field::Field;
use crate::format::grib::product::time::HOUR;
use crate::format::grib::product::{Level, Product, Real};
use crate::format::grib::tables::Surface;
use crate::model::Dimension;

const TIME_UNITS: [(&str, &str); 2] =
    [("units", "seconds since 1970-01-01 00:00:00"), ("calendar", "proleptic_gregorian")];

/// An axis, or a scalar coordinate.
struct Coordinate<L> {
    name: String,
    /// None for a scalar.
    axes: Vec<Dimension>,
    /// Ascending.
    labels: Arc<[L]>,
    /// The arrays that have it, by their numbers in the group.
    users: Vec<usize>,
}

/// The coordinates of one sort, and which of them each array has.
struct Coordinates<L> {
    list: Vec<Coordinate<L>>,
    of_array: HashMap<usize, usize>,
}

impl<L: Ord + Copy> Coordinates<L> {
    /// Where a name is contested, a scalar has its `number` in it.
    fn find(
        group: &mut Group,
        name: &str,
        labels: impl Iterator<Item = BTreeSet<L>>,
        number: impl Fn(L) -> f64,
    ) -> Self {
        let mut sorted = BTreeMap::<Option<L>, (BTreeSet<L>, Vec<usize>)>::new();
        for (array, labels) in labels.enumerate().filter(|(_, labels)| !labels.is_empty()) {
            let (all, users) =
                sorted.entry(labels.first().copied().filter(|_| labels.len() == 1)).or_default();
            all.extend(labels);
            users.push(array);
        }
        let (is_contested, mut names) = (sorted.len() > 1, Names::default());
        let coordinate = |(only, (labels, users)): (Option<L>, (BTreeSet<L>, Vec<usize>))| {
            let name = match only.filter(|_| is_contested) {
                Some(label) => names.unique(&format!("{name}_{}", Names::number(number(label)))),
                None => name.to_owned(),
            };
            let axes = only.is_none().then(|| group.axis(&name, labels.len() as u64)).into_iter().collect();
            Coordinate { name, axes, labels: labels.into_iter().collect(), users }
        };
        let list: Vec<_> = sorted.into_iter().map(coordinate).collect();
        let of_array = list
            .iter()
            .enumerate()
            .flat_map(|(n, one)| one.users.iter().map(move |&user| (user, n)))
            .collect();
        Self { list, of_array }
    }

    fn of(&self, array: usize) -> Option<&Coordinate<L>> {
        self.of_array.get(&array).map(|&n| &self.list[n])
    }

    /// Where a label lies on an array's axis, if it has that axis.
    fn position(&self, array: usize, label: Option<L>) -> Option<u64> {
        let coordinate = self.of(array).filter(|coordinate| !coordinate.axes.is_empty())?;
        coordinate.labels.binary_search(&label?).ok().map(|position| position as u64)
    }
}

pub struct Axes {
    time: Dimension,
    times: Arc<[i64]>,
    steps: Coordinates<i64>,
    members: Coordinates<u32>,
    levels: Coordinates<Level>,
    /// For each array, the name of its valid time.
    valid_times: HashMap<usize, String>,
}

/// What one array has of them.
pub struct Placed {
    pub axes: Vec<Dimension>,
    /// The names of the coordinates that are not axes.
    pub coordinates: Vec<String>,
    pub step: String,
    /// The number of the field at each place.
    pub places: HashMap<Vec<u64>, usize>,
}

fn hours(seconds: i64) -> f64 {
    seconds as f64 / HOUR as f64
}

fn level_of(product: &Product) -> Option<Level> {
    product.level.values[0].map(|_| product.level)
}

fn products<'a>(series: &'a Series, fields: &'a [Field]) -> impl Iterator<Item = &'a Product> {
    series.fields.iter().map(|&number| &fields[number].product)
}

impl Axes {
    /// Adds the coordinates for the arrays of a kind, which will have these names.
    pub fn add(group: &mut Group, kind: &Kind, fields: &[Field], names: &[String]) -> Result<Self> {
        let each = || kind.series.iter().map(|series| products(series, fields));
        let times: Arc<[i64]> =
            each().flatten().map(|product| product.time).collect::<BTreeSet<_>>().into_iter().collect();
        let time = group.axis("time", times.len() as u64);
        let steps = each().map(|products| products.map(|product| product.step).collect());
        let members = each().map(|products| products.filter_map(|product| product.member).collect());
        let levels = each().map(|products| products.filter_map(level_of).collect());
        let mut axes = Self {
            steps: Coordinates::find(group, "step", steps, hours),
            members: Coordinates::find(group, "member", members, f64::from),
            levels: Coordinates::find(group, "level", levels, |level| {
                level.values[0].map_or(0.0, |value| value.0)
            }),
            time,
            times: times.clone(),
            valid_times: HashMap::new(),
        };
        let notes = texts(&[("standard_name", "forecast_reference_time"), TIME_UNITS[0], TIME_UNITS[1]]);
        group.add_computed("time", std::slice::from_ref(&axes.time), notes, move |n| times[n as usize])?;
        axes.add_steps(group, kind, fields, names)?;
        for Coordinate { name, axes, labels, .. } in &axes.members.list {
            let (notes, labels) = (
                texts(&[("standard_name", "realization"), ("long_name", "ensemble member")]),
                labels.clone(),
            );
            group.add_computed(name, axes, notes, move |n| i64::from(labels[n as usize]))?;
        }
        for coordinate in &axes.levels.list {
            add_level(group, coordinate, &fields[kind.series[coordinate.users[0]].fields[0]])?;
        }
        Ok(axes)
    }

    /// Bounds belong to a coordinate. Unless all arrays have the same intervals, each that has intervals gets
    /// a valid time of its own. They do not share one where they happen to agree, as totals and buckets do
    /// at first, because the files of a forecast must have the same arrays to be joined.
    fn add_steps(
        &mut self,
        group: &mut Group,
        kind: &Kind,
        fields: &[Field],
        names: &[String],
    ) -> Result<()> {
        for step in &self.steps.list {
            let starts_of = |&user: &usize| -> Option<Arc<[i64]>> {
                let starts = products(&kind.series[user], fields)
                    .filter_map(|product| Some((product.step, product.start?)));
                let starts: HashMap<_, _> = starts.collect();
                (!starts.is_empty())
                    .then(|| step.labels.iter().map(|end| *starts.get(end).unwrap_or(end)).collect())
            };
            let starts: Vec<_> = step.users.iter().map(starts_of).collect();
            let has_repeats = step.users.iter().any(|&user| kind.series[user].is_repeat);
            let common =
                starts[0].clone().filter(|_| !has_repeats && starts.iter().all(|other| *other == starts[0]));

            let mut notes = texts(&[("standard_name", "forecast_period"), ("units", "hours")]);
            if let Some(starts) = &common {
                let ends = [starts.clone(), step.labels.clone()];
                add_bounds(group, &step.name, &step.axes, &mut notes, move |n, side| hours(ends[side][n]))?;
            }
            let labels = step.labels.clone();
            group.add_computed(&step.name, &step.axes, notes, move |n| hours(labels[n as usize]))?;

            let name = step.name.replace("step", "valid_time");
            let shared = self.add_valid_time(group, &name, step, common.clone())?;
            for (&user, starts) in step.users.iter().zip(starts) {
                let name = match starts.filter(|_| common.is_none()) {
                    None => shared.clone(),
                    own => self.add_valid_time(group, &format!("valid_time_{}", names[user]), step, own)?,
                };
                self.valid_times.insert(user, name);
            }
        }
        Ok(())
    }

    fn add_valid_time(
        &self,
        group: &mut Group,
        name: &str,
        step: &Coordinate<i64>,
        starts: Option<Arc<[i64]>>,
    ) -> Result<String> {
        let (axes, times) = ([std::slice::from_ref(&self.time), &step.axes].concat(), self.times.clone());
        let at = move |steps: &[i64], n: usize| times[n / steps.len()] + steps[n % steps.len()];
        let mut notes = texts(&[("standard_name", "time"), TIME_UNITS[0], TIME_UNITS[1]]);
        if let Some(starts) = starts {
            let (at, ends) = (at.clone(), [starts, step.labels.clone()]);
            add_bounds(group, name, &axes, &mut notes, move |n, side| at(&ends[side], n))?;
        }
        let steps = step.labels.clone();
        group.add_computed(name, &axes, notes, move |n| at(&steps, n as usize))
    }

    /// `series` is array number `array` of the group.
    pub fn place(&self, array: usize, series: &Series, fields: &[Field]) -> Placed {
        let step = self.steps.of(array).map(|one| (&one.name, &one.axes));
        let member = self.members.of(array).map(|one| (&one.name, &one.axes));
        let level = self.levels.of(array).map(|one| (&one.name, &one.axes));
        let own = || [step, member, level].into_iter().flatten();
        let place = |&number: &usize| {
            let product = &fields[number].product;
            let positions = [
                self.times.binary_search(&product.time).ok().map(|position| position as u64),
                self.steps.position(array, Some(product.step)),
                self.members.position(array, product.member),
                self.levels.position(array, level_of(product)),
            ];
            (positions.into_iter().flatten().collect(), number)
        };
        let scalars = own().filter(|(_, axes)| axes.is_empty()).map(|(name, _)| name);
        Placed {
            axes: std::iter::once(&self.time).chain(own().flat_map(|(_, axes)| axes)).cloned().collect(),
            coordinates: scalars.chain(self.valid_times.get(&array)).cloned().collect(),
            step: step.map(|(name, _)| name.clone()).unwrap_or_default(),
            places: series.fields.iter().map(place).collect(),
        }
    }
}

/// Adds the bounds of a coordinate, and names them in its `notes`. `end` takes a position and a side.
fn add_bounds<T: crate::model::Element>(
    group: &mut Group,
    name: &str,
    axes: &[Dimension],
    notes: &mut Notes,
    end: impl Fn(usize, usize) -> T + Send + Sync + 'static,
) -> Result<()> {
    let axes = [axes, &[group.axis("bounds", 2)]].concat();
    let name = group.add_computed(&format!("{name}_bounds"), &axes, Vec::new(), move |n| {
        end(n as usize / 2, n as usize % 2)
    })?;
    notes.push(("bounds", name.as_str().into()));
    Ok(())
}

/// A layer is labelled by its first surface, or where layers share that, by its second or its middle.
fn add_level(group: &mut Group, coordinate: &Coordinate<Level>, field: &Field) -> Result<()> {
    let Coordinate { name, axes, labels, .. } = coordinate;
    let code = field.product.level.surfaces[0];
    let surface = Surface::of(code, field.product.tables);
    let (standard_name, positive) = match code {
        100 => ("air_pressure", "down"),
        102 => ("altitude", "up"),
        103 => ("height", "up"),
        105 => ("model_level_number", ""),
        106 | 160 | 161 => ("depth", "down"),
        107 => ("air_potential_temperature", "up"),
        104 | 111 | 151 => ("", "down"),
        108 => ("", "up"),
        _ => ("", ""),
    };
    let mut notes = texts(&[
        ("long_name", surface.long_name),
        ("standard_name", standard_name),
        ("units", surface.units),
        ("positive", positive),
        ("axis", "Z"),
    ]);
    if !field.coefficients.is_empty() {
        notes.push(("grib_coefficients", list(&field.coefficients)?.into()));
    }
    let second = |level: &Level| level.values[1].filter(|_| level.is_layer());
    let ends = |level: &Level| [level.values[0], second(level)].map(|end| end.map_or(f64::NAN, |end| end.0));
    let ends: Arc<[[f64; 2]]> = labels.iter().map(ends).collect();
    if labels.iter().any(Level::is_layer) {
        let ends = ends.clone();
        add_bounds(group, name, axes, &mut notes, move |n, side| ends[n][side])?;
    }
    let choices: [fn([f64; 2]) -> f64; 3] =
        [|ends| ends[0], |ends| ends[1], |ends| ends[0].midpoint(ends[1])];
    let tells_apart = |label: &fn([f64; 2]) -> f64| {
        let labels = ends.iter().map(|&ends| Real(label(ends))).filter(|label| !label.0.is_nan());
        labels.collect::<BTreeSet<_>>().len() == ends.len()
    };
    let label = choices.into_iter().find(tells_apart).unwrap_or(choices[0]);
    group.add_computed(name, axes, notes, move |n| label(ends[n as usize])).map(drop)
}
