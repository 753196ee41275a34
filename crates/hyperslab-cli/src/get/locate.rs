//! From a key, a query and stations to a [`Cut`].

use std::path::Path;

use hyperslab::{Index, Query, Selection};

use super::Job;
use crate::cut::{Cut, Loop, Pick};
use crate::failure::{Failure, Result};
use crate::reader::Reader;
use crate::stations::Station;
use crate::terminal;

pub fn cells(job: &Job, selection: &Selection, query: &Query) -> Result<Cut> {
    let mut cut = Cut::default();
    indices(job, selection, query)?.into_iter().for_each(|index| cut.push_axis(index));
    if *query == Query::new() {
        cut.stated_shape = selection.shape(&job.reader.array.shape()).ok();
    }
    Ok(cut)
}

pub fn stations(
    job: &Job,
    selection: &Selection,
    query: &Query,
    stations: &[Station],
    file: &Path,
) -> Result<Cut> {
    let others = indices(job, selection, query)?;
    let whole = Selection::all().indices(&job.reader.array.shape())?;
    // A grid that moves has its places at the step that the query chooses.
    let without_place = job.coordinates()?.locate(query)?;
    let mut positions = vec![Vec::new(); others.len()];
    for station in stations {
        let place = query.clone().place(station.latitude, station.longitude);
        let found = job.coordinates()?.locate(&place).map_err(|error| {
            Failure::error(error).about(format!(
                "{}: line {} ({})",
                file.display(),
                station.line,
                station.name
            ))
        })?;
        for ((list, index), before) in positions.iter_mut().zip(found).zip(&without_place) {
            list.extend(if let (Index::At(position), false) = (&index, index == *before) {
                Some(*position)
            } else {
                None
            });
        }
    }
    let mut cut = Cut {
        loops: vec![Loop { turns: stations.len() as u64, is_kept: true }],
        stations: Some(stations.iter().map(|station| station.name.clone()).collect()),
        ..Cut::default()
    };
    for (axis, (list, index)) in positions.into_iter().zip(others).enumerate() {
        if list.is_empty() {
            cut.push_axis(index);
        } else if index == whole[axis] {
            cut.axes.push((0, Pick::List(list)));
        } else {
            return Err(selected_twice(job, axis));
        }
    }
    if cut.axes.iter().all(|(along, _)| *along != 0) {
        return Err(job.refusal("its latitude and longitude run along no axis, so stations choose nothing"));
    }
    Ok(cut)
}

/// One exact index an axis. The key and the query may each choose along different axes.
fn indices(job: &Job, selection: &Selection, query: &Query) -> Result<Vec<Index>> {
    let shape = job.reader.array.shape();
    let exact = |selection: &Selection| selection.indices(&shape).map_err(|error| job.refusal(error));
    let mut chosen = exact(selection)?;
    if *query != Query::new() {
        let (whole, located) =
            (exact(&Selection::all())?, exact(&Selection::outer(job.coordinates()?.locate(query)?))?);
        for (axis, index) in located.into_iter().enumerate().filter(|(axis, index)| *index != whole[*axis]) {
            if chosen[axis] != whole[axis] {
                return Err(selected_twice(job, axis));
            }
            chosen[axis] = index;
        }
    }
    Ok(chosen)
}

fn selected_twice(job: &Job, axis: usize) -> Failure {
    let selected =
        |dims: Vec<String>| job.refusal(format!("the dimension {:?} is selected twice", dims[axis]));
    job.reader.array.dims().map_or_else(Failure::from, selected)
}

/// Says where the cell lies, along the axes that are fixed at one position.
pub fn note_chosen_cell(job: &Job) {
    let fixed = |&axis: &usize| {
        let (along, pick) = &job.cut.axes[axis];
        (!job.cut.loops[*along].is_kept).then(|| Index::At(pick.at(0)))
    };
    let coordinates = job.coordinates().into_iter().flat_map(|all| all.iter());
    let places: Vec<String> = coordinates
        .filter(|(array, axes)| !axes.is_empty() && array.shape().len() == axes.len())
        .filter_map(|(array, axes)| {
            let at = Selection::new(axes.iter().map(fixed).collect::<Option<Vec<_>>>()?);
            let cell = Reader::decoding(array).ok()?.cells(&at).ok()?.get(0);
            Some(format!("{}={}", array.name(), cell.to_text()))
        })
        .collect();
    if !places.is_empty() {
        terminal::note(&format!("the cell is at {}", places.join(", ")));
    }
}
