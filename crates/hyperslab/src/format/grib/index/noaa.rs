//! NOAA's `.idx`, which is wgrib2's inventory: `7:1028159:d=2024010100:HGT:500 mb:6 hour fcst:`.

use super::{Claim, IndexLine, lines};
use crate::format::grib::product::time::{self, HOUR};
use crate::format::grib::product::{ISOBARIC, Level, NCEP, NO_SURFACE, Statistic};
use crate::format::grib::tables::{Surface, abbreviated};

/// What follows the value of a surface or the values of a layer, its code, and the power of ten that
/// gives the header's units.
const SURFACES: [(&str, u8, i32); 12] = [
    ("mb", ISOBARIC, 0),
    ("m above mean sea level", 102, 0),
    ("m above ground", 103, 0),
    ("sigma level", 104, 0),
    ("sigma layer", 104, 0),
    ("m below ground", 106, 0),
    ("m underground", 106, 0),
    ("K isentropic level", 107, 0),
    ("mb above ground", 108, 2),
    ("m below sea level", 160, 0),
    ("K level", 20, 0),
    ("hybrid level", 105, 0),
];
/// wgrib2 rounds a value to this many digits.
const DIGITS: usize = 6;

pub fn parse(text: &str) -> Option<Vec<IndexLine>> {
    let mut messages = 0;
    let entry = |line: &str| {
        let mut columns = line.splitn(7, ':');
        let [record, offset, date, abbreviation, level, steps] = std::array::from_fn(|_| columns.next());
        let (message, field) = record?.split_once('.').unwrap_or((record?, "1"));
        let field = field.parse::<usize>().ok()?.checked_sub(1)?;
        messages += usize::from(field == 0);
        // The index of a whole file numbers its messages without a gap.
        message.parse().ok().filter(|&number: &usize| number == messages)?;
        let rest = columns.next().unwrap_or_default().trim_end_matches(':');
        let claim = Claim {
            parameter: abbreviated(abbreviation?),
            time: Some(reference_time(date?)?),
            steps: parse_steps(steps?),
            member: member(rest),
            level: parse_level(level?),
            ..Claim::default()
        };
        let is_hybrid = claim.level.is_some_and(|level| level.surfaces[0] == 105);
        let is_complete = claim.parameter.is_some()
            && claim.steps.is_some()
            && claim.level.is_some()
            && claim.member.is_some();
        // NCEP gives one abbreviation other numbers in an average than at an instant.
        let steps = claim.steps.map_or(steps?.to_owned(), |(statistic, ..)| format!("{statistic:?}"));
        let level = claim.level.map_or(level?.to_owned(), |level| format!("{:?}", level.surfaces));
        let class = if is_complete {
            is_hybrid.then(|| "hybrid".to_owned())
        } else {
            let unknown = |text, is_known| if is_known { "" } else { text };
            let (name, rest) =
                (unknown(abbreviation?, claim.parameter.is_some()), unknown(rest, claim.member.is_some()));
            Some(format!("{name}:{level}:{steps}:{rest}"))
        };
        Some(IndexLine { place: (offset?.parse().ok()?, field), class, claim })
    };
    lines(text).map(entry).collect()
}

/// `d=YYYYMMDDHH`, with minutes and seconds or without.
fn reference_time(text: &str) -> Option<i64> {
    let digits = format!("{:0<14}", text.strip_prefix("d=")?);
    let [year, month, day, hour, minute, second] =
        [0..4, 4..6, 6..8, 8..10, 10..12, 12..14].map(|range| digits.get(range)?.parse().ok());
    time::date([year?, month?, day?, hour?, minute?, second?])
}

fn parse_steps(text: &str) -> Option<(Option<Statistic>, Option<i64>, i64)> {
    let seconds = |count: &str, unit: &str| {
        let (_, each) =
            [("min", 60), ("hour", HOUR), ("day", 24 * HOUR)].into_iter().find(|known| known.0 == unit)?;
        Some(i64::from(count.parse::<u32>().ok()?) * each)
    };
    match text.split(' ').collect::<Vec<_>>()[..] {
        ["anl"] => Some((None, None, 0)),
        [count, unit, "fcst"] => Some((None, None, seconds(count, unit)?)),
        [range, unit, statistic, "fcst"] => {
            let (start, end) = range.split_once('-')?;
            let code = ["ave", "acc", "max", "min"].into_iter().position(|known| known == statistic)?;
            Some((Some(Statistic::over_steps(code as u8)), Some(seconds(start, unit)?), seconds(end, unit)?))
        }
        _ => None,
    }
}

fn member(text: &str) -> Option<Option<u32>> {
    match text {
        "" => Some(None),
        "ENS=low-res ctl" | "ENS=hi-res ctl" => Some(Some(0)),
        _ => text.strip_prefix("ENS=+")?.parse().ok().map(Some),
    }
}

fn parse_level(text: &str) -> Option<Level> {
    let numbered = text
        .split_once(' ')
        .and_then(|(values, phrase)| Some((values, SURFACES.into_iter().find(|known| known.0 == phrase)?)));
    let Some((values, (_, code, exponent))) = numbered else {
        return Some(Level::new([Surface::called(text)?, NO_SURFACE], [None; 2], NCEP));
    };
    let value = |text: &str| {
        let is_exact = text.trim_matches(['0', '.']).bytes().filter(u8::is_ascii_digit).count() < DIGITS;
        format!("{text}e{exponent}").parse::<f64>().ok().filter(|_| is_exact)
    };
    Some(match values.split_once('-') {
        Some((first, second)) => Level::new([code; 2], [Some(value(first)?), Some(value(second)?)], NCEP),
        None => Level::new([code, NO_SURFACE], [Some(value(values)?), None], NCEP),
    })
}
