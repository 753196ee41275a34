//! Which arrays are reduced, and by which steps. The others describe them, or have nothing to reduce.

use std::collections::{HashMap, HashSet};

use super::ReduceOptions;
use super::chain::{Chain, Fate, Shared};
use super::step::{Step, WORDS, Word};
use crate::cf::Role;
use crate::model::{Attributes, DataType};
use crate::ops::convert::Subset;
use crate::ops::stream::View;
use crate::{Array, ConvertOptions, Dataset, Error, Group, Item, Result};

pub struct Chosen {
    /// Parents come before their members.
    pub groups: Vec<(Group, Attributes)>,
    /// In the source's order.
    pub parts: Vec<Part>,
}

pub struct Part {
    pub view: View,
    /// Its steps, if any apply to it.
    pub chain: Option<Chain>,
    /// It is there for the sake of other arrays.
    pub describes_others: bool,
}

pub fn choose(source: &Dataset, options: &ReduceOptions) -> Result<Chosen> {
    let steps = options.parsed_steps()?;
    let weights = options.weights.as_deref().filter(|name| !name.trim().eq_ignore_ascii_case("none"));
    let mut shared = Shared {
        options,
        regions: options.read_regions()?,
        weights: weights.map(|name| source.array(name)).transpose()?,
        coverages: HashMap::new(),
        areas: HashMap::new(),
        uses_baseline: false,
        uses_weights: false,
    };
    let selection = options.arrays.iter().fold(ConvertOptions::new(), ConvertOptions::arrays);
    let subset = Subset::choose(source, &selection.select(options.query.clone()))?;
    let groups = subset.groups.iter().map(|group| Ok((group.clone(), subset.attributes_of(group)?)));
    let (groups, views) = (groups.collect::<Result<_>>()?, subset.views);
    let mut named = HashSet::new();
    for path in options.arrays.iter().flatten() {
        named.extend(if let Item::Array(array) = source.get(path)? {
            Some(array.path().to_owned())
        } else {
            None
        });
    }
    let mut describing = describing(&views, &named)?;
    describing.extend(
        shared.weights.iter().map(|weights| weights.path().to_owned()).filter(|path| !named.contains(path)),
    );

    let mut parts = Vec::new();
    for view in views {
        let (array, describes_others) = (&view.array, describing.contains(view.array.path()));
        let is_data = !describes_others && holds_numbers(array)?;
        if !is_data && !describes_others && named.contains(array.path()) {
            return Err(
                array.named(error!(Invalid, "only real numbers are reduced, and not dates, text or records"))
            );
        }
        let chain =
            is_data.then(|| Chain::new(&view, &shared)).transpose().map_err(|error| array.named(error))?;
        parts.push(Part { view, chain, describes_others });
    }
    let mut chains: Vec<&mut Chain> = parts.iter_mut().filter_map(|part| part.chain.as_mut()).collect();
    let whole = |error| source.handle.naming("/", error);
    for step in &steps {
        apply(step, &mut chains, &mut shared).map_err(whole)?;
    }
    check_all_is_used(&shared).map_err(whole)?;
    for part in &mut parts {
        let untouched = part.chain.take_if(|chain| chain.links.is_empty());
        if untouched.is_some() && named.contains(part.view.array.path()) {
            note!(part.view.array.path(), "it has no axis that a step runs over, and stays as it is");
        }
    }
    Ok(Chosen { groups, parts })
}

/// The paths of coordinates and of what else describes other arrays. A field in the formula of a
/// vertical coordinate is data all the same, and so is what the user named, unless it labels a dimension.
fn describing(views: &[View], named: &HashSet<String>) -> Result<HashSet<String>> {
    let (mut found, mut data) = (HashSet::new(), named.clone());
    for View { array, .. } in views {
        found.extend(array.companions()?.iter().map(|other| other.path().to_owned()));
        if array.dimension_coordinate(0)?.is_some_and(|own| own.path() == array.path()) {
            let terms = array.named_by(&array.attributes()?, "formula_terms")?;
            data.extend(
                terms.iter().filter(|term| term.shape().len() > 1).map(|term| term.path().to_owned()),
            );
            // Alone, a coordinate may be reduced like any other array.
            if named.len() != 1 || !named.contains(array.path()) {
                data.remove(array.path());
                found.insert(array.path().to_owned());
            }
        }
    }
    Ok(&found - &data)
}

fn holds_numbers(array: &Array) -> Result<bool> {
    let dtype = array.dtype();
    let is_real = dtype.is_integer() || dtype.is_float() || dtype == DataType::Bool;
    Ok(is_real && Role::of("", &array.attributes()?) != Some(Role::Time))
}

/// Each name in a step must mean something to one array at least.
fn apply(step: &Step, chains: &mut [&mut Chain], shared: &mut Shared) -> Result<()> {
    let axes = chains.iter().flat_map(|chain| &chain.axes).filter(|axis| !matches!(axis.fate, Fate::Gone));
    let dims: indexmap::IndexSet<String> = axes.map(|axis| axis.name.clone()).collect();
    let mut is_known = vec![false; step.over.len()];
    for chain in chains.iter_mut() {
        let known = chain.apply(step, shared).map_err(|error| chain.array.named(error.at(step)))?;
        is_known.iter_mut().zip(known).for_each(|(is_known, known)| *is_known |= known);
    }
    let Some(name) = step.over.iter().zip(is_known).find_map(|(name, is_known)| (!is_known).then_some(name))
    else {
        return Ok(());
    };
    let dims = Vec::from_iter(dims);
    let doubt = |role| chains.iter().find_map(|chain| chain.domain.doubt_about(role));
    let lacking = |role, what: &str, example: &str| -> Error {
        doubt(role).unwrap_or_else(|| {
            error!(Name, "no array has {what}; the dimensions are {dims:?}, and coordinates= or --coordinate {example} names one")
        })
    };
    let error = match Word::named(name) {
        Some(Word::Area) => lacking(Role::Latitude, "a horizontal grid, nor weights= along one", "lat=ARRAY"),
        Some(Word::Regions) => lacking(Role::Latitude, "a horizontal grid", "lat=ARRAY"),
        Some(_) => lacking(Role::Time, "an axis of time", "time=ARRAY"),
        None => error!(Name, "there is no dimension {name:?}; a step runs over {dims:?}, or one of {WORDS}"),
    };
    Err(error.at(step))
}

fn check_all_is_used(shared: &Shared) -> Result<()> {
    let is_idle = shared.regions.is_some() && shared.coverages.is_empty();
    ensure!(!is_idle, Invalid, "regions are given, but no step runs over them, as mean:regions does");
    let is_idle = shared.options.baseline.is_some() && !shared.uses_baseline;
    ensure!(!is_idle, Invalid, "a baseline is given, but no step is an anomaly over time");
    if let Some(weights) = shared.weights.as_ref().filter(|_| !shared.uses_weights) {
        let cause = "no mean, std, var, integral or anomaly runs over the axes of these weights";
        return Err(weights.named(error!(Invalid, "{cause}")));
    }
    Ok(())
}
