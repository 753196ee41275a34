//! From a [`Query`] to indices: which coordinate each name means, and where its values lie.

use std::fmt;

use super::following::Following;
use super::query::{Query, Term, Wanted};
use super::{Coordinate, Domain, Horizontal, Line};
use crate::cf::Role;
use crate::model::{Index, Selection};
use crate::{Array, Result};

/// The arrays that label an array's cells. Their values are read once, when a query first needs
/// them, so keep it for many queries.
///
/// ```
/// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../sample/t2m_2021-06-01.nc");
/// let array = hyperslab::open(path)?.array("t2m")?;
/// let indices = array.coordinates()?.locate(&hyperslab::Query::new().at("lat", 40.0))?;
/// let values = array.read_values(&hyperslab::Selection::outer(indices))?;
/// assert_eq!(values.shape(), [4, 180]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Coordinates(pub(crate) Domain, Following);

/// What the name in a term means.
#[derive(Clone, Copy)]
pub(super) enum Target {
    Dimension(usize),
    /// A coordinate, by its position in the list.
    Line(usize),
    /// A latitude or a longitude that runs along no axis of its own.
    Place(Role),
}

impl Array {
    /// The coordinates of the array's dimensions, those that its `coordinates` attribute names, and
    /// a latitude, longitude and time on its dimensions that units or standard names reveal.
    ///
    /// # Errors
    ///
    /// If the attributes that name coordinates cannot be read.
    pub fn coordinates(&self) -> Result<Coordinates> {
        self.domain().map(|domain| Coordinates(domain, Following::default()))
    }
}

impl Coordinates {
    /// The coordinate that bears the name of an axis's dimension, or else the one that gives each of
    /// its positions a name.
    pub fn of_axis(&self, axis: usize) -> Option<&Array> {
        self.0.line_of(axis).map(|line| &self.0.list[line].array).filter(|array| array.shape().len() == 1)
    }

    /// Each coordinate, with the axes of the array that it runs along.
    pub fn iter(&self) -> impl Iterator<Item = (&Array, &[usize])> {
        self.0.list.iter().map(|known| (&known.array, &known.axes[..]))
    }

    /// One index an axis, for [`Selection::outer`]. An axis that the query leaves alone has `..`.
    /// A level or a member that is not matched exactly gives a note. [`Query`] has an example.
    ///
    /// # Errors
    ///
    /// For a name that is no coordinate, a value off the grid or in a gap, and a range with no cell.
    pub fn locate(&self, query: &Query) -> Result<Vec<Index>> {
        let successor = self.1.successor(&self.0)?;
        let domain = successor.as_deref().unwrap_or(&self.0);
        let resolve = |term| Ok((domain.target(term)?.ok_or_else(|| domain.unknown(term))?, term));
        let terms = query.terms.iter().map(resolve).collect::<Result<Vec<_>>>();
        let indices =
            terms.and_then(|terms| domain.choose(&terms)).map_err(|error| domain.array.named(error))?;
        Ok(indices.into_iter().map(|index| index.unwrap_or((..).into())).collect())
    }
}

impl Domain {
    fn line_of(&self, axis: usize) -> Option<usize> {
        let along = || self.list.iter().enumerate().filter(|(_, known)| known.axes == [axis]);
        let mut texts = along().filter(|(_, known)| known.is_text());
        let only_text = texts.next().filter(|_| texts.next().is_none());
        along().find(|(_, known)| known.is_dimension).or(only_text).map(|(line, _)| line)
    }

