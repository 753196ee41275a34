//! The way back from values: to an array's stored numbers, and to attributes that CF readers follow.

use super::axis::number_at;
use super::calendar::{Calendar, SECOND};
use super::decoding::{Decoding, is_real};
use super::missing::{held_as, same_bits};
use super::packing::Packing;
use super::time::{TICKS, TimeScale};
use crate::Result;
use crate::model::{Attribute, Attributes, Buffer, DataType, Number, Values, byte_count};

/// The attributes that speak of stored numbers, and so are untrue of decoded ones.
const OF_STORED_NUMBERS: [&str; 5] =
    ["scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned"];
const OF_PACKED_NUMBERS: [&str; 3] = ["valid_range", "valid_min", "valid_max"];
/// What HDF4 writes beside its own rule. Some readers take it as a sign of that rule.
const OF_HDF4_PACKING: [&str; 3] = ["scale_factor_err", "add_offset_err", "calibrated_nt"];

impl Decoding {
    /// Stored elements from decoded values, whose times are in this array's calendar. A value that
    /// would not read back, to within half a step of the packing, is an error.
    pub fn encode(&self, values: &Values) -> Result<Values> {
        let from = values.dtype();
        let unit = match from {
            DataType::DateTime(unit) | DataType::TimeDelta(unit) => Some(*unit),
            _ => None,
        };
        if !is_real(&self.stored) || (unit.is_none() && self.time.is_none() && !is_real(from)) {
            return values.cast(&self.stored);
        }
        ensure!(
            unit.is_some() == self.time.is_some(),
            Invalid,
            "values of type {from} cannot become {}",
            self.dtype()
        );
        let mut out = Buffer::zeroed(byte_count(values.shape(), self.stored.size())?)?;
        for (index, element) in out.chunks_exact_mut(self.stored.size()).enumerate() {
            let value = values.number(index).filter(|number| !number.to_f64().is_nan());
            let number = match (self.time.as_ref().zip(unit), value) {
                (Some((time, unit)), Some(Number::Integer(count))) => {
                    let nanoseconds = time.calendar.nanoseconds(count as i64, unit);
                    nanoseconds.map(|nanoseconds| self.encode_time(time, nanoseconds)).transpose()?
                }
                (_, value) => value.map(|value| self.encode_number(value)).transpose()?,
            };
            let written =
                number.or_else(|| self.missing()).and_then(|number| number.write(&self.read_as, element));
            written.ok_or_else(|| {
                error!(Invalid, "a value is missing, and the target has no _FillValue for it")
            })?;
        }
        Values::from_parts(self.stored.clone(), values.shape(), out, Vec::new())
    }

    fn encode_number(&self, value: Number) -> Result<Number> {
        self.stored_number(value).ok_or_else(|| {
            let packed = if self.scale.is_some() { " packed as" } else { "" };
            error!(Invalid, "the value {value} does not fit the target, which is{packed} {}", self.read_as)
        })
    }

    fn encode_time(&self, time: &TimeScale, nanoseconds: i128) -> Result<Number> {
        let reads_back = |stored: &Number| {
            let number = self.scale.map_or(*stored, |scale| Number::Float(scale.unpack(stored.to_f64())));
            let holds =
                |(tick, ..): (i128, _, _)| time.count(number, tick).map(|count| i128::from(count) * tick);
            TICKS.into_iter().rev().take(2).map(holds).any(|read| read == Some(nanoseconds))
        };
        self.stored_number(time.number(nanoseconds)).filter(reads_back).ok_or_else(|| {
            let date = time.calendar.date_at(nanoseconds).map(|date| date.to_string()).unwrap_or_default();
            error!(Invalid, "the time {date} does not fit the target's units as {}", self.read_as)
        })
    }

    fn stored_number(&self, value: Number) -> Option<Number> {
        let packed = self.scale.map_or(value, |scale| {
            let packed = scale.pack(value.to_f64());
            Number::Float(if self.stored.is_integer() { packed.round() } else { packed })
        });
        same_bits(packed, &self.read_as, &self.read_as).filter(|stored| !self.markers.contains(stored))
    }

    fn missing(&self) -> Option<Number> {
        let numpy_time =
            self.time.as_ref().and_then(|_| held_as(Number::Integer(i64::MIN.into()), &self.read_as));
        let unmarked = if self.stored.is_float() { Some(Number::Float(f64::NAN)) } else { numpy_time };
        self.markers.first().copied().or(unmarked)
    }

