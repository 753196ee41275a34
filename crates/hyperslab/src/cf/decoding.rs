//! What an array's stored numbers mean, and the way from them to values.

use super::calendar::{Calendar, SECOND};
use super::packing::{Packing, Scale};
use super::time::{TICKS, TimeScale};
use super::unpack::{in_parts, unpack};
use super::valid::ValidRange;
use super::{attributes, missing};
use crate::Result;
use crate::model::{Attributes, Buffer, DataType, Description, Format, Number, Values, byte_count};

const MICROSECOND: i128 = 1_000;

/// The rules of one array.
#[derive(Clone, Debug)]
pub struct Decoding {
    pub(super) stored: DataType,
    /// `stored`, with the sign that `_Unsigned` gives it.
    pub(super) read_as: DataType,
    /// In the type `read_as`.
    pub(super) markers: Vec<Number>,
    pub(super) scale: Option<Scale>,
    pub(super) time: Option<TimeScale>,
    /// The nanoseconds in which decoded times are counted.
    pub(super) tick: i128,
    pub(super) valid: Option<ValidRange>,
}

impl Decoding {
    /// The rules for numbers. [`Self::with_times`] adds those for dates.
    pub fn new(
        description: &Description,
        attributes: &Attributes,
        format: Format,
        rule: Option<Packing>,
    ) -> Result<Self> {
        let stored = description.dtype.clone();
        attributes::require_readable(attributes, &["_Unsigned"])?;
        let read_as = with_stated_sign(&stored, attributes);
        let (mut scale, mut markers) = (None, Vec::new());
        if is_real(&stored) {
            scale = Scale::read(attributes, format, rule)?;
            markers = missing::markers(description, &read_as, attributes, format, scale.is_some())?;
        }
        Ok(Self { stored, read_as, markers, scale, time: None, tick: 1, valid: None })
    }

    /// Reads the numbers as times, if the `units` among `attributes` count from a date.
    pub fn with_times(mut self, attributes: &Attributes) -> Result<Self> {
        attributes::require_readable(attributes, &["units", "calendar"])?;
        let Some(units) = attributes::text(attributes, "units").filter(|_| is_real(&self.stored)) else {
            return Ok(self);
        };
        self.time = TimeScale::parse(&units, attributes::text(attributes, "calendar").as_deref())?;
        if let Some(time) = &self.time {
            let is_custom = attributes.get("month_lengths")?.is_some();
            ensure!(!is_custom, Unsupported, "a calendar that is defined by month_lengths cannot be decoded");
            self.tick = time.tick(if self.has_fractions() { MICROSECOND } else { SECOND });
        }
        Ok(self)
    }

    /// Leaves times as the numbers that count them. What is a missing time stays missing.
    pub fn without_times(mut self) -> Self {
        if self.time.take().is_some() && self.stored.is_integer() {
            let unwritten = missing::default_fill(&self.stored)
                .filter(|_| self.markers.is_empty() && self.stored.size() >= 4);
            self.markers.extend(
                unwritten
                    .into_iter()
                    .chain(missing::held_as(Number::Integer(i64::MIN.into()), &self.read_as)),
            );
        }
        self
    }

    /// Whether the numbers are times whose unit is no finer than a second.
    pub fn counts_in_seconds_or_more(&self) -> bool {
        self.time.as_ref().is_some_and(|time| time.step >= SECOND)
    }

    /// Watches for values outside the valid range of the array at `path`, and with `masks` makes them
    /// missing. Times have no such range.
    pub fn with_valid_range(mut self, attributes: &Attributes, path: &str, masks: bool) -> Result<Self> {
        if is_real(&self.stored) && self.time.is_none() {
            self.valid = ValidRange::read(&self, attributes, path, masks)?;
        }
        Ok(self)
    }

    /// The rules that a reader follows who is not told to mask by the valid range.
    pub fn unmasked(self) -> Self {
        Self { valid: None, ..self }
    }

    /// Whether the stored numbers must be seen to choose the unit of times. Fractions of a second
    /// may need nanoseconds, but those reach only from 1678 to 2262.
    pub fn unit_depends_on_values(&self) -> bool {
        self.time.as_ref().is_some_and(|time| time.step <= SECOND && self.has_fractions() && self.tick > 1)
    }

