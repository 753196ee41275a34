//! The grid description section of GRIB 1.

use std::sync::Arc;

use super::angular::Extent;
use super::map::Projection;
use super::{Earth, Grid, Places, Pole, Scanning};
use crate::Result;
use crate::codec::grib::{Octets, decimal};
use crate::format::grib::message::Storage;

/// The spacing of a polar stereographic grid is true at this latitude.
const POLAR_TRUE_AT: f64 = 60.0;

/// The grid, and whether components of vectors run along its axes where those are not east and north.
pub fn parse(section: Octets) -> Result<(Grid, bool)> {
    let (code, flags) = (section.byte(6)?, section.byte(17)?);
    let (size, earth) = ([section.unsigned(7, 2)?, section.unsigned(9, 2)?], Earth::of_edition_1(flags));
    let scanning = Scanning(section.byte(28)? & 0xe0);
    let grid =
        |kind: &str| Grid::new(kind, size[0] * size[1], size, earth).map(|grid| Grid { scanning, ..grid });
    let angular_kind = |is_reduced| Extent::kind(code % 10 == 4, code >= 10, is_reduced);
    let grid = match code {
        0 | 4 | 10 | 14 if section.is_missing(7, 2)? => {
            reduced(section, &angular_kind(true), earth, scanning)?
        }
        50 | 60 | 70 | 80 => {
            return Ok((Grid::new("sh", (size[0] + 1) * (size[0] + 2), [0; 2], earth)?, false));
        }
        0 | 4 | 10 | 14 => grid(&angular_kind(false))?.placed(|grid| extent(section)?.full(grid)),
        1 => grid("mercator")?.placed(|grid| {
            Projection::mercator(
                angle(section, 24)?,
                [place(section, 11)?, place(section, 18)?],
                steps(section, 29)?,
                grid,
            )
        }),
        3 | 8 => grid(if code == 3 { "lambert" } else { "albers" })?.placed(|grid| {
            let parallels = [angle(section, 29)?, angle(section, 32)?];
            let projection = Projection::conic(code == 8, [parallels[0], angle(section, 18)?], parallels);
            projection.starting_at(place(section, 11)?, steps(section, 21)?, grid)
        }),
        5 => grid("polar_stereographic")?.placed(|grid| {
            let projection =
                Projection::polar_stereographic(POLAR_TRUE_AT, angle(section, 18)?, section.byte(27)?);
            projection.starting_at(place(section, 11)?, steps(section, 21)?, grid)
        }),
        _ => grid(&format!("type_{code}"))?.placed(|_| bail!(Unsupported, "its type is not supported")),
    };
    let is_grid_relative = flags & 0x08 != 0 && grid.is_turned();
    Ok((grid, is_grid_relative))
}

/// The grid of a message that only gives its number in a centre's catalogue. `unused` bits end the
/// bitmap, or without one the data.
pub fn predefined(number: u8, storage: &Storage, unused: u8) -> Result<Grid> {
    let (bytes, width) = storage
        .bitmap
        .as_ref()
        .map_or((&storage.data, storage.packing.fixed_width()), |bitmap| (bitmap, Some(1)));
    let bits = (8 * (bytes.end - bytes.start)).saturating_sub(unused.into());
    let points = width.and_then(|width| bits.checked_div(width));
    let points =
        points.ok_or_else(|| error!(Unsupported, "the size of its predefined grid {number} is not known"))?;
    let grid = Grid::new(&format!("predefined_{number}"), points, [0; 2], Earth::unstated())?;
    Ok(grid.placed(|_| bail!(Unsupported, "the message does not describe it")))
}

fn angle(section: Octets, octet: usize) -> Result<f64> {
    Ok(decimal(section.signed(octet, 3)?, -3))
}

fn place(section: Octets, octet: usize) -> Result<[f64; 2]> {
    Ok([angle(section, octet)?, angle(section, octet + 3)?])
}

/// The spacing of the points, in metres.
fn steps(section: Octets, octet: usize) -> Result<[f64; 2]> {
    Ok([section.signed(octet, 3)?, section.signed(octet + 3, 3)?].map(|step| step.abs() as f64))
}

fn extent(section: Octets) -> Result<Extent> {
    let code = section.byte(6)?;
    Ok(Extent {
        first: place(section, 11)?,
        last: place(section, 18)?,
        gaussian: (code % 10 == 4).then_some(section.unsigned(26, 2)?),
        pole: (code >= 10).then(|| Pole::opposite(place(section, 33)?, section.ibm(39)?)).transpose()?,
    })
}

/// No octet gives the number of points, so it follows from the rows.
fn reduced(section: Octets, kind: &str, earth: Earth, scanning: Scanning) -> Result<Grid> {
    let first = usize::from(section.byte(5)?) + 4 * usize::from(section.byte(4)?);
    let count = |row: u64| section.unsigned(first + 2 * row as usize, 2);
    let counts: Vec<_> = (0..section.unsigned(9, 2)?).map(count).collect::<Result<_>>()?;
    let reduced = extent(section).and_then(|extent| extent.reduced(&counts, None, scanning));
    let points = reduced.as_ref().map_or_else(|_| counts.iter().sum(), |reduced| reduced.points());
    let grid = Grid { scanning, ..Grid::new(kind, points, [0; 2], earth)? };
    Ok(grid.placed(|_| Ok(Places::Reduced(Arc::new(reduced?)))))
}
