//! The names and the attributes of the arrays that hold fields.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use super::arrange::{Kind, Names, Series, other_end};
use super::field::Field;
use super::product::{Product, Statistic};
use crate::Result;
use crate::model::{Attributes, Values};

/// For the codes of table 4.10: the end of a name, and CF's method where it has one.
const STATISTICS: [(u8, &str, Option<&str>); 11] = [
    (0, "avg", Some("mean")),
    (1, "accum", Some("sum")),
    (2, "max", Some("maximum")),
    (3, "min", Some("minimum")),
    (4, "diff", None),
    (5, "rms", Some("root_mean_square")),
    (6, "sd", Some("standard_deviation")),
    (7, "var", Some("variance")),
    (11, "sum", Some("sum")),
    (13, "median", Some("median")),
    (101, "mode", Some("mode")),
];

/// A quantity that is worked out from a parameter, and must not pass for it.
struct Derived {
    words: String,
    units: Option<String>,
}

impl Derived {
    /// `number` spells the numbers among the words.
    fn of(product: &Product, units: &str, number: fn(f64) -> String) -> Option<Self> {
        let value = |name| product.qualifiers.iter().find(|(own, _)| *own == name).map(|(_, value)| value.0);
        let plain = |words: String| Some(Self { words, units: None });
        if let Some(kind) = value("probabilityType") {
            let [lower, upper] =
                ["LowerLimit", "UpperLimit"].map(|name| value(name).map(number).unwrap_or_default());
            let event = match kind as u8 {
                0 => format!("below {lower}"),
                1 => format!("above {upper}"),
                2 => format!("from {lower} to {upper}"),
                3 => format!("above {lower}"),
                4 => format!("below {upper}"),
                5 => format!("of {lower}"),
                other => format!("type {other}"),
            };
            return Some(Self { words: format!("probability {event}"), units: Some("%".into()) });
        }
        if let Some(percent) = value("percentileValue") {
            return plain(format!("percentile {percent}"));
        }
        if let Some(quantile) = value("quantileValue") {
            return plain(format!("quantile {quantile}"));
        }
        if let Some(kind) = value("derivedForecast") {
            let (word, units) = match kind as u8 {
                0 | 1 | 6 => ("mean".into(), None),
                2 | 4 => ("spread".into(), None),
                7 => ("interquartile range".into(), None),
                8 => ("minimum".into(), None),
                9 => ("maximum".into(), None),
                10 if !units.is_empty() => ("variance".into(), Some(format!("({units})2"))),
                other => (format!("statistic {other}"), Some(String::new())),
            };
            return Some(Self { words: format!("ensemble {word}"), units });
        }
        plain(if value("typeOfGeneratingProcess")? == 9.0 { "climatology" } else { "error" }.into())
    }
}

fn known(statistic: Statistic) -> Option<(u8, &'static str, Option<&'static str>)> {
    STATISTICS.into_iter().find(|known| known.0 == statistic.code)
}

/// A name for each array of a kind. Namesakes get what tells them apart, as far as words can.
pub fn names(kind: &Kind, fields: &[Field]) -> Vec<String> {
    let products: Vec<_> = kind.series.iter().map(|series| &fields[series.fields[0]].product).collect();
    let stem = |(Series { meaning, .. }, product): (&Series, &&Product)| match Derived::of(
        product,
        "",
        Names::number,
    ) {
        Some(derived) => format!("{}_{}", meaning.name, derived.words.replace(' ', "_")),
        None => meaning.name.clone(),
    };
    let mut names: Vec<_> = kind.series.iter().zip(&products).map(stem).collect();
    let mut namesakes = HashMap::<String, Vec<usize>>::new();
    names.iter().enumerate().for_each(|(n, name)| namesakes.entry(name.clone()).or_default().push(n));
    for members in namesakes.values().filter(|members| members.len() > 1) {
        let first = products[members[0]];
        let differing = |product: &Product| {
            let (own, other) = (&product.qualifiers, &first.qualifiers);
            (0..own.len().max(other.len())).filter(|&n| own.get(n) != other.get(n)).collect::<Vec<_>>()
        };
        let differing: HashSet<_> = members.iter().flat_map(|&n| differing(products[n])).collect();
        let statistics_differ = members.iter().any(|&n| products[n].statistic != first.statistic);
        for &n in members {
            let qualifiers =
                products[n].qualifiers.iter().enumerate().filter(|(place, _)| differing.contains(place));
            names[n].extend(qualifiers.map(|(_, (_, value))| format!("_{}", Names::number(value.0))));
            if let Some(statistic) = products[n].statistic.filter(|_| statistics_differ) {
                names[n].extend(["_", known(statistic).map_or("interval", |known| known.1)]);
            }
        }
    }
    let mut taken = Names::default();
    names.iter().map(|name| taken.unique(name)).collect()
}

