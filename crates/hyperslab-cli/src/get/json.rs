//! JSON, laid out as xarray's `DataArray.from_dict` takes it.

use std::io::Write;

use super::Job;
use super::column::Label;
use crate::cell::Cell;
use crate::cut::{advance, slab_len};
use crate::failure::Result;
use crate::output::Writer;

/// How many labels are read at once.
const LABELS_AT_ONCE: u64 = 1 << 20;

pub fn write(job: &Job, out: &mut Writer<'_>) -> Result<()> {
    let labels = job.labels()?;
    // The first label of a loop names it.
    let dim = |along: usize| {
        let first = labels.iter().find(|label| label.along == along);
        first.filter(|_| job.cut.loops[along].is_kept).map(|label| label.heading.as_str())
    };
    let units = job.reader.units().map(|units| ("units".to_owned(), units.into()));
    let mut opening = Cell::record([
        ("name", job.name().into()),
        ("dims", Cell::list((0..job.cut.loops.len()).filter_map(dim))),
        ("shape", Cell::list(job.cut.shape())),
        ("attrs", Cell::Record(Vec::from_iter(units))),
    ])
    .to_json();
    opening.pop();
    out.write_all(&opening)?;
    out.write_all(b",\n\"coords\":{")?;
    let mut count = 0;
    let mut begin = |heading: &str, loops: &[usize], out: &mut Writer<'_>| {
        out.write_all(if count == 0 { b"\n" } else { b",\n" })?;
        count += 1;
        let dims = Cell::list(loops.iter().filter_map(|&along| dim(along)));
        let [heading, dims] = [heading.into(), dims].map(|cell| cell.to_json());
        out.write_all(&[&heading[..], b":{\"dims\":", &dims, b",\"data\":"].concat())
    };
    for label in &labels {
        begin(&label.heading, &[label.along], out)?;
        write_label(job, label, out)?;
        out.write_all(b"}")?;
    }
    for auxiliary in job.auxiliaries(&labels)? {
        begin(&auxiliary.heading, &auxiliary.loops, out)?;
        let kept = auxiliary.loops.iter().map(|&along| job.cut.loops[along]).filter(|own| own.is_kept);
        let mut nest = Nest::open(&Vec::from_iter(kept.map(|own| own.turns)), out)?;
        auxiliary.read(&job.cut, &job.cut.whole())?.all().try_for_each(|cell| nest.push(&cell, out))?;
        out.write_all(b"}")?;
    }
    out.write_all(b"},\n\"data\":")?;
    write_values(job, out)?;
    Ok(out.write_all(b"}\n")?)
}

fn write_label(job: &Job, label: &Label, out: &mut Writer<'_>) -> Result<()> {
    let along = job.cut.loops[label.along];
    let mut nest = Nest::open(&Vec::from_iter(along.is_kept.then_some(along.turns)), out)?;
    for start in (0..along.turns).step_by(LABELS_AT_ONCE as usize) {
        let end = along.turns.min(start + LABELS_AT_ONCE);
        let cells = label.cells(&job.cut, &(start..end))?;
        (0..(end - start) as usize).try_for_each(|index| nest.push(&cells.get(index), out))?;
    }
    Ok(())
}

fn write_values(job: &Job, out: &mut Writer<'_>) -> Result<()> {
    let mut nest = Nest::open(&job.cut.shape(), out)?;
    job.for_each(job.rows()?, |slab, values| {
        let cells = job.reader.cells_of(values)?;
        (0..slab_len(slab)).try_for_each(|index| nest.push(&cells.get(index), out))
    })
}

/// Lists within lists, written an element at a time. The last element closes them.
struct Nest {
    whole: Vec<std::ops::Range<u64>>,
    turns: Vec<u64>,
    text: Vec<u8>,
}

impl Nest {
    /// A shape without elements is one empty list.
    fn open(shape: &[u64], out: &mut Writer<'_>) -> Result<Self> {
        out.write_all(&if shape.contains(&0) { b"[]".to_vec() } else { b"[".repeat(shape.len()) })?;
        let whole = shape.iter().map(|&length| 0..length).collect();
        Ok(Self { whole, turns: vec![0; shape.len()], text: Vec::new() })
    }

    fn push(&mut self, cell: &Cell, out: &mut Writer<'_>) -> Result<()> {
        self.text.clear();
        cell.write_json(&mut self.text);
        let moved = advance(&mut self.turns, &self.whole);
        let closed = self.turns.len() - moved.map_or(0, |along| along + 1);
        self.text.extend(std::iter::repeat_n(b']', closed));
        if moved.is_some() {
            self.text.extend(if closed > 0 { &b",\n"[..] } else { b"," });
            self.text.extend(std::iter::repeat_n(b'[', closed));
        }
        Ok(out.write_all(&self.text)?)
    }
}
