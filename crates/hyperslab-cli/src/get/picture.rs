//! What goes into a picture: one long axis is a line, two are a map, and stations and regions get a line each.

use hyperslab::DataType;

use super::Job;
use super::column::Label;
use crate::cell::Cell;
use crate::cut::{Cut, advance, slab_len};
use crate::failure::Result;
use crate::output::Writer;
use crate::picture::{Canvas, Captions, Line, PlotAxis, draw_lines, draw_map};
use crate::reader::text_attribute;
use crate::terminal;

/// The most cells that are drawn along one axis, which is about two for each pixel.
const MOST_CELLS: u64 = 2000;

/// As many as there are colours.
const MOST_LINES: usize = 10;

pub fn write(job: &Job, out: &mut Writer<'_>) -> Result<()> {
    let dtype = job.reader.dtype();
    if !(dtype.is_integer() || dtype.is_float() || matches!(dtype, DataType::Bool | DataType::Enum(..))) {
        return Err(job.refusal(format!("a picture shows real numbers, and these are {dtype}")));
    }
    let labels = job.labels()?;
    let label = |along| labels.iter().find(|label| label.along == along);
    let long: Vec<&Label> =
        (0..job.cut.loops.len()).filter(|&along| job.cut.loops[along].turns > 1).filter_map(label).collect();
    let captions = captions(job, &labels)?;
    let stations = job.cut.stations.as_deref().unwrap_or_default();
    let canvas = match long[..] {
        _ if job.cut.len() == 0 => {
            return Err(job.refusal("the selection is empty, so there is nothing to draw"));
        }
        [x] => lines(job, &captions, x, (0, &[]))?,
        [_, x] if (2..=MOST_LINES).contains(&stations.len()) => lines(job, &captions, x, (0, stations))?,
        [regions, x] | [x, regions] if are_few_regions(job, regions) => {
            let turns = job.cut.loops[regions.along].turns;
            let cells = regions.cells(&job.cut, &(0..turns))?;
            let names: Vec<String> = (0..turns as usize).map(|index| cells.get(index).to_text()).collect();
            lines(job, &captions, x, (regions.along, &names))?
        }
        [first, second] => map(job, &captions, [first, second])?,
        [] => return Err(job.refusal("the selection is one value, and a picture needs one axis or two")),
        [first, second, ..] => {
            let names: Vec<&str> = long.iter().map(|label| label.heading.as_str()).collect();
            let advice = format!(
                "fix the others, as with --isel {}=0",
                if stations.len() > 1 { second } else { first }.heading
            );
            return Err(job.refusal(format!("a picture has at most two axes, not {names:?}: {advice}")));
        }
    };
    Ok(canvas.write_png(out)?)
}

fn captions(job: &Job, labels: &[Label]) -> Result<Captions> {
    let mut fixed = Vec::new();
    for label in labels.iter().filter(|label| job.cut.loops[label.along].turns == 1) {
        let text = label.cells(&job.cut, &(0..1))?.get(0).to_text();
        fixed.push(format!("{} {}", label.heading, text.trim_end_matches("T00:00:00")));
    }
    let array = &job.reader.array;
    let file = array.source_name().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    fixed.push(file.to_owned());
    Ok(Captions {
        title: text_attribute(array, "long_name").unwrap_or_else(|| job.name().to_owned()),
        subtitle: fixed.join("  ·  "),
        values: with_units(job.name(), job.reader.units()),
    })
}

fn with_units(name: &str, units: Option<String>) -> String {
    units.map_or(name.to_owned(), |units| format!("{name} ({units})"))
}

fn units(label: &Label) -> Option<String> {
    label.coordinate.as_ref()?.units()
}

fn are_few_regions(job: &Job, label: &Label) -> bool {
    label.heading == "region" && job.cut.loops[label.along].turns <= MOST_LINES as u64
}

fn is_longitude(label: &Label) -> bool {
    matches!(label.heading.to_lowercase().as_str(), "lon" | "longitude")
        || units(label).is_some_and(|units| units.starts_with("degree") && units.ends_with("east"))
}

/// Thins a loop to what a picture can show, and returns its axis and the stride.
fn axis(cut: &mut Cut, label: &Label) -> Result<(PlotAxis, u64)> {
    let stride = cut.loops[label.along].turns.div_ceil(MOST_CELLS);
    cut.thin(label.along, stride);
    let turns = cut.loops[label.along].turns;
    let cells = label.cells(cut, &(0..turns))?;
    let cells: Vec<Cell> = (0..turns as usize).map(|index| cells.get(index)).collect();
    Ok((PlotAxis::new(with_units(&label.heading, units(label)), cells, is_longitude(label)), stride))
}

/// Every value is read, so that no peak is lost where many share a pixel. The lines' names run `along` a loop.
fn lines(job: &Job, captions: &Captions, x: &Label, (along, names): (usize, &[String])) -> Result<Canvas> {
    let (axis, stride) = axis(&mut job.cut.clone(), x)?;
    let spans = vec![[f64::NAN; 2]; job.cut.loops[x.along].turns.div_ceil(stride) as usize];
    let line = |number| Line { name: names.get(number).cloned(), spans: spans.clone() };
    let mut lines: Vec<Line> = (0..names.len().max(1)).map(line).collect();
    job.for_each(job.blocks()?, |slab, values| {
        let cells = job.reader.cells_of(values)?;
        let mut turns: Vec<u64> = slab.iter().map(|turns| turns.start).collect();
        for index in 0..slab_len(slab) {
            let line = &mut lines[if names.is_empty() { 0 } else { turns[along] as usize }];
            let [low, high] = &mut line.spans[(turns[x.along] / stride) as usize];
            let value = cells.get(index).number().filter(|value| value.is_finite()).unwrap_or(f64::NAN);
            (*low, *high) = (low.min(value), high.max(value));
            advance(&mut turns, slab);
        }
        Ok(())
    })?;
    Ok(draw_lines(captions, &axis, &lines))
}

fn map(job: &Job, captions: &Captions, [first, second]: [&Label; 2]) -> Result<Canvas> {
    let mut cut = job.cut.clone();
    let ((rows, row_stride), (columns, column_stride)) = (axis(&mut cut, first)?, axis(&mut cut, second)?);
    if row_stride.max(column_stride) > 1 {
        let (one, other) = (&first.heading, &second.heading);
        terminal::note(&format!(
            "the picture shows one cell in {row_stride} along {one}, and one in {column_stride} along {other}"
        ));
    }
    let _spinner = terminal::progress(1);
    let (cells, width) =
        (job.reader.cells(&cut.selection(&cut.whole()))?, cut.loops[second.along].turns as usize);
    let value = |row: usize, column: usize| cells.get(row * width + column).number().unwrap_or(f64::NAN);
    let is_time = |label: &Label| label.coordinate.as_ref().is_some_and(|reader| reader.calendar().is_some());
    let kind = |label: &Label| units(label).map(|units| units.split(['_', ' ']).next().map(str::to_owned));
    let is_square =
        kind(first) == kind(second) && !is_time(first) && !is_time(second) && cut.stations.is_none();
    Ok(if is_longitude(first) || is_time(first) {
        draw_map(captions, [&rows, &columns], (second.coordinate.is_some(), is_square), |y, x| value(x, y))
    } else {
        draw_map(captions, [&columns, &rows], (first.coordinate.is_some(), is_square), value)
    })
}
