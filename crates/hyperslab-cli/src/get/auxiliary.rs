//! `get --coords`: columns for the coordinates that label no axis, such as a curvilinear cell's place.

use std::ops::Range;

use hyperslab::{DataType, Index, Selection, Values};

use super::Job;
use super::column::Label;
use crate::cell::{Cell, Cells};
use crate::cut::{Cut, advance, slab_len};
use crate::failure::Result;
use crate::reader::{Reader, text_attribute};

pub struct Auxiliary {
    pub heading: String,
    /// The loops that it runs along, in order.
    pub loops: Vec<usize>,
    axes: Vec<usize>,
    reader: Reader,
}

/// An auxiliary coordinate's values within one slab.
pub struct Part {
    cells: Cells,
    turns: Vec<(usize, Range<u64>)>,
}

impl Job {
    /// The coordinates that are not among `labels`, if they were asked for.
    pub(super) fn auxiliaries(&self, labels: &[Label]) -> Result<Vec<Auxiliary>> {
        let mut found: Vec<Auxiliary> = Vec::new();
        if !self.adds_auxiliaries {
            return Ok(found);
        }
        let shown = labels.iter().filter_map(|label| label.coordinate.as_ref()).chain([&self.reader]);
        let shown: Vec<&str> = shown.map(|reader| reader.array.path()).collect();
        for (array, axes) in self.coordinates()?.iter() {
            let is_map =
                ["grid_mapping_name", "spatial_ref"].iter().any(|name| text_attribute(array, name).is_some());
            if is_map || shown.contains(&array.path()) {
                continue;
            }
            let mut loops: Vec<usize> = axes.iter().map(|&axis| self.cut.axes[axis].0).collect();
            loops.sort_unstable();
            loops.dedup();
            let mut headings = labels.iter().map(|it| &it.heading).chain(found.iter().map(|it| &it.heading));
            let is_taken = array.name() == self.name() || headings.any(|heading| heading == array.name());
            let heading = if is_taken { array.path() } else { array.name() }.to_owned();
            found.push(Auxiliary { heading, loops, axes: axes.to_vec(), reader: Reader::decoding(array)? });
        }
        Ok(found)
    }
}

impl Auxiliary {
    pub fn read(&self, cut: &Cut, slab: &[Range<u64>]) -> Result<Part> {
        let mut own: Vec<Range<u64>> = vec![0..1; slab.len()];
        self.loops.iter().for_each(|&along| own[along] = slab[along].clone());
        let mut turns: Vec<u64> = own.iter().map(|turns| turns.start).collect();
        let mut positions = vec![Vec::new(); self.axes.len()];
        for _ in 0..slab_len(&own) {
            for (list, (along, pick)) in
                positions.iter_mut().zip(self.axes.iter().map(|&axis| &cut.axes[axis]))
            {
                list.push(pick.at(turns[*along]));
            }
            advance(&mut turns, &own);
        }
        let mut values = self.reader.values(&Selection::outer(positions.into_iter().map(Index::Points)))?;
        // netCDF spells out a text along a last axis.
        if let (DataType::FixedBytes(1), &[count, length]) = (values.dtype(), values.shape())
            && length > 0
        {
            values =
                Values::from_bytes(DataType::FixedBytes(length as usize), &[count], values.bytes().to_vec())?;
        }
        let turns = self.loops.iter().map(|&along| (along, slab[along].clone())).collect();
        Ok(Part { cells: self.reader.cells_of(values)?, turns })
    }
}

impl Part {
    /// The value at these turns of all loops.
    pub fn get(&self, turns: &[u64]) -> Cell {
        let place = |index, (along, own): &(usize, Range<u64>)| {
            index * (own.end - own.start) + turns[*along] - own.start
        };
        self.cells.get(self.turns.iter().fold(0, place) as usize)
    }

    /// Its values in C order.
    pub fn all(&self) -> impl Iterator<Item = Cell> {
        let count: u64 = self.turns.iter().map(|(_, own)| own.end - own.start).product();
        (0..count as usize).map(|index| self.cells.get(index))
    }
}
