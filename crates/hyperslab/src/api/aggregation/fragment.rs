//! Opens a fragment, makes sure that it is the one that the aggregation means, and gives it in what
//! CF calls its canonical form: unpacked, with the aggregation's type, axes and missing value.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use bytes::Bytes;
use percent_encoding::percent_decode_str;

use super::variable::{Contents, Instructions};
use super::{CHECKED, DIMENSIONS, PACKING};
use crate::Result;
use crate::api::{Array, Dataset, Group, Item, OpenOptions, note_visit};
use crate::cf::{Packing, attributes};
use crate::domain::agreement::{Excerpt, Meaning, Reference, texts};
use crate::format::derived::{named_window, whole_axes};
use crate::layout::{Encoding, Layout, Order, Repr, Stored, Transform};
use crate::model::{Attributes, DataType, Pick, Region, Values};
use crate::runtime::{get_or_try_init, lock};
use crate::store::{Location, Origin};

/// The files that the variables of one aggregation have opened.
pub struct FragmentFiles {
    origin: Origin,
    options: OpenOptions,
    opened: Mutex<HashMap<(String, Option<Packing>), Dataset>>,
}

impl FragmentFiles {
    pub fn new(origin: Origin, options: OpenOptions) -> Self {
        Self { origin, options, opened: Mutex::default() }
    }

    pub fn close(&self) -> Result<()> {
        let opened = std::mem::take(&mut *lock(&self.opened));
        opened.values().map(Dataset::close).fold(Ok(()), Result::and)
    }

    fn open(&self, uri: &str, packing: Option<Packing>) -> Result<Dataset> {
        let key = (uri.to_owned(), packing);
        if let Some(known) = lock(&self.opened).get(&key) {
            return Ok(known.clone());
        }
        ensure!(!uri.is_empty(), Corrupt, "a fragment has no URI");
        let name = if uri.contains("://") { uri.into() } else { percent_decode_str(uri).decode_utf8_lossy() };
        let origin = self.origin.resolve(&name)?;
        let options = packing.into_iter().fold(self.options.clone(), OpenOptions::packing);
        let dataset = options.open_as_stored(origin.location.name(), origin)?;
        Ok(lock(&self.opened).entry(key).or_insert(dataset).clone())
    }

    fn note_visit(&self, fragment: &Array) {
        let count = lock(&self.opened).len();
        note_visit(&fragment.handle, count);
    }
}

/// The fragments of one variable.
pub struct Fragments {
    contents: Contents,
    dims: Vec<String>,
    dtype: DataType,
    /// Those of the variable, but for its packing, which applies to the aggregated numbers.
    attributes: Attributes,
    meaning: Meaning,
    packing: Option<Packing>,
    coordinates: Vec<Checked>,
    /// Whether a fragment's file must have each of the coordinates.
    is_strict: bool,
    files: Arc<FragmentFiles>,
    opened: Mutex<HashMap<Vec<u64>, Fragment>>,
}

/// A coordinate that the aggregation itself holds.
struct Checked {
    array: Array,
    /// Kept for the fragments that span all of it.
    whole: OnceLock<Reference>,
}

#[derive(Clone)]
struct Fragment {
    array: Array,
    from: Vec<Range<u64>>,
    transform: Option<Transform>,
}

impl Fragments {
    /// `counts` says how many fragments lie along each axis.
    pub fn new(
        scalar: &Array,
        instructions: &Instructions,
        counts: &[u64],
        files: &Arc<FragmentFiles>,
    ) -> Result<Self> {
        let (each, common) = match &instructions.contents {
            Contents::InFiles { uris, identifiers } => (uris, Some(identifiers)),
            Contents::Uniform(values) => (values, None),
        };
        for array in [each].into_iter().chain(common.filter(|array| !text_shape(array).is_empty())) {
            let (name, shape) = (array.name(), text_shape(array));
            ensure!(
                shape == counts,
                Corrupt,
                "{name} has the shape {shape:?}, and the map calls for {counts:?}"
            );
        }
        let mut attributes = scalar.attributes()?;
        attributes.retain(|name| !matches!(name, "scale_factor" | "add_offset"));
        let dims: Vec<String> = instructions.dimensions.iter().map(|one| one.name().to_owned()).collect();
        let listed = attributes::text(&attributes, CHECKED);
        let names =
            listed.as_ref().map_or_else(|| dims.clone(), |text| text.lines().map(str::to_owned).collect());
        let mut coordinates = Vec::new();
        for array in names.iter().filter_map(|name| scalar.nearby(name).transpose()) {
            let array = array?;
            if array.attributes()?.get(DIMENSIONS)?.is_none() {
                coordinates.push(Checked { array, whole: OnceLock::new() });
            }
        }
        Ok(Self {
            contents: instructions.contents.clone(),
            dims,
            dtype: scalar.dtype(),
            meaning: Meaning::new(scalar, &attributes)?,
            packing: attributes::text(&attributes, PACKING).map(|rule| rule.parse()).transpose()?,
            attributes,
            coordinates,
            is_strict: listed.is_some(),
            files: files.clone(),
            opened: Mutex::default(),
        })
    }

