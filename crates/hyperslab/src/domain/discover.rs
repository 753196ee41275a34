//! Finds an array's coordinates: those that the user named, those that CF's rules give, and then
//! arrays on the same dimensions whose units and standard names say what they are.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::related::{group_of, groups_above};
use super::{Coordinate, Kind};
use crate::cf::{Projection, Role, attributes};
use crate::limits::MAX_GROUPS_SEARCHED;
use crate::model::Attributes;
use crate::{Array, Result};

const ROLES: [Role; 5] = [Role::Latitude, Role::Longitude, Role::Time, Role::Easting, Role::Northing];

/// What latitude and longitude are called where nothing else marks them.
const PLACE_NAMES: [[&str; 2]; 6] = [
    ["lat", "lon"],
    ["latitude", "longitude"],
    ["Latitude", "Longitude"],
    ["Lat", "Lon"],
    ["LAT", "LON"],
    ["LATITUDE", "LONGITUDE"],
];

#[derive(Default)]
pub struct Found {
    pub list: Vec<Coordinate>,
    pub mapping: Option<Array>,
    pub rivals: Vec<(Role, Vec<String>)>,
}

struct Search<'a> {
    array: &'a Array,
    attributes: Attributes,
    found: Found,
}

pub fn discover(array: &Array) -> Result<Found> {
    let mut search = Search { array, attributes: array.attributes()?, found: Found::default() };
    search.add_stated()?;
    search.add_declared()?;
    search.add_mapping()?;
    if array.has_named_dims()? {
        search.add_from_other_groups()?;
    }
    search.infer_places()?;
    search.infer_time()?;
    Ok(search.found)
}

impl Array {
    /// Whether the user named `coordinate` as one.
    pub(super) fn is_stated(&self, coordinate: &Array) -> bool {
        let mut stated = self.handle.stated.get().into_iter().flat_map(|stated| &stated.coordinates);
        stated.any(|(_, path)| path == coordinate.path())
    }

    /// Refuses a user's statement that this array is the coordinate `name`, if that means nothing.
    pub(crate) fn check_may_stand_for(&self, name: &str) -> Result<()> {
        let dims = self.dims()?;
        if stated_role(name).is_some() || self.label_shape().len() == 1 && dims[0] == name {
            return Ok(());
        }
        let cause = error!(
            Name,
            "a coordinate stands for lat, lon, time, x, y or its one dimension, and not {name:?}"
        );
        Err(self.named(cause))
    }
}

fn stated_role(name: &str) -> Option<Role> {
    Role::named(name).or_else(|| ROLES.into_iter().find(|role| role.name() == name))
}

