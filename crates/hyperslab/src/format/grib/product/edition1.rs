//! The product of a GRIB 1 message, from its product definition section.

use super::time::{self, span_or_zero};
use super::{
    ACCUMULATION, AVERAGE, ECMWF, HYBRID, ISOBARIC, JMA, Level, NCEP, NO_SURFACE, Parameter, Product, Real,
    Statistic, UNSTATED, WMO,
};
use crate::Result;
use crate::codec::grib::{Octets, decimal};

/// The numbers by which NCEP's reanalyses are known: a subcentre, and generating processes.
const REANALYSIS: (u8, [u8; 2]) = (1, [80, 180]);
/// Where a centre's own part of the section starts.
const LOCAL: usize = 41;

pub fn parse(section: Octets, file: &str) -> Result<Product> {
    let centre = section.byte(5)?.into();
    let [year, month, day, hour, minute] = std::array::from_fn(|n| section.byte(13 + n).map(u32::from));
    let year = u32::from(section.byte(25)?).saturating_sub(1) * 100 + year?;
    let mut product = Product {
        centre,
        tables: tables(section, centre)?,
        parameter: Parameter::First { table: section.byte(4)?, number: section.byte(9)? },
        time: time::reference_time([year, month?, day?, hour?, minute?, 0], file),
        step: 0,
        statistic: None,
        start: None,
        member: None,
        level: Level::new([NO_SURFACE; 2], [None; 2], centre),
        qualifiers: Vec::new(),
    };
    read_level(section, &mut product)?;
    read_steps(section, &mut product, file)?;
    // A local part that is absent or short only says less.
    _ = match product.tables {
        ECMWF | JMA => read_ecmwf_labels(section, &mut product),
        NCEP => read_ncep_ensemble(section, &mut product),
        _ => Ok(()),
    };
    Ok(product)
}

/// The centre whose local tables apply.
fn tables(section: Octets, centre: u16) -> Result<u16> {
    let (table, process, subcentre) = (section.byte(4)?, section.byte(6)?, section.byte(26)?);
    let is_reanalysis = subcentre == REANALYSIS.0 || REANALYSIS.1.contains(&process);
    Ok(match centre {
        // Others use ECMWF's tables and local definitions by naming it as their subcentre.
        _ if u16::from(subcentre) == ECMWF => ECMWF,
        // They give some local numbers of the main table other meanings than the forecasts do.
        NCEP if is_reanalysis && table <= 3 && section.byte(9)? > 127 => WMO,
        _ => centre,
    })
}

/// Translates code table 3 into table 4.5 of GRIB 2, and its units too.
fn read_level(section: Octets, product: &mut Product) -> Result<()> {
    let (code, both) = (section.byte(10)?, section.unsigned(11, 2)? as i64);
    let (top, bottom) = (both >> 8, both & 0xff);
    let surface = |kind: u8, exponent: i64| ([kind, NO_SURFACE], [Some(decimal(both, exponent)), None]);
    let layer =
        |kind: u8, ends: [i64; 2], exponent: i64| ([kind; 2], ends.map(|end| Some(decimal(end, exponent))));
    let (surfaces, values) = match code {
        1..=9 => surface(code, 0),
        20 => surface(20, -2),
        100 => surface(ISOBARIC, 0),
        101 => layer(ISOBARIC, [top, bottom], 1),
        102 => surface(101, 0),
        103 => surface(102, 0),
        104 => layer(102, [top, bottom], 2),
        105 => surface(103, 0),
        106 => layer(103, [top, bottom], 2),
        107 => surface(104, -4),
        108 => layer(104, [top, bottom], -2),
        109 => surface(HYBRID, 0),
        110 => layer(HYBRID, [top, bottom], 0),
        111 => surface(106, -2),
        // ECMWF's deepest layer of soil ends further down than one octet can say.
        112 if bottom == 0xff => ([106; 2], [Some(decimal(top, -2)), None]),
        112 => layer(106, [top, bottom], -2),
        113 => surface(107, 0),
        114 => layer(107, [475 - top, 475 - bottom], 0),
        115 => surface(108, 2),
        116 => layer(108, [top, bottom], 2),
        117 => ([109, NO_SURFACE], [Some(decimal(section.signed(11, 2)?, -9)), None]),
        119 => surface(111, -4),
        120 => layer(111, [top, bottom], -2),
        121 => layer(ISOBARIC, [1100 - top, 1100 - bottom], 0),
        125 => surface(103, -2),
        128 => layer(104, [1100 - top, 1100 - bottom], -3),
        141 => layer(ISOBARIC, [10 * top, 1100 - bottom], 0),
        160 => surface(160, 0),
        200 => surface(10, 0),
        201 => ([1, 9], [None; 2]),
        126 if product.centre == NCEP => surface(ISOBARIC, -2),
        210 if product.tables == ECMWF => surface(ISOBARIC, -2),
        // NCEP kept its own numbers in GRIB 2.
        202.. => surface(code, 0),
        _ => {
            let stated = [("indicatorOfTypeOfLevel", code.into()), ("level", both as f64)];
            product.qualifiers.extend(stated.map(|(name, value)| (name, Real(value))));
            return Ok(());
        }
    };
    product.level = Level::new(surfaces, values, product.tables);
    Ok(())
}