    /// Rewrites attributes so that a reader who knows only CF decodes the stored numbers as we do:
    /// packing by CF's rule, and numbers in place of text.
    pub fn restate(&self, attributes: &mut Attributes) -> Result<()> {
        let is_text = |attributes: &Attributes, name| matches!(attributes.get(name), Ok(Some(found)) if found.text().is_some());
        if let Some(scale) = self.scale {
            let (factor, offset) = scale.in_cf_terms();
            for (name, term) in [("scale_factor", factor), ("add_offset", offset)] {
                if attributes.get(name)?.is_some() && (scale.rule != Packing::Cf || is_text(attributes, name))
                {
                    attributes.set(name, if scale.is_single { (term as f32).into() } else { term.into() });
                }
            }
            attributes.retain(|name| scale.rule == Packing::Cf || !OF_HDF4_PACKING.contains(&name));
        }
        for name in ["_FillValue", "missing_value"] {
            if is_real(&self.stored) && is_text(attributes, name) {
                let markers = attributes.get(name)?.map(|text| self.markers_in(text)).transpose()?.flatten();
                if let Some(markers) = markers {
                    attributes.set(name, markers);
                }
            }
        }
        Ok(())
    }

    /// The markers that an attribute spells, in the stored type.
    pub fn markers_in(&self, attribute: &Attribute) -> Result<Option<Attribute>> {
        let mut bytes = Vec::new();
        for number in super::missing::candidates(attribute, &self.read_as) {
            let element = &mut [0; 8][..self.stored.size()];
            if number.write(&self.read_as, element).or_else(|| number.write(&self.stored, element)).is_some()
            {
                bytes.extend_from_slice(element);
            }
        }
        let shape = match bytes.len() / self.stored.size() {
            0 => return Ok(None),
            1 => Vec::new(),
            count => vec![count as u64],
        };
        Ok(Some(Values::from_bytes(self.stored.clone(), &shape, bytes)?.into()))
    }

    /// Drops the attributes that are untrue of decoded values.
    pub fn strip(&self, attributes: &mut Attributes) {
        let is_converted = self.scale.is_some() || self.time.is_some() || self.stored != self.read_as;
        attributes.retain(|name| {
            let of_packing = OF_PACKED_NUMBERS.contains(&name) || OF_HDF4_PACKING.contains(&name);
            let of_times = self.time.is_some() && matches!(name, "units" | "calendar" | "actual_range");
            !(OF_STORED_NUMBERS.contains(&name) || (is_converted && of_packing) || of_times)
        });
    }
}

/// Adds the attributes under which `int64` counts of `tick` are the times that decoding gives.
pub fn describe_times(attributes: &mut Attributes, calendar: Calendar, tick: i128) {
    let unit =
        TICKS.into_iter().find(|&(length, ..)| length <= tick).map_or("nanoseconds", |(.., name)| name);
    attributes.set("units", format!("{unit} since 1970-01-01").as_str().into());
    attributes.set("calendar", calendar.to_string().as_str().into());
}

/// The nanoseconds, a second at most, in which times of this type can be counted.
pub fn tick_of(dtype: &DataType, calendar: Calendar) -> i128 {
    let (DataType::DateTime(unit) | DataType::TimeDelta(unit)) = dtype else { return SECOND };
    let step = calendar.nanoseconds(1, *unit).filter(|&step| step > 0).unwrap_or(1);
    whole_tick(step)
}

/// The nanoseconds of the coarsest unit, a second at most, of which so many are a whole number.
pub fn whole_tick(nanoseconds: i128) -> i128 {
    TICKS.into_iter().map(|(tick, ..)| tick).find(|tick| nanoseconds % tick == 0).unwrap_or(1)
}

/// Decoded times as `int64` counts of `tick`.
pub fn recount(times: &Values, calendar: Calendar, tick: i128) -> Result<Values> {
    let count = |position| match number_at(times, position, Some(calendar)).and_then(Number::whole) {
        Some(time) => i64::try_from(time / tick)
            .map_err(|_| error!(Invalid, "a time is too far from 1970 for the others' precision")),
        None => Ok(i64::MIN),
    };
    Values::new(times.shape(), &(0..times.len()).map(count).collect::<Result<Vec<_>>>()?)
}
