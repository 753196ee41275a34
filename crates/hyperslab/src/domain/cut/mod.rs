//! Cuts several arrays together, so that what is left is a valid dataset.
//!
//! A query chooses positions along dimensions, and every array on a dimension follows. Then whatever
//! depends on positions is put right: staggered partners, the indices of ragged arrays, gathered
//! lists and meshes, longitudes across a seam, and attributes that state an extent.

mod choose;
mod extents;
mod longitudes;
mod mesh;
mod piece;
mod ragged;
mod staggering;

use indexmap::IndexMap;

use self::piece::Piece;
use super::Query;
use crate::model::Pick;
use crate::{Array, Result};

pub struct Cut {
    /// Each array, amended where the cut makes it untrue, and the positions that are kept of its axes.
    pub parts: Vec<(Array, Vec<Pick>)>,
    /// How the names of the groups' attributes start that the cut makes untrue.
    pub outdated: Vec<&'static str>,
}

/// A dimension, told apart from others of its name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Dim {
    /// The group that defines it, or the array's own path if the axis has no name.
    scope: String,
    name: String,
    length: u64,
}

struct Cutter {
    pieces: Vec<Piece>,
    /// A dimension that is not here stays whole.
    kept: IndexMap<Dim, Pick>,
}

impl Query {
    /// A term that no array knows is an error.
    pub(crate) fn cut(&self, arrays: &[Array]) -> Result<Cut> {
        if self.terms.is_empty() {
            let whole = |array: &Array| {
                let picks = array.shape().into_iter().map(|length| Pick::span(0, length)).collect();
                Ok((array.unified()?.unwrap_or_else(|| array.clone()), picks))
            };
            return Ok(Cut { parts: arrays.iter().map(whole).collect::<Result<_>>()?, outdated: Vec::new() });
        }
        let mut cutter =
            Cutter { pieces: arrays.iter().map(Piece::new).collect::<Result<_>>()?, kept: IndexMap::new() };
        cutter.choose(self)?;
        cutter.follow_ragged_arrays()?;
        cutter.follow_meshes()?;
        cutter.unwrap_longitudes()?;
        let outdated = cutter.restate_extents()?;
        let picks: Vec<Vec<_>> = cutter
            .pieces
            .iter()
            .map(|piece| piece.dims.iter().map(|dim| cutter.pick(dim)).collect())
            .collect();
        let arrays = cutter.pieces.into_iter().map(Piece::amended).collect::<Result<Vec<_>>>()?;
        Ok(Cut { parts: arrays.into_iter().zip(picks).collect(), outdated })
    }
}

impl Cutter {
    fn pick(&self, dim: &Dim) -> Pick {
        self.kept.get(dim).cloned().unwrap_or(Pick::span(0, dim.length))
    }

    fn is_cut(&self, dim: &Dim) -> bool {
        self.kept.get(dim).is_some_and(|pick| span_of(pick) != Some(0..dim.length))
    }

    fn positions(&self, dim: &Dim) -> Vec<u64> {
        let pick = self.pick(dim);
        (0..pick.len()).map(|n| pick.nth(n)).collect()
    }

    /// For each position of a dimension, where it lies after the cut.
    fn renumbering(&self, dim: &Dim) -> Vec<Option<u64>> {
        let mut numbers = vec![None; dim.length as usize];
        for (new, old) in self.positions(dim).into_iter().enumerate().rev() {
            numbers[old as usize] = Some(new as u64);
        }
        numbers
    }

    fn keep(&mut self, dim: &Dim, positions: Vec<u64>) {
        let pick = Pick::List(positions);
        let span = span_of(&pick).map(|span| Pick::span(span.start, span.end - span.start));
        self.kept.insert(dim.clone(), span.unwrap_or(pick));
    }

    /// The dimension that an attribute of piece `from` means by `name`: the one in the nearest group.
    fn dim_named(&self, from: usize, name: &str) -> Option<Dim> {
        let all = self.pieces.iter().flat_map(|piece| &piece.dims).filter(|dim| dim.name == name);
        all.max_by_key(|dim| nearness(&dim.scope, self.pieces[from].array.path())).cloned()
    }

    /// The piece that the attribute of piece `from` names first.
    fn piece_named_by(&self, from: usize, attribute: &str) -> Result<Option<usize>> {
        let Piece { array, attributes, .. } = &self.pieces[from];
        let named = array.named_by(attributes, attribute)?.into_iter().next();
        Ok(named.and_then(|named| self.pieces.iter().position(|piece| piece.array.path() == named.path())))
    }
}

/// The positions of a pick, if they are neighbours in order.
fn span_of(pick: &Pick) -> Option<std::ops::Range<u64>> {
    let first = if pick.len() == 0 { 0 } else { pick.nth(0) };
    let is_span = match pick {
        Pick::Steps { step, count, .. } => *step == 1 || *count <= 1,
        Pick::List(positions) => positions.iter().copied().eq(first..first + pick.len()),
    };
    is_span.then(|| first..first + pick.len())
}

/// How many leading parts two paths share.
fn nearness(a: &str, b: &str) -> usize {
    a.split('/').zip(b.split('/')).take_while(|(a, b)| a == b).count()
}
