//! Which file gives each part of a joined array.
//!
//! Each joined axis is cut wherever a file starts or ends on it. That makes a grid of tiles, each
//! of which lies inside one file, inside several that must agree, or in none: a hole.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::axis::JoinedAxis;
use super::files::Files;
use crate::api::Array;
use crate::domain::agreement::{Excerpt, Reference};
use crate::domain::steps::Repeats;
use crate::format::derived::{combs, whole_axes};
use crate::format::tiled::Tiled;
use crate::layout::{Piece, Stored, Transform};
use crate::model::{DataType, Pick};
use crate::runtime::lock;
use crate::{Error, Result};

/// The array as one file has it.
pub struct Holder {
    pub file: usize,
    pub array: Array,
}

/// A joined axis of the array.
pub struct Cuts {
    pub position: usize,
    pub axis: Arc<JoinedAxis>,
    /// Where each tile starts, and where the last one ends.
    pub edges: Vec<u64>,
}

pub struct Tiling {
    pub holders: Vec<Holder>,
    /// After the holders, so that it drops the last hold on each file.
    pub files: Arc<Files>,
    pub shape: Vec<u64>,
    pub cuts: Vec<Cuts>,
    /// The number of a tile and that of a holder who has it, sorted by tile and then by preference.
    claims: Vec<(u64, usize)>,
    /// The numbers of the files that `repeats` has passed over somewhere.
    pub passed_over: HashSet<usize>,
    /// The tiles whose holders are known to agree.
    compared: Mutex<HashSet<u64>>,
}

impl Tiling {
    pub fn new(
        files: Arc<Files>,
        holders: Vec<Holder>,
        shape: Vec<u64>,
        axes: Vec<(usize, Arc<JoinedAxis>)>,
    ) -> Result<Self> {
        let cuts =
            axes.into_iter().map(|(position, axis)| Cuts { position, axis, edges: Vec::new() }).collect();
        let mut tiling = Self {
            holders,
            files,
            shape,
            cuts,
            claims: Vec::new(),
            passed_over: HashSet::new(),
            compared: Mutex::default(),
        };
        tiling.lay((0..tiling.holders.len()).collect())?;
        // A file that lost every step to others need not cut them up.
        let used = tiling.used_holders();
        if used.len() < tiling.holders.len() {
            tiling.lay(used)?;
        }
        Ok(tiling)
    }

    /// The numbers of the holders that a read may reach, in order.
    pub fn used_holders(&self) -> Vec<usize> {
        let mut used: Vec<usize> = self.claims.iter().map(|&(_, holder)| holder).collect();
        used.sort_unstable();
        used.dedup();
        used
    }

    fn lay(&mut self, mut numbers: Vec<usize>) -> Result<()> {
        for Cuts { axis, edges, .. } in &mut self.cuts {
            let runs = numbers.iter().flat_map(|&number| &axis.placement.runs[self.holders[number].file]);
            *edges =
                runs.flat_map(|run| [run.start, run.range().end]).chain([0, axis.placement.length]).collect();
            edges.sort_unstable();
            edges.dedup();
        }
        let count = self.cuts.iter().try_fold(1u64, |count, cuts| count.checked_mul(cuts.edges.len() as u64));
        ensure!(count.is_some(), Limit, "the files cut it into too many parts");
        let repeats = self.files.joining.repeats;
        if repeats == Repeats::Last {
            numbers.reverse();
        }
        let claims_of = |&number: &usize| self.tiles_of(number).into_iter().map(move |tile| (tile, number));
        let mut claims: Vec<_> = numbers.iter().flat_map(claims_of).collect();
        claims.sort_by_key(|&(tile, _)| tile);
        // `repeats` chooses among steps. It does not choose among grids.
        let along = |axis: &&Arc<JoinedAxis>| !axis.is_named();
        let own = self.cuts.iter().map(|cuts| &cuts.axis).filter(along).count();
        if repeats != Repeats::Error && own > 0 && own == self.files.axes.iter().filter(along).count() {
            let labels = |number: usize| &self.files.list[self.holders[number].file].labels;
            claims.dedup_by(|later, kept| {
                let loses = later.0 == kept.0 && labels(later.1) == labels(kept.1);
                self.passed_over.extend(loses.then_some(self.holders[later.1].file));
                loses
            });
        }
        self.claims = claims;
        Ok(())
    }

    fn tiles_of(&self, holder: usize) -> Vec<u64> {
        self.cuts.iter().fold(vec![0], |tiles, Cuts { axis, edges, .. }| {
            let number = |position| edges.partition_point(|&edge| edge < position) as u64;
            let runs = &axis.placement.runs[self.holders[holder].file];
            let own = || runs.iter().flat_map(|run| number(run.start)..number(run.range().end));
            tiles.iter().flat_map(|tile| own().map(move |n| tile * edges.len() as u64 + n)).collect()
        })
    }