/// What an array says of itself. `step` is the name of its coordinate of steps.
pub fn attributes(kind: &Kind, series: &Series, field: &Field, step: &str) -> Result<Attributes> {
    let (meaning, product) = (&series.meaning, &field.product);
    let derived = Derived::of(product, &meaning.units, |number| number.to_string());
    let long_name = match &derived {
        Some(derived) => format!("{}, {}", meaning.long_name, derived.words),
        None => meaning.long_name.clone(),
    };
    let is_component =
        ["component", "eastward", "northward"].iter().any(|word| long_name.to_lowercase().contains(word));
    let is_grid_relative = field.is_grid_relative && is_component;
    let standard_name = match meaning.standard_name {
        _ if derived.is_some() => String::new(),
        name if is_grid_relative => name.replace("eastward", "x").replace("northward", "y"),
        name => name.into(),
    };
    let cell_methods = product.statistic.and_then(|statistic| {
        Some(format!("{}: {}", if statistic.is_over_runs { "time" } else { step }, known(statistic)?.2?))
    });
    let texts = [
        ("long_name", long_name),
        ("standard_name", standard_name),
        ("units", derived.and_then(|derived| derived.units).unwrap_or_else(|| meaning.units.clone())),
        ("cell_methods", cell_methods.unwrap_or_default()),
        ("comment", kind.grid.doubt.clone().unwrap_or_default()),
        ("grib_parameter", product.parameter.to_string()),
        ("grib_level_type", kind.level_name.clone()),
        ("grib_grid_type", kind.grid.kind.clone()),
        ("grib_relative_to", if is_grid_relative { "grid" } else { "" }.into()),
    ];
    let mut attributes = Attributes::default();
    for (name, text) in texts.iter().filter(|(_, text)| !text.is_empty()) {
        attributes.set(name, text.as_str().into());
    }
    attributes.set("grib_centre", i32::from(product.centre).into());
    if let Some(statistic) = product.statistic {
        attributes.set("grib_statistic", i32::from(statistic.code).into());
    }
    let mut numbers = IndexMap::<&str, Vec<f64>>::new();
    for (name, value) in
        product.qualifiers.iter().copied().chain(other_end(&product.level).map(|end| ("SecondSurface", end)))
    {
        numbers.entry(name).or_default().push(value.0);
    }
    for (name, values) in numbers {
        attributes.set(&attribute_name(name), list(&values)?.into());
    }
    Ok(attributes)
}

/// One number has no axis.
pub fn list(numbers: &[f64]) -> Result<Values> {
    if let &[only] = numbers { Ok(only.into()) } else { Values::new(&[numbers.len() as u64], numbers) }
}

/// `grib_constituent_type` for `constituentType`.
fn attribute_name(key: &str) -> String {
    let (mut name, mut in_word) = (String::from("grib_"), false);
    for letter in key.chars() {
        name.extend((in_word && letter.is_ascii_uppercase()).then_some('_'));
        name.push(letter.to_ascii_lowercase());
        in_word = !letter.is_ascii_uppercase();
    }
    name
}
