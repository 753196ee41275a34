//! The columns of a result: those that say where each value lies, and those of the values.

use std::collections::HashSet;
use std::ops::Range;

use hyperslab::{DataType, Selection, Values};

use super::Job;
use super::auxiliary::Auxiliary;
use crate::cell::{Cell, Cells};
use crate::cut::{Cut, Pick};
use crate::failure::Result;
use crate::reader::Reader;
use crate::terminal;

/// Labels the turns of one loop: with a coordinate, with indices, or with the names of stations.
#[derive(Clone)]
pub struct Label {
    pub heading: String,
    pub along: usize,
    /// The axis of the array. The names of stations have none.
    axis: Option<usize>,
    pub coordinate: Option<Reader>,
}

impl Label {
    pub fn cells(&self, cut: &Cut, turns: &Range<u64>) -> Result<Cells> {
        let Some(pick): Option<&Pick> = self.axis.map(|axis| &cut.axes[axis].1) else {
            let names =
                &cut.stations.as_deref().unwrap_or_default()[turns.start as usize..turns.end as usize];
            return Ok(Cells::Variable(names.iter().cloned().map(Cell::from).collect()));
        };
        if let Some(coordinate) = &self.coordinate {
            return coordinate.cells(&Selection::outer([pick.index(turns)]));
        }
        let positions: Vec<i64> = turns.clone().map(|turn| pick.at(turn)).collect();
        Ok(Cells::new(Values::new(&[positions.len() as u64], &positions)?, None)?)
    }
}

impl Job {
    /// The name of the values.
    pub(super) fn name(&self) -> &str {
        Some(self.reader.array.name()).filter(|name| !name.is_empty()).unwrap_or("value")
    }

    /// The stations' names, and then a label for each axis. No heading repeats another, or the name.
    pub(super) fn labels(&self) -> Result<Vec<Label>> {
        let array = &self.reader.array;
        let names = Label { heading: "name".to_owned(), along: 0, axis: None, coordinate: None };
        let mut labels = Vec::from_iter(self.cut.stations.is_some().then_some(names));
        for (axis, (dim, (along, _))) in array.dims()?.into_iter().zip(&self.cut.axes).enumerate() {
            let coordinate = self.coordinates()?.of_axis(axis).filter(|found| found.path() != array.path());
            let heading = match coordinate {
                Some(coordinate) => coordinate.name().to_owned(),
                None if dim == self.name() => format!("{dim}_index"),
                None => dim,
            };
            let coordinate = coordinate.map(|coordinate| {
                Reader::decoding(coordinate).unwrap_or_else(|error| {
                    terminal::note(&format!("{error}; this coordinate is given as it is stored"));
                    Reader::raw(coordinate)
                })
            });
            labels.push(Label { heading, along: *along, axis: Some(axis), coordinate });
        }
        let mut taken = HashSet::from([self.name().to_owned()]);
        for label in &mut labels {
            let stem = label.heading.clone();
            for number in 2.. {
                if taken.insert(label.heading.clone()) {
                    break;
                }
                label.heading = format!("{stem}_{number}");
            }
        }
        Ok(labels)
    }

    /// The headings of a table: the labels', then the name, or one for each field of a compound.
    pub(super) fn headings(&self, labels: &[Label], auxiliaries: &[Auxiliary]) -> Vec<String> {
        let values = match self.reader.dtype() {
            DataType::Compound(fields) => {
                fields.iter().map(|field| format!("{}.{}", self.name(), field.name())).collect()
            }
            _ => vec![self.name().to_owned()],
        };
        let places = labels.iter().map(|it| &it.heading).chain(auxiliaries.iter().map(|it| &it.heading));
        places.cloned().chain(values).collect()
    }
}

/// Visits what a value puts under the headings.
pub fn for_each_field(value: &Cell, mut visit: impl FnMut(&Cell) -> Result<()>) -> Result<()> {
    match value {
        Cell::Record(fields) => fields.iter().try_for_each(|(_, cell)| visit(cell)),
        cell => visit(cell),
    }
}
