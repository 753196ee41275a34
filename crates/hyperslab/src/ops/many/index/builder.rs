//! Decides for each array of a join whether the index holds it, or points to its fragments.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexSet;

use super::draft::{Draft, FragmentGrid, Part};
use super::record::Recorder;
use crate::Result;
use crate::api::aggregation::{CHECKED, CHUNKS, DATA, DIMENSIONS, FILTERS, PACKING};
use crate::api::{Array, Dataset, Group, Item};
use crate::cf::{Role, zarr2_fill};
use crate::domain::agreement::{Meaning, is_spelled};
use crate::format::computed::Computed;
use crate::format::derived::whole_axes;
use crate::format::{GroupNode, Node, Object};
use crate::limits::{MAX_FRAGMENTS, MAX_GROUP_DEPTH};
use crate::model::{Attributes, DataType, Dimension, Values};
use crate::ops::many::array::Combined;
use crate::ops::many::files::Files;
use crate::ops::many::group::{JoinedGroup, labels_at};

/// An array that is not joined and has no more elements than this is copied into the index.
const MOST_COPIED: u64 = 1 << 16;

pub struct Builder<'a> {
    files: &'a Arc<Files>,
    whole: &'a Dataset,
    pub recorder: Recorder,
    /// The dimensions of the arrays that the index holds itself.
    pub copied_dims: HashSet<String>,
    seen: HashSet<u64>,
}

impl<'a> Builder<'a> {
    /// `whole` is the dataset that the files make.
    pub fn new(files: &'a Arc<Files>, whole: &'a Dataset, recorder: Recorder) -> Self {
        Self { files, whole, recorder, copied_dims: HashSet::new(), seen: HashSet::new() }
    }

    /// `above` holds the dimensions of the groups above, the nearest last.
    pub fn group(&mut self, file: usize, lead: Group, above: &[Dimension]) -> Result<Draft> {
        let depth = lead.path().matches('/').count();
        ensure!(depth <= MAX_GROUP_DEPTH, Limit, "groups are nested more than {MAX_GROUP_DEPTH} deep");
        let joined = JoinedGroup::new(self.files, file, lead.clone());
        let mut draft = Draft::new(joined.attributes()?, joined.dimensions()?);
        if joined.identity().is_some_and(|identity| !self.seen.insert(identity)) {
            return Ok(Draft::default());
        }
        for member in joined.members()? {
            let path = lead.path_of(&member.name);
            if let Some(labels) = labels_at(self.files, &path)? {
                self.copied_dims.insert(member.name.clone());
                draft.arrays.push((member.name, labels));
                continue;
            }
            if member.is_link {
                note!(path, "a link is left out");
                continue;
            }
            match self.files.lead(&path)? {
                Some((file, Item::Group(inner))) => {
                    let visible = [above, &draft.dimensions].concat();
                    draft.groups.push((member.name, self.group(file, inner, &visible)?));
                }
                Some((file, Item::Array(array))) => {
                    let node =
                        self.array(file, array, &mut draft, above).map_err(|error| error.in_object(&path))?;
                    draft.arrays.push((member.name, node));
                }
                None => {}
            }
        }
        Ok(draft)
    }

    fn array(&mut self, file: usize, lead: Array, draft: &mut Draft, above: &[Dimension]) -> Result<Node> {
        let combined = Combined::new(self.files, file, lead.clone())?;
        let array = Array::new(self.whole.handle.clone(), lead.path().to_owned(), combined.node());
        let array = array.unified()?.unwrap_or(array);
        array.with_stored(Ok)?;
        self.recorder.add(lead.path(), &combined)?;
        if self.is_copied(&lead, &array, &combined)? {
            self.copied_dims.extend(array.dims()?);
            return Ok(Node::Array(array.node));
        }
        let (grid, boxes) = self.fragments(file, &lead, &combined)?;
        let (dtype, mut attributes) = unpacked(&array)?;
        let dims = array
            .dims()?
            .into_iter()
            .zip(array.shape())
            .map(|(name, length)| draft.dimension(&name, length, above));
        attributes.set(DIMENSIONS, dims.collect::<Vec<_>>().join(" ").as_str().into());
        let data = draft.add_fragments(grid, lead.path(), &boxes)?;
        attributes.set(DATA, data.as_str().into());
        self.add_hints(&lead, &array, &mut attributes)?;
        let nothing = Values::from_bytes(dtype.clone(), &[], vec![0; dtype.size()])?;
        Ok(Node::Array(Arc::new(Computed::holding(&nothing, &[], attributes)?)))
    }

