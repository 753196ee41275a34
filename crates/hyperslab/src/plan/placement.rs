//! Follows a part of a mosaic into the array behind one of its pieces.

use smallvec::SmallVec;

use super::{Dims, Lane, Part};
use crate::layout::Comb;

impl Part {
    /// The elements that lie in `place`, at their positions in a source of shape `source` from
    /// which `from` takes them. The part's own positions count from `origin`.
    pub fn through(&self, origin: &[u64], place: &[Comb], from: &[Comb], source: &[u64]) -> Self {
        assert!(self.rank() == origin.len() && self.rank() == place.len(), "the piece has the part's axes");
        assert_eq!(from.len(), source.len(), "the piece has the source's axes");
        let long_sides =
            |combs: &[Comb]| combs.iter().map(Comb::len).filter(|&len| len != 1).collect::<Dims>();
        let Self::Outer { lanes, base } = self else { return self.through_each(origin, place, from, source) };
        let ranks =
            lanes.iter().zip(origin).zip(place).map(|((lane, &origin), comb)| ranks_in(lane, origin, comb));
        let ranks = ranks.collect::<SmallVec<[Lane; 4]>>();
        if ranks.iter().any(|lane| lane.len() == 0) {
            return Self::from_points(source.len(), []);
        }
        let single_repeats = ranks.iter().zip(place).any(|(lane, comb)| comb.len() == 1 && lane.len() > 1);
        if long_sides(place) != long_sides(from) || single_repeats {
            let inside = Self::Outer { lanes: ranks, base: *base };
            let spans: Vec<Comb> = place.iter().map(|comb| Comb::span(0, comb.len())).collect();
            return inside.through_each(&vec![0; spans.len()], &spans, from, source);
        }
        let (single, long): (Vec<_>, Vec<_>) = ranks.iter().zip(place).partition(|(_, comb)| comb.len() == 1);
        let base = base + single.iter().map(|(lane, _)| lane.nth(0).1).sum::<i64>();
        let mut long = long.into_iter().map(|(lane, _)| lane);
        let only = Lane::from_pairs(vec![(0, 0)]);
        let lanes = from.iter().zip(source).map(|(comb, &length)| {
            let ranks = if comb.len() == 1 { None } else { long.next() };
            positions_in(ranks.unwrap_or(&only), comb).clip(0, length)
        });
        Self::Outer { lanes: lanes.collect(), base }
    }

    /// The general case, element by element.
    fn through_each(&self, origin: &[u64], place: &[Comb], from: &[Comb], source: &[u64]) -> Self {
        let follow = |(coords, to): (Dims, i64)| {
            let mut n = 0u128;
            for ((position, origin), comb) in coords.iter().zip(origin).zip(place) {
                n = n.checked_mul(comb.len().into())?.checked_add(comb.rank_of(position + origin)?.into())?;
            }
            let mut found = Dims::from_elem(0, from.len());
            for (position, comb) in found.iter_mut().zip(from).rev() {
                *position = comb.nth(n.checked_rem(comb.len().into())? as u64);
                n /= u128::from(comb.len());
            }
            let inside = n == 0 && found.iter().zip(source).all(|(position, length)| position < length);
            inside.then_some((found, to))
        };
        Self::from_points(source.len(), self.elements().filter_map(follow))
    }
}

/// The positions that lie on `comb`, numbered along it.
fn ranks_in(lane: &Lane, origin: u64, comb: &Comb) -> Lane {
    if comb.len() == 0 {
        return lane.clip(0, 0);
    }
    let end = comb.nth(comb.len() - 1).saturating_add(1);
    let start = comb.start.max(origin);
    let near = lane.clip(start - origin, end.saturating_sub(start));
    if is_span(comb) && start == comb.start {
        return near;
    }
    Lane::from_pairs(near.iter().filter_map(|(at, to)| Some((comb.rank_of(at + start)?, to))).collect())
}

/// The inverse of [`ranks_in`].
fn positions_in(ranks: &Lane, comb: &Comb) -> Lane {
    match *ranks {
        Lane::Steps { first, step, count, to, to_step } if is_span(comb) => {
            Lane::Steps { first: first + comb.start, step, count, to, to_step }
        }
        _ => Lane::from_pairs(ranks.iter().map(|(rank, to)| (comb.nth(rank), to)).collect()),
    }
}

fn is_span(comb: &Comb) -> bool {
    comb.count == 1 || comb.stride == comb.block
}
