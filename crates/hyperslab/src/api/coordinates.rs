//! From a [`Query`] to indices: which coordinate each name means, and where its values lie.

use std::collections::HashMap;
use std::fmt;
use std::sync::OnceLock;

use super::Array;
use super::places::Places;
use super::query::{Query, Term, Wanted};
use super::related::Coordinate;
use crate::cf::{Axis, Labels, Role};
use crate::model::{DataType, Index, Selection};
use crate::{ErrorKind, Result};

/// The arrays that label an array's cells. Their values are read once, when a query first needs
/// them, so keep it for many queries.
pub struct Coordinates {
    pub(super) array: Array,
    dims: Vec<String>,
    pub(super) list: Vec<Coordinate>,
    lines: Vec<OnceLock<Line>>,
    places: OnceLock<Places>,
}

/// The values of a coordinate with one axis or none.
pub(super) enum Line {
    Numbers(Axis),
    Text(Labels),
}

/// What the name in a term means.
#[derive(Clone, Copy)]
enum Target {
    Dimension(usize),
    /// A coordinate, by its position in the list.
    Line(usize),
    /// A latitude or a longitude that runs along no axis of its own.
    Place(Role),
}

impl Array {
    /// The coordinates of the array's dimensions, those that its `coordinates` attribute names, and
    /// a latitude and longitude that lie beside it.
    pub fn coordinates(&self) -> Result<Coordinates> {
        let list = self.find_coordinates()?;
        let lines = list.iter().map(|_| OnceLock::new()).collect();
        Ok(Coordinates { array: self.clone(), dims: self.dims()?, list, lines, places: OnceLock::new() })
    }
}

impl Coordinates {
    /// The coordinate that bears the name of an axis's dimension, or else the one that gives each of
    /// its positions a name.
    pub fn of_axis(&self, axis: usize) -> Option<&Array> {
        self.line_of(axis).map(|line| &self.list[line].array).filter(|array| array.shape().len() == 1)
    }

    fn line_of(&self, axis: usize) -> Option<usize> {
        let is_text = |known: &Coordinate| {
            matches!(
                known.array.dtype(),
                DataType::String | DataType::FixedBytes(_) | DataType::FixedUnicode(_)
            )
        };
        let mut along = (self.list.iter().enumerate())
            .filter(|(_, known)| known.axes == [axis] && (known.is_dimension || is_text(known)));
        let (line, first) = along.next()?;
        (first.is_dimension || along.next().is_none()).then_some(line)
    }

    /// Each coordinate, with the axes of the array that it runs along.
    pub fn iter(&self) -> impl Iterator<Item = (&Array, &[usize])> {
        self.list.iter().map(|known| (&known.array, &known.axes[..]))
    }

    /// One index an axis, for [`Selection::outer`]. An axis that the query leaves alone has `..`.
    /// A value more than half a cell off the grid is an error, and so is a range with no cell.
    pub fn locate(&self, query: &Query) -> Result<Vec<Index>> {
        let resolve = |term| Ok((self.target(term)?.ok_or_else(|| self.unknown(term))?, term));
        let terms = query.terms.iter().map(resolve).collect::<Result<Vec<_>>>();
        let indices = terms.and_then(|terms| self.choose(&terms)).map_err(|error| self.array.named(error))?;
        Ok(indices.into_iter().map(|index| index.unwrap_or((..).into())).collect())
    }

    fn choose(&self, terms: &[(Target, &Term)]) -> Result<Vec<Option<Index>>> {
        let mut chosen = Vec::new();
        let mut place = [None, None];
        for &(target, term) in terms {
            match (target, &term.wanted) {
                (Target::Dimension(axis), Wanted::Positions(index)) => {
                    Selection::outer([index.clone()])
                        .shape(&self.array.shape()[axis..=axis])
                        .map_err(|e| e.at(&term.name))?;
                    chosen.push((axis, index.clone()));
                }
                (Target::Dimension(_), _) => {
                    bail!(Selection, "the dimension {:?} has no coordinate, so select it by index", term.name)
                }
                (Target::Line(line), wanted) => {
                    let index = self.line(line)?.find(wanted).map_err(|error| error.at(&term.name))?;
                    chosen.extend(self.list[line].axes.first().map(|&axis| (axis, index)));
                }
                (Target::Place(role), wanted) => {
                    let earlier = place[usize::from(role == Role::Longitude)].replace(wanted);
                    ensure!(earlier.is_none(), Selection, "{} is selected twice", term.name);
                }
            }
        }
        if place != [None, None] {
            chosen.extend(get_or_load(&self.places, || Places::load(self))?.find(self, place)?);
        }
        let mut indices = vec![None; self.dims.len()];
        for (axis, index) in chosen {
            let earlier = indices[axis].replace(index);
            ensure!(earlier.is_none(), Selection, "the dimension {:?} is selected twice", self.dims[axis]);
        }
        Ok(indices)
    }

