//! One field: what it is, and where its values are.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::grid::{self, Grid};
use super::message::{Header, Storage};
use super::product::{self, HYBRID, Product, Templates};
use crate::Result;
use crate::codec::grib::Octets;

#[derive(Clone)]
pub struct Field {
    pub product: Product,
    pub grid: Arc<Grid>,
    /// Components of vectors run along the grid's axes, and not east and north.
    pub is_grid_relative: bool,
    /// The coefficients that turn the number of a hybrid level into a pressure.
    pub coefficients: Arc<[f64]>,
    /// Where its message starts, and which field of that it is, from 0.
    pub place: (u64, usize),
    /// Empty while all that is known of the field comes from an index.
    pub storage: OnceLock<Storage>,
}

/// Turns headers into fields, and shares what they have in common.
pub struct Interpreter<'a> {
    /// What notes call the file.
    file: &'a str,
    templates: Templates,
    grids: HashMap<Bytes, (Arc<Grid>, bool)>,
    coefficients: HashMap<Bytes, Arc<[f64]>>,
}

impl<'a> Interpreter<'a> {
    pub fn new(file: &'a str) -> Self {
        Self { file, templates: Templates::default(), grids: HashMap::new(), coefficients: HashMap::new() }
    }

    pub fn field(&mut self, header: &Header, storage: Storage, place: (u64, usize)) -> Result<Field> {
        let (product, (grid, is_grid_relative)) = match header {
            Header::First { product, grid, unused } => {
                let grid = match grid {
                    Some(section) => self.grid(section, grid::of_edition_1)?,
                    None => (
                        self.announced(grid::predefined(Octets(product).byte(7)?, &storage, *unused)?),
                        false,
                    ),
                };
                (product::of_edition_1(Octets(product), self.file)?, grid)
            }
            Header::Second { discipline, identification, grid, product } => {
                let (identification, product) = (Octets(identification), Octets(product));
                let product = product::of_edition_2(
                    *discipline,
                    identification,
                    product,
                    &mut self.templates,
                    self.file,
                )?;
                (product, self.grid(grid, grid::of_edition_2)?)
            }
        };
        let coefficients =
            if product.level.surfaces[0] == HYBRID { self.coefficients(header)? } else { Arc::default() };
        Ok(Field { product, grid, is_grid_relative, coefficients, place, storage: storage.into() })
    }

    fn grid(
        &mut self,
        section: &Bytes,
        parse: fn(Octets) -> Result<(Grid, bool)>,
    ) -> Result<(Arc<Grid>, bool)> {
        if let Some(known) = self.grids.get(section) {
            return Ok(known.clone());
        }
        let (grid, is_grid_relative) = parse(Octets(section))?;
        let parsed = (self.announced(grid), is_grid_relative);
        Ok(self.grids.entry(section.clone()).or_insert(parsed).clone())
    }

    fn announced(&self, grid: Grid) -> Arc<Grid> {
        if let Some(doubt) = &grid.doubt {
            note!(self.file, "{doubt}");
        }
        Arc::new(grid)
    }

    fn coefficients(&mut self, header: &Header) -> Result<Arc<[f64]>> {
        let (section, first, len) = match header {
            Header::First { grid: Some(grid), .. } => {
                (grid, usize::from(Octets(grid).byte(5)?), 4 * usize::from(Octets(grid).byte(4)?))
            }
            Header::First { .. } => return Ok(Arc::default()),
            Header::Second { product, .. } => {
                let len = 4 * Octets(product).unsigned(6, 2)? as usize;
                (product, (product.len() + 1).saturating_sub(len), len)
            }
        };
        let Ok(bytes) = Octets(section).bytes(first, len) else { return Ok(Arc::default()) };
        let load = if matches!(header, Header::First { .. }) { Octets::ibm } else { Octets::ieee };
        let parse = || (1..len).step_by(4).filter_map(|first| load(Octets(bytes), first).ok()).collect();
        Ok(self.coefficients.entry(section.slice_ref(bytes)).or_insert_with(parse).clone())
    }
}
