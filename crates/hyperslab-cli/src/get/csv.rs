//! CSV: one row an element, with a column for each axis.

use std::ops::Range;

use super::Job;
use super::column::{Label, for_each_field};
use crate::cell::{Cell, Cells};
use crate::cut::{advance, slab_len};
use crate::failure::{Failure, Result};
use crate::output::Writer;

/// A loop of at most this many turns has its labels spelled once, and not in every row.
const MOST_SPELLED: u64 = 1 << 16;

/// The labels of the turns that one slab takes from a loop.
struct Column {
    turns: Range<u64>,
    cells: Cells,
    spelled: Vec<Vec<u8>>,
}

impl Column {
    fn read(job: &Job, label: &Label, turns: &Range<u64>) -> Result<Self> {
        let (cells, count) = (label.cells(&job.cut, turns)?, turns.end - turns.start);
        let text = |index| spell(&cells.get(index), &mut Vec::new()).to_vec();
        let spelled =
            if count <= MOST_SPELLED { (0..count as usize).map(text).collect() } else { Vec::new() };
        Ok(Self { turns: turns.clone(), cells, spelled })
    }

    fn text<'a>(&'a self, turn: u64, buffer: &'a mut Vec<u8>) -> &'a [u8] {
        let index = (turn - self.turns.start) as usize;
        self.spelled.get(index).map_or_else(|| spell(&self.cells.get(index), buffer), Vec::as_slice)
    }
}

pub fn write(job: &Job, out: &mut Writer<'_>) -> Result<()> {
    let labels = job.labels()?;
    let auxiliaries = job.auxiliaries(&labels)?;
    let mut rows = csv::Writer::from_writer(out);
    let mut buffer = Vec::new();
    // The header waits for the first values, so that a read which fails prints nothing.
    let headings = job
        .headings(&labels, &auxiliaries)
        .into_iter()
        .map(|text| spell(&text.into(), &mut Vec::new()).to_vec());
    let mut header = Some(headings);
    let mut columns: Vec<Option<Column>> = labels.iter().map(|_| None).collect();
    job.for_each(job.rows()?, |slab, values| {
        let values = job.reader.cells_of(values)?;
        for (column, label) in columns.iter_mut().zip(&labels) {
            if column.as_ref().is_none_or(|column| column.turns != slab[label.along]) {
                *column = Some(Column::read(job, label, &slab[label.along])?);
            }
        }
        let parts = auxiliaries.iter().map(|own| own.read(&job.cut, slab)).collect::<Result<Vec<_>>>()?;
        header.take().map_or(Ok(()), |header| rows.write_record(header))?;
        let mut turns: Vec<u64> = slab.iter().map(|turns| turns.start).collect();
        for index in 0..slab_len(slab) {
            for (column, label) in columns.iter().flatten().zip(&labels) {
                rows.write_field(column.text(turns[label.along], &mut buffer))?;
            }
            for part in &parts {
                rows.write_field(spell(&part.get(&turns), &mut buffer))?;
            }
            for_each_field(&values.get(index), |cell| Ok(rows.write_field(spell(cell, &mut buffer))?))?;
            rows.write_record(None::<&[u8]>)?;
            advance(&mut turns, slab);
        }
        Ok(())
    })?;
    header.map_or(Ok(()), |header| rows.write_record(header))?;
    Ok(rows.flush()?)
}

/// Text that a spreadsheet would run as a formula gets an apostrophe, which marks it as text.
fn spell<'a>(cell: &Cell, buffer: &'a mut Vec<u8>) -> &'a [u8] {
    buffer.clear();
    if let Cell::Text(text) = cell {
        let is_formula = text.trim_ascii_start().first().is_some_and(|first| b"=+-@".contains(first));
        let is_number =
            || str::from_utf8(text).is_ok_and(|text| text.trim().parse().is_ok_and(f64::is_finite));
        if is_formula && text.len() > 1 && !is_number() {
            buffer.push(b'\'');
        }
    }
    cell.write_plain(buffer);
    buffer
}

impl From<csv::Error> for Failure {
    fn from(error: csv::Error) -> Self {
        match error.into_kind() {
            csv::ErrorKind::Io(error) => error.into(),
            other => Self::error(format!("{other:?}")),
        }
    }
}