    /// An exact name comes first, then one in another letter case, and then what the name means.
    fn target(&self, term: &Term) -> Result<Option<Target>> {
        let by_position = matches!(term.wanted, Wanted::Positions(_));
        let role = Role::named(&term.name);
        let matchers: [&dyn Fn(&str) -> bool; 2] =
            [&|name| name == term.name, &|name| name.eq_ignore_ascii_case(&term.name)];
        let axis = matchers.iter().find_map(|matches| self.dims.iter().position(|dim| matches(dim)));
        let named = matchers
            .iter()
            .find_map(|matches| self.list.iter().position(|known| matches(known.array.name())));
        let line = named.or_else(|| self.line_of(axis?)).or_else(|| self.with_role(role?));
        if by_position {
            let of_line =
                line.and_then(|line| Some(self.list[line].axes.as_slice()).filter(|axes| axes.len() == 1));
            return Ok(axis.or(of_line.map(|axes| axes[0])).map(Target::Dimension));
        }
        let Some(line) = line else {
            return Ok(match role {
                Some(role @ (Role::Latitude | Role::Longitude)) if self.array.grid_mapping()?.is_some() => {
                    Some(Target::Place(role))
                }
                _ => axis.map(Target::Dimension),
            });
        };
        let Coordinate { axes, role, .. } = &self.list[line];
        Ok(Some(match (role, self.mesh()) {
            (Some(role), Some(mesh)) if mesh.contains(&line) => Target::Place(*role),
            _ if axes.len() <= 1 => Target::Line(line),
            _ => bail!(Selection, "{} has {} axes, so it cannot be selected by value", term.name, axes.len()),
        }))
    }

    pub(super) fn with_role(&self, role: Role) -> Option<usize> {
        self.list.iter().position(|known| known.role == Some(role))
    }

    /// The latitude and the longitude, if they run along the same axes.
    pub(super) fn mesh(&self) -> Option<[usize; 2]> {
        let [lat, lon] = [self.with_role(Role::Latitude)?, self.with_role(Role::Longitude)?];
        (self.list[lat].axes == self.list[lon].axes && !self.list[lat].axes.is_empty()).then_some([lat, lon])
    }

    pub(super) fn line(&self, position: usize) -> Result<&Line> {
        get_or_load(&self.lines[position], || Line::load(&self.list[position]))
    }

    fn unknown(&self, term: &Term) -> crate::Error {
        let others = self.list.iter().filter(|known| !known.is_dimension).map(|known| known.array.name());
        let names: Vec<_> = self.dims.iter().map(String::as_str).chain(others).collect();
        error!(Name, "there is no dimension or coordinate {:?}; its own are {names:?}", term.name)
    }
}

