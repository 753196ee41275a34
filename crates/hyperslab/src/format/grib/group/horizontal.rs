//! A grid as CF's coordinates and grid mapping.

use super::{Group, texts};
use crate::Result;
use crate::format::computed::{Computed, Notes, angle_notes};
use crate::format::grib::describe::list;
use crate::format::grib::grid::{Grid, Places, Ticks};
use crate::model::Dimension;

/// What each array on a grid has of it.
pub struct Horizontal {
    pub axes: Vec<Dimension>,
    /// The names of the coordinates that are not axes.
    pub coordinates: Vec<String>,
    pub notes: Notes,
}

impl Horizontal {
    pub fn add(group: &mut Group, grid: &Grid) -> Result<Self> {
        let names: &[&str] = match (&grid.places, grid.shape.len()) {
            (_, 1) => &["cell"],
            (Places::Angular { pole: None, .. }, _) => &["lat", "lon"],
            (Places::Angular { .. }, _) => &["rlat", "rlon"],
            _ => &["y", "x"],
        };
        let axes: Vec<_> =
            names.iter().zip(&grid.shape).map(|(name, &length)| group.axis(name, length)).collect();
        let mut horizontal = Self { axes, coordinates: Vec::new(), notes: Vec::new() };
        let mut mapping = texts(&[("grid_mapping_name", "latitude_longitude")]);
        let on_axis = |name, units, axis| texts(&[("standard_name", name), ("units", units), ("axis", axis)]);
        match &grid.places {
            Places::Angular { rows, columns, pole: None } => {
                horizontal.add_axes(group, [(rows, angle_notes(true)), (columns, angle_notes(false))])?;
            }
            Places::Angular { rows, columns, pole: Some(pole) } => {
                let notes =
                    [on_axis("grid_latitude", "degrees", "Y"), on_axis("grid_longitude", "degrees", "X")];
                let [along_rows, along_columns] = notes;
                horizontal.add_axes(group, [(rows, along_rows), (columns, along_columns)])?;
                mapping = vec![
                    ("grid_mapping_name", "rotated_latitude_longitude".into()),
                    ("grid_north_pole_latitude", pole.lat.into()),
                    ("grid_north_pole_longitude", pole.lon.into()),
                    ("north_pole_grid_longitude", 0f64.into()),
                ];
            }
            Places::Projected(map) => {
                let (y, x) = (
                    on_axis("projection_y_coordinate", "m", "Y"),
                    on_axis("projection_x_coordinate", "m", "X"),
                );
                horizontal.add_axes(group, [(&map.y, y), (&map.x, x)])?;
                let name = map.projection.name;
                mapping = texts(&[
                    ("grid_mapping_name", name),
                    ("sweep_angle_axis", if name == "geostationary" { "y" } else { "" }),
                ]);
                for (name, values) in &map.projection.parameters {
                    mapping.push((name, list(values)?.into()));
                }
            }
            Places::Reduced(_) | Places::Healpix(_) => {}
            Places::Unknown { mesh } => {
                horizontal.notes = texts(&[("grib_mesh", mesh.as_deref().unwrap_or_default())]);
                return Ok(horizontal);
            }
        }
        if names[0] != "lat" {
            horizontal.add_places(group, grid)?;
        }
        // Latitudes and longitudes stand without a figure of the earth, so none is assumed for them.
        if !grid.earth.is_assumed || matches!(grid.places, Places::Projected(_)) {
            mapping.extend(grid.earth.parameters().into_iter().map(|(name, value)| (name, value.into())));
        }
        let name = group.add("crs", Computed::marker(mapping));
        horizontal.notes.push(("grid_mapping", name.as_str().into()));
        Ok(horizontal)
    }

    fn add_axes(&self, group: &mut Group, coordinates: [(&Ticks, Notes); 2]) -> Result<()> {
        for (axis, (ticks, notes)) in self.axes.iter().zip(coordinates) {
            let value = ticks.lookup();
            group.add_computed(axis.name(), std::slice::from_ref(axis), notes, move |position| {
                value(position)
            })?;
        }
        Ok(())
    }

    /// The latitude and the longitude of each point, and its area where they do not tell that.
    fn add_places(&mut self, group: &mut Group, grid: &Grid) -> Result<()> {
        let Some(locator) = grid.locator()? else { return Ok(()) };
        for (angle, name) in ["lat", "lon"].into_iter().enumerate() {
            let (place, notes) = (locator.clone(), angle_notes(angle == 0));
            self.coordinates
                .push(group.add_computed(name, &self.axes, notes, move |position| place(position)[angle])?);
        }
        if let Some(share) = grid.shares() {
            let (notes, globe) =
                (texts(&[("standard_name", "cell_area"), ("units", "m2")]), grid.earth.area());
            let name = group
                .add_computed("cell_area", &self.axes, notes, move |position| share(position) * globe)?;
            self.notes.push(("cell_measures", format!("area: {name}").as_str().into()));
        }
        Ok(())
    }
}
