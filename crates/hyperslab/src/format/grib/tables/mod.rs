//! What the numbers of a message are called. `README.md` describes the tables.
//!
//! They are searched as sorted text, so opening a file parses only the rows that it needs.

use super::product::{ACCUMULATION, ECMWF, NCEP, NO_SURFACE, Parameter, Product, WMO};

const PARAMETERS: &str = include_str!("parameters.tsv");
const SURFACES: &str = include_str!("surfaces.tsv");
const TEMPLATES: &str = include_str!("templates.tsv");
const ABBREVIATIONS: &str = include_str!("abbreviations.tsv");

/// NOAA's other centres, which use NCEP's local tables beside their own.
const WITH_NCEP: [u16; 5] = [NCEP, 8, 9, 59, 161];
/// Codes from here on mean what their centre says.
const FIRST_LOCAL: u8 = 192;

/// The columns of a row. Those that it lacks are empty.
fn columns<const N: usize>(row: &'static str) -> [&'static str; N] {
    let mut columns = row.split('\t');
    std::array::from_fn(|_| columns.next().unwrap_or_default())
}

/// The rows whose first column is `key`.
fn rows<const N: usize>(table: &'static str, key: &str) -> impl Iterator<Item = [&'static str; N]> {
    let (mut low, mut high) = (0, table.len());
    while low < high {
        let start = memchr::memrchr(b'\n', &table.as_bytes()[..low.midpoint(high)]).map_or(0, |end| end + 1);
        let row = table[start..].split_inclusive('\n').next().unwrap_or_default();
        if columns::<1>(row.trim_end())[0] < key {
            low = start + row.len();
        } else {
            high = start;
        }
    }
    table[low..].lines().map(columns).take_while(move |row: &[&str; N]| row[0] == key)
}

/// What a parameter is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Meaning {
    pub name: String,
    pub long_name: String,
    pub units: String,
    pub standard_name: &'static str,
}

impl Meaning {
    /// From the row that states the most about this product. The centre's own table comes first.
    pub fn of(product: &Product) -> Self {
        let centre = product.tables;
        let mut keys = vec![format!("{centre}:{}", product.parameter)];
        match product.parameter {
            Parameter::First { table: ..=127, number: number @ ..=127 } => {
                keys.push(format!("{WMO}:3.{number}"))
            }
            Parameter::First { table: 1 | 3, number } if centre == NCEP => {
                keys.push(format!("{NCEP}:2.{number}"))
            }
            Parameter::First { .. } => {}
            Parameter::Second { discipline: FIRST_LOCAL, category, number } if centre == ECMWF => {
                keys.push(format!("{ECMWF}:{category}.{number}"));
            }
            parameter @ Parameter::Second { .. } => {
                keys.extend(WITH_NCEP.contains(&centre).then(|| format!("{NCEP}:{parameter}")));
                keys.push(format!("{WMO}:{parameter}"));
            }
        }
        let scored = keys.iter().flat_map(|key| rows(PARAMETERS, key));
        let scored = scored.filter_map(|row: [&str; 6]| Some((conditions_met(row[1], product)?, row)));
        let Some((_, [_, conditions, name, long_name, units, standard_name])) =
            scored.min_by_key(|(met, _)| std::cmp::Reverse(*met))
        else {
            let numbers = product.parameter.to_string();
            let long_name = format!("GRIB parameter {numbers} of centre {}", product.centre);
            return Self {
                name: format!("param_{}", numbers.replace('.', "_")),
                long_name,
                ..Self::default()
            };
        };
        let meaning =
            Self { name: name.into(), long_name: long_name.into(), units: units.into(), standard_name };
        let is_summed = product.statistic.is_some_and(|statistic| statistic.code == ACCUMULATION);
        let states_statistic = conditions.split(',').count() == 5;
        let is_second = matches!(product.parameter, Parameter::Second { .. });
        if is_summed && is_second && !states_statistic { meaning.integrated() } else { meaning }
    }

    /// The accumulation of a rate is an amount.
    fn integrated(self) -> Self {
        let units = match (self.units.strip_suffix(" s-1"), self.units.strip_prefix("W ")) {
            (Some(amount), _) => amount.to_owned(),
            (_, Some(per_area)) => format!("J {per_area}"),
            _ if self.units == "N m-2" => "N m-2 s".to_owned(),
            _ => return self,
        };
        Self { units, standard_name: "", ..self }
    }
}

/// How many conditions there are, if all hold.
fn conditions_met(conditions: &str, product: &Product) -> Option<usize> {
    let ([first, second], values) = (product.level.surfaces, product.level.values);
    let [first_value, second_value] = values.map(|value| value.map(|value| value.0));
    let statistic = product.statistic.map(|statistic| statistic.code.into());
    let facts = [Some(first.into()), first_value, Some(second.into()), second_value, statistic];
    let mut stated = conditions.split(',').zip(facts).filter(|(condition, _)| !condition.is_empty());
    stated.try_fold(0, |met, (condition, fact)| (condition.parse().ok() == fact).then_some(met + 1))
}

/// A kind of fixed surface.
pub struct Surface {
    pub name: String,
    pub long_name: &'static str,
    pub units: &'static str,
    /// The ground has none, and a height has one.
    pub has_value: bool,
}

impl Surface {
    pub fn of(code: u8, centre: u16) -> Self {
        let (key, is_known) = (code.to_string(), code < FIRST_LOCAL || WITH_NCEP.contains(&centre));
        let [_, name, long_name, units, phrase] = rows(SURFACES, &key).find(|_| is_known).unwrap_or_default();
        let name = match name {
            _ if code == NO_SURFACE => "noSurface".to_owned(),
            "" => format!("surfaceType{code}"),
            name => name.to_owned(),
        };
        Self { name, long_name, units, has_value: phrase.is_empty() && code != NO_SURFACE }
    }

    /// The code of the surface without a value that an `.idx` file calls so.
    pub fn called(phrase: &str) -> Option<u8> {
        let row = SURFACES.lines().map(columns::<5>).find(|row| row[4] == phrase && !phrase.is_empty());
        row?[0].parse().ok()
    }
}

/// The layout of a product template, or of a part of one.
pub fn template(name: &str) -> Option<&'static str> {
    rows(TEMPLATES, name).next().map(|[_, layout]| layout)
}

/// The parameter that an `.idx` file abbreviates so, if there is just one.
pub fn abbreviated(abbreviation: &str) -> Option<Parameter> {
    let [_, numbers] = rows(ABBREVIATIONS, abbreviation).next()?;
    let numbers: Vec<u8> = numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let [discipline, category, number] = numbers.try_into().ok()?;
    Some(Parameter::Second { discipline, category, number })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_finds_every_row_of_every_table() {
        for table in [PARAMETERS, SURFACES, TEMPLATES, ABBREVIATIONS] {
            for row in table.lines().map(columns::<2>) {
                assert!(rows(table, row[0]).any(|found| found == row), "{row:?}");
            }
            assert_eq!(rows::<1>(table, "~").count() + rows::<1>(table, "").count(), 0);
        }
    }
}
