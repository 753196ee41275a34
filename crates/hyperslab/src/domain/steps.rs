//! Where the steps of several files lie on the one axis that they make together. Appending is a
//! join whose first file is the target, so both place their steps here.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;
use std::str::FromStr;

use indexmap::IndexSet;
use smallvec::{SmallVec, smallvec};

use super::agreement::{Excerpt, Meaning, rounding_of, texts, tolerance};
use crate::cf::{Calendar, compare, number_at, show};
use crate::model::{Number, Values};
use crate::{Error, Result};

/// Which file counts where several hold the same step. Files are in the order of their first steps,
/// and where those are equal, as they were named.
///
/// ```no_run
/// use hyperslab::{OpenOptions, Repeats};
///
/// let newest = OpenOptions::new().repeats(Repeats::Last).open_many(["forecasts/*.nc"], None)?;
/// # Ok::<(), hyperslab::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Repeats {
    /// A repeated step is an error.
    #[default]
    Error,
    /// The earlier file counts.
    First,
    /// The later file counts.
    Last,
}

/// Parses `first`, `last` or `error`.
impl FromStr for Repeats {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().as_str() {
            "error" => Ok(Self::Error),
            "first" => Ok(Self::First),
            "last" => Ok(Self::Last),
            _ => bail!(Invalid, "repeats are settled by \"first\" or \"last\", not {text:?}"),
        }
    }
}

const STAMP: &[u8] = b"0000-00-00_00:00:00";

/// One value of a coordinate. Floats that are not whole go by their bits.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Step {
    Whole(i128),
    Float(u64),
    Text(String),
    /// A date as WRF and MPAS spell it, whose letters are in the order of time.
    Stamp(String),
}

impl Step {
    fn is_stamp(text: &str) -> bool {
        let fits = |(byte, form): (u8, &u8)| match form {
            b'0' => byte.is_ascii_digit(),
            b'_' => b"_T ".contains(&byte),
            _ => byte == *form,
        };
        text.len() == STAMP.len() && text.bytes().zip(STAMP).all(fits)
    }

    fn new(number: Number) -> Self {
        number.whole().map_or_else(|| Self::Float(number.to_f64().to_bits()), Self::Whole)
    }

    fn number(&self) -> Option<Number> {
        match *self {
            Self::Whole(whole) => Some(Number::Integer(whole)),
            Self::Float(bits) => Some(Number::Float(f64::from_bits(bits))),
            Self::Text(_) | Self::Stamp(_) => None,
        }
    }

    /// Other texts than dates have no order.
    fn order(&self, other: &Self) -> Ordering {
        if let (Self::Stamp(ours), Self::Stamp(theirs)) = (self, other) {
            return ours.cmp(theirs);
        }

        self.number().zip(other.number()).map_or(Ordering::Equal, |(a, b)| compare(a, b))
    }
}

/// The values that one file gives an axis.
pub struct Steps {
    values: Vec<Step>,
    pub meaning: Meaning,
    rounding: f64,
    /// Whether no value is less, and whether none is greater, than the one before it.
    rises: bool,
    falls: bool,
}

impl Steps {
    pub fn read(coordinate: &Excerpt) -> Result<Self> {
        let (meaning, stored) = (Meaning::of(&coordinate.array)?, coordinate.read()?);
        Self::new(meaning, stored).map_err(|error| coordinate.array.named(error))
    }

    pub fn new(meaning: Meaning, stored: Values) -> Result<Self> {
        let decoded = meaning.decode(stored)?;
        let number = |at| {
            let step = number_at(&decoded, at, meaning.calendar()).map(Step::new);
            step.ok_or_else(|| {
                error!(Invalid, "the value at index {at} is missing, so the steps have no order")
            })
        };
        let values: Vec<Step> = match texts(&decoded) {
            // Along its only axis, each character is a step.
            Some(texts) if decoded.shape().len() == 1 && texts.len() != decoded.len() => {
                decoded.bytes().iter().map(|&byte| Step::Text(char::from(byte).into())).collect()
            }
            Some(texts) if texts.iter().all(|text| Step::is_stamp(text)) => {
                texts.into_iter().map(Step::Stamp).collect()
            }
            Some(texts) => texts.into_iter().map(Step::Text).collect(),
            None => (0..decoded.len()).map(number).collect::<Result<_>>()?,
        };
        let never = |order| values.windows(2).all(|pair| pair[1].order(&pair[0]) != order);
        let (rises, falls) = (never(Ordering::Less), never(Ordering::Greater));
        Ok(Self { rounding: rounding_of(decoded.dtype()), values, meaning, rises, falls })
    }

    pub fn len(&self) -> u64 {
        self.values.len() as u64
    }

    pub fn are_dates(&self) -> bool {
        self.meaning.calendar().is_some() || matches!(self.values.first(), Some(Step::Stamp(_)))
    }

