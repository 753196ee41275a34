//! An array as all the files hold it together.

use std::sync::{Arc, OnceLock};

use super::axis::{JoinedAxis, Nature, axes_in};
use super::files::{Files, Likeness};
use super::tiling::{Holder, Tiling};
use super::unity::{Variant, unify};
use crate::api::Array;
use crate::domain::FramePart;
use crate::domain::agreement::is_spelled;
use crate::format::computed::Computed;
use crate::format::{ArrayNode, Object};
use crate::layout::Stored;
use crate::model::{Attributes, Description};
use crate::runtime::get_or_try_init;
use crate::{Error, Result};

pub enum Combined {
    Repeated(Arc<Repeated>),
    Joined(Arc<Joined>),
}

impl Combined {
    /// `lead` is the array in the first file that has it, which has the number `file`.
    pub fn new(files: &Arc<Files>, file: usize, lead: Array) -> Result<Self> {
        let axes = axes_of(files, file, &lead)?;
        Ok(match axes.is_empty() {
            true => Self::Repeated(Arc::new(Repeated {
                files: files.clone(),
                lead,
                attributes: OnceLock::new(),
                checked: OnceLock::new(),
            })),
            false => Self::Joined(Arc::new(Joined::new(files, lead, axes)?)),
        })
    }

    pub fn node(&self) -> Arc<dyn ArrayNode> {
        match self {
            Self::Repeated(repeated) => repeated.clone(),
            Self::Joined(joined) => joined.clone(),
        }
    }

    /// The numbers of the files that hold it.
    pub fn holders(&self) -> Result<Vec<usize>> {
        match self {
            Self::Repeated(repeated) => repeated.holders(),
            Self::Joined(joined) => Ok(joined.tiling.holders.iter().map(|holder| holder.file).collect()),
        }
    }
}

fn axes_of(files: &Files, file: usize, array: &Array) -> Result<Vec<(usize, Arc<JoinedAxis>)>> {
    let group = array.path().rsplit_once('/').map_or("", |(group, _)| group);
    let axes = axes_in(&files.axes_for(file, group)?, file, array)?;
    // A level that all members share stays a scalar, as other programs expect it.
    let may_stay =
        !axes.is_empty() && array.shape().is_empty() && axes.iter().all(|(_, axis)| axis.is_named());
    let stays = may_stay && array.is_level_or_name()? && !files.likeness(array)?.contains(&Likeness::Other);
    Ok(if stays { Vec::new() } else { axes })
}

/// An array without a joined dimension, which every file that has it repeats.
pub struct Repeated {
    lead: Array,
    files: Arc<Files>,
    attributes: OnceLock<Attributes>,
    checked: OnceLock<()>,
}

impl Repeated {
    fn holders(&self) -> Result<Vec<usize>> {
        let likeness = self.files.likeness(&self.lead)?;
        Ok((0..likeness.len()).filter(|&file| likeness[file] != Likeness::Absent).collect())
    }
}

impl Object for Repeated {
    fn attributes(&self) -> Result<Attributes> {
        get_or_try_init(&self.attributes, || {
            self.files.covering_all(self.lead.path(), self.lead.attributes()?)
        })
        .cloned()
    }
}

impl ArrayNode for Repeated {
    fn description(&self) -> Arc<Description> {
        self.lead.node.description()
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        self.lead.node.dimension_names()
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        get_or_try_init(&self.checked, || {
            let holders = self.holders()?;
            check_positions(&self.files, &self.lead, &holders)?;
            self.files.require_same(&self.lead, &holders)?;
            check_frame(&self.files, &self.lead, &holders)
        })?;
        self.lead.with_stored(Ok)
    }
}

pub struct Joined {
    pub tiling: Arc<Tiling>,
    description: Arc<Description>,
    dims: Vec<Option<String>>,
    /// Those of the first holder.
    attributes: Attributes,
    /// One for each holder.
    variants: Vec<Option<Box<Variant>>>,
    /// The first way in which a file does not fit. It shows when the array is read.
    misfit: Option<Error>,
    reading: OnceLock<Result<Reading>>,
}

/// The ways in which a joined array can be read.
struct Reading {
    attributes: Attributes,
    stored: Result<Arc<Stored>>,
    unified: Option<Arc<Computed>>,
}

