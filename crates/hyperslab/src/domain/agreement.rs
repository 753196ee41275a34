//! Whether two arrays say the same, however they store it. Joining, appending and a saved index all
//! ask here.

use crate::api::Array;
use crate::cf::{Calendar, Decoding, Projection, Role, attributes, compare, number_at, show};
use crate::layout::Transform;
use crate::model::{Attribute, Attributes, DataType, Number, Pick, Region, Values};
use crate::{ErrorKind, Result};

/// The attributes that decoding reads, but for [`OF_RANGE`].
const OF_MEANING: [&str; 7] =
    ["scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned", "units", "calendar"];
/// The attributes outside whose values other readers mask.
pub const OF_RANGE: [&str; 3] = ["valid_min", "valid_max", "valid_range"];
/// About the most elements that are compared at a time.
const SLAB: u64 = 1 << 20;

/// Some cells of an array.
#[derive(Clone)]
pub struct Excerpt {
    pub array: Array,
    /// One for each axis.
    pub picks: Vec<Pick>,
    /// What is done to stored values once they are read.
    pub change: Option<Transform>,
}

impl Excerpt {
    pub fn new(array: Array, picks: Vec<Pick>) -> Result<Self> {
        Ok(Self { array: array.unified()?.unwrap_or(array), picks, change: None })
    }

    pub fn whole(array: Array) -> Result<Self> {
        let picks = array.shape().into_iter().map(|length| Pick::span(0, length)).collect();
        Self::new(array, picks)
    }

    pub fn read(&self) -> Result<Values> {
        self.read_picks(self.picks.clone())
    }

    /// The shape without the axis along which netCDF spells out a text.
    fn shape(&self) -> Vec<u64> {
        let rank = self.picks.len().saturating_sub(is_spelled(&self.array.dtype()).into());
        self.picks[..rank].iter().map(Pick::len).collect()
    }

    fn read_rows(&self, first: u64, count: u64) -> Result<Values> {
        let mut picks = self.picks.clone();
        picks[0] = Pick::List((first..first + count).map(|row| self.picks[0].nth(row)).collect());
        self.read_picks(picks)
    }

    fn read_picks(&self, picks: Vec<Pick>) -> Result<Values> {
        let stored = self.array.read_region(&Region::outer(picks))?;
        match &self.change {
            Some(change) => change(stored),
            None => Ok(stored),
        }
    }
}

/// What an array's stored numbers stand for.
#[derive(Clone)]
pub struct Meaning {
    /// Times that have no dates, such as months since a day, are plain numbers here.
    pub rules: Decoding,
    units: Option<String>,
    /// Its dates are those of atomic time, which runs ahead of the civil one.
    pub is_atomic: bool,
}

impl Meaning {
    pub fn of(array: &Array) -> Result<Self> {
        Self::new(array, &array.attributes_with_inherited()?)
    }

