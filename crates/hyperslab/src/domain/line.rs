//! The values of a coordinate with one axis or none, and what a query finds among them.

use super::query::Wanted;
use super::{Coordinate, Kind};
use crate::cf::{Axis, Labels};
use crate::model::{Index, Selection};
use crate::{ErrorKind, Result};

pub enum Line {
    Numbers {
        axis: Box<Axis>,
        /// Why the bounds that the coordinate names are not used.
        bad_bounds: Option<String>,
    },
    Text(Labels),
}

impl Line {
    pub fn load(coordinate: &Coordinate) -> Result<Self> {
        let decoded = coordinate.array.decoded_quietly()?;
        let values = decoded.read_labels(&Selection::all())?;
        if let Some(labels) = Labels::new(&values)? {
            return Ok(Self::Text(labels));
        }
        let axis = Axis::new(coordinate.in_degrees(values)?, coordinate.role, decoded.calendar());
        let mut axis = axis.map_err(|error| coordinate.array.named(error))?;
        let Some(bounds) = coordinate.bounds()? else {
            return Ok(Self::Numbers { axis: axis.into(), bad_bounds: None });
        };
        let mut apply = || {
            let bounds = bounds.decoded_quietly()?;
            ensure!(
                bounds.rules.timeline() == decoded.rules.timeline(),
                Invalid,
                "they are in another calendar"
            );
            let edges = coordinate.in_degrees(bounds.read_values(&Selection::all())?)?;
            ensure!(
                axis.bound_by(&edges, bounds.calendar()),
                Invalid,
                "they do not hold their cells' values"
            );
            Ok(())
        };
        let applied: Result<()> = apply();
        let bad_bounds = match applied {
            Ok(()) => None,
            Err(error) if matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Name) => {
                Some(error.to_string())
            }
            Err(error) => return Err(error),
        };
        Ok(Self::Numbers { axis: axis.into(), bad_bounds })
    }

    pub fn numbers(&self) -> Option<&Axis> {
        if let Self::Numbers { axis, .. } = self { Some(axis) } else { None }
    }

    /// `coordinate` is the one that was loaded.
    pub fn find(&self, wanted: &Wanted, coordinate: &Coordinate) -> Result<Index> {
        match (self, wanted) {
            (Self::Numbers { axis, bad_bounds }, Wanted::One(text)) => {
                let (index, path) = (axis.find(text)?, coordinate.array.path());
                if let Some(cause) = bad_bounds {
                    note!(path, "its bounds are not used, so the nearest cell is taken: {cause}");
                }
                if let Index::At(position) = index
                    && let Some(doubt) = axis.doubt_about(text, position as usize)?
                {
                    note!(path, "{doubt}");
                }
                // A value within the bounds of a layer belongs to it.
                let is_label = coordinate.kind == Kind::Identities
                    || coordinate.kind == Kind::Levels && !axis.is_bounded();
                if let (true, Index::At(position)) = (is_label, &index)
                    && let Some(found) = axis.other_than(text, *position)?
                {
                    note!(
                        path,
                        "it has no {}, so the nearest is taken, {found}; give one of its values",
                        text.trim()
                    );
                }
                Ok(index)
            }
            (Self::Numbers { axis, .. }, Wanted::Range(from, to)) => {
                axis.find_range(from.as_deref(), to.as_deref())
            }
            (Self::Text(labels), Wanted::One(text)) => labels.find(text).map(Index::At),
            (Self::Text(labels), Wanted::Range(from, to)) => {
                labels.find_range(from.as_deref(), to.as_deref())
            }
            (_, Wanted::Positions(index)) => Ok(index.clone()),
            (_, Wanted::Each(texts)) => {
                let mut positions = Vec::new();
                for text in texts {
                    match self.find(&Wanted::One(text.clone()), coordinate)? {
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