    /// What selecting needs is copied, and so is what no fragment could give.
    fn is_copied(&self, lead: &Array, array: &Array, combined: &Combined) -> Result<bool> {
        let (dtype, rank, attributes) = (array.dtype(), lead.shape().len(), lead.attributes()?);
        let count = array.shape().into_iter().fold(1, u64::saturating_mul);
        let (role, meaning) = (Role::of(lead.name(), &attributes), Meaning::of(array).ok());
        let is_coordinate = lead.dims()? == [lead.name()]
            || self.files.axes.iter().any(|axis| axis.coordinate.as_deref() == Some(lead.path()))
            || attributes.get("cf_role")?.is_some();
        let is_packed_time =
            meaning.is_some_and(|own| own.calendar().is_some() && own.rules.packing().is_some());
        let labels_cells = match combined {
            Combined::Repeated(_) => role.is_some() || count <= MOST_COPIED,
            Combined::Joined(_) => {
                rank == 1 && role.is_some() || rank == 2 && lead.bounded_coordinate()?.is_some()
            }
        };
        Ok(is_coordinate
            || labels_cells
            || rank == 0
            || count == 0
            || is_packed_time
            || is_spelled(&dtype)
            || dtype.is_variable())
    }

    /// With the grid comes each fragment's box, if that is not the whole of its array.
    fn fragments(&self, file: usize, lead: &Array, combined: &Combined) -> Result<(FragmentGrid, Vec<Part>)> {
        let uri = |file: usize| self.recorder.uri(self.files.list[file].number).to_owned();
        let Combined::Joined(joined) = combined else {
            let sizes = lead.shape().into_iter().map(|length| vec![length]).collect();
            return Ok((FragmentGrid { sizes, uris: vec![uri(file)] }, vec![None]));
        };
        let tiling = &joined.tiling;
        let mut sizes: Vec<Vec<u64>> = tiling.shape.iter().map(|&length| vec![length]).collect();
        for cuts in &tiling.cuts {
            sizes[cuts.position] = cuts.edges.windows(2).map(|pair| pair[1] - pair[0]).collect();
        }
        let count = sizes.iter().map(|sizes| sizes.len() as u64).fold(1, u64::saturating_mul);
        let (mut uris, mut boxes, mut position) = (Vec::new(), Vec::new(), vec![0; sizes.len()]);
        for mut number in 0..count as usize {
            ensure!((number as u64) < MAX_FRAGMENTS, Limit, "it has more than {MAX_FRAGMENTS} fragments");
            for (at, sizes) in position.iter_mut().zip(&sizes).rev() {
                (*at, number) = (number % sizes.len(), number / sizes.len());
            }
            let tile: Vec<usize> = tiling.cuts.iter().map(|cuts| position[cuts.position]).collect();
            let (holder, part) = tiling.owner_of(&tile)?;
            uris.push(uri(holder.file));
            boxes.push(Some(part).filter(|part| *part != whole_axes(&holder.array.shape())));
        }
        Ok((FragmentGrid { sizes, uris }, boxes))
    }

    fn add_hints(&self, lead: &Array, array: &Array, attributes: &mut Attributes) -> Result<()> {
        if let Some(chunks) = array.chunks() {
            attributes.set(CHUNKS, Values::new(&[chunks.len() as u64], &chunks)?.into());
        }
        let mut checked: IndexSet<String> =
            lead.frame()?.iter().map(|part| part.array.path().to_owned()).collect();
        let (dims, file) = (array.dims()?, Group::root(lead.handle.clone()));
        for path in self
            .files
            .axes
            .iter()
            .filter(|axis| dims.contains(&axis.name))
            .filter_map(|axis| axis.coordinate.as_ref())
        {
            checked.extend(file.contains(path)?.then(|| path.clone()));
        }
        let texts = [
            (FILTERS, array.filters().join(" ")),
            (
                PACKING,
                array.stated_packing(&lead.attributes()?).map(|rule| rule.to_string()).unwrap_or_default(),
            ),
            (CHECKED, Vec::from_iter(checked).join("\n")),
        ];
        texts
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .for_each(|(name, text)| attributes.set(name, text.as_str().into()));
        Ok(())
    }
}

/// The type and attributes of an aggregation variable. Readers unpack each fragment by its own
/// attributes, so packing here would be applied twice.
fn unpacked(array: &Array) -> Result<(DataType, Attributes)> {
    let (mut attributes, format) = (array.attributes()?, array.handle.opened.format);
    let rules = array.number_rules(&attributes)?;
    if rules.packing().is_none() && zarr2_fill(&array.node.description(), format).is_none() {
        return Ok((array.dtype(), attributes));
    }
    rules.strip(&mut attributes);
    attributes.set("_FillValue", Values::from(f64::NAN).cast(&rules.dtype())?.into());
    Ok((rules.dtype(), attributes))
}
