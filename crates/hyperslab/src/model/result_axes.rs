//! A selection seen from its result, so that any box of the result can be read on its own.

use super::region::outer_region;
use super::selection::Form;
use super::{Index, Pick, Picks, Region, Selection, element_count, zeroed_vec};
use crate::Result;

pub struct ResultAxes {
    /// One for each axis of the array.
    pub picks: Vec<Pick>,
    /// The axis of the result that each pick runs along. A single position may have none.
    pub along: Vec<Option<usize>>,
    pub shape: Vec<u64>,
    /// The first axis of the result runs over points.
    pub has_points: bool,
}

impl Selection {
    pub(crate) fn result_axes(&self, shape: &[u64]) -> Result<ResultAxes> {
        match &self.0 {
            Form::Key(key) | Form::Outer(key)
                if key.iter().any(|index| matches!(index, Index::Points(_))) =>
            {
                let (region, point_axes) = outer_region(key, shape)?;
                ResultAxes::with_points(region, &point_axes)
            }
            _ => self.region(shape).map(|region| ResultAxes::of(region, &[])),
        }
    }
}

impl ResultAxes {
    /// `region` has the shape of the other axes alone.
    pub(super) fn with_points(region: Region, point_axes: &[usize]) -> Result<Self> {
        let mut axes = Self::of(region, point_axes);
        let count = axes.picks[point_axes[0]].len();
        let are_alike = point_axes.iter().all(|&axis| axes.picks[axis].len() == count);
        ensure!(are_alike, Selection, "the lists of points differ in length");
        for (axis, along) in axes.along.iter_mut().enumerate() {
            *along = if point_axes.contains(&axis) { Some(0) } else { along.map(|other| other + 1) };
        }
        axes.shape.insert(0, count);
        Ok(Self { has_points: true, ..axes })
    }

    fn of(Region { picks, shape }: Region, left_out: &[usize]) -> Self {
        match picks {
            // Axes of length one aside, the result has the axes of the array in their order.
            Picks::Outer(picks) => {
                let mut long = (0..shape.len()).filter(|&axis| shape[axis] != 1);
                let is_long = |axis: usize| picks[axis].len() != 1 && !left_out.contains(&axis);
                let along =
                    (0..picks.len()).map(|axis| if is_long(axis) { long.next() } else { None }).collect();
                Self { picks, along, shape, has_points: false }
            }
            Picks::Points(lists) => {
                let along = vec![Some(0); lists.len()];
                Self { picks: lists.into_iter().map(Pick::List).collect(), along, shape, has_points: true }
            }
        }
    }

    /// Fails if an array that is now of this shape no longer has all the elements.
    pub fn check_inside(&self, shape: &[u64]) -> Result<()> {
        let is_inside =
            |(pick, &length): (&Pick, &u64)| pick.bounds().is_none_or(|bounds| bounds.end <= length);
        let fits = self.picks.len() == shape.len() && self.picks.iter().zip(shape).all(is_inside);
        ensure!(fits, Changed, "it has shrunk to {shape:?} since the first block");
        Ok(())
    }

    pub(super) fn whole(&self) -> Result<Region> {
        self.region(&vec![0; self.shape.len()], &self.shape)
    }

    /// The elements of the box of the result that starts at `origin`.
    pub fn region(&self, origin: &[u64], counts: &[u64]) -> Result<Region> {
        let part = |(pick, along): (&Pick, &Option<usize>)| match *along {
            Some(axis) => pick.part(origin[axis], counts[axis]),
            None => pick.clone(),
        };
        let picks: Vec<Pick> = self.picks.iter().zip(&self.along).map(part).collect();
        if !self.has_points {
            return Ok(Region { picks: Picks::Outer(picks), shape: counts.to_vec() });
        }
        // Every element is listed, so that one read opens each file and decodes each chunk once.
        let list = |(pick, along): (&Pick, &Option<usize>)| {
            let mut positions = zeroed_vec::<u64>(element_count(counts)?)?;
            let repeats = element_count(along.map_or(counts, |axis| &counts[axis + 1..]))?;
            for (run, n) in positions.chunks_mut(repeats.max(1)).zip((0..pick.len()).cycle()) {
                run.fill(pick.nth(n));
            }
            Ok(positions)
        };
        let lists = picks.iter().zip(&self.along).map(list).collect::<Result<_>>()?;
        Ok(Region { picks: Picks::Points(lists), shape: counts.to_vec() })
    }
}