    /// Counts in nanoseconds if microseconds would lose a digit of `stored`, and all of it fits.
    /// Where there are too many numbers to see, it does so if their origin fits.
    pub fn fit_unit(&mut self, stored: Option<&Values>) {
        let finer = Self { tick: 1, ..self.clone() };
        let has_finer_digits = |&count: &i64| count != i64::MIN && i128::from(count) % MICROSECOND != 0;
        let is_better = match stored {
            Some(stored) => (finer.decode(stored.clone()))
                .is_ok_and(|fine| fine.as_slice().unwrap_or_default().iter().any(has_finer_digits)),
            None => self.time.as_ref().is_some_and(|time| time.count(Number::Integer(0), 1).is_some()),
        };
        if is_better {
            *self = finer;
        }
    }

    /// The type of decoded values.
    pub fn dtype(&self) -> DataType {
        match &self.time {
            Some(time) => time_type(time.calendar, self.tick),
            None if self.scale.is_none() && !self.may_be_missing() && !self.stored.is_float() => {
                self.read_as.clone()
            }
            None => self.float_type(),
        }
    }

    /// The calendar, if decoded values are dates.
    pub fn calendar(&self) -> Option<Calendar> {
        let native = matches!(self.stored, DataType::DateTime(_)).then_some(Calendar::Gregorian);
        self.time.as_ref().map(|time| time.calendar).or(native)
    }

    /// As [`Calendar::timeline`].
    pub fn timeline(&self) -> Option<Calendar> {
        self.calendar().map(Calendar::timeline)
    }

    pub fn packing(&self) -> Option<Packing> {
        self.scale.map(|scale| scale.rule)
    }

    /// Whether equal stored numbers mean the same under both.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.is_like(other, f64::is_nan) && self.dtype() == other.dtype()
    }

    /// As [`Self::agrees_with`], but for netCDF's default fill of floats, which is no one's data.
    pub fn stores_like(&self, other: &Self) -> bool {
        self.is_like(other, |marker| marker.is_nan() || marker == missing::DEFAULT_FLOAT_FILL)
    }

    /// Whether equal stored numbers stand for equal values, whatever their types and missing values.
    pub fn counts_like(&self, other: &Self) -> bool {
        let terms = |rules: &Self| {
            let time = rules.time.as_ref().map(TimeScale::on_timeline);
            (rules.scale.map(|scale| scale.in_cf_terms()), time, rules.stored == rules.read_as)
        };
        terms(self) == terms(other)
    }

    /// As [`Self::agrees_with`], but packing in `float32` equals the `float64` that JSON makes of it.
    pub fn nearly_agrees_with(&self, other: &Self) -> bool {
        let is_single = [self, other].iter().any(|rules| rules.scale.is_some_and(|scale| scale.is_single));
        let rounded = |rules: &Self| {
            let round = |(factor, offset): (f64, f64)| {
                let [factor, offset] = [factor, offset].map(|term| (term as f32).into());
                Scale { rule: Packing::Cf, factor, offset, is_single }
            };
            Self { scale: rules.scale.map(|scale| round(scale.in_cf_terms())), ..rules.clone() }
        };
        if is_single { rounded(self).agrees_with(&rounded(other)) } else { self.agrees_with(other) }
    }

    fn is_like(&self, other: &Self, is_ignored: fn(f64) -> bool) -> bool {
        let terms = |decoding: &Self| decoding.scale.map(|scale| scale.in_cf_terms());
        let within = |ours: &Self, theirs: &Self| {
            ours.markers.iter().all(|marker| is_ignored(marker.to_f64()) || theirs.markers.contains(marker))
        };
        let time = |decoding: &Self| decoding.time.as_ref().map(TimeScale::on_timeline);
        (&self.stored, &self.read_as, time(self)) == (&other.stored, &other.read_as, time(other))
            && terms(self) == terms(other)
            && ValidRange::masks_like(self.valid.as_ref(), other.valid.as_ref())
            && within(self, other)
            && within(other, self)
    }

    /// Values from stored elements. Memory is reused where the type stays.
    pub fn decode(&self, stored: Values) -> Result<Values> {
        if !is_real(&self.stored) {
            return Ok(stored);
        }
        let numbers = stored.reinterpret(self.read_as.clone())?;
        let (scale, dtype) = (self.scale.as_ref(), self.dtype());
        match &self.time {
            Some(time) if scale.is_some() => {
                self.count_times(time, &unpack(numbers, &DataType::Float64, scale, &self.markers)?, &[])
            }
            Some(time) => self.count_times(time, &numbers, &self.markers),
            None => {
                let mut values =
                    if dtype.is_float() { unpack(numbers, &dtype, scale, &self.markers)? } else { numbers };
                if let Some(valid) =
                    self.valid.as_ref().filter(|valid| valid.needs_masking(&dtype, values.bytes()))
                {
                    valid.mask(&dtype, values.bytes_mut()?);
                }
                Ok(values)
            }
        }
    }

    fn may_be_missing(&self) -> bool {
        !self.markers.is_empty() || self.valid.as_ref().is_some_and(|valid| valid.masks)
    }

    fn count_times(&self, time: &TimeScale, numbers: &Values, markers: &[Number]) -> Result<Values> {
        let dtype = self.dtype();
        let is_unmarked = markers.is_empty() && self.scale.is_none() && self.stored.size() >= 4;
        let unwritten = missing::default_fill(&self.stored).filter(|_| is_unmarked);
        let markers = if is_unmarked { unwritten.as_slice() } else { markers };
        let count = |index| match numbers.number(index).filter(|number| !is_missing_time(*number, markers)) {
            None => Ok(i64::MIN),
            Some(number) => (time.count(number, self.tick))
                .ok_or_else(|| error!(Invalid, "the time {number} lies outside the range of {dtype}")),
        };
        let mut out = Buffer::zeroed(byte_count(numbers.shape(), size_of::<i64>())?)?;
        in_parts(bytemuck::cast_slice_mut::<u8, i64>(&mut out), |start, part| {
            part.iter_mut().zip(start..).try_for_each(|(out, index)| count(index).map(|count| *out = count))
        })?;
        Values::from_parts(dtype.clone(), numbers.shape(), out, Vec::new())
    }

    fn has_fractions(&self) -> bool {
        self.stored.is_float() || self.scale.is_some()
    }

    /// `float32` where it holds every stored number and the packing asks for no more.
    fn float_type(&self) -> DataType {
        let is_narrow = self.stored.size() <= 2 || self.stored == DataType::Float32;
        if is_narrow && self.scale.is_none_or(|scale| scale.is_single) {
            DataType::Float32
        } else {
            DataType::Float64
        }
    }
}

