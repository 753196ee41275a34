//! From a query to the positions that are kept of each dimension.
//!
//! Several arrays may each have a latitude on one dimension, as a swath and its nadir track do. The
//! one with the most axes chooses, cell centres before their edges, and the others follow.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::staggering::Staggering;
use super::{Cutter, Dim, Piece, nearness};
use crate::Result;
use crate::cf::Role;
use crate::domain::locate::Target;
use crate::domain::query::{Term, Wanted};
use crate::domain::{Query, picks_of};
use crate::model::{Format, Index};

/// What chose the positions of a dimension.
#[derive(Clone, Copy, PartialEq)]
enum By {
    /// A term, by its number.
    Term(usize),
    Place,
    Partner,
}

impl Cutter {
    pub(super) fn choose(&mut self, query: &Query) -> Result<()> {
        let staggering = Staggering::find(self)?;
        let mut order: Vec<usize> = (0..self.pieces.len()).collect();
        order.sort_by_cached_key(|&piece| {
            let Piece { domain, dims, .. } = &self.pieces[piece];
            (Reverse(domain.place_axes().len()), dims.iter().any(|dim| staggering.is_of_edges(dim)))
        });
        let mut is_known = vec![false; query.terms.len()];
        let mut chosen_by: HashMap<Dim, By> = HashMap::new();
        let mut by_grid = HashMap::new();
        for piece in order {
            let Piece { domain, dims, array, .. } = &self.pieces[piece];
            let (mut terms, mut reasons) = (Vec::new(), HashMap::new());
            let mut is_settled = true;
            for (number, term) in query.terms.iter().enumerate() {
                let Some(target) = domain.target(term).map_err(|error| array.named(error))? else { continue };
                let by = if is_of_a_place(term) { By::Place } else { By::Term(number) };
                // A statistic of the whole map, or the satellite's own place, has no cells to choose among.
                if by == By::Place
                    && domain.place_axes().is_empty()
                    && chosen_by.values().any(|&was| was == by)
                    && !matches!(target, Target::Line(line) if !domain.list[line].axes.is_empty())
                {
                    continue;
                }
                let axes = match target {
                    Target::Dimension(axis) => vec![axis],
                    Target::Line(line) => domain.list[line].axes.clone(),
                    Target::Place(_) => domain.place_axes(),
                };
                let is_chosen = |&axis: &usize| {
                    chosen_by
                        .get(&dims[axis])
                        .is_some_and(|&was| was == by || (was, by) == (By::Partner, By::Place))
                };
                is_settled &= !axes.is_empty() && axes.iter().all(is_chosen);
                reasons.extend(axes.into_iter().map(|axis| (axis, by)));
                terms.push((target, term));
                is_known[number] = true;
            }
            if is_settled {
                continue;
            }
            let paths = domain.list.iter().map(|known| &known.array).chain(&domain.mapping);
            let grid =
                (domain.dims.clone(), array.shape(), Vec::from_iter(paths.map(|it| it.path().to_owned())));
            if !by_grid.contains_key(&grid) {
                by_grid.insert(grid.clone(), domain.choose(&terms).map_err(|error| array.named(error))?);
            }
            let indices: &Vec<Option<Index>> = &by_grid[&grid];
            let all = indices.iter().map(|index| index.clone().unwrap_or((..).into())).collect();
            let picks = picks_of(all, &array.shape()).map_err(|error| array.named(error))?;
            for (axis, pick) in picks.into_iter().enumerate().filter(|(axis, _)| indices[*axis].is_some()) {
                let (dim, by) = (&dims[axis], reasons.get(&axis).copied().unwrap_or(By::Place));
                match chosen_by.get(dim) {
                    Some(&was) if was == by || (was, by) == (By::Partner, By::Place) => continue,
                    None | Some(By::Partner) => {}
                    Some(_) => {
                        return Err(
                            array.named(error!(Selection, "the dimension {:?} is selected twice", dim.name))
                        );
                    }
                }
                chosen_by.insert(dim.clone(), by);
                for (partner, pick) in staggering.partners(dim, &pick) {
                    if *chosen_by.entry(partner.clone()).or_insert(By::Partner) == By::Partner {
                        self.kept.insert(partner, pick);
                    }
                }

                self.kept.insert(dim.clone(), pick);
            }
        }
        if let Some((piece, unknown)) = self.pieces.first().zip(is_known.iter().position(|known| !known)) {
            return Err(piece.array.named(piece.domain.unknown(&query.terms[unknown])));
        }
        self.follow_namesakes();
        staggering.note_misfits(self);
        Ok(())
    }

    /// Outside netCDF-4, a dimension of one name and length in another group is the same one.
    fn follow_namesakes(&mut self) {
        let chosen = self.kept.clone();
        for piece in &self.pieces {
            let has_own_dimensions = piece.array.handle.opened.format == Format::Netcdf4;
            let may_follow = |dim: &&Dim| !has_own_dimensions || dim.scope == piece.array.path();
            for dim in piece.dims.iter().filter(may_follow).filter(|dim| !chosen.contains_key(*dim)) {
                let namesakes =
                    chosen.iter().filter(|(other, _)| (&other.name, other.length) == (&dim.name, dim.length));
                if let Some((_, pick)) =
                    namesakes.rev().max_by_key(|(other, _)| nearness(&other.scope, &dim.scope))
                {
                    self.kept.insert(dim.clone(), pick.clone());
                }
            }
        }
    }
}

fn is_of_a_place(term: &Term) -> bool {
    matches!(Role::named(&term.name), Some(Role::Latitude | Role::Longitude))
        && !matches!(term.wanted, Wanted::Positions(_))
}