/// By the time range indicator of code table 5.
fn read_steps(section: Octets, product: &mut Product, file: &str) -> Result<()> {
    let (each, unit) = match section.byte(18)? {
        13 => (15, 0),
        14 => (30, 0),
        254 => (1, 13),
        unit => (1, unit),
    };
    let (first, second) = (i64::from(section.byte(19)?), i64::from(section.byte(20)?));
    let (indicator, count) = (section.byte(21)?, section.unsigned(22, 2)? as i64);
    let interval = |code, start, end| (Some(Statistic::over_steps(code)), Some(start), end);
    let over_runs = |code| (Some(Statistic { code, is_over_runs: true }), None, first);
    let last = first + (count - 1).max(0) * second;
    let (statistic, start, end) = match indicator {
        0 | 1 => (None, None, first),
        10 => (None, None, first << 8 | second),
        2 => interval(UNSTATED, first, second),
        3 => interval(AVERAGE, first, second),
        4 => interval(ACCUMULATION, first, second),
        5 => interval(4, first, second),
        6 => interval(AVERAGE, -first, -second),
        7 => interval(AVERAGE, -first, second),
        115 => interval(AVERAGE, first, last),
        116 => interval(ACCUMULATION, first, last),
        113 | 123 => over_runs(AVERAGE),
        114 | 124 => over_runs(ACCUMULATION),
        _ => {
            note!(
                file,
                "time range indicator {indicator} is not understood, so the step of its fields is P1"
            );
            let stated = [("timeRangeIndicator", indicator.into()), ("P2", second as f64)];
            product.qualifiers.extend(stated.map(|(name, value)| (name, Real(value))));
            (None, None, first)
        }
    };
    let seconds = |count: i64| span_or_zero(product.time, count * each, unit, file);
    (product.statistic, product.start, product.step) = (statistic, start.map(seconds), seconds(end));
    Ok(())
}

/// The member, and what else ECMWF's local definitions use to tell fields apart.
fn read_ecmwf_labels(section: Octets, product: &mut Product) -> Result<()> {
    let mut qualify = |name, first, octets| {
        section.unsigned(first, octets).map(|value| product.qualifiers.push((name, Real(value as f64))))
    };
    let definition = section.byte(LOCAL)?;
    match definition {
        2 | 29 => qualify("clusterIdentifier", 50, 1)?,
        5 => qualify("forecastProbabilityNumber", 50, 1)?,
        12 | 15 | 16 | 23 => qualify("systemNumber", 52, 2)?,
        13 => qualify("waveDirectionNumber", 52, 1).and_then(|()| qualify("waveFrequencyNumber", 53, 1))?,
        19 => qualify("quantileValue", 50, 1)?,
        _ => {}
    }
    // The types "ensemble mean" and "ensemble standard deviation", as codes of GRIB 2's table 4.7.
    if let kind @ (17 | 18) = section.byte(43)? {
        product.qualifiers.push(("derivedForecast", Real(if kind == 17 { 0.0 } else { 4.0 })));
        return Ok(());
    }
    product.member = match definition {
        1 | 13 | 14 | 17 | 18 | 26..=28 | 30 | 31 | 36 | 37 | 40 | 49 | 50 => Some(section.byte(50)?.into()),
        12 | 15 | 16 | 23 => Some(section.unsigned(50, 2)? as u32),
        _ => None,
    };
    Ok(())
}

/// Negative perturbations get the odd numbers, and positive ones the even.
fn read_ncep_ensemble(section: Octets, product: &mut Product) -> Result<()> {
    let &[1, kind, number, statistic] = section.bytes(LOCAL, 4)? else { return Ok(()) };
    match kind {
        1 => product.member = Some(0),
        2 => product.member = Some((2 * u32::from(number)).saturating_sub(1)),
        3 => product.member = Some(2 * u32::from(number)),
        _ => product.qualifiers.push(("derivedForecast", Real(if statistic > 10 { 4.0 } else { 0.0 }))),
    }
    Ok(())
}
