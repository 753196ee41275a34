//! Changes to a header. Each is checked against what netCDF-3 can hold, and a refusal changes nothing.

use super::header::{AttributeList, FILL_VALUE, Header, StoredAttribute, Type, Variable, Version};
use super::settle::Disk;
use crate::Result;
use crate::format::netcdf_rules::check_name;
use crate::model::{ArraySpec, Attribute, DataType, Values};

/// More than a new variable and its padding add to a header.
const LONGEST_ENTRY: u64 = 4096;

/// A header, and the file that it must fit.
pub struct Definer<'a> {
    pub header: &'a mut Header,
    pub disk: &'a Disk,
    /// How many more bytes are sure to fit, in any version.
    pub room: &'a mut u64,
}

impl Definer<'_> {
    /// Without a length, the dimension is the unlimited one.
    pub fn dimension(&mut self, name: &str, length: Option<u64>) -> Result<()> {
        self.checked(|header| add_dimension(header, name, length).map(drop))
    }

    pub fn records(&mut self, records: u64) -> Result<()> {
        self.checked(|header| {
            header.records = records;
            Ok(())
        })
    }

    /// The variable keeps its place.
    pub fn rename_variable(&mut self, number: usize, name: &str) -> Result<()> {
        check_name(name)?;
        let renamed = self.header.variables.replace_index(number, name.to_owned());
        renamed.map(drop).map_err(|_| error!(Exists, "{name:?} exists already"))
    }

    pub fn rename_dimension(&mut self, old: &str, new: &str) -> Result<()> {
        check_name(new)?;
        let number = self.number_of_dimension(old)?;
        new.clone_into(&mut self.header.dimensions[number].0);
        Ok(())
    }

    pub fn delete_dimension(&mut self, name: &str) -> Result<()> {
        let (number, header) = (self.number_of_dimension(name)?, &mut *self.header);
        if let Some((user, _)) =
            header.variables.iter().find(|(_, variable)| variable.dimensions.contains(&number))
        {
            bail!(Invalid, "the dimension /{name} is in use by /{user}");
        }
        if header.dimensions.remove(number).1.is_none() {
            header.records = 0;
        }
        let numbers = header.variables.values_mut().flat_map(|variable| &mut variable.dimensions);
        numbers.filter(|other| **other > number).for_each(|other| *other -= 1);
        Ok(())
    }

    fn number_of_dimension(&self, name: &str) -> Result<usize> {
        let number = self.header.dimensions.iter().position(|(found, _)| found == name);
        number.ok_or_else(|| error!(Name, "there is no dimension {name:?}"))
    }

    pub fn variable(&mut self, name: &str, spec: &ArraySpec) -> Result<()> {
        check_name(name)?;
        let (kind, mut attributes) = (self.type_for(&spec.dtype)?, AttributeList::new());
        if let Some(fill) = &spec.fill_value {
            attributes.insert(FILL_VALUE.to_owned(), store(kind, fill)?);
        }
        self.checked(|header| {
            let dimensions = (0..spec.shape.len()).map(|axis| dimension_for(header, spec, axis));
            let dimensions = dimensions.collect::<Result<_>>()?;
            header.version = header.version.max(kind.version());
            header.variables.insert(name.to_owned(), Variable { kind, dimensions, attributes });
            Ok(())
        })
    }

    /// Sets or removes an attribute of the variable with this number, or else of the file.
    pub fn attribute(&mut self, owner: Option<usize>, name: &str, value: Option<&Attribute>) -> Result<()> {
        let fill_type = owner.filter(|_| name == FILL_VALUE).map(|n| self.header.variables[n].kind);
        let stored =
            value.map(|value| check_name(name).and_then(|()| self.stored(value, fill_type))).transpose()?;
        let Header { attributes, variables, version, .. } = self.header;
        let list = owner.map_or(attributes, |n| &mut variables[n].attributes);
        match stored {
            Some(stored) => {
                *version = stored.kind.version().max(*version);
                list.insert(name.to_owned(), stored)
            }
            None => list.shift_remove(name),
        };
        Ok(())
    }

    /// Makes a change that only adds to the header, and takes it back if it fails or does not fit.
    fn checked(&mut self, change: impl FnOnce(&mut Header) -> Result<()>) -> Result<()> {
        let header = &mut *self.header;
        let (version, records) = (header.version, header.records);
        let (dimensions, variables) = (header.dimensions.len(), header.variables.len());
        let mut check_room = |header: &Header| {
            let sizes = header.variables[variables..].values().map(|variable| header.slice_size(variable));
            let lengths = header.dimensions[dimensions..].iter().map(|(_, length)| Some(length.unwrap_or(0)));
            let size = |size: Option<u64>| size.map_or(u64::MAX, |size| size.saturating_mul(records.max(1)));
            let added = sizes.chain(lengths).map(size).fold(LONGEST_ENTRY, u64::saturating_add);
            // Only sizes near the largest offset need the whole header looked at.
            let is_modest =
                header.records == records && (added < *self.room || self.disk.may_upgrade && added < 1 << 40);
            *self.room = if is_modest { self.room.saturating_sub(added) } else { 0 };
            if is_modest { Ok(()) } else { self.disk.check_room(header) }
        };
        change(header).and_then(|()| check_room(header)).inspect_err(|_| {
            (header.version, header.records) = (version, records);
            header.dimensions.truncate(dimensions);
            header.variables.truncate(variables);
        })
    }

    fn type_for(&self, dtype: &DataType) -> Result<Type> {
        let kind = Type::of(dtype).ok_or_else(|| {
            error!(
                Unsupported,
                "netCDF-3 holds integers, float32, float64 and single characters, not {dtype}"
            )
        })?;
        let version = self.header.version;
        let fits = self.disk.may_upgrade || kind.version() <= version;
        ensure!(fits, Unsupported, "the file is CDF-{}, and {dtype} needs CDF-5", version as u8);
        Ok(kind)
    }

    fn stored(&self, value: &Attribute, fill_type: Option<Type>) -> Result<StoredAttribute> {
        let values = value.values().filter(|values| values.shape().len() <= 1);
        let values =
            values.ok_or_else(|| error!(Unsupported, "netCDF-3 holds a text or a list of numbers"))?;
        if let Some(kind) = fill_type {
            ensure!(values.len() == 1, Invalid, "a fill value is one element, not {}", values.len());
            return store(kind, values);
        }
        if let Ok(texts) = values.cast(&DataType::String) {
            let count = texts.len();
            ensure!(count <= 1, Unsupported, "netCDF-3 holds one text in an attribute, not {count}");
            let bytes = texts.items().into_iter().flatten().flatten().copied().collect();
            return Ok(StoredAttribute { kind: Type::CHAR, bytes });
        }
        // Few programs read CDF-5, so an attribute alone does not ask for it if its values need not.
        let is_classic = self.header.version < Version::Cdf5;
        let dtype = match values.dtype().plain() {
            DataType::Bool => &DataType::Int8,
            DataType::Float16 => &DataType::Float32,
            DataType::UInt8 if is_classic => &DataType::Int16,
            DataType::UInt16 | DataType::UInt32 | DataType::Int64 | DataType::UInt64
                if is_classic && values.cast(&DataType::Int32).is_ok() =>
            {
                &DataType::Int32
            }
            dtype => dtype,
        };
        store(self.type_for(dtype)?, values)
    }
}

