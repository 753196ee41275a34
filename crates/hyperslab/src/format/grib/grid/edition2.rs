//! Section 3 of GRIB 2.

use std::sync::Arc;

use super::angular::Extent;
use super::healpix::Healpix;
use super::map::Projection;
use super::{Earth, Grid, Places, Pole, Scanning, Ticks};
use crate::Result;
use crate::codec::grib::{Octets, decimal};

type Placer = fn(Octets, &mut Grid) -> Result<Places>;

/// The grid, and whether components of vectors run along its axes where those are not east and north.
pub fn parse(section: Octets) -> Result<(Grid, bool)> {
    let (points, template) = (section.unsigned(7, 4)?, section.unsigned(13, 2)?);
    let angular_kind = Extent::kind(template >= 40, template % 2 == 1, section.byte(11)? > 0);
    let unknown_kind = format!("template_3_{template}");
    // The name, the octets of the component flags and of the scanning mode, and what gives the places.
    let (kind, flags, scanning, placer): (&str, usize, usize, Placer) = match template {
        0 | 1 | 40 | 41 => (&angular_kind, 55, 72, angular),
        4 => ("varres_ll", 47, 48, variable),
        5 => ("varres_rotated_ll", 47, 48, variable),
        10 | 13 => ("mercator", 47, 60, mercator),
        12 => ("transverse_mercator", 47, 60, transverse_mercator),
        20 | 23 => ("polar_stereographic", 47, 65, polar_stereographic),
        30 | 33 => ("lambert", 47, 65, conic),
        31 => ("albers", 47, 65, conic),
        90 => ("space_view", 47, 64, space_view),
        140 => ("lambert_azimuthal_equal_area", 55, 64, azimuthal),
        32769 => ("rotated_ll", 55, 72, rotated_about_centre),
        2 | 3 | 42 | 43 | 204 | 32768 => (&unknown_kind, 55, 72, unsupported),
        110 => (&unknown_kind, 47, 57, unsupported),
        _ => return Ok((without_rows(section, template, points, &unknown_kind)?, false)),
    };
    let size = [section.unsigned(31, 4)?, section.unsigned(35, 4)?];
    let grid = Grid::new(kind, points, size, Earth::unstated())?;
    let grid = Grid { scanning: Scanning(section.byte(scanning)?), ..grid }.placed(|grid| {
        grid.earth = Earth::of_edition_2(section)?;
        placer(section, grid)
    });
    let is_grid_relative = section.byte(flags)? & 0x08 != 0 && grid.is_turned();
    Ok((grid, is_grid_relative))
}

fn without_rows(section: Octets, template: u64, points: u64, unknown_kind: &str) -> Result<Grid> {
    let grid = |kind| Grid::new(kind, points, [0; 2], Earth::unstated());
    Ok(match template {
        50..=53 => grid("sh")?,
        101 => {
            let uuid: String = section.bytes(20, 16)?.iter().map(|byte| format!("{byte:02x}")).collect();
            let mesh = Some(format!("number {}, UUID {uuid}", section.unsigned(16, 3)?));
            Grid { places: Places::Unknown { mesh }, ..grid("unstructured_grid")? }
        }
        150 => grid("healpix")?.placed(|grid| {
            grid.earth = Earth::of_edition_2(section)?;
            ensure!(section.byte(40)? == 4, Unsupported, "its points are not the centres of its cells");
            Healpix::new(section.unsigned(32, 4)?, section.byte(41)? == 1, angle(section, 36)?, points)
                .map(Places::Healpix)
        }),
        _ => grid(unknown_kind)?.placed(|grid| unsupported(section, grid)),
    })
}

fn unsupported(_: Octets, _: &mut Grid) -> Result<Places> {
    bail!(Unsupported, "its template is not supported")
}

fn angle(section: Octets, octet: usize) -> Result<f64> {
    Ok(decimal(section.signed(octet, 4)?, -6))
}

/// A latitude and the longitude after it.
fn place(section: Octets, octet: usize) -> Result<[f64; 2]> {
    Ok([angle(section, octet)?, angle(section, octet + 4)?])
}

/// Two lengths in metres, which are stated in units of ten to the power of `exponent`.
fn lengths(section: Octets, octet: usize, exponent: i64) -> Result<[f64; 2]> {
    let length = |octet| section.signed(octet, 4).map(|number| decimal(number, exponent));
    Ok([length(octet)?, length(octet + 4)?])
}

/// The spacing of the points, in metres.
fn steps(section: Octets, octet: usize) -> Result<[f64; 2]> {
    ensure!(
        !section.is_missing(octet, 4)? && !section.is_missing(octet + 4, 4)?,
        Corrupt,
        "it states no spacing"
    );
    Ok(lengths(section, octet, -3)?.map(f64::abs))
}

/// An angle of a grid that may have a unit of its own.
fn own_angle(section: Octets, octet: usize) -> Result<f64> {
    let (basic, parts) = (section.unsigned(39, 4)?, section.unsigned(43, 4)?);
    if [basic, parts].iter().any(|&number| number == 0 || number == u64::from(u32::MAX)) {
        return angle(section, octet);
    }
    Ok(section.signed(octet, 4)? as f64 * basic as f64 / parts as f64)
}

fn own_place(section: Octets, octet: usize) -> Result<[f64; 2]> {
    Ok([own_angle(section, octet)?, own_angle(section, octet + 4)?])
}

fn pole(section: Octets, octet: usize) -> Result<Pole> {
    Pole::opposite(own_place(section, octet)?, section.ieee(octet + 8)?)
}