    pub(super) fn choose(&self, terms: &[(Target, &Term)]) -> Result<Vec<Option<Index>>> {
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
                (Target::Line(line), _) => {
                    let index = self.find_on(line, term).map_err(|error| error.at(&term.name))?;
                    chosen.extend(self.list[line].axes.first().map(|&axis| (axis, index)));
                }
                (Target::Place(role), wanted) => {
                    let earlier = place[usize::from(role == Role::Longitude)].replace(wanted);
                    ensure!(earlier.is_none(), Selection, "{} is selected twice", term.name);
                }
            }
        }
        if place != [None, None] {
            chosen.extend(self.find_place(place, &chosen)?);
        }
        let mut indices = vec![None; self.dims.len()];
        for (axis, index) in chosen {
            let earlier = indices[axis].replace(index);
            ensure!(earlier.is_none(), Selection, "the dimension {:?} is selected twice", self.dims[axis]);
        }
        Ok(indices)
    }

    fn find_on(&self, line: usize, term: &Term) -> Result<Index> {
        let coordinate = &self.list[line];
        let (path, meant) = (coordinate.array.path(), Role::named(&term.name));
        if matches!(meant, Some(Role::Latitude | Role::Longitude))
            && !coordinate.is_place()
            && self.map().is_some()
        {
            note!(path, "it is an axis of a map, and values are taken in its own units; a box is in degrees");
        }
        if coordinate.is_place() && coordinate.degrees_per_unit < 0.0 && term.role.is_none() {
            if meant.is_none() {
                // Under its own name, it counts in its own direction.
                let as_stored = Coordinate { role: None, ..coordinate.clone() };
                return Line::load(&as_stored)?.find(&term.wanted, &as_stored);
            }
            if matches!(&term.wanted, Wanted::One(text) if text.trim().parse::<f64>().is_ok_and(|angle| angle > 0.0))
            {
                note!(
                    path,
                    "it counts west or south, but a plain number is taken as east or north; write 140W"
                );
            }
        }
        self.line(line)?.find(&term.wanted, coordinate)
    }

    /// An exact name comes first, then one in another letter case, and then what the name means.
    pub(super) fn target(&self, term: &Term) -> Result<Option<Target>> {
        let role = term.role.or_else(|| Role::named(&term.name));
        let matchers: [&dyn Fn(&str) -> bool; 2] =
            [&|name| name == term.name, &|name| name.eq_ignore_ascii_case(&term.name)];
        let axis = matchers.iter().find_map(|matches| self.dims.iter().position(|dim| matches(dim)));
        let named = matchers
            .iter()
            .find_map(|matches| self.list.iter().position(|known| matches(known.array.name())));
        let by_name = named.or_else(|| self.line_of(axis?));
        let by_role = role.and_then(|role| self.position_of(role));
        let is_stated = |line: &usize| self.array.is_stated(&self.list[*line].array);
        let line = match self.map() {
            Some(_) if term.role.is_some() => by_role,
            // Text may label the steps of a time, as in WRF, but it holds no periods.
            _ if by_name.is_some_and(|line| self.list[line].is_text()) && named.is_none() => {
                by_role.or(by_name)
            }
            _ => by_role.filter(is_stated).or(by_name).or(by_role),
        };
        if matches!(term.wanted, Wanted::Positions(_)) {
            let of_line =
                line.and_then(|line| Some(self.list[line].axes.as_slice()).filter(|axes| axes.len() == 1));
            return Ok(axis.or(of_line.map(|axes| axes[0])).map(Target::Dimension));
        }
        let place = role.filter(|role| matches!(role, Role::Latitude | Role::Longitude));
        let Some(line) = line else {
            let on_map = place.filter(|_| self.mapping.is_some()).map(Target::Place);
            return Ok(on_map.or(axis.map(Target::Dimension)));
        };
        let coordinate @ Coordinate { axes, .. } = &self.list[line];
        let is_it = |other: &Coordinate| other.array.path() == coordinate.array.path();
        Ok(Some(match (coordinate.role, self.horizontal()) {
            (Some(role), Some(Horizontal::Cells { lat, lon })) if is_it(lat) || is_it(lon) => {
                Target::Place(role)
            }
            (Some(role), Some(Horizontal::Map { .. })) if place == Some(role) => Target::Place(role),
            _ if axes.len() <= 1 => Target::Line(line),
            _ => bail!(Selection, "{} has {} axes, so it cannot be selected by value", term.name, axes.len()),
        }))
    }

    pub(super) fn unknown(&self, term: &Term) -> crate::Error {
        if let Some(doubt) = Role::named(&term.name).and_then(|role| self.doubt_about(role)) {
            return doubt;
        }
        let others = self.list.iter().filter(|known| !known.is_dimension).map(|known| known.array.name());
        let names: Vec<_> = self.dims.iter().map(String::as_str).chain(others).collect();
        error!(Name, "there is no dimension or coordinate {:?}; its own are {names:?}", term.name)
    }
}

impl fmt::Debug for Coordinates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter().map(|(array, _)| array.path())).finish()
    }
}