    pub fn new(array: &Array, attributes: &Attributes) -> Result<Self> {
        let numbers = array.number_rules(attributes)?;
        let mut rules = match numbers.clone().with_times(attributes) {
            Err(error) if matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Unsupported) => numbers,
            rules => rules.map_err(|error| array.named(error))?,
        };
        if array.masks_invalid() {
            rules = rules.with_valid_range(attributes, array.path(), true)?;
        }
        let is_atomic =
            attributes::text(attributes, "calendar").is_some_and(|name| name.eq_ignore_ascii_case("tai"));
        Ok(Self { rules, units: attributes::text(attributes, "units"), is_atomic })
    }

    /// As [`Self::new`], for values that the user gets, and so with a note of those outside the valid range.
    pub fn for_user(array: &Array, attributes: &Attributes) -> Result<Self> {
        let quiet = Self::new(array, attributes)?;
        Ok(Self {
            rules: quiet.rules.with_valid_range(attributes, array.path(), array.masks_invalid())?,
            ..quiet
        })
    }

    pub fn calendar(&self) -> Option<Calendar> {
        self.rules.calendar()
    }

    /// The same with times as plain numbers.
    pub fn without_dates(&self) -> Self {
        Self { rules: self.rules.clone().without_times(), ..self.clone() }
    }

    /// Times come in the unit that loses no digit of these.
    pub fn decode(&self, stored: Values) -> Result<Values> {
        if !self.rules.unit_depends_on_values() {
            return self.rules.decode(stored);
        }
        let mut fitted = self.rules.clone();
        fitted.fit_unit(Some(&stored));
        fitted.decode(stored)
    }

    /// Why values of the two cannot stand side by side, if they cannot.
    pub fn clash(&self, other: &Self) -> Option<String> {
        let timeline = |side: &Self| (side.rules.timeline(), side.is_atomic);
        if timeline(self) != timeline(other) {
            let [ours, theirs] = [self, other].map(|side| match side.calendar() {
                _ if side.is_atomic => "tai".to_owned(),
                Some(calendar) => calendar.to_string(),
                None => "none".to_owned(),
            });
            return Some(format!("its calendars are {ours} and {theirs}"));
        }
        let (ours, theirs) = self.units.as_ref().zip(other.units.as_ref())?;
        let differ = self.calendar().is_none() && ours != theirs && spelling(ours) != spelling(theirs);
        differ.then(|| format!("its units are {ours:?} and {theirs:?}"))
    }
}

/// Cells that others must repeat.
pub struct Reference {
    excerpt: Excerpt,
    attributes: Attributes,
    /// Unless there are too many to hold.
    stored: Option<Values>,
    /// A latitude or longitude as it is stored, whose equal numbers need no look at attributes.
    is_plain: bool,
    is_coordinate: bool,
}

impl Reference {
    pub fn new(excerpt: Excerpt) -> Result<Self> {
        let array = &excerpt.array;
        let attributes = array.attributes_with_inherited()?;
        let role = Role::of(array.name(), &attributes);
        let is_packed = has(&attributes, "scale_factor") || has(&attributes, "add_offset");
        let is_plain = matches!(role, Some(Role::Latitude | Role::Longitude)) && !is_packed;
        let is_coordinate =
            role.is_some() || array.dims()? == [array.name()] || array.bounded_coordinate()?.is_some();
        let is_small = excerpt.shape().into_iter().fold(1, u64::saturating_mul) <= SLAB;
        let stored = is_small.then(|| excerpt.read()).transpose()?;
        Ok(Self { excerpt, attributes, stored, is_plain, is_coordinate })
    }

    pub fn array(&self) -> &Array {
        &self.excerpt.array
    }

    /// Whether it says where cells are.
    pub fn is_of_the_grid(&self) -> bool {
        self.is_coordinate || is_map(&self.attributes)
    }

    /// How `other` differs, if it does by more than the rounding of their types.
    pub fn difference(&self, other: &Excerpt) -> Result<Option<String>> {
        if is_map(&self.attributes) {
            let is_same = Projection::is_same(&self.attributes, &other.array.attributes()?);
            return Ok((!is_same).then(|| "it is another map projection".to_owned()));
        }
        let (ours, theirs) = (self.excerpt.shape(), other.shape());
        // A file's own coordinate lacks the axes that joining adds.
        let long = |shape: &[u64]| Vec::from_iter(shape.iter().copied().filter(|&length| length != 1));
        if ours != theirs && (self.stored.is_none() || long(&ours) != long(&theirs)) {
            return Ok(Some(format!("its shapes are {ours:?} and {theirs:?}")));
        }
        if let Some(stored) = &self.stored {
            return self.difference_in(stored, &other.array, other.read()?);
        }
        let rows = (SLAB / ours[1..].iter().copied().fold(1, u64::saturating_mul)).max(1);
        for first in (0..ours[0]).step_by(rows as usize) {
            let count = rows.min(ours[0] - first);
            let (stored, theirs) = (self.excerpt.read_rows(first, count)?, other.read_rows(first, count)?);
            if let Some(difference) = self.difference_in(&stored, &other.array, theirs)? {
                return Ok(Some(difference));
            }
        }
        Ok(None)
    }