    /// Whether each value is greater than the one before it.
    pub fn ascends(&self) -> bool {
        self.values.windows(2).all(|pair| pair[0].order(&pair[1]).is_lt())
    }

    /// One step as people write it.
    pub fn show(&self, position: u64) -> String {
        shown(&self.values[position as usize], self.meaning.calendar())
    }

    fn extremes(&self) -> Option<[&Step; 2]> {
        Some([self.values.iter().min_by(|a, b| a.order(b))?, self.values.iter().max_by(|a, b| a.order(b))?])
    }
}

/// How the values of an axis follow one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequence {
    Ascending,
    Descending,
    /// Identities, such as stations, which come as the files give them.
    Unordered,
}

impl Sequence {
    /// As the values run inside the files, each of which comes with its name.
    pub fn of(files: &[(&str, &Steps)], are_identities: bool) -> Result<Self> {
        let Some((first, lead)) = files.first() else { return Ok(Self::Unordered) };
        for (name, steps) in files {
            if let Some(clash) = lead.meaning.clash(&steps.meaning) {
                bail!(Invalid, "{clash} in {first} and {name}");
            }
        }
        let is_time = files.iter().all(|(_, steps)| steps.are_dates() || steps.values.is_empty());
        let has_order = |steps: &Steps| {
            steps.values.first().is_none_or(|step| step.number().is_some()) && (steps.rises || steps.falls)
        };
        if !is_time && (are_identities || !files.iter().all(|(_, steps)| has_order(steps))) {
            return Ok(Self::Unordered);
        }
        let rising = files.iter().find(|(_, steps)| steps.rises && !steps.falls);
        match (rising, files.iter().find(|(_, steps)| steps.falls && !steps.rises)) {
            (Some((a, _)), Some((b, _))) => bail!(Invalid, "it ascends in {a}, and descends in {b}"),
            (_, falling) => Ok(if falling.is_some() { Self::Descending } else { Self::Ascending }),
        }
    }

    /// Which of two files comes first. One without steps comes last.
    pub fn order_of_files(self, a: Option<&Steps>, b: Option<&Steps>) -> Ordering {
        match [a, b].map(|steps| steps?.values.first()) {
            [Some(a), Some(b)] => self.order(a, b),
            [a, b] => a.is_none().cmp(&b.is_none()),
        }
    }

    fn order(self, a: &Step, b: &Step) -> Ordering {
        if self == Self::Descending { b.order(a) } else { a.order(b) }
    }
}

/// Neighbouring steps of a file that are neighbours on the joined axis too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// Where they start in the file.
    pub own: u64,
    /// Where they lie on the joined axis.
    pub start: u64,
    pub count: u64,
}

impl Run {
    pub fn range(&self) -> Range<u64> {
        self.start..self.start + self.count
    }
}

pub type Runs = SmallVec<[Run; 1]>;

/// Where each file's steps lie on the joined axis.
#[derive(Default)]
pub struct Placement {
    pub length: u64,
    /// One for each file.
    pub runs: Vec<Runs>,
    /// The joined values, if the files do not simply follow one another.
    values: Vec<Step>,
    /// With `values`, and if they have an order: the least and the greatest of each file.
    extremes: Vec<Option<[Step; 2]>>,
    calendar: Option<Calendar>,
}

/// How the steps of two files get in each other's way.
pub enum Overlap {
    /// Both hold the step at this position.
    Repeat(u64),
    /// The step at this position lies between steps of the other file.
    Interleave(u64),
}

impl Placement {
    /// Each file takes the given positions.
    pub fn of_ranges(ranges: impl IntoIterator<Item = Range<u64>>) -> Self {
        let runs = |Range { start, end }| match end - start {
            0 => Runs::new(),
            count => smallvec![Run { own: 0, start, count }],
        };
        let runs: Vec<Runs> = ranges.into_iter().map(runs).collect();
        let length = runs.iter().flatten().map(|run| run.range().end).max().unwrap_or(0);
        Self { length, runs, ..Self::default() }
    }