impl Joined {
    /// Looks at the array in each file, once.
    fn new(files: &Arc<Files>, lead: Array, mut axes: Vec<(usize, Arc<JoinedAxis>)>) -> Result<Self> {
        let (mut attributes, own_dims) = (lead.attributes_with_inherited()?, lead.stated_dims()?);
        let new_axes = axes.iter().filter(|(_, axis)| axis.is_new()).count();
        // Text is as wide as each file needs, under a name that may say so.
        let last = (new_axes + lead.shape().len()).checked_sub(1);
        let is_text = is_spelled(&lead.dtype()) && axes.iter().all(|(position, _)| Some(*position) != last);
        let compared_dims = &own_dims[..own_dims.len().saturating_sub(is_text.into())];
        let seen = files.map(|file, own| {
            let Some(array) = own.array(lead.path())? else { return Ok(None) };
            let variant = Variant::of(&array, (&lead, &attributes))?;
            let misfit = check_dims(&lead, compared_dims, &array).err();
            Ok(Some((Holder { file, array }, variant, misfit)))
        })?;
        let (mut holders, mut variants, mut misfit) = (Vec::new(), Vec::new(), None);
        for (holder, variant, fault) in seen.into_iter().flatten() {
            holders.push(holder);
            variants.push(variant);
            misfit = misfit.or(fault);
        }
        for (position, axis) in axes.iter_mut().filter(|(_, axis)| axis.nature == Nature::Undefined) {
            *axis = Arc::new(by_own_lengths(files, &holders, &axis.name, *position - new_axes)?);
        }

        let width = |holder: &&Holder| holder.array.shape().last().copied();
        let widest = is_text.then(|| holders.iter().rev().max_by_key(width)).flatten();
        let model = widest.map_or(&lead, |holder| &holder.array);
        let description = joined_description(&model.node.description(), &axes, new_axes);
        let new_dims = axes[..new_axes].iter().map(|(_, axis)| Some(axis.name.clone()));
        let dims = new_dims.chain(model.stated_dims()?).collect();
        let check = |holder| check_shape(holder, model, &description.shape, &axes, is_text).err();
        let misfit = holders.iter().find_map(check).or(misfit);
        // One file's least and greatest value are not those of all.
        attributes.retain(|name| name != "actual_range");
        let tiling = Arc::new(Tiling::new(files.clone(), holders, description.shape.clone(), axes)?);
        Ok(Self {
            tiling,
            description: description.into(),
            dims,
            attributes,
            variants,
            misfit,
            reading: OnceLock::new(),
        })
    }

    fn reading(&self) -> Result<&Reading> {
        let lasting = || match self.prepare() {
            Err(error) if error.is_of_the_machine() => Err(error),
            reading => Ok(reading),
        };
        get_or_try_init(&self.reading, lasting)?.as_ref().map_err(Clone::clone)
    }

    fn prepare(&self) -> Result<Reading> {
        let Tiling { files, holders, .. } = &*self.tiling;
        let used = self.tiling.used_holders();
        let numbers: Vec<usize> = used.iter().map(|&number| holders[number].file).collect();
        if let Some(&first) = used.first() {
            check_positions(files, &holders[first].array, &numbers)?;
            check_frame(files, &holders[first].array, &numbers)?;
        }
        if let Some(misfit) = &self.misfit {
            return Err(misfit.clone());
        }
        let (mut attributes, stored) =
            (self.attributes.clone(), self.tiling.stored(self.description.dtype.clone(), Vec::new()));
        let Some(unity) = unify(&self.tiling, &self.variants, &mut attributes)? else {
            return Ok(Reading { attributes, stored: Ok(stored), unified: None });
        };
        let fill_value = unity.attributes.get("_FillValue")?.and_then(|fill| fill.values().cloned());
        let unified = Arc::new(Computed {
            stored: self.tiling.stored(unity.dtype.clone(), unity.transforms),
            description: Arc::new(Description {
                dtype: unity.dtype,
                fill_value,
                ..(*self.description).clone()
            }),
            dims: self.dims.clone(),
            attributes: unity.attributes,
        });
        Ok(match unity.conflict {
            // The first file's packing is not shown where it is untrue of the others.
            Some(conflict) => Reading {
                attributes: unified.attributes.clone(),
                stored: Err(error!(Invalid, "{conflict}")),
                unified: Some(unified),
            },
            None => Reading { attributes, stored: Ok(stored), unified: Some(unified) },
        })
    }
}

impl Object for Joined {
    fn attributes(&self) -> Result<Attributes> {
        match self.reading() {
            Err(error) if error.is_of_the_machine() => Err(error),
            reading => Ok(reading.map_or(&self.attributes, |reading| &reading.attributes).clone()),
        }
    }
}

impl ArrayNode for Joined {
    fn description(&self) -> Arc<Description> {
        self.description.clone()
    }

