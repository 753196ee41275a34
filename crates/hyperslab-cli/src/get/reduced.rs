//! `get --reduce`: the cut is reduced, and the result is written in its place.

use std::cell::OnceCell;

use hyperslab::{Index, Query, Reduction, Selection};

use super::Job;
use crate::cut::{Cut, Pick};
use crate::failure::Result;
use crate::reader::Reader;
use crate::terminal;

impl Job {
    /// `query`, with the positions that the key and the stations choose.
    pub(super) fn whole_query(&self, mut query: Query, key: &Selection) -> Result<Query> {
        let (array, shape) = (&self.reader.array, self.reader.array.shape());
        let indices = key.indices(&shape)?.into_iter().zip(Selection::all().indices(&shape)?);
        for (axis, (dim, (index, whole))) in array.dims()?.iter().zip(indices).enumerate() {
            let index = self.cells_of_stations(axis).map_or(index, Index::List);
            if index != whole {
                query = query.index(dim, index);
            }
        }
        Ok(query)
    }

    /// The job that writes the whole result. Stations and dropped axes stay what they were.
    pub(super) fn reduced(&self, reduction: Reduction) -> Result<Self> {
        let bar = terminal::progress(u64::MAX);
        let result = reduction.run(|done, total| {
            bar.set_length(total);
            bar.set_position(done);
        })?;
        let (array, before) = (result.array(self.reader.array.path())?, self.reader.array.dims()?);
        let (dims, whole) = (array.dims()?, Selection::all().indices(&array.shape())?);
        if (0..before.len())
            .any(|axis| self.cells_of_stations(axis).is_some() && !dims.contains(&before[axis]))
        {
            return Err(
                self.refusal("a step over the area leaves no stations, so give --regions or --bbox instead")
            );
        }
        let mut cut = Cut { stations: self.cut.stations.clone(), ..Cut::default() };
        cut.loops.extend(cut.stations.as_ref().map(|_| self.cut.loops[0]));
        for (dim, whole) in dims.iter().zip(whole) {
            let axis = before.iter().position(|own| own == dim);
            match axis.map(|axis| (&self.cut.axes[axis], self.cells_of_stations(axis))) {
                Some(((_, pick), Some(cells))) => {
                    let place = |turn| cells.partition_point(|&cell| cell < pick.at(turn)) as i64;
                    cut.axes.push((0, Pick::List((0..cut.loops[0].turns).map(place).collect())));
                }
                Some(((along, _), None)) if !self.cut.loops[*along].is_kept => cut.push_axis(Index::At(0)),
                _ => cut.push_axis(whole),
            }
        }
        Ok(Self { reader: Reader::decoding(&array)?, cut, coordinates: OnceCell::new(), ..*self })
    }

    /// The positions along an axis at which some station lies, in order, if stations fix that axis.
    fn cells_of_stations(&self, axis: usize) -> Option<Vec<i64>> {
        let (0, Pick::List(positions)) = self.cut.stations.as_ref().map(|_| &self.cut.axes[axis])? else {
            return None;
        };
        Some(std::collections::BTreeSet::from_iter(positions).into_iter().copied().collect())
    }
}