    fn difference_in(&self, ours: &Values, other: &Array, theirs: Values) -> Result<Option<String>> {
        let is_identical = is_identical(ours, &theirs);
        if is_identical && self.is_plain {
            return Ok(None);
        }
        let attributes = other.attributes_with_inherited()?;
        if is_identical && is_alike((self.array(), &self.attributes), (other, &attributes)) {
            return Ok(None);
        }
        if let Some((ours, theirs)) = texts(ours).zip(texts(&theirs)) {
            let pair = ours.iter().zip(&theirs).find(|(ours, theirs)| ours != theirs);
            return Ok(pair.map(|(ours, theirs)| format!("it holds {ours:?} and {theirs:?}")));
        }
        if ours.number(0).is_none() || theirs.number(0).is_none() {
            return Ok((!is_identical && !ours.is_empty()).then(|| "its values differ".to_owned()));
        }
        let meanings = [Meaning::new(self.array(), &self.attributes)?, Meaning::new(other, &attributes)?];
        // Degrees go by many names.
        if let Some(clash) = meanings[0].clash(&meanings[1]).filter(|_| !self.is_plain) {
            return Ok(Some(clash));
        }
        Ok(self.difference_of_numbers(
            &meanings[0].decode(ours.clone())?,
            &meanings[1].decode(theirs)?,
            meanings[0].calendar(),
        ))
    }

    fn difference_of_numbers(
        &self,
        ours: &Values,
        theirs: &Values,
        calendar: Option<Calendar>,
    ) -> Option<String> {
        let rounding = rounding_of(ours.dtype()).max(rounding_of(theirs.dtype()));
        let numbers = || (0..ours.len()).filter_map(|at| number_at(ours, at, calendar));
        // A coordinate is worked out from its ends, so its values near zero are no finer than those.
        let of_all = self.is_coordinate.then(|| tolerance(numbers(), rounding, ours.shape().len() == 1));
        let agree = |a: Number, b: Number| {
            let allowed = of_all.unwrap_or_else(|| rounding * a.to_f64().abs());
            let is_rounded = rounding > f64::from(f32::EPSILON) && a.to_f64() as f32 == b.to_f64() as f32;
            compare(a, b).is_eq()
                || is_rounded
                || rounding > 0.0 && (a.to_f64() - b.to_f64()).abs() <= allowed
        };
        let pair = (0..ours.len())
            .map(|at| [ours, theirs].map(|values| number_at(values, at, calendar)))
            .find(|pair| match *pair {
                [Some(a), Some(b)] => !agree(a, b),
                [a, b] => a.is_some() != b.is_some(),
            })?;
        let [a, b] = pair.map(|number| number.map_or("no value".to_owned(), |number| show(number, calendar)));
        Some(format!("it holds {a} and {b}"))
    }
}

/// The relative error that working in a type leaves. Integers and times have none.
pub(super) fn rounding_of(dtype: &DataType) -> f64 {
    match dtype {
        DataType::Float32 => 2.0 * f64::from(f32::EPSILON),
        DataType::Float64 => 16.0 * f64::EPSILON,
        _ => 0.0,
    }
}

/// How far two copies of a coordinate may lie apart. Along an axis that is a small part of a cell
/// at most, lest a shifted grid pass for the same.
pub(super) fn tolerance(numbers: impl Iterator<Item = Number>, rounding: f64, is_axis: bool) -> f64 {
    let (mut largest, mut narrowest, mut previous) = (0f64, f64::INFINITY, f64::NAN);
    for number in numbers.map(Number::to_f64) {
        largest = largest.max(number.abs());
        if is_axis && number != previous {
            narrowest = narrowest.min((number - previous).abs());
        }
        previous = number;
    }
    (rounding * largest).min(narrowest / 10.0)
}

/// Whether texts of this type are spelled out along an array's last axis.
pub fn is_spelled(dtype: &DataType) -> bool {
    *dtype == DataType::FixedBytes(1)
}

