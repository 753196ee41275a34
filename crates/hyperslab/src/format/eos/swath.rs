//! Makes the geolocation fields of a swath the coordinates of its data fields.

use std::collections::HashMap;
use std::sync::Arc;

use super::interpolation::{AxisMap, TiePoints};
use super::structure::{Field, FieldAxis, Folder, Structure};
use super::{Additions, ReadWhole, unless_damaged};
use crate::Result;
use crate::format::ArrayNode;
use crate::format::computed::{Computed, angle_notes};
use crate::layout::Stored;
use crate::model::{Attributes, DataType};

const PLACE: [&str; 2] = ["Latitude", "Longitude"];

pub fn describe(swath: &Structure, root: &Folder, read: ReadWhole, additions: &mut Additions) -> Result<()> {
    let mut coordinates = Vec::new();
    for field in &swath.geolocation {
        // CF separates the names of coordinates by spaces, and so cannot list one that has any.
        if !field.name.contains([' ', ','])
            && let Some(name) = within_reach(swath, field, additions)?
        {
            coordinates.push((name, field));
        }
    }
    let place = PLACE.map(|name| swath.geolocation.iter().find(|field| field.name == name));
    let ties = if let [Some(lat), Some(lon)] = place { TiePoints::new(lat, lon, read) } else { None };
    let file_attributes = if ties.is_some() { root.node.attributes()? } else { Attributes::default() };
    let mut interpolated = HashMap::<Vec<String>, String>::new();
    for field in &swath.data {
        let runs_along = |axis: &FieldAxis| {
            field.axes.iter().any(|own| own.name == axis.name && own.length == axis.length)
        };
        let fitting = coordinates.iter().filter(|(_, other)| other.axes.iter().all(runs_along));
        let mut names: Vec<String> = fitting.map(|(name, _)| name.clone()).collect();
        if let Some(ties) = ties.as_ref().filter(|ties| !ties.axes.iter().all(runs_along))
            && let [Some(rows), Some(columns)] =
                ties.axes.each_ref().map(|axis| mapped(swath, &file_attributes, axis, field))
        {
            let key = vec![rows.0.name.clone(), columns.0.name.clone()];
            if !interpolated.contains_key(&key) {
                interpolated.insert(key.clone(), interpolate(swath, ties, [rows, columns], additions)?);
            }
            names.push(interpolated[&key].clone());
        }
        if !names.is_empty() {
            additions.add_attribute(field, "coordinates", names.join(" "));
        }
    }
    Ok(())
}

/// The name by which a data field finds a geolocation field. CF looks in the groups above an array,
/// so the field gets an alias in the swath's own group.
fn within_reach(swath: &Structure, field: &Field, additions: &mut Additions) -> Result<Option<String>> {
    let folder = &swath.geolocation_folder;
    let (name, array) = match &field.node.description().dtype {
        DataType::Compound(columns) => {
            let [column] = &columns[..] else { return Ok(None) };
            let Some(array) = unless_damaged(only_column(field, column.dtype()))? else { return Ok(None) };
            (additions.add_array(folder, &format!("{}_values", field.name), array.clone())?, array)
        }
        _ => (field.name.clone(), field.node.clone()),
    };
    if folder.path != swath.home.path {
        additions.add_alias(format!("{}{name}", swath.home.path), format!("{}{name}", folder.path), &array);
    }
    Ok(Some(name))
}

/// Version 2 stores a field of one axis as a Vdata. This is the same bytes as plain numbers.
fn only_column(field: &Field, dtype: &DataType) -> Result<Arc<dyn ArrayNode>> {
    let (table, mut attributes) = (field.node.stored()?, field.node.attributes()?);
    if let Some(position) = PLACE.iter().position(|name| *name == field.name) {
        angle_notes(position == 0).into_iter().for_each(|(name, value)| attributes.set(name, value));
    }
    let column = Stored::new(
        table.shape.clone(),
        dtype.clone(),
        table.repr.clone(),
        table.fill.clone(),
        table.layout.clone(),
    );
    let axes: Vec<_> = field.axes.iter().map(FieldAxis::dimension).collect();
    Ok(Arc::new(Computed::new(&axes, column, attributes)))
}

/// The axis of a data field that an axis of the geolocation is, or maps to.
fn mapped<'a>(
    swath: &Structure,
    file: &Attributes,
    coarse: &FieldAxis,
    field: &'a Field,
) -> Option<(&'a FieldAxis, AxisMap)> {
    if let Some(same) = field.axes.iter().find(|axis| axis.role == coarse.role) {
        return Some((same, AxisMap::new(0.0, 1.0)?));
    }
    let mut maps =
        swath.block.each("DimensionMap").iter().filter(|map| map.text("GeoDimension") == Some(&coarse.role));
    maps.find_map(|map| {
        let axis = field.axes.iter().find(|axis| map.text("DataDimension") == Some(&axis.role))?;
        // The metadata holds whole numbers only, so MODIS states the rest in an attribute.
        let fraction = file.get(&format!("HDFEOS_FractionalOffset_{}_{}", axis.role, swath.name));
        let fraction = fraction.ok().flatten().and_then(|fraction| fraction.number()).unwrap_or(0.0);
        Some((axis, AxisMap::new(map.number("Offset")? + fraction, map.number("Increment")?)?))
    })
}

/// Adds a latitude and a longitude on these axes, and gives their names.
fn interpolate(
    swath: &Structure,
    ties: &Arc<TiePoints>,
    along: [(&FieldAxis, AxisMap); 2],
    additions: &mut Additions,
) -> Result<String> {
    let (axes, maps) = (along.map(|(axis, _)| axis.dimension()), along.map(|(_, map)| map));
    let mut names = Vec::new();
    for (name, is_latitude) in PLACE.into_iter().zip([true, false]) {
        let (ties, width) = (ties.clone(), axes[1].length());
        let angle = move |position: u64| {
            let [x, y, z] =
                ties.direction([maps[0].locate(position / width), maps[1].locate(position % width)])?;
            Ok(if is_latitude { z.atan2((x * x + y * y).sqrt()) } else { y.atan2(x) }.to_degrees() as f32)
        };
        let mut notes = angle_notes(is_latitude);
        notes.push((
            "comment",
            "interpolated from the geolocation fields by the swath's dimension maps".into(),
        ));
        let array = Arc::new(Computed::by_formula(&axes, notes, angle)?);
        names.push(additions.add_array(&swath.data_folder, &format!("{name}_interpolated"), array)?);
    }
    Ok(names.join(" "))
}
