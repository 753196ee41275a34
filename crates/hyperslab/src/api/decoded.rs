//! An array's values as the CF conventions give them: unpacked, with NaN where they are missing,
//! and times as dates.

use std::fmt;

use super::Array;
use crate::Result;
use crate::cf::{Calendar, Decoding, Packing, Role, attributes};
use crate::model::{Attributes, DataType, Selection, Values, element_count};

/// The most times that are read to choose their unit.
const MOST_TIMES_SEEN: usize = 1 << 22;

/// An array that reads as decoded values.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// let array = hyperslab::open(path)?.array("t2m")?;
/// let kelvin = array.decoded()?.read::<f64>(&hyperslab::select![0, 45, ..3])?;
/// assert_eq!(kelvin.len(), 3);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Decoded {
    /// The array whose stored numbers the rules speak of.
    pub(crate) array: Array,
    pub(crate) rules: Decoding,
}

impl Array {
    /// The values that the stored numbers stand for. It honours `_Unsigned`, `_FillValue`,
    /// `missing_value`, `scale_factor`, `add_offset`, and `units` and `calendar` of times. Values outside
    /// the valid range stay, with a note, unless [`valid_range`](crate::OpenOptions::valid_range) is set.
    ///
    /// # Errors
    ///
    /// Attributes of packing or time that cannot be read, are malformed or are ambiguous.
    pub fn decoded(&self) -> Result<Decoded> {
        self.decoding(true)
    }

    /// As [`Self::decoded`], with no note of the valid range, for values that the user does not get.
    pub(crate) fn decoded_quietly(&self) -> Result<Decoded> {
        self.decoding(false)
    }

    fn decoding(&self, announces_invalid: bool) -> Result<Decoded> {
        let array = self.unified()?.unwrap_or_else(|| self.clone());
        let attributes = array.attributes_with_inherited()?;
        let mut rules = array.number_rules(&attributes)?.with_times(&attributes);
        let masks = self.masks_invalid();
        if masks || announces_invalid {
            rules = rules.and_then(|rules| rules.with_valid_range(&attributes, self.path(), masks));
        }
        let mut rules = rules.map_err(|error| self.named(error))?;
        if rules.unit_depends_on_values() {
            let is_small = element_count(&array.shape()).is_ok_and(|count| count <= MOST_TIMES_SEEN);
            rules.fit_unit(is_small.then(|| array.read_values(&Selection::all())).transpose()?.as_ref());
        }
        Ok(Decoded { array, rules })
    }

    /// Where files that were opened as one differ in packing or time units, this array cannot be
    /// read as stored. The result can: it holds the decoded values, with attributes that say so.
    /// It is `None` where one set of attributes decodes all of the array.
    ///
    /// ```no_run
    /// let time = hyperslab::open_many(["daily/*.nc"], None)?.array("time")?;
    /// let counts = time.unified()?.unwrap_or(time).read_values(&hyperslab::Selection::all())?;
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the files differ in their grids, units or calendars.
    pub fn unified(&self) -> Result<Option<Self>> {
        let node = self.handle.reading(self.path(), || self.node.unified())?;
        Ok(node.map(|node| Self::new(self.handle.clone(), self.path().to_owned(), node)))
    }

    /// The attributes under which a reader who knows only CF gets the values of [`Self::decoded`] from
    /// the stored numbers: HDF4's packing is restated, and numbers that are written as text are parsed.
    ///
    /// # Errors
    ///
    /// Attributes of packing that cannot be read, are malformed or are ambiguous.
    pub fn cf_attributes(&self) -> Result<Attributes> {
        let mut attributes = self.attributes()?;
        self.number_rules(&attributes)?.restate(&mut attributes).map_err(|error| self.named(error))?;
        Ok(attributes)
    }

    /// The rules for numbers alone, which hold even where times cannot be decoded.
    pub(crate) fn number_rules(&self, attributes: &Attributes) -> Result<Decoding> {
        let (format, rule) = (self.handle.opened.format, self.stated_packing(attributes));
        Decoding::new(&self.node.description(), attributes, format, rule).map_err(|error| self.named(error))
    }

    pub(crate) fn masks_invalid(&self) -> bool {
        self.handle.stated.get().is_some_and(|stated| stated.valid_range)
    }

    pub(crate) fn stated_packing(&self, attributes: &Attributes) -> Option<Packing> {
        self.handle.stated.get()?.packing_of(self.path(), attributes)
    }

    /// The bounds of a time need not repeat its `units` and `calendar`.
    pub(crate) fn attributes_with_inherited(&self) -> Result<Attributes> {
        let mut own = attributes::with_calendar(self.attributes()?);
        let lacks = |own: &Attributes, name| attributes::text(own, name).is_none();
        if self.node.description().shape.last() == Some(&2)
            && (lacks(&own, "units") || lacks(&own, "calendar"))
            && let Some(parent) = self.bounded_coordinate()?
        {
            let mut parent = attributes::with_calendar(parent.attributes()?);
            for attributes in [&own, &parent] {
                attributes::require_readable(attributes, &["units", "calendar"])?;
            }
            if lacks(&parent, "calendar") && Role::of("", &parent) == Some(Role::Time) {
                parent.set("calendar", "standard".into());
            }
            for name in ["units", "calendar"] {
                if let Some(text) = attributes::text(&parent, name).filter(|_| lacks(&own, name)) {
                    own.set(name, text.as_str().into());
                }
            }
        }
        Ok(own)
    }

    pub(crate) fn named(&self, error: crate::Error) -> crate::Error {
        self.handle.naming(self.path(), error)
    }
}

impl Decoded {
    /// The type of the values. Times in the standard and Gregorian calendars are [`DataType::DateTime`],
    /// and others are [`DataType::TimeDelta`] since 1970-01-01. [`Calendar::date`] turns either into dates.
    pub fn dtype(&self) -> DataType {
        self.rules.dtype()
    }

    /// The calendar, if the values are times.
    pub fn calendar(&self) -> Option<Calendar> {
        self.rules.calendar()
    }

    /// The rule in force, if the array is packed.
    pub fn packing(&self) -> Option<Packing> {
        self.rules.packing()
    }

    /// Reads a coordinate. HDF4 holds some as tables of one field.
    pub(crate) fn read_labels(&self, selection: &Selection) -> Result<Values> {
        let values = self.read_values(selection)?;
        match values.dtype() {
            DataType::Compound(fields) if fields.len() == 1 => values.field(fields[0].name()),
            _ => Ok(values),
        }
    }

    /// The numbers that this array would store for decoded values. One that does not fit is an error.
    pub(crate) fn encode(&self, values: &Values) -> Result<Values> {
        self.rules.encode(values).map_err(|error| self.array.named(error))
    }
}

impl fmt::Debug for Decoded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Decoded({} from {:?})", self.dtype(), self.array)
    }
}