/// Each text without its padding, if the values are texts.
pub fn texts(values: &Values) -> Option<Vec<String>> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end_matches(['\0', ' ']).to_owned();
    match values.shape().last() {
        Some(&width) if is_spelled(values.dtype()) => {
            Some(values.bytes().chunks(width.max(1) as usize).map(text).collect())
        }
        _ => Some(values.cast(&DataType::Bytes).ok()?.items()?.map(text).collect()),
    }
}

fn has(attributes: &Attributes, name: &str) -> bool {
    attributes.get(name).is_ok_and(|found| found.is_some())
}

/// Whether the attributes are those of a grid mapping.
pub fn is_map(attributes: &Attributes) -> bool {
    ["grid_mapping_name", "crs_wkt", "spatial_ref"].iter().any(|name| has(attributes, name))
}

fn is_identical(a: &Values, b: &Values) -> bool {
    let (mut our_heap, mut their_heap) = (Vec::new(), Vec::new());
    a.dtype() == b.dtype()
        && a.elements_on(&mut our_heap) == b.elements_on(&mut their_heap)
        && our_heap == their_heap
}

pub fn has_same(ours: &Attributes, theirs: &Attributes, name: &str) -> bool {
    let is_same = |a: &Attribute, b: &Attribute| {
        a.values().zip(b.values()).is_some_and(|(a, b)| is_identical(a, b))
            || attributes::numbers(a).is_some_and(|numbers| Some(numbers) == attributes::numbers(b))
    };
    match (ours.get(name), theirs.get(name)) {
        (Ok(Some(a)), Ok(Some(b))) => is_same(a, b),
        (a, b) => matches!((a, b), (Ok(None), Ok(None))),
    }
}

/// Whether all that decoding looks at is the same. It holds even where decoding would fail.
pub fn is_alike((a, ours): (&Array, &Attributes), (b, theirs): (&Array, &Attributes)) -> bool {
    let (first, second) = (a.node.description(), b.node.description());
    let fills = [&first, &second].map(|description| description.fill_value.as_ref().map(Values::bytes));
    (a.handle.opened.format, &first.dtype, fills[0]) == (b.handle.opened.format, &second.dtype, fills[1])
        && OF_MEANING.iter().chain(&OF_RANGE).all(|name| has_same(ours, theirs, name))
}

/// Makes a range among `ours` true of another array's values too: wider if equal numbers stand for
/// equal values in both, and else gone.
pub fn widen_range(ours: &mut Attributes, name: &str, theirs: &Attributes, count_alike: bool) {
    if has(ours, name) && !(count_alike && has_same(ours, theirs, name)) {
        match wider(ours, theirs, name).filter(|_| count_alike) {
            Some(wider) => ours.set(name, wider.into()),
            None => ours.retain(|other| other != name),
        }
    }
}

fn wider(ours: &Attributes, theirs: &Attributes, name: &str) -> Option<Values> {
    let (ours, theirs) = (ours.get(name).ok()??.values()?, theirs.get(name).ok()??.values()?);
    // Under `_Unsigned`, the numbers do not run in their order.
    let is_reversed = |limits: &Values| Some(compare(limits.number(0)?, limits.number(1)?).is_gt());
    if ours.len() != theirs.len() || ours.len() == 2 && (is_reversed(ours)? || is_reversed(theirs)?) {
        return None;
    }
    let (mut wider, size) = (ours.clone(), ours.dtype().size());
    for at in 0..ours.len() {
        let (is_upper, limit) = (name == "valid_max" || at == 1, theirs.number(at)?);
        if compare(limit, ours.number(at)?).is_gt() == is_upper {
            limit.write(ours.dtype(), &mut wider.bytes_mut().ok()?[at * size..])?;
        }
    }
    Some(wider)
}

/// Units without the marks that writers differ in: `m s**-1` is `m s-1`.
fn spelling(units: &str) -> String {
    let plain = units.replace([' ', '*', '^', '_'], "");
    if plain.eq_ignore_ascii_case("kelvin") { "K".to_owned() } else { plain.replace("degrees", "degree") }
}
