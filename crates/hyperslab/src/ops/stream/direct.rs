//! Reads boxes of a view into the caller's memory, for a consumer that folds them and keeps none.

use super::grain::bytes_of;
use super::{Grain, View};
use crate::engine::{self, Plan};
use crate::model::{DataType, Pick};
use crate::plan::rechunk::Extent;
use crate::runtime::cache::Cache;
use crate::{Decoded, Result};

impl View {
    /// Decoded numbers as `float32` where they are that, and else as `float64`.
    pub fn as_floats(decoded: &Decoded, picks: Vec<Pick>) -> Self {
        let (view, rules) = (Self::decoded(decoded, picks), decoded.rules.clone());
        if view.dtype().is_float() {
            return view;
        }
        view.changed(DataType::Float64, move |stored| rules.decode(stored)?.cast(&DataType::Float64))
    }

    /// Where it can, it unpacks each chunk in the pass that gathers it. `tables` keeps those of shards.
    pub fn read_into(&self, extent: &Extent, tables: &Cache, out: &mut [u8]) -> Result<()> {
        let region = self.region(extent);
        let Some(conversion) = self.in_one_pass() else {
            let stored = self.array.with_stored(|stored| engine::read_values(&stored, &region, tables))?;
            out.copy_from_slice(self.change(stored)?.bytes());
            return Ok(());
        };
        self.array.with_stored(|stored| engine::read_into(&stored, &region, tables, conversion, out))
    }

    /// The bytes that one element takes while [`Self::read_into`] reads it.
    pub fn bytes_read_into(&self, grain: &Grain) -> u64 {
        let on_the_way = match self.in_one_pass() {
            Some(_) => (grain.copies - 1) * bytes_of(&self.array.dtype()),
            None => self.element_bytes(grain),
        };
        on_the_way + bytes_of(&self.dtype())
    }

    pub fn explain(&self, extent: &Extent, tables: &Cache) -> Result<Plan> {
        self.array.with_stored(|stored| engine::explain(&stored, &self.region(extent), tables))
    }
}