fn store(kind: Type, values: &Values) -> Result<StoredAttribute> {
    Ok(StoredAttribute { kind, bytes: kind.repr().store(&values.cast(&kind.dtype())?)?.to_vec() })
}

fn add_dimension(header: &mut Header, name: &str, length: Option<u64>) -> Result<usize> {
    check_name(name)?;
    ensure!(
        length != Some(0),
        Invalid,
        "in netCDF-3 the dimension {name:?} can be empty only if it is unlimited"
    );
    if let (None, Some((other, _))) = (length, header.dimensions.iter().find(|(_, length)| length.is_none()))
    {
        bail!(Unsupported, "netCDF-3 has one unlimited dimension, which is {other:?}, so {name:?} cannot be");
    }
    header.dimensions.push((name.to_owned(), length));
    Ok(header.dimensions.len() - 1)
}

/// The `N` of a name `dim_N`.
fn default_number(name: &str) -> Option<usize> {
    name.strip_prefix("dim_")?.parse().ok()
}

/// The number of the dimension of one axis of a new variable, which is added if need be.
fn dimension_for(header: &mut Header, spec: &ArraySpec, axis: usize) -> Result<usize> {
    let length = Some(spec.shape[axis]).filter(|_| !spec.unlimited[axis]);
    let find = |name: &str| header.dimensions.iter().position(|(found, _)| found == name);
    let name = match &spec.dims {
        Some(names) => names[axis].clone(),
        None => {
            let others = header.dimensions.iter().filter(|(_, own)| *own != length);
            let mut is_taken = vec![false; axis + header.dimensions.len() + 1];
            for number in others.filter_map(|(name, _)| default_number(name)) {
                is_taken.get_mut(number).into_iter().for_each(|is_taken| *is_taken = true);
            }
            format!("dim_{}", axis + is_taken[axis..].iter().take_while(|&&is_taken| is_taken).count())
        }
    };
    ensure!(
        axis == 0 || length.is_some(),
        Unsupported,
        "in netCDF-3 the unlimited dimension {name:?} must be first"
    );
    let number = find(&name).map_or_else(|| add_dimension(header, &name, length), Ok)?;
    match (header.dimensions[number].1, length) {
        (None, None) => header.records = header.records.max(spec.shape[axis]),
        (Some(has), Some(needs)) if has == needs => {}
        (Some(has), _) => {
            bail!(Invalid, "the dimension {name:?} exists already, with a fixed length of {has}")
        }
        (None, _) => bail!(Invalid, "the dimension {name:?} exists already, and is unlimited"),
    }
    Ok(number)
}