    /// `tile` has a number for each of the [`Self::cuts`].
    fn claims_on(&self, tile: &[usize]) -> &[(u64, usize)] {
        let number =
            self.cuts.iter().zip(tile).fold(0, |sum, (cuts, &n)| sum * cuts.edges.len() as u64 + n as u64);
        let from = &self.claims[self.claims.partition_point(|&(other, _)| other < number)..];
        &from[..from.iter().take_while(|&&(other, _)| other == number).count()]
    }

    /// Where a tile lies in a holder's own array.
    fn box_in(&self, holder: usize, tile: &[usize]) -> Vec<Range<u64>> {
        let mut own = whole_axes(&self.shape);
        for (Cuts { position, axis, edges }, &n) in self.cuts.iter().zip(tile) {
            let (start, end) = (edges[n], edges[n + 1]);
            let runs = &axis.placement.runs[self.holders[holder].file];
            if let Some(run) = runs.iter().find(|run| run.range().contains(&start)) {
                own[*position] = start - run.start + run.own..end - run.start + run.own;
            }
        }
        own.split_off(self.cuts.iter().filter(|cuts| cuts.axis.is_new()).count())
    }

    /// The holder that gives a tile, and the box of its array, once all who have it agree.
    pub fn owner_of(&self, tile: &[usize]) -> Result<(&Holder, Vec<Range<u64>>)> {
        let [(number, owner), others @ ..] = self.claims_on(tile) else { return Err(self.hole(tile)) };
        let array = &self.holders[*owner].array;
        // The files were placed by these very values.
        let is_coordinate =
            || self.cuts.iter().any(|cuts| cuts.axis.coordinate.as_deref() == Some(array.path()));
        if !others.is_empty() && !is_coordinate() && !lock(&self.compared).contains(number) {
            let reference = Reference::new(self.excerpt(*owner, tile)?)?;
            for &(_, other) in others {
                if let Some(difference) = reference.difference(&self.excerpt(other, tile)?)? {
                    let (ours, theirs) = (array.source_name(), self.holders[other].array.source_name());
                    bail!(
                        Invalid,
                        "{ours} and {theirs} both have it for {}, and {difference}: see `repeats` and `exclude`",
                        self.describe(tile)
                    );
                }
            }
            lock(&self.compared).insert(*number);
        }
        Ok((&self.holders[*owner], self.box_in(*owner, tile)))
    }

    fn excerpt(&self, holder: usize, tile: &[usize]) -> Result<Excerpt> {
        let array = self.holders[holder].array.clone();
        let pick =
            |(range, length): (Range<u64>, u64)| Pick::span(range.start, range.end.min(length) - range.start);
        let picks = self.box_in(holder, tile).into_iter().zip(array.shape()).map(pick).collect();
        Excerpt::new(array, picks)
    }

    fn hole(&self, tile: &[usize]) -> Error {
        let steps = self.describe(tile);
        if let ([Cuts { axis, edges, .. }], [n]) = (&self.cuts[..], tile)
            && let Some(file) = axis
                .placement
                .runs
                .iter()
                .position(|runs| runs.iter().any(|run| run.range().contains(&edges[*n])))
        {
            let name = self.files.list[file].name();
            return error!(Name, "{name}: this file lacks the array, and no other holds it for {steps}");
        }
        error!(Name, "there is a hole in the archive: no file holds it for {steps}")
    }

    fn describe(&self, tile: &[usize]) -> String {
        let steps = |(Cuts { axis, edges, .. }, &n): (&Cuts, &usize)| {
            let [first, last] = [edges[n], edges[n + 1] - 1].map(|position| axis.placement.show(position));
            if first == last {
                format!("{} {first}", axis.name)
            } else {
                format!("{} {first} to {last}", axis.name)
            }
        };
        self.cuts.iter().zip(tile).map(steps).collect::<Vec<_>>().join(", ")
    }

    /// The array as the engine reads it. `transforms` is empty, or has one for each holder.
    pub fn stored(self: &Arc<Self>, dtype: DataType, transforms: Vec<Transform>) -> Arc<Stored> {
        let tiling = self.clone();
        let tiled = Tiled {
            shape: self.shape.clone(),
            dtype,
            cuts: self.cuts.iter().map(|cuts| (cuts.position, cuts.edges.clone())).collect(),
            is_remote: self.files.visitor.is_remote,
            piece_of: Box::new(move |tile, place| tiling.clone().piece(tile.to_vec(), place, &transforms)),
        };
        tiled.stored()
    }

    fn piece(self: Arc<Self>, tile: Vec<usize>, place: &[Range<u64>], transforms: &[Transform]) -> Piece {
        let Some(&(_, owner)) = self.claims_on(&tile).first() else {
            let source = Arc::new(move || Err(self.hole(&tile)));
            return Piece {
                place: combs(place),
                from: combs(place),
                source,
                transform: None,
                name: "".into(),
            };
        };
        Piece {
            place: combs(place),
            from: combs(&self.box_in(owner, &tile)),
            transform: transforms.get(owner).cloned(),
            name: self.holders[owner].array.source_name().into(),
            source: Arc::new(move || {
                let Holder { file, array } = self.owner_of(&tile)?.0;
                self.files.visit(*file, |_| array.with_stored(Ok).map(Some))
            }),
        }
    }
}
