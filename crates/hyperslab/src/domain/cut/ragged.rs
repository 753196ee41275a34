//! CF's ragged arrays and gathered lists, whose counts and indices point along other dimensions.

use super::{Cutter, Dim};
use crate::Result;

impl Cutter {
    /// Profiles point to their stations and count their samples, so indices come before counts.
    pub(super) fn follow_ragged_arrays(&mut self) -> Result<()> {
        for piece in 0..self.pieces.len() {
            for attribute in ["instance_dimension", "compress"] {
                if let Some(names) = self.pieces[piece].text(attribute)? {
                    self.follow_indices(piece, &names)?;
                }
            }
        }
        for piece in 0..self.pieces.len() {
            let name = self.pieces[piece].text("sample_dimension")?;
            if let Some(samples) = name.and_then(|name| self.dim_named(piece, &name)) {
                self.follow_counts(piece, &samples)?;
            }
            if let Some(counts) = self.piece_named_by(piece, "node_count")? {
                self.follow_geometries(piece, counts)?;
            }
        }
        Ok(())
    }

    /// Each value is a position in the dimensions `names`, taken as one in C order.
    fn follow_indices(&mut self, piece: usize, names: &str) -> Result<()> {
        let targets: Vec<_> =
            names.split_whitespace().map(|name| (name, self.dim_named(piece, name))).collect();
        let [own] = &self.pieces[piece].dims.clone()[..] else { return Ok(()) };
        if !targets.iter().any(|(_, dim)| dim.as_ref().is_some_and(|dim| self.is_cut(dim))) {
            return Ok(());
        }
        let array = &self.pieces[piece].array;
        let mut axes = Vec::new();
        for (name, dim) in targets {
            let dim = match dim {
                Some(dim) => dim,
                None => Dim { scope: String::new(), name: name.to_owned(), length: array.length_of(name)? },
            };
            axes.push((self.renumbering(&dim), self.pick(&dim).len()));
        }
        let renumber = |index: Option<u64>| {
            let (mut rest, mut new, mut stride) = (index?, 0, 1);
            for (numbers, count) in axes.iter().rev() {
                let length = numbers.len() as u64;
                new += numbers[rest.checked_rem(length)? as usize]? * stride;
                (rest, stride) = (rest / length, stride * count);
            }
            (rest == 0).then_some(i128::from(new))
        };
        let numbers: Vec<_> = self.pieces[piece].indices(0)?.into_iter().map(renumber).collect();
        let mut kept = self.positions(own);
        kept.retain(|&position| numbers[position as usize].is_some());
        self.keep(own, kept);
        self.pieces[piece].renumber(numbers.into_iter())
    }

    /// Each value counts the samples of one instance, which follow those of the one before.
    fn follow_counts(&mut self, piece: usize, samples: &Dim) -> Result<()> {
        let [instances] = &self.pieces[piece].dims.clone()[..] else { return Ok(()) };
        if !self.is_cut(instances) && !self.is_cut(samples) {
            return Ok(());
        }
        let mut starts = vec![0u64];
        for count in self.pieces[piece].indices(0)? {
            starts.push(starts[starts.len() - 1].saturating_add(count.unwrap_or(0)));
        }
        let total = starts[starts.len() - 1];
        if total > samples.length {
            let cause =
                error!(Invalid, "it counts {total} samples, but {:?} has {}", samples.name, samples.length);
            return Err(self.pieces[piece].array.named(cause));
        }
        let is_chosen = self.renumbering(samples);
        let (mut kept, mut counts) = (Vec::new(), vec![None; instances.length as usize]);
        for instance in self.positions(instances).into_iter().map(|instance| instance as usize) {
            let before = kept.len();
            kept.extend(
                (starts[instance]..starts[instance + 1]).filter(|&at| is_chosen[at as usize].is_some()),
            );
            counts[instance] = Some((kept.len() - before) as i128);
        }
        self.keep(samples, kept);
        self.pieces[piece].renumber(counts.into_iter())
    }

    /// The nodes of lines and polygons are counted as samples are.
    fn follow_geometries(&mut self, container: usize, counts: usize) -> Result<()> {
        let Some(nodes) = self.piece_named_by(container, "node_coordinates")? else { return Ok(()) };
        let [nodes] = &self.pieces[nodes].dims.clone()[..] else { return Ok(()) };
        let array = &self.pieces[container].array;
        if self.is_cut(nodes) {
            return Err(array.named(error!(
                Unsupported,
                "geometries are cut by their instances, and not by their nodes"
            )));
        }
        self.follow_counts(counts, nodes)?;
        let parts = self.piece_named_by(container, "part_node_count")?.filter(|_| self.is_cut(nodes));
        let Some(parts) = parts.filter(|&parts| self.pieces[parts].dims.len() == 1) else { return Ok(()) };
        // A part goes where its first node goes.
        let (numbers, mut start, mut kept) = (self.renumbering(nodes), 0u64, Vec::new());
        for (part, count) in self.pieces[parts].indices(0)?.into_iter().enumerate() {
            kept.extend(numbers.get(start as usize).copied().flatten().map(|new| (new, part as u64)));
            start = start.saturating_add(count.unwrap_or(0));
        }
        kept.sort_unstable();
        self.keep(&self.pieces[parts].dims[0].clone(), kept.into_iter().map(|(_, part)| part).collect());
        Ok(())
    }
}
