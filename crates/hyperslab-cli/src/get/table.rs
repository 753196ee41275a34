//! A short table for a person: the first and the last rows, and only those are read.

use std::io::Write;
use std::ops::Range;

use super::Job;
use super::column::for_each_field;
use crate::cell::Cell;
use crate::cut::{advance, slab_len};
use crate::failure::Result;
use crate::output::Writer;
use crate::terminal::shortened;

const ROWS_AT_EACH_END: u64 = 10;
const WIDEST_CELL: usize = 48;

pub fn write(job: &Job, out: &mut Writer<'_>) -> Result<()> {
    let labels = job.labels()?;
    let auxiliaries = job.auxiliaries(&labels)?;
    let mut rows: Vec<Vec<Cell>> =
        vec![job.headings(&labels, &auxiliaries).into_iter().map(Cell::from).collect()];
    let is_cut_short = job.cut.len() > 2 * ROWS_AT_EACH_END + 4;
    let mut ends = vec![job.cut.whole(); usize::from(job.cut.len() > 0)];
    if is_cut_short {
        ends = [false, true].map(|is_last| end_slab(job, is_last)).into();
    }
    for (end, slab) in ends.iter().enumerate() {
        let values = job.reader.cells(&job.cut.selection(slab))?;
        let columns = labels.iter().map(|label| label.cells(&job.cut, &slab[label.along]));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        let parts = auxiliaries.iter().map(|own| own.read(&job.cut, slab)).collect::<Result<Vec<_>>>()?;
        let mut turns: Vec<u64> = slab.iter().map(|turns| turns.start).collect();
        let mut found = Vec::new();
        for index in 0..slab_len(slab) {
            let place = |along: usize| (turns[along] - slab[along].start) as usize;
            let mut row: Vec<Cell> =
                labels.iter().zip(&columns).map(|(label, cells)| cells.get(place(label.along))).collect();
            row.extend(parts.iter().map(|part| part.get(&turns)));
            for_each_field(&values.get(index), |cell| {
                row.push(cell.clone());
                Ok(())
            })?;
            found.push(row);
            advance(&mut turns, slab);
        }
        let surplus = if is_cut_short { found.len() - ROWS_AT_EACH_END as usize } else { 0 };
        if end == 0 {
            found.truncate(found.len() - surplus);
        } else {
            rows.push(vec![Cell::Spelled("…".to_owned()); rows[0].len()]);
            found.drain(..surplus);
        }
        rows.extend(found);
    }
    write_aligned(&rows, out)?;
    let units =
        job.reader.units().map_or(String::new(), |units| format!(" in {}", shortened(&units, WIDEST_CELL)));
    let advice = if is_cut_short { "; -o FILE or a pipe takes them all" } else { "" };
    let shape: Vec<String> = job.cut.shape().iter().map(u64::to_string).collect();
    let count =
        if job.cut.len() == 1 { "1 value".to_owned() } else { format!("{} values", shape.join(" × ")) };
    Ok(writeln!(out, "\n{count}{units}{advice}")?)
}

/// The smallest slab that holds the first rows, or the last.
fn end_slab(job: &Job, is_last: bool) -> Vec<Range<u64>> {
    let mut slab = job.cut.whole();
    let mut needed = ROWS_AT_EACH_END;
    for turns in slab.iter_mut().rev() {
        let taken = turns.end.min(needed);
        needed = needed.div_ceil(turns.end);
        *turns = if is_last { turns.end - taken..turns.end } else { 0..taken };
    }
    slab
}

fn write_aligned(rows: &[Vec<Cell>], out: &mut Writer<'_>) -> Result<()> {
    let shown = |cell: &Cell| {
        if *cell == Cell::Missing { "--".to_owned() } else { shortened(&cell.to_text(), WIDEST_CELL) }
    };
    let texts: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(shown).collect()).collect();
    let mut lines = vec![String::new(); rows.len()];
    for column in 0..rows[0].len() {
        let width = texts.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let is_text = rows.get(1).is_some_and(|row| matches!(row[column], Cell::Text(_) | Cell::Instant(..)));
        for (line, row) in lines.iter_mut().zip(&texts) {
            *line += &if is_text {
                format!("{:<width$}  ", row[column])
            } else {
                format!("{:>width$}  ", row[column])
            };
        }
    }
    lines.iter().try_for_each(|line| Ok(writeln!(out, "{}", line.trim_end())?))
}