fn angular(section: Octets, grid: &mut Grid) -> Result<Places> {
    let template = section.unsigned(13, 2)?;
    let extent = Extent {
        first: own_place(section, 47)?,
        last: own_place(section, 56)?,
        gaussian: (template >= 40).then_some(section.unsigned(68, 4)?),
        pole: (template % 2 == 1).then(|| pole(section, 73)).transpose()?,
    };
    let width = usize::from(section.byte(11)?);
    if width == 0 {
        return extent.full(grid);
    }
    grid.shape = vec![grid.points()];
    ensure!(width <= 4 && !section.is_missing(35, 4)?, Unsupported, "its list of points is not one of rows");
    let first = if extent.pole.is_some() { 85 } else { 73 };
    let count = |row: u64| section.unsigned(first + row as usize * width, width);
    let counts: Vec<_> = (0..section.unsigned(35, 4)?).map(count).collect::<Result<_>>()?;
    Ok(Places::Reduced(Arc::new(extent.reduced(&counts, Some(grid.points()), grid.scanning)?)))
}

fn variable(section: Octets, grid: &mut Grid) -> Result<Places> {
    let [columns, rows] = grid.rectangle()?.map(|count| count as usize);
    let pole = (section.unsigned(13, 2)? == 5).then(|| pole(section, 49)).transpose()?;
    let first = if pole.is_some() { 61 } else { 49 };
    let list = |skipped: usize, count: usize| {
        let angles = (skipped..skipped + count).map(|n| own_angle(section, first + 4 * n));
        angles.collect::<Result<_>>().map(Ticks::Listed)
    };
    Ok(Places::Angular { columns: list(0, columns)?, rows: list(columns, rows)?, pole })
}

/// NCEP's template, which gives its corners on the globe, and the place where its equator meets its
/// first meridian.
fn rotated_about_centre(section: Octets, grid: &mut Grid) -> Result<Places> {
    let [lat, lon] = own_place(section, 56)?;
    let pole = Pole::opposite([lat - 90.0, lon], 0.0)?;
    let [first, last] = [own_place(section, 47)?, own_place(section, 73)?].map(|corner| pole.on_grid(corner));
    Extent { first, last, gaussian: None, pole: Some(pole) }.full(grid)
}

fn mercator(section: Octets, grid: &mut Grid) -> Result<Places> {
    // An orientation is at most 90 degrees. NOAA writes a longitude there, for grids that are not turned.
    let orientation = angle(section, 61)?;
    ensure!(orientation == 0.0 || orientation.abs() > 90.0, Unsupported, "it is turned against the equator");
    Projection::mercator(
        angle(section, 48)?,
        [place(section, 39)?, place(section, 52)?],
        steps(section, 65)?,
        grid,
    )
}

fn transverse_mercator(section: Octets, grid: &mut Grid) -> Result<Places> {
    let (counts, first, last) = (grid.rectangle()?, lengths(section, 69, -2)?, lengths(section, 77, -2)?);
    let axes = [0, 1].map(|axis| Ticks::between(first[axis], last[axis], counts[axis]));
    Projection::transverse_mercator(place(section, 39)?, section.ieee(48)?, lengths(section, 52, -2)?)
        .with_axes(axes, grid)
}

fn polar_stereographic(section: Octets, grid: &mut Grid) -> Result<Places> {
    let projection =
        Projection::polar_stereographic(angle(section, 48)?, angle(section, 52)?, section.byte(64)?);
    projection.starting_at(place(section, 39)?, steps(section, 56)?, grid)
}

fn conic(section: Octets, grid: &mut Grid) -> Result<Places> {
    let (is_albers, parallels) = (section.unsigned(13, 2)? == 31, [angle(section, 66)?, angle(section, 70)?]);
    // The origin only shifts y, so a writer that leaves it out loses nothing.
    let lat = Some(angle(section, 48)?).filter(|lat| lat.abs() <= 90.0).unwrap_or(parallels[0]);
    let projection = Projection::conic(is_albers, [lat, angle(section, 52)?], parallels);
    projection.starting_at(place(section, 39)?, steps(section, 56)?, grid)
}

fn azimuthal(section: Octets, grid: &mut Grid) -> Result<Places> {
    Projection::azimuthal(place(section, 47)?).starting_at(place(section, 39)?, steps(section, 56)?, grid)
}

/// The spacing follows from how many cells the earth's disc spans.
fn space_view(section: Octets, grid: &mut Grid) -> Result<Places> {
    let ([lat, lon], earth) = (place(section, 39)?, grid.earth);
    let is_geostationary = lat == 0.0 && section.unsigned(65, 4)? == 0 && !section.is_missing(69, 4)?;
    ensure!(is_geostationary, Unsupported, "it is not an upright view from above the equator");
    let radii = decimal(section.signed(69, 4)?, -6);
    let height = (radii - 1.0) * earth.major;
    let disc = 2.0 * radii.recip().asin() * height;
    let (cells, below, skipped) =
        (lengths(section, 48, 0)?, lengths(section, 56, -3)?, lengths(section, 73, 0)?);
    let (discs, signs) = ([disc, disc * earth.minor / earth.major], grid.scanning.signs());
    let axes = [0, 1].map(|axis| {
        let step = discs[axis] / cells[axis] * signs[axis];
        Ticks::Even { first: (skipped[axis] - below[axis]) * step, step }
    });
    Projection::geostationary(lon, height).with_axes(axes, grid)
}