    /// Going by the first of them.
    pub fn is_remote(&self) -> bool {
        let Contents::InFiles { uris, .. } = &self.contents else { return false };
        let is_url = |uri: String| uri.contains("://") && !uri.starts_with("file:");
        matches!(self.files.origin.location, Location::Remote(_))
            || !uris.shape().contains(&0) && text_at(uris, &vec![0; self.dims.len()]).is_ok_and(is_url)
    }

    /// The fragment at a position among the fragments, which fills `place`.
    pub fn open(&self, position: &[u64], place: &[Range<u64>]) -> Result<Arc<Stored>> {
        let shape: Vec<u64> = place.iter().map(|range| range.end - range.start).collect();
        let (uris, identifiers) = match &self.contents {
            Contents::InFiles { uris, identifiers } => (uris, identifiers),
            Contents::Uniform(values) => return self.uniform(values, position, shape),
        };
        let known = lock(&self.opened).get(position).cloned();
        let Fragment { array, from, transform } = match known {
            Some(fragment) => fragment,
            None => {
                let file = self.files.open(&text_at(uris, position)?, self.packing)?;
                let fragment = self.find(&file, &text_at(identifiers, position)?, place, &shape);
                let fragment = fragment.map_err(|error| error.in_file(file.source_name()))?;
                lock(&self.opened).entry(position.to_vec()).or_insert(fragment).clone()
            }
        };
        self.files.note_visit(&array);
        Ok(named_window(
            array.source_name(),
            array.with_stored(Ok)?,
            &from,
            &shape,
            self.dtype.clone(),
            transform,
        ))
    }

    fn uniform(&self, values: &Array, position: &[u64], shape: Vec<u64>) -> Result<Arc<Stored>> {
        let stored = element_at(values, position)?;
        let value = match texts(&stored).and_then(|mut texts| texts.pop()) {
            Some(text) => {
                Values::from_strings(&[], [&text])?.cast(&DataType::FixedBytes(text.len().max(1)))?
            }
            None => self
                .transform(values, self.with_own_markers(values)?)?
                .map_or(Ok(stored.clone()), |transform| transform(stored))?,
        };
        ensure!(
            !value.dtype().is_variable(),
            Unsupported,
            "unique values of type {} cannot be read",
            value.dtype()
        );
        let (layout, fill) =
            (Layout::single(&shape, None, Encoding::plain(Order::C)), Bytes::copy_from_slice(value.bytes()));
        Ok(Arc::new(Stored::new(shape, value.dtype().clone(), Repr::Native, fill, layout)))
    }

    /// The attributes of unique values, among which the aggregation's own markers mean missing.
    fn with_own_markers(&self, values: &Array) -> Result<Attributes> {
        let mut attributes = values.attributes()?;
        for name in ["_FillValue", "missing_value"] {
            if let Some(marker) = self.attributes.get(name)? {
                let is_free = attributes.get(name)?.is_none();
                attributes.set(if is_free { name } else { "missing_value" }, marker.clone());
            }
        }
        Ok(attributes)
    }

    fn find(
        &self,
        file: &Dataset,
        identifier: &str,
        place: &[Range<u64>],
        shape: &[u64],
    ) -> Result<Fragment> {
        let (array, from) = match (file.find(identifier)?, split_box(identifier)) {
            (None, Some((path, from))) => (file.array(path)?, from),
            _ => file.array(identifier).map(|array| (array.clone(), whole_axes(&array.shape())))?,
        };
        let (own, dims) = (array.shape(), array.dims()?);
        let is_nested = own.is_empty() && array.attributes()?.get(DIMENSIONS)?.is_some();
        ensure!(!is_nested, Unsupported, "a fragment cannot be an aggregation itself");
        // A fragment may lack axes of length one, and may not turn them about.
        let is_inside =
            from.len() == own.len() && from.iter().zip(&own).all(|(range, length)| range.end <= *length);
        let long = from.iter().map(|range| range.end - range.start).filter(|&length| length != 1);
        let in_order =
            dims.iter().filter_map(|dim| self.dims.iter().position(|ours| ours == dim)).is_sorted();
        if !(is_inside
            && own.len() <= shape.len()
            && in_order
            && long.eq(shape.iter().copied().filter(|&n| n != 1)))
        {
            return Err(array.named(error!(
                Changed,
                "its axes are {dims:?} of {own:?}, and the index calls for {:?} of {shape:?}; make the index again",
                self.dims
            )));
        }
        for coordinate in &self.coordinates {
            if let Some(difference) = self.difference(coordinate, place, &array, &from)? {
                let path = coordinate.array.path();
                bail!(Changed, "{path} is not as the index has it: {difference}; make the index again");
            }
        }
        Ok(Fragment {
            transform: self
                .transform(&array, array.attributes_with_inherited()?)
                .map_err(|error| array.named(error))?,
            array,
            from,
        })
    }

