//! Sorts fields into groups and arrays, so that each has a place of its own.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexMap;

use super::field::Field;
use super::grid::Grid;
use super::product::{Level, NO_SURFACE, Product, Real};
use super::tables::{Meaning, Surface};

/// The arrays of one grid and one kind of level.
pub struct Kind {
    /// Says what differs from the file's other kinds.
    pub name: String,
    pub grid: Arc<Grid>,
    pub level_name: String,
    pub series: Vec<Series>,
}

/// The fields of one array, by their numbers in the file. They differ only in time, step, member and level.
pub struct Series {
    pub meaning: Meaning,
    pub fields: Vec<usize>,
    /// Another array has the same quantity, and took these places first.
    pub is_repeat: bool,
}

pub fn kinds(fields: &[Field]) -> Vec<Kind> {
    let (mut grids, mut grid_numbers) = (Vec::<&Arc<Grid>>::new(), HashMap::new());
    let mut sorted = IndexMap::<_, Vec<usize>>::new();
    for (number, field) in fields.iter().enumerate() {
        // Sections that differ in their bytes can describe one grid.
        let grid = *grid_numbers.entry(Arc::as_ptr(&field.grid)).or_insert_with(|| {
            grids.iter().position(|&known| *known == field.grid).unwrap_or_else(|| {
                grids.push(&field.grid);
                grids.len() - 1
            })
        });
        sorted.entry((field.product.level.surfaces, grid)).or_default().push(number);
    }
    let mut grids_of = HashMap::<_, usize>::new();
    sorted.keys().for_each(|(surfaces, _)| *grids_of.entry(*surfaces).or_default() += 1);
    let mut names = Names::default();
    let kind = |((surfaces, grid), numbers): (([u8; 2], usize), Vec<usize>)| {
        let (grid, level_name) =
            (grids[grid].clone(), level_name(surfaces, fields[numbers[0]].product.tables));
        let size: Vec<_> = grid.shape.iter().rev().map(u64::to_string).collect();
        let name = match (grids_of.len(), grids_of[&surfaces]) {
            (1, _) => format!("{}_{}", grid.kind, size.join("x")),
            (_, 1) => level_name.clone(),
            _ => format!("{level_name}_{}_{}", grid.kind, size.join("x")),
        };
        Kind { name: names.unique(&name), grid, level_name, series: series(fields, &numbers) }
    };
    sorted.into_iter().map(kind).collect()
}

/// As ecCodes' `typeOfLevel`, where that has a name.
fn level_name(surfaces: [u8; 2], centre: u16) -> String {
    let name = |code| Surface::of(code, centre).name;
    match surfaces {
        [only, NO_SURFACE] => name(only),
        [1, 8] => "entireAtmosphere".into(),
        [1, 9] => "entireOcean".into(),
        [first, second] if first == second => format!("{}Layer", name(first).trim_end_matches("InhPa")),
        [first, second] => format!("{}_to_{}", name(first), name(second)),
    }
}

/// Of a layer between two kinds of surface, the second one's value, which no axis shows.
pub fn other_end(level: &Level) -> Option<Real> {
    level.values[1].filter(|_| !level.is_layer())
}

fn series(fields: &[Field], numbers: &[usize]) -> Vec<Series> {
    let (mut meanings, mut known) = (indexmap::IndexSet::new(), HashMap::new());
    let mut families = IndexMap::<_, Vec<usize>>::new();
    for &number in numbers {
        let Field { product, is_grid_relative, coefficients, .. } = &fields[number];
        let Product { centre, tables, parameter, statistic, level, qualifiers, .. } = product;
        let meaning = *known
            .entry((centre, tables, parameter, statistic, level))
            .or_insert_with(|| meanings.insert_full(Meaning::of(product)).0);
        let axes =
            (product.member.is_some(), level.values[0].is_some(), coefficients.len(), other_end(level));
        let family = (meaning, centre, parameter, statistic, qualifiers, is_grid_relative, axes);
        families.entry(family).or_default().push(number);
    }
    let split = |((meaning, ..), numbers): ((usize, _, _, _, _, _, _), Vec<usize>)| {
        let meaning = &meanings[meaning];
        let arrays = without_overlap(fields, numbers).into_iter().enumerate();
        arrays.map(|(n, fields)| Series { meaning: meaning.clone(), fields, is_repeat: n > 0 })
    };
    families.into_iter().flat_map(split).collect()
}

/// Each field goes to the first array where its place is free, and where its step stands for the same
/// interval. Totals since the start of the forecast choose first, and then intervals by their length,
/// so that like stays with like.
fn without_overlap(fields: &[Field], mut numbers: Vec<usize>) -> Vec<Vec<usize>> {
    let products = || numbers.iter().map(|&number| &fields[number].product);
    let totals: HashSet<_> =
        products().filter(|product| product.start == Some(0)).map(|product| product.step).collect();
    let has_totals = products().all(|product| totals.contains(&product.step));
    numbers.sort_by_key(|&number| {
        let Product { start, step, .. } = fields[number].product;
        start.filter(|&start| start != 0 || !has_totals).map(|start| step - start)
    });
    type StartOfStep = HashMap<i64, Option<i64>>;
    let mut arrays: Vec<(Vec<usize>, StartOfStep)> = Vec::new();
    let mut first_free = HashMap::<_, usize>::with_capacity(numbers.len());
    for number in numbers {
        let Product { time, step, start, member, level, .. } = fields[number].product;
        let free = first_free.entry((time, step, member, level)).or_default();
        while arrays
            .get(*free)
            .is_some_and(|(_, starts)| starts.get(&step).is_some_and(|&other| other != start))
        {
            *free += 1;
        }
        if *free == arrays.len() {
            arrays.push(Default::default());
        }
        arrays[*free].0.push(number);
        arrays[*free].1.insert(step, start);
        *free += 1;
    }
    arrays.into_iter().map(|(numbers, _)| numbers).collect()
}

/// The names that are taken in one group, and how often each was asked for.
#[derive(Default)]
pub struct Names(HashMap<String, usize>);

impl Names {
    /// `name`, or else `name_2` and so on.
    pub fn unique(&mut self, name: &str) -> String {
        let mut candidate = name.to_owned();
        while self.0.contains_key(&candidate) {
            let count = self.0.entry(name.to_owned()).and_modify(|count| *count += 1).or_default();
            candidate = format!("{name}_{count}");
        }
        self.0.insert(candidate.clone(), 1);
        candidate
    }

    /// A number as part of a name: 0.5 is `0p5`, and -2 is `m2`.
    pub fn number(value: f64) -> String {
        let text = if value == 0.0 || (1e-4..1e15).contains(&value.abs()) {
            format!("{value}")
        } else {
            format!("{value:e}")
        };
        text.replace('.', "p").replace('-', "m")
    }
}
