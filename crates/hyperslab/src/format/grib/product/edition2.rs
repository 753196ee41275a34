//! The product of a GRIB 2 field, from sections 1 and 4.

use super::template::{Entries, Templates};
use super::time::{self, HOUR, span_or_zero};
use super::{ISOBARIC, Level, NO_SURFACE, Parameter, Product, Qualifiers, Real, Statistic, UNSTATED};
use crate::Result;
use crate::codec::grib::Octets;

const NDFD: u16 = 8;
/// In code table 4.3, the errors of forecasts and of analyses, and climatologies.
const OTHER_QUANTITIES: [u64; 3] = [6, 7, 9];
/// In code table 4.11: the fields of a statistic come from successive forecasts.
const SUCCESSIVE_RUNS: u64 = 1;

pub fn parse(
    discipline: u8,
    identification: Octets,
    section: Octets,
    templates: &mut Templates,
    file: &str,
) -> Result<Product> {
    let centre = identification.unsigned(6, 2)? as u16;
    let [month, day, hour, minute, second] = std::array::from_fn(|n| identification.unsigned(15 + n, 1));
    let parts = [identification.unsigned(13, 2)?, month?, day?, hour?, minute?, second?];
    let mut product = Product {
        centre,
        tables: centre,
        parameter: Parameter::Second { discipline, category: section.byte(10)?, number: section.byte(11)? },
        time: time::reference_time(parts.map(|part| part as u32), file),
        step: 0,
        statistic: None,
        start: None,
        member: None,
        level: Level::new([NO_SURFACE; 2], [None; 2], centre),
        qualifiers: Vec::new(),
    };
    let Some(entries) = templates.read(section, centre)? else {
        let number = section.unsigned(8, 2)?;
        note!(file, "product template 4.{number} is not known, so its fields get step 0 and no level");
        product.qualifiers.push(("productDefinitionTemplateNumber", Real(number as f64)));
        return Ok(product);
    };
    product.member = entries.unsigned("perturbationNumber").map(|number| number as u32);
    product.level = level(&entries, centre);
    product.qualifiers = qualifiers(&entries);
    let unit = entries.unsigned("indicatorOfUnitForForecastTime").unwrap_or(0) as u8;
    product.step = span_or_zero(product.time, entries.signed("forecastTime").unwrap_or(0), unit, file);
    if let Some(code) = entries.unsigned("typeOfStatisticalProcessing") {
        product.statistic = Some(Statistic::over_steps(code as u8));
        let [start, end] = interval(&entries, &product, file);
        (product.start, product.step) = (Some(start), end);
    }
    Ok(product)
}

fn level(entries: &Entries, centre: u16) -> Level {
    let surfaces = ["typeOfFirstFixedSurface", "typeOfSecondFixedSurface"]
        .map(|name| entries.unsigned(name).map_or(NO_SURFACE, |code| code as u8));
    let names = ["scaledValueOfFirstFixedSurface", "scaledValueOfSecondFixedSurface"];
    let value = |side: usize| entries.scaled(names[side], if surfaces[side] == ISOBARIC { -2 } else { 0 });
    Level::new(surfaces, [value(0), value(1)], centre)
}

/// A message gives both the length of its interval and the date of its end. Many writers leave the date
/// stale, so it is used only where the length does not tell the end.
fn interval(entries: &Entries, product: &Product, file: &str) -> [i64; 2] {
    let start = product.step;
    let parts = ["year", "month", "day", "hour", "minute", "second"]
        .map(|part| entries.unsigned(&format!("{part}OfEndOfOverallTimeInterval")).unwrap_or(0) as u32);
    let dated = time::date(parts).map(|end| end - product.time);
    let is_nested = entries.unsigned("numberOfTimeRanges").is_some_and(|count| count > 1);
    let is_over_runs = entries.unsigned("typeOfTimeIncrement") == Some(SUCCESSIVE_RUNS);
    let unit = entries.unsigned("indicatorOfUnitForTimeRange").map_or(UNSTATED, |unit| unit as u8);
    let length = entries.signed("lengthOfTimeRange");
    let end = match (dated, length.and_then(|length| time::span(product.time + start, length, unit))) {
        // NDFD dates the end rightly. Its forecast time may be that end too, and its length may count
        // hours that have passed.
        (Some(dated), Some(length)) if product.centre == NDFD => {
            return [if start < dated { start } else { dated - length }, dated];
        }
        (Some(dated), _) if dated > start && (is_nested || is_over_runs) => dated,
        (Some(dated), None) => dated,
        (Some(dated), Some(length)) if dated != start + length => {
            let hours = length as f64 / HOUR as f64;
            note!(
                file,
                "an interval of {hours} hours states an end that does not fit its start: its length is believed"
            );
            start + length
        }
        _ => start + span_or_zero(product.time + start, length.unwrap_or(0), unit, file),
    };
    [start, end]
}

fn qualifiers(entries: &Entries) -> Qualifiers {
    let is_known = |name: &str| {
        matches!(
            name,
            "parameterCategory"
                | "parameterNumber"
                | "typeOfGeneratingProcess"
                | "indicatorOfUnitForForecastTime"
                | "forecastTime"
                | "perturbationNumber"
                | "typeOfStatisticalProcessing"
                | "typeOfTimeIncrement"
                | "indicatorOfUnitForTimeRange"
                | "lengthOfTimeRange"
        ) || name.starts_with("numberOf")
            || name.ends_with("FixedSurface")
            || name.ends_with("OverallTimeInterval")
    };
    let process = entries.unsigned("typeOfGeneratingProcess").filter(|code| OTHER_QUANTITIES.contains(code));
    let process = process.map(|code| ("typeOfGeneratingProcess", code as f64));
    let inner = entries.repeats("typeOfStatisticalProcessing");
    let inner = inner.map(|code| ("innerStatisticalProcessing", f64::from(code)));
    entries.others(is_known).chain(process).chain(inner).map(|(name, value)| (name, Real(value))).collect()
}
