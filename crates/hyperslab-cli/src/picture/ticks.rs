//! Where the marks on a scale go, and what they say.

use hyperslab::Date;

pub type Tick = (f64, String);

/// About `wanted` round numbers between two ends.
pub fn round_numbers([from, to]: [f64; 2], wanted: usize) -> Vec<Tick> {
    let (low, high) = (from.min(to), from.max(to));
    let rough = high / wanted as f64 - low / wanted as f64;
    let power = 10f64.powf(rough.log10().floor());
    let multiple = [1.0, 2.0, 5.0].into_iter().find(|multiple| multiple * power * 1.3 >= rough);
    let step = multiple.unwrap_or(10.0) * power;
    let (size, finest) = (low.abs().max(high.abs()).log10().floor(), (step.log10() + 1e-9).floor());
    let spell = |value: f64| match size {
        _ if value == 0.0 => "0".to_owned(),
        -4.0..8.0 => format!("{value:.*}", -finest.min(0.0) as usize),
        _ => format!("{value:.*e}", (size - finest).clamp(0.0, 16.0) as usize),
    };
    let values = (0..=2 * wanted).map(|n| ((low / step).ceil() + n as f64) * step);
    values.take_while(|&value| value <= high).map(|value| (value, spell(value))).collect()
}

/// At most `most` of the dates that open a year, a month, a day or less: the longest such period of
/// which there are a few. They are taken from the dates themselves, so any calendar works.
pub fn round_dates(dates: &[(f64, Date)], most: usize) -> Vec<Tick> {
    let opening = |cut_off: usize| {
        let period = |date: &Date| {
            let text = date.to_string().replace('T', " ");
            let seconds_end = text.find('.').unwrap_or(text.len());
            if cut_off == 0 { text } else { text[..seconds_end - cut_off].to_owned() }
        };
        let mut ticks: Vec<Tick> = dates.iter().map(|(at, date)| (*at, period(date))).collect();
        ticks.dedup_by(|later, earlier| later.1 == earlier.1);
        // The first date opens no period if it is late in one.
        let is_partial = matches!(&ticks[..], [a, b, c, ..] if (b.0 - a.0).abs() < 0.85 * (c.0 - b.0).abs());
        ticks.split_off(is_partial.into())
    };
    // How much of "2021-06-03 12:00:00" a year, a month, a day and a minute leave off.
    let ticks = [15, 12, 9, 3].into_iter().map(opening).find(|ticks| ticks.len() >= 3);
    evenly(ticks.unwrap_or_else(|| opening(0)), most)
}

/// Every so many of `ticks`, so that at most `most` are left.
pub fn evenly(ticks: Vec<Tick>, most: usize) -> Vec<Tick> {
    let stride = ticks.len().div_ceil(most).max(1);
    ticks.into_iter().step_by(stride).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_round_at_any_size() {
        let marks = |range| round_numbers(range, 4).into_iter().map(|(_, text)| text).collect::<Vec<_>>();
        assert_eq!(marks([0.31, -0.12]), ["-0.1", "0", "0.1", "0.2", "0.3"]);
        assert_eq!(marks([251.0, 299.0]), ["260", "270", "280", "290"]);
        assert_eq!(marks([0.9e-9, 2.1e-9]), ["1.0e-9", "1.5e-9", "2.0e-9"]);
        assert_eq!(marks([f64::MIN, f64::MAX]), ["-1e308", "0", "1e308"]);
    }
}
