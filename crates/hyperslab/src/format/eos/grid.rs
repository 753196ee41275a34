//! Gives a grid its x and y coordinates and its grid mapping.

use std::sync::Arc;

use super::odl::Block;
use super::structure::{Folder, Structure};
use super::{Additions, gctp};
use crate::Result;
use crate::format::computed::{Computed, Notes, angle_notes};

const AXES: [&str; 2] = ["XDim", "YDim"];
/// MISR's corners are those of the first of many blocks.
const IN_BLOCKS: &str = "GCTP_SOM";

pub fn describe(grid: &Structure, root: &Folder, additions: &mut Additions) -> Result<()> {
    let (block, folder) = (grid.block, &grid.data_folder);
    let corners = corners(block);
    let mut within_reach = vec![folder.clone(), grid.home.clone(), root.clone()];
    within_reach.extend(root.below(&["HDFEOS", "GRIDS"])?);
    let mut mapping = None;
    for field in &grid.data {
        let axes = AXES.map(|role| {
            field.axes.iter().find(|axis| axis.role == role && block.number(role) == Some(axis.length as f64))
        });
        for (number, axis) in axes.into_iter().enumerate() {
            // A scale that the file has for the dimension wins.
            if let (Some(axis), Some([first, last])) = (axis, corners)
                && is_free_in_all(&within_reach, &axis.name, additions)?
            {
                let (start, span, length) = (first[number], last[number] - first[number], axis.length as f64);
                let inside = place_in_cell(block)[number];
                let at = move |position| Ok(start + (position as f64 + inside) * span / length);
                let coordinate =
                    Computed::by_formula(&[axis.dimension()], axis_notes(block, number == 1), at)?;
                additions.add_array(folder, &axis.name, Arc::new(coordinate))?;
            }
        }
        if axes.iter().all(Option::is_some) {
            let name = match mapping.take() {
                Some(name) => name,
                None => additions.add_array(
                    folder,
                    "crs",
                    Arc::new(Computed::marker(gctp::grid_mapping(block))),
                )?,
            };
            additions.add_attribute(field, "grid_mapping", mapping.insert(name).clone());
        }
    }
    Ok(())
}

fn is_free_in_all(folders: &[Folder], name: &str, additions: &Additions) -> Result<bool> {
    folders.iter().try_fold(true, |is_free, folder| Ok(is_free && additions.is_free(folder, name)?))
}

fn axis_notes(grid: &Block, is_y: bool) -> Notes {
    if gctp::projection(grid) == gctp::GEOGRAPHIC {
        return angle_notes(is_y);
    }
    let name = if is_y { "projection_y_coordinate" } else { "projection_x_coordinate" };
    vec![("standard_name", name.into()), ("units", "m".into())]
}

/// The x and y of the outer corners of the first cell and of the last, in the coordinates' units.
fn corners(grid: &Block) -> Option<[[f64; 2]; 2]> {
    let corner = |name| <[f64; 2]>::try_from(grid.numbers(name)?).ok();
    let corners = [corner("UpperLeftPointMtrs")?, corner("LowerRightMtrs")?];
    // Some writers give plain degrees. Read as packed, those would span less than a tenth of one.
    let are_plain = corners.as_flattened().iter().all(|angle| angle.abs() <= 360.0);
    let in_degrees = if are_plain { corners } else { corners.map(|corner| corner.map(gctp::degrees)) };
    match gctp::projection(grid) {
        _ if corners[0][0] == corners[1][0] || corners[0][1] == corners[1][1] => None,
        IN_BLOCKS => None,
        gctp::GEOGRAPHIC => Some(in_degrees),
        gctp::EASE => {
            Some([gctp::on_cylinder(grid, in_degrees[0])?, gctp::on_cylinder(grid, in_degrees[1])?])
        }
        _ => Some(corners),
    }
}

/// Where in its cell a value lies. As in the library, the origin chooses a corner and turns no axis round.
fn place_in_cell(grid: &Block) -> [f64; 2] {
    match (grid.constant("PixelRegistration"), grid.constant("GridOrigin")) {
        (Some("HDFE_CORNER"), Some("HDFE_GD_UR")) => [1.0, 0.0],
        (Some("HDFE_CORNER"), Some("HDFE_GD_LL")) => [0.0, 1.0],
        (Some("HDFE_CORNER"), Some("HDFE_GD_LR")) => [1.0, 1.0],
        (Some("HDFE_CORNER"), _) => [0.0, 0.0],
        _ => [0.5, 0.5],
    }
}