/// Gregorian times are dates to numpy. Others are durations since 1970, so that none passes for one.
pub fn time_type(calendar: Calendar, tick: i128) -> DataType {
    let code = TICKS.into_iter().find(|&(length, ..)| length <= tick).map_or("ns", |(_, code, _)| code);
    let unit = code.parse().expect("the codes of ticks are numpy's");
    if calendar.timeline() == Calendar::Gregorian {
        DataType::DateTime(unit)
    } else {
        DataType::TimeDelta(unit)
    }
}

pub(super) fn is_real(dtype: &DataType) -> bool {
    dtype.is_integer() || dtype.is_float()
}

/// xarray writes a missing time as numpy holds it, with no attribute to say so.
fn is_missing_time(number: Number, markers: &[Number]) -> bool {
    number.to_f64().is_nan()
        || number.to_f64() == missing::DEFAULT_FLOAT_FILL
        || number == Number::Integer(i64::MIN.into())
        || markers.contains(&number)
}

fn with_stated_sign(stored: &DataType, attributes: &Attributes) -> DataType {
    use DataType::*;
    const PAIRS: [(DataType, DataType); 4] =
        [(Int8, UInt8), (Int16, UInt16), (Int32, UInt32), (Int64, UInt64)];
    let pair = PAIRS.into_iter().find(|(signed, unsigned)| stored == signed || stored == unsigned);
    let truth = || Some((attributes.get("_Unsigned").ok()??.number()? != 0.0).to_string());
    match (pair, attributes::text(attributes, "_Unsigned").or_else(truth)) {
        (Some((_, unsigned)), Some(stated)) if stated.eq_ignore_ascii_case("true") => unsigned,
        (Some((signed, _)), Some(stated)) if stated.eq_ignore_ascii_case("false") => signed,
        _ => stored.clone(),
    }
}