impl Query {
    /// As [`Coordinates::locate`], for arrays that are cut together. Each takes the terms that it
    /// knows, and follows the others along the dimensions that they share. A term that no array
    /// knows is an error.
    pub(crate) fn locate_all(&self, arrays: &[Array]) -> Result<Vec<Vec<Index>>> {
        let mut is_known = vec![false; self.terms.len()];
        let mut by_grid = HashMap::new();
        let mut by_dimension = HashMap::new();
        let mut own = Vec::new();
        for array in arrays {
            if self.terms.is_empty() {
                own.push(vec![None; array.shape().len()]);
                continue;
            }
            let grid = array.coordinates()?;
            let mut terms = Vec::new();
            for (term, is_known) in self.terms.iter().zip(&mut is_known) {
                let target = grid.target(term).map_err(|error| array.named(error))?;
                *is_known |= target.is_some();
                terms.extend(target.map(|target| (target, term)));
            }
            let mapping = array.grid_mapping()?;
            let paths =
                grid.iter().map(|(array, _)| array).chain(&mapping).map(|array| array.path().to_owned());
            let key = (grid.dims.clone(), array.shape(), paths.collect::<Vec<_>>());
            if !by_grid.contains_key(&key) {
                by_grid.insert(key.clone(), grid.choose(&terms).map_err(|error| array.named(error))?);
            }
            for (dimension, index) in grid.dims.iter().cloned().zip(array.shape()).zip(&by_grid[&key]) {
                if let Some(index) = index {
                    by_dimension.entry(dimension).or_insert_with(|| index.clone());
                }
            }
            own.push(by_grid[&key].clone());
        }
        if let Some((array, unknown)) = arrays.first().zip(is_known.iter().position(|known| !known)) {
            return Err(array.named(array.coordinates()?.unknown(&self.terms[unknown])));
        }
        let complete = |(array, own): (&Array, Vec<Option<Index>>)| {
            let dimensions = array.dims()?.into_iter().zip(array.shape());
            let index =
                |(dimension, own): (_, Option<Index>)| own.or_else(|| by_dimension.get(&dimension).cloned());
            Ok(dimensions.zip(own).map(|axis| index(axis).unwrap_or((..).into())).collect())
        };
        arrays.iter().zip(own).map(complete).collect()
    }
}

impl Line {
    fn load(coordinate: &Coordinate) -> Result<Self> {
        let decoded = coordinate.array.decoded()?;
        let values = decoded.read_labels(&Selection::all())?;
        if let Some(labels) = Labels::new(&values)? {
            return Ok(Self::Text(labels));
        }
        let axis = Axis::new(coordinate.in_degrees(values)?, coordinate.role, decoded.calendar());
        let mut axis = axis.map_err(|error| coordinate.array.named(error))?;
        let edges = |bounds: Array| {
            let bounds = bounds.decoded()?;
            ensure!(
                bounds.rules.timeline() == decoded.rules.timeline(),
                Invalid,
                "the bounds are in another calendar"
            );
            let values = coordinate.in_degrees(bounds.read_values(&Selection::all())?)?;
            Axis::new(values, coordinate.role, bounds.calendar())
        };
        // Without bounds that make sense, cells reach half way to their neighbours.
        match coordinate.array.bounds()?.map(edges) {
            Some(Ok(edges)) => axis.extend_to(&edges),
            Some(Err(error))
                if !matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Name | ErrorKind::Selection) =>
            {
                return Err(error);
            }
            _ => {}
        }
        Ok(Self::Numbers(axis))
    }

    fn find(&self, wanted: &Wanted) -> Result<Index> {
        match (self, wanted) {
            (Self::Numbers(axis), Wanted::One(text)) => axis.find(text),
            (Self::Numbers(axis), Wanted::Range(from, to)) => axis.find_range(from.as_deref(), to.as_deref()),
            (Self::Text(labels), Wanted::One(text)) => labels.find(text).map(Index::At),
            (Self::Text(labels), Wanted::Range(from, to)) => {
                labels.find_range(from.as_deref(), to.as_deref())
            }
            (_, Wanted::Positions(index)) => Ok(index.clone()),
            (_, Wanted::Each(texts)) => {
                let mut positions = Vec::new();
                for text in texts {
                    match self.find(&Wanted::One(text.clone()))? {
                        Index::At(position) => positions.push(position),
                        Index::Slice { start: Some(start), stop: Some(stop), .. } => {
                            positions.extend(start..stop)
                        }
                        Index::List(list) => positions.extend(list),
                        _ => {}
                    }
                }
                Ok(Index::List(positions))
            }
        }
    }
}

/// A failure is not kept, so that a request which failed is tried again.
pub(crate) fn get_or_load<T>(cell: &OnceLock<T>, load: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => load().map(|value| cell.get_or_init(|| value)),
    }
}

impl fmt::Debug for Coordinates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(|(array, _)| array.path())).finish()
    }
}