    /// Each value appears once, or as often as one file has it. A file's own order is kept.
    pub fn of_steps(files: &[Option<&Steps>], sequence: Sequence) -> Self {
        let held = || files.iter().flatten();
        let rounding = held().map(|steps| steps.rounding).fold(0.0, f64::max);
        let of_file =
            |steps: &&Steps| tolerance(steps.values.iter().filter_map(Step::number), rounding, true);
        let allowed = if rounding > 0.0 { held().map(of_file).fold(f64::INFINITY, f64::min) } else { 0.0 };
        let is_near = |a: &Step, b: &Step| {
            let distance = a.number().zip(b.number()).map(|(a, b)| (a.to_f64() - b.to_f64()).abs());
            allowed > 0.0 && distance.is_some_and(|distance| distance <= allowed)
        };

        let extremes: Vec<_> = files.iter().map(|steps| steps.and_then(Steps::extremes)).collect();
        let (far, near) = if sequence == Sequence::Descending { (0, 1) } else { (1, 0) };
        let mut neighbours = extremes.iter().flatten().zip(extremes.iter().flatten().skip(1));
        if neighbours.all(|(a, b)| sequence.order(a[far], b[near]).is_lt() && !is_near(a[far], b[near])) {
            let mut end = 0;
            return Self::of_ranges(files.iter().map(|steps| {
                let start = end;
                end += steps.map_or(0, Steps::len);
                start..end
            }));
        }

        let mut distinct = IndexSet::new();
        let numbered: Vec<Vec<usize>> =
            files.iter().map(|steps| number_steps(*steps, &mut distinct)).collect();
        let mut in_order: Vec<usize> = (0..distinct.len()).collect();
        let is_sorted = sequence != Sequence::Unordered && held().all(|steps| steps.rises || steps.falls);
        if is_sorted {
            in_order.sort_by(|&a, &b| sequence.order(distinct[a].0, distinct[b].0));
        }
        let (mut values, mut positions) = (Vec::<Step>::new(), vec![0; distinct.len()]);
        for number in in_order {
            let (step, occurrence) = distinct[number];
            if !(is_sorted && occurrence == 0 && values.last().is_some_and(|last| is_near(last, step))) {
                values.push(step.clone());
            }
            positions[number] = values.len() as u64 - 1;
        }
        let ordered = extremes.into_iter().filter(|_| sequence != Sequence::Unordered);
        Self {
            length: values.len() as u64,
            runs: numbered.iter().map(|own| runs_of(own.iter().map(|&number| positions[number]))).collect(),
            values,
            extremes: ordered.map(|ends| ends.map(|ends| ends.map(Step::clone))).collect(),
            calendar: held().next().and_then(|steps| steps.meaning.calendar()),
        }
    }

    /// Texts that each stand for one position, with that of each file.
    pub fn of_labels(labels: &[String], positions: impl IntoIterator<Item = Option<usize>>) -> Self {
        let ranges = positions.into_iter().map(|at| at.map_or(0..0, |at| at as u64..at as u64 + 1));
        Self { values: labels.iter().cloned().map(Step::Text).collect(), ..Self::of_ranges(ranges) }
    }

    /// From a file's first position to past its last.
    pub fn reach(&self, file: usize) -> Range<u64> {
        let ranges = || self.runs[file].iter().map(Run::range);
        ranges().map(|range| range.start).min().unwrap_or(0)
            ..ranges().map(|range| range.end).max().unwrap_or(0)
    }

    pub fn overlap(&self, a: usize, b: usize) -> Option<Overlap> {
        let [mut ours, mut theirs] = [a, b].map(|file| self.runs[file].clone());
        [&mut ours, &mut theirs].into_iter().for_each(|runs| runs.sort_by_key(|run| run.start));
        for run in &ours {
            let next = theirs.get(theirs.partition_point(|other| other.range().end <= run.start));
            if let Some(other) = next.filter(|other| other.start < run.range().end) {
                return Some(Overlap::Repeat(run.start.max(other.start)));
            }
        }
        let (ours, theirs) = (self.extremes.get(a)?.as_ref()?, self.extremes.get(b)?.as_ref()?);
        let interleave = ours[0].order(&theirs[1]).is_lt() && theirs[0].order(&ours[1]).is_lt();
        interleave.then(|| Overlap::Interleave(self.reach(a).start.max(self.reach(b).start)))
    }

    /// The step at a position as people write it.
    pub fn show(&self, position: u64) -> String {
        let step = self.values.get(position as usize);
        step.map_or_else(|| format!("at index {position}"), |step| shown(step, self.calendar))
    }
}

fn shown(step: &Step, calendar: Option<Calendar>) -> String {
    match step {
        Step::Text(text) => format!("{text:?}"),
        Step::Stamp(text) => text.clone(),
        _ => step.number().map(|number| show(number, calendar)).unwrap_or_default(),
    }
}

/// Numbers a file's steps among the `distinct` ones. A value's second occurrence is another step.
fn number_steps<'a>(steps: Option<&'a Steps>, distinct: &mut IndexSet<(&'a Step, u64)>) -> Vec<usize> {
    let mut seen = HashMap::new();
    let number = |step: &'a Step| {
        let occurrence = *seen.entry(step).and_modify(|count| *count += 1).or_insert(0);
        distinct.insert_full((step, occurrence)).0
    };
    steps.into_iter().flat_map(|steps| &steps.values).map(number).collect()
}

fn runs_of(positions: impl Iterator<Item = u64>) -> Runs {
    let mut runs = Runs::new();
    for (position, own) in positions.zip(0..) {
        match runs.last_mut() {
            Some(run) if run.range().end == position => run.count += 1,
            _ => runs.push(Run { own, start: position, count: 1 }),
        }
    }
    runs
}