    fn dimension_names(&self) -> Result<Vec<Option<String>>> {
        Ok(self.dims.clone())
    }

    fn stored(&self) -> Result<Arc<Stored>> {
        self.reading()?.stored.clone()
    }

    fn unified(&self) -> Result<Option<Arc<dyn ArrayNode>>> {
        Ok(self.reading()?.unified.clone().map(|unified| unified as _))
    }
}

/// Fails unless the files with these numbers agree on what the cells of `array`, which is in the
/// first of them, stand for.
fn check_frame(files: &Files, array: &Array, numbers: &[usize]) -> Result<()> {
    let [file, .., last] = *numbers else { return Ok(()) };
    let mut frame = array.frame()?;
    // A coordinate that only later files have says nothing of the first.
    if let Some(other) = files.list[last].array(array.path())? {
        for axis in 0..array.shape().len().min(other.shape().len()) {
            if array.dimension_coordinate(axis)?.is_none() {
                frame.extend(
                    other.dimension_coordinate(axis)?.map(|array| FramePart { array, is_binding: true }),
                );
            }
        }
    }
    for part in frame {
        if files.joining.excludes(part.array.path()) || !axes_of(files, file, &part.array)?.is_empty() {
            continue;
        }
        match files.require_same(&part.array, numbers) {
            Err(error) if !part.is_binding && !error.is_of_the_machine() => note!(array.path(), "{error}"),
            compared => compared?,
        }
    }
    Ok(())
}

/// Fails if `array` counts positions along an axis that the files with these numbers share out.
fn check_positions(files: &Files, array: &Array, numbers: &[usize]) -> Result<()> {
    let mut shared = files.axes.iter().filter(|axis| numbers.len() > 1 && !axis.is_new());
    shared.try_for_each(|axis| array.check_may_join_along(&axis.name))
}

fn check_dims(lead: &Array, dims: &[Option<String>], array: &Array) -> Result<()> {
    for (ours, theirs) in dims.iter().zip(array.stated_dims()?).filter_map(|(a, b)| a.as_ref().zip(b)) {
        let (a, b) = (lead.source_name(), array.source_name());
        ensure!(*ours == theirs, Invalid, "an axis is {ours:?} in {a}, and {theirs:?} in {b}");
    }
    Ok(())
}

fn check_shape(
    holder: &Holder,
    model: &Array,
    joined: &[u64],
    axes: &[(usize, Arc<JoinedAxis>)],
    is_text: bool,
) -> Result<()> {
    let (own, mut expected) = (holder.array.shape(), joined.to_vec());
    let (ours, theirs) = (model.source_name(), holder.array.source_name());
    for (position, axis) in axes {
        expected[*position] = axis.length_in(holder.file);
        let has_place = !axis.is_new() || expected[*position] > 0;
        ensure!(
            has_place,
            Invalid,
            "{ours} has a place along {:?}, and {theirs}, which holds it too, has none",
            axis.name
        );
    }
    expected.drain(..axes.iter().filter(|(_, axis)| axis.is_new()).count());
    let compared = own.len().saturating_sub(is_text.into());
    let fits = own.len() == expected.len() && own[..compared] == expected[..compared];
    ensure!(
        fits,
        Invalid,
        "the grids differ: its shape in {theirs} is {own:?}, and {ours} calls for {expected:?}"
    );
    Ok(())
}

fn by_own_lengths(files: &Files, holders: &[Holder], name: &str, axis: usize) -> Result<JoinedAxis> {
    let lacking =
        (0..files.list.len()).find(|&file| holders.get(file).is_none_or(|holder| holder.file != file));
    if let Some(file) = lacking {
        bail!(Invalid, "it is not in {}", files.list[file].name());
    }
    let lengths = holders.iter().map(|holder| holder.array.shape().get(axis).copied().unwrap_or(0));
    JoinedAxis::counted(name.to_owned(), &files.list, lengths)
}

fn joined_description(own: &Description, axes: &[(usize, Arc<JoinedAxis>)], new_axes: usize) -> Description {
    let mut joined = own.clone();
    joined.max_shape.splice(..0, vec![Some(1); new_axes]);
    for lengths in
        [Some(&mut joined.shape), joined.chunks.as_mut(), joined.shards.as_mut()].into_iter().flatten()
    {
        lengths.splice(..0, vec![1; new_axes]);
    }
    for (position, axis) in axes {
        joined.shape[*position] = axis.placement.length;
        joined.max_shape[*position] = joined.max_shape[*position].map(|_| axis.placement.length);
    }
    joined
}