    /// How a fragment's own coordinate differs from the aggregation's in its place.
    fn difference(
        &self,
        coordinate: &Checked,
        place: &[Range<u64>],
        fragment: &Array,
        from: &[Range<u64>],
    ) -> Result<Option<String>> {
        let own = match self.is_strict {
            true => Group::root(fragment.handle.clone()).find(coordinate.array.path())?,
            false => fragment.nearby(coordinate.array.name())?.map(Item::Array),
        };
        let Some(Item::Array(own)) = own else {
            return Ok(self.is_strict.then(|| "the file lacks it".to_owned()));
        };
        // Another writer may have given the aggregation its coordinates in other units.
        if !self.is_strict && Meaning::of(&own)?.clash(&Meaning::of(&coordinate.array)?).is_some() {
            return Ok(None);
        }
        let (ours, theirs) =
            (excerpt(&coordinate.array, &self.dims, place)?, excerpt(&own, &fragment.dims()?, from)?);
        match ours.picks.iter().map(Pick::len).eq(coordinate.array.shape()) {
            true => get_or_try_init(&coordinate.whole, || Reference::new(ours))?.difference(&theirs),
            false => Reference::new(ours)?.difference(&theirs),
        }
    }

    /// From a fragment's stored numbers to the aggregation's, unless they are the same.
    fn transform(&self, fragment: &Array, mut attributes: Attributes) -> Result<Option<Transform>> {
        if attributes::text(&attributes, "units").is_none() {
            for name in ["units", "calendar"] {
                self.attributes.get(name)?.into_iter().for_each(|value| attributes.set(name, value.clone()));
            }
        }
        let (own, target) = (Meaning::for_user(fragment, &attributes)?, self.meaning.clone());
        if let Some(clash) = target.clash(&own) {
            bail!(
                Unsupported,
                "{clash} in the aggregation and in this fragment, and units are not converted"
            );
        }
        if own.rules.agrees_with(&target.rules) {
            return Ok(None);
        }
        let marks = |name| {
            self.attributes
                .get(name)
                .is_ok_and(|found| found.is_some_and(|found| !found.number().is_some_and(f64::is_nan)))
        };
        let holds_decoded = self.dtype.is_float()
            && target.calendar().is_none()
            && !marks("_FillValue")
            && !marks("missing_value");
        Ok(Some(Arc::new(move |stored| {
            let values = own.decode(stored)?;
            if holds_decoded { Ok(values) } else { target.rules.encode(&values) }
        })))
    }
}

/// The cells of `array` that lie in a box of an array with these dimensions.
fn excerpt(array: &Array, dims: &[String], ranges: &[Range<u64>]) -> Result<Excerpt> {
    let pick = |(dim, length): (String, u64)| match dims
        .iter()
        .position(|other| *other == dim)
        .map(|axis| &ranges[axis])
    {
        Some(range) if range.end <= length => Pick::span(range.start, range.end - range.start),
        _ => Pick::span(0, length),
    };
    Excerpt::new(array.clone(), array.dims()?.into_iter().zip(array.shape()).map(pick).collect())
}

/// Takes apart `/t[0:2,0:90]`, by which our indexes name a part of an array.
fn split_box(identifier: &str) -> Option<(&str, Vec<Range<u64>>)> {
    let (path, ranges) = identifier.strip_suffix(']')?.rsplit_once('[')?;
    let range = |text: &str| {
        let (start, end) = text.split_once(':')?;
        Some(start.parse().ok()?..end.parse().ok()?).filter(|range: &Range<u64>| !range.is_empty())
    };
    Some((path, ranges.split(',').map(range).collect::<Option<_>>()?))
}

/// The shape without the axis along which netCDF-3 spells out a text.
fn text_shape(array: &Array) -> Vec<u64> {
    let mut shape = array.shape();
    shape.pop_if(|_| array.dtype() == DataType::FixedBytes(1));
    shape
}

/// The element for a fragment. An array without axes has one for all.
fn element_at(array: &Array, position: &[u64]) -> Result<Values> {
    let (shape, rank) = (array.shape(), text_shape(array).len());
    let spelled = shape[rank..].iter().map(|&width| Pick::span(0, width));
    array.read_region(&Region::outer(
        position[..rank].iter().map(|&at| Pick::span(at, 1)).chain(spelled).collect(),
    ))
}

fn text_at(array: &Array, position: &[u64]) -> Result<String> {
    let text = texts(&element_at(array, position)?).and_then(|mut texts| texts.pop());
    text.ok_or_else(|| array.named(error!(Corrupt, "it should hold text")))
}