impl Search<'_> {
    fn add_stated(&mut self) -> Result<()> {
        let stated = self.array.handle.stated.get().map_or(&[][..], |stated| &stated.coordinates);
        for (name, path) in stated {
            let Some(array) = self.array.nearby(path)? else { continue };
            let Some(axes) = self.array.axes_of(&array)? else { continue };
            let is_dimension = axes.len() == 1 && array.dims()?[0] == *name;
            let mut coordinate = Coordinate::new(array, axes, is_dimension)?;
            if let Some(role) = stated_role(name).filter(|_| !coordinate.is_text()) {
                (coordinate.role, coordinate.kind) = (Some(role), Kind::Continuous);
            }
            self.found.list.push(coordinate);
        }
        Ok(())
    }

    fn add_declared(&mut self) -> Result<()> {
        for axis in 0..self.array.shape().len() {
            if let Some(array) = self.array.dimension_coordinate(axis)?.filter(|array| !self.has(array)) {
                let is_first = !self.has_dimension(axis);
                self.found.list.push(Coordinate::new(array, vec![axis], is_first)?);
            }
        }
        let mut named = self.array.named_by(&self.attributes, "coordinates")?;
        // UGRID names the coordinates of nodes, edges and faces once, on the mesh.
        for mesh in self.array.named_by(&self.attributes, "mesh")? {
            for name in ["node_coordinates", "edge_coordinates", "face_coordinates"] {
                named.extend(mesh.named_by(&mesh.attributes()?, name)?);
            }
        }
        named.into_iter().try_for_each(|array| self.add_auxiliary(array))
    }

    fn add_mapping(&mut self) -> Result<()> {
        let Some(mapping) = self.mapping()? else { return self.doubt_plain_degrees() };
        let attributes = mapping.attributes()?;
        let is_rotated = Projection::is_rotated(&attributes)?;
        for axis in self.found.list.iter_mut().filter(|known| known.is_place()) {
            // On a rotated globe no true latitude runs along one axis, whatever its units say.
            if is_rotated && axis.is_dimension {
                axis.role = axis.role.map(Role::on_a_map);
            } else if !is_rotated && axis.role == Some(Role::Longitude) {
                axis.prime_meridian = Projection::prime_meridian(&attributes);
            }
        }
        self.found.mapping = Some(mapping);
        Ok(())
    }

    /// Axes in plain degrees may be rotated, if the mapping that would tell has been lost.
    fn doubt_plain_degrees(&mut self) -> Result<()> {
        if attributes::text(&self.attributes, "grid_mapping").is_none() {
            return Ok(());
        }
        for axis in self.found.list.iter_mut().filter(|known| known.is_place() && known.is_dimension) {
            let attributes = axis.array.attributes()?;
            let text = |name| attributes::text(&attributes, name).unwrap_or_default();
            let is_unmarked =
                text("standard_name").is_empty() && Role::hinted_by(axis.array.name()).is_none();
            if is_unmarked
                && matches!(text("units").as_str(), "degree" | "degrees")
                && !self.array.is_stated(&axis.array)
            {
                axis.role = axis.role.map(Role::on_a_map);
            }
        }
        Ok(())
    }

    /// In `a: x y b: x2 y2`, each mapping belongs to the coordinates that follow it.
    fn mapping(&self) -> Result<Option<Array>> {
        let Some(text) = attributes::needed_text(&self.attributes, "grid_mapping")? else {
            return self.scalar_mapping();
        };
        let text = text.replace(" :", ":").replace(':', ": ");
        let leading = |role| self.found.list.iter().find(|known| known.role == Some(role));
        let x = leading(Role::Easting).or_else(|| leading(Role::Longitude)).map(|x| x.array.name());
        let (mut label, mut count) = (None, 0);
        for word in text.split_whitespace() {
            match word.strip_suffix(':') {
                Some(name) => (label, count) = (Some(name), count + 1),
                None if label.is_none() || word.rsplit('/').next() == x => {
                    return self.array.nearby(label.unwrap_or(word));
                }
                None => {}
            }
        }
        label.filter(|_| count == 1 && x.is_none()).map_or(Ok(None), |only| self.array.nearby(only))
    }

    /// xarray loses the `grid_mapping` attribute in arithmetic, and keeps the mapping as a coordinate.
    fn scalar_mapping(&self) -> Result<Option<Array>> {
        for scalar in self.found.list.iter().filter(|known| known.axes.is_empty()) {
            let attributes = scalar.array.attributes()?;
            let names = ["grid_mapping_name", "crs_wkt", "spatial_ref"];
            if names.iter().any(|name| attributes::text(&attributes, name).is_some()) {
                return Ok(Some(scalar.array.clone()));
            }
        }
        Ok(None)
    }

    /// CF's lateral search, for a dimension whose coordinate is not in a group above.
    fn add_from_other_groups(&mut self) -> Result<()> {
        for (axis, name) in self.array.dims()?.iter().enumerate() {
            if self.has_dimension(axis) {
                continue;
            }
            let Some(owner) = self.array.owner_of(name)? else { continue };
            for group in self.groups_below(&owner)? {
                let survey = self.array.survey(&group)?;
                let path = survey.of_dimensions.iter().find(|path| path.rsplit('/').next() == Some(name));
                if let Some(array) = path.map(|path| self.array.nearby(path)).transpose()?.flatten()
                    && self.array.axes_of(&array)? == Some(vec![axis])
                    && !self.has(&array)
                {
                    self.found.list.push(Coordinate::new(array, vec![axis], true)?);
                    break;
                }
            }
        }
        Ok(())
    }

    fn infer_places(&mut self) -> Result<()> {
        let lacks = |search: &Self, role| !search.found.list.iter().any(|known| known.role == Some(role));
        let is_on_map =
            self.found.mapping.is_some() && !lacks(self, Role::Easting) && !lacks(self, Role::Northing);
        let mut scalars = Vec::new();
        if lacks(self, Role::Latitude) && lacks(self, Role::Longitude) {
            let (along, without_axes): (Vec<_>, _) =
                self.named_like_places()?.into_iter().partition(|array| !array.shape().is_empty());
            along.into_iter().try_for_each(|array| self.add_auxiliary(array))?;
            scalars = without_axes;
        }
        for role in [Role::Latitude, Role::Longitude] {
            if lacks(self, role) && !is_on_map {
                self.infer(role, |_| true)?;
            }
        }
        if lacks(self, Role::Latitude) && lacks(self, Role::Longitude) {
            scalars.into_iter().try_for_each(|array| self.add_auxiliary(array))?;
        }
        Ok(())
    }

    /// Only an axis that means nothing else may be time, since dates are data too.
    fn infer_time(&mut self) -> Result<()> {
        let list = &self.found.list;
        let is_free =
            |axis: &usize| !list.iter().any(|it| it.is_dimension && it.axes == [*axis] && it.role.is_some());
        let free: Vec<usize> = (0..self.array.shape().len()).filter(is_free).collect();
        let has_time = list.iter().any(|known| known.role == Some(Role::Time));
        if has_time || free.is_empty() {
            return Ok(());
        }
        self.infer(Role::Time, |axes| matches!(axes, [axis] if free.contains(axis)))
    }

    /// Adds the best array of this role on the array's dimensions: the one with the most axes, then in
    /// the nearest group, then with the plainest name. Equals are kept as rivals.
    fn infer(&mut self, role: Role, may_run_along: impl Fn(&[usize]) -> bool) -> Result<()> {
        if !self.array.has_named_dims()? {
            return Ok(());
        }
        let mut ranked = Vec::new();
        for (distance, group) in self.groups_in_reach()?.into_iter().enumerate() {
            for (path, _) in self.array.survey(&group)?.with_roles.iter().filter(|(_, found)| *found == role)
            {
                let Some(array) = self.array.nearby(path)? else { continue };
                let axes = self.array.axes_of(&array)?.filter(|axes| !axes.is_empty() && may_run_along(axes));
                if let Some(axes) = axes.filter(|_| !self.has(&array)) {
                    let rank = (axes.len(), Reverse(distance), plainness(&array, role)?);
                    ranked.push((rank, array, axes));
                }
            }
        }
        let best = ranked.iter().map(|(rank, ..)| *rank).max();
        ranked.retain(|(rank, ..)| Some(*rank) == best);
        if ranked.len() > 1 {
            let paths = ranked.iter().map(|(_, array, _)| array.path().to_owned());
            self.found.rivals.push((role, paths.collect()));
        } else if let Some((_, array, axes)) = ranked.pop() {
            self.found.list.push(Coordinate::new(array, axes, false)?);
        }
        Ok(())
    }

    /// The array's group and those above it, and then the others that can use its dimensions.
    fn groups_in_reach(&self) -> Result<Vec<String>> {
        let own = group_of(self.array.path());
        let mut groups: Vec<String> = groups_above(self.array.path()).map(str::to_owned).collect();
        let owners = self.array.dims()?.into_iter().map(|name| self.array.owner_of(&name));
        let owners = owners.collect::<Result<Vec<_>>>()?;
        if let Some(owner) = owners.into_iter().flatten().max_by_key(String::len).filter(|owner| owner != own)
        {
            let others: Vec<_> =
                self.groups_below(&owner)?.into_iter().filter(|it| !groups.contains(it)).collect();
            groups.extend(others);
        }
        Ok(groups)
    }

    /// A group and those below it, a level at a time.
    fn groups_below(&self, top: &str) -> Result<Vec<String>> {
        let (mut groups, mut waiting) = (Vec::new(), VecDeque::from([top.to_owned()]));
        while let Some(group) = waiting.pop_front() {
            if groups.len() < MAX_GROUPS_SEARCHED {
                waiting.extend(self.array.survey(&group)?.groups.iter().cloned());
                groups.push(group);
            }
        }
        Ok(groups)
    }

    fn named_like_places(&self) -> Result<Vec<Array>> {
        if !self.array.shape().is_empty() {
            for [lat, lon] in PLACE_NAMES {
                if let Some(lat) = self.array.nearby(lat)?
                    && let Some(lon) = self.array.nearby(lon)?
                {
                    return Ok(vec![lat, lon]);
                }
            }
        }
        Ok(Vec::new())
    }

    fn add_auxiliary(&mut self, array: Array) -> Result<()> {
        if !self.has(&array)
            && let Some(axes) = self.array.axes_of(&array)?
        {
            self.found.list.push(Coordinate::new(array, axes, false)?);
        }
        Ok(())
    }

    fn has(&self, array: &Array) -> bool {
        self.found.list.iter().any(|known| known.array.path() == array.path())
    }

    fn has_dimension(&self, axis: usize) -> bool {
        self.found.list.iter().any(|known| known.is_dimension && known.axes == [axis])
    }
}

/// How surely an array is the coordinate of its role, and not some other latitude or time.
fn plainness(array: &Array, role: Role) -> Result<[bool; 4]> {
    let attributes = array.attributes()?;
    let has = |name| attributes::text(&attributes, name).is_some();
    let name = array.name();
    Ok([
        Role::named(name) == Some(role),
        has("axis"),
        has("standard_name"),
        Role::hinted_by(name) == Some(role),
    ])
}
