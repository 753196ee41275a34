//! The attributes of a grid mapping, under each name that writers give them.

use crate::Result;
use crate::cf::attributes;
use crate::cf::globe::Place;
use crate::model::{Attributes, Number};

/// Words that mark an attribute as a parameter of a projection.
const OF_PROJECTIONS: [&str; 7] =
    ["longitude_of", "latitude_of", "parallel", "scale_factor_", "false_", "azimuth", "angle"];

pub struct Parameters<'a> {
    attributes: &'a Attributes,
    asked: Vec<&'static str>,
    /// What was assumed.
    pub remarks: Vec<String>,
}

impl<'a> Parameters<'a> {
    pub fn new(attributes: &'a Attributes) -> Self {
        Self { attributes, asked: Vec::new(), remarks: Vec::new() }
    }

    /// The text of the first of `names` that is there.
    pub fn text(&self, names: &[&str]) -> Result<Option<String>> {
        names.iter().find_map(|name| attributes::needed_text(self.attributes, name).transpose()).transpose()
    }

    pub fn name(&self) -> Result<Option<String>> {
        self.text(&["grid_mapping_name"])
    }

    /// The numbers of the first of `names` that is there.
    pub fn numbers(&mut self, names: &[&'static str]) -> Result<Vec<f64>> {
        self.asked.extend(names);
        for name in names {
            let Some(attribute) = self.attributes.get(name)? else { continue };
            let numbers = attributes::numbers(attribute).map(|all| all.into_iter().map(Number::to_f64));
            let numbers =
                numbers.map(Vec::from_iter).filter(|all| all.iter().all(|number| number.is_finite()));
            return numbers.ok_or_else(|| error!(Invalid, "the grid mapping's {name} is not a number"));
        }
        Ok(Vec::new())
    }

    pub fn number(&mut self, names: &[&'static str]) -> Result<Option<f64>> {
        Ok(self.numbers(names)?.first().copied())
    }

    /// A parameter that has no value which is more natural than another.
    pub fn required(&mut self, names: &[&'static str]) -> Result<f64> {
        self.number(names)?.ok_or_else(|| error!(Invalid, "the grid mapping lacks {}", names[0]))
    }

    pub fn or_assumed(&mut self, names: &[&'static str], usual: f64) -> Result<f64> {
        let stated = self.number(names)?;
        if stated.is_none() {
            self.remark(format!("{} is not stated, and is taken as {usual}", names[0]));
        }
        Ok(stated.unwrap_or(usual))
    }

    pub fn remark(&mut self, what: String) {
        self.remarks.push(what + "; set the attribute to say otherwise");
    }

    /// Remarks on the parameters that nothing has asked for, unless they are 0 or 1.
    pub fn remark_on_the_rest(&mut self) {
        for (name, value) in self.attributes.iter() {
            let matters = value.is_ok_and(|value| value.number().is_some_and(|n| n != 0.0 && n != 1.0));
            if matters && OF_PROJECTIONS.iter().any(|word| name.contains(word)) && !self.asked.contains(&name)
            {
                self.remarks.push(format!("{name} is no parameter of this projection, and is not applied"));
            }
        }
    }

    pub fn is_rotated(&self) -> Result<bool> {
        Ok(self.name()?.is_some_and(|name| name.to_lowercase().starts_with("rotated_")))
    }

    /// The north pole of a rotated grid, and the grid's longitude of the true one.
    pub fn pole(&mut self) -> Result<(Place, f64)> {
        let prime = self.number(&["longitude_of_prime_meridian"])?.unwrap_or(0.0);
        // netCDF-Java keeps GRIB's way, which names the south pole.
        let (lat, lon, north) = match self.number(&["grid_south_pole_latitude"])? {
            Some(south) => (
                -south,
                self.required(&["grid_south_pole_longitude"])? + 180.0,
                -self.number(&["grid_south_pole_angle"])?.unwrap_or(0.0),
            ),
            None => (
                self.required(&["grid_north_pole_latitude"])?,
                self.required(&["grid_north_pole_longitude"])?,
                self.number(&["north_pole_grid_longitude"])?.unwrap_or(0.0),
            ),
        };
        ensure!(lat.abs() <= 90.0, Invalid, "the rotated grid's pole lies at a latitude of {lat}");
        self.remark_on_the_rest();
        Ok((Place { lat, lon: lon + prime }, north))
    }
}
