//! A grid mapping's description as text: WKT, or else a PROJ string.

use super::definition::Definition;
use super::parameters::Parameters;
use crate::Result;
use crate::limits::MAX_WKT_DEPTH;

pub struct Described {
    pub definition: Definition,
    /// pyproj copies angles in grads into CF's attributes as if they were degrees.
    pub has_grads: bool,
}

/// The outer error is that of an attribute, and the inner one that of its text.
pub fn read(parameters: &Parameters) -> Result<Option<Result<Described>>> {
    if let Some(wkt) = parameters.text(&["crs_wkt", "spatial_ref", "esri_pe_string"])? {
        let has_grads = wkt.to_lowercase().contains("\"grad\"");
        return Ok(Some(parse(&wkt).map(|definition| Described { definition, has_grads })));
    }
    // Such strings are often out of date, so they count only where they stand alone.
    let text = parameters.text(&["proj4", "proj4text", "proj4_params", "proj4string", "proj4_string"])?;
    let text = text.filter(|_| parameters.name().is_ok_and(|name| name.is_none()));
    Ok(text.map(|text| Ok(Described { definition: Definition::parse(&text), has_grads: false })))
}

fn parse(wkt: &str) -> Result<Definition> {
    let mut depth = 0usize;
    for bracket in wkt.bytes() {
        depth =
            (depth + usize::from(b"[(".contains(&bracket))).saturating_sub(b"])".contains(&bracket).into());
        ensure!(depth <= MAX_WKT_DEPTH, Limit, "its WKT is nested more than {MAX_WKT_DEPTH} deep");
    }
    ensure!(!wkt.contains("DERIVINGCONVERSION"), Unsupported, "a derived system in its WKT cannot be read");
    // GDAL puts there what the rest of WKT 1 cannot say.
    let extension = wkt.split_once("EXTENSION[\"PROJ4\",").and_then(|(_, rest)| rest.split('"').nth(1));
    let text = extension.map_or_else(|| proj4wkt::wkt_to_projstring(wkt), |text| Ok(text.to_owned()));
    let text =
        text.map_err(|cause| error!(Unsupported, "its WKT cannot be read ({:.200})", cause.to_string()))?;
    Ok(Definition::parse(&text))
}
