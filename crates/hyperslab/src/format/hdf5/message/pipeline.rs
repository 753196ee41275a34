//! The filter pipeline message.

use super::{Parse, kind};
use crate::Result;
use crate::codec::Pipeline;
use crate::format::hdf5::fields::{Fields, text, until_nul};
use crate::format::hdf5::filters;
use crate::limits::MAX_FILTERS;

/// Filters with smaller numbers belong to the library, and version 2 stores no name for them.
const FIRST_NAMED: u16 = 256;

/// The filters in the order in which a writer applies them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FilterPipeline(pub Vec<Filter>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filter {
    pub id: u16,
    pub name: String,
    pub parameters: Vec<u32>,
}

impl FilterPipeline {
    pub fn codecs(&self) -> Pipeline {
        let codecs = self.0.iter().map(|filter| filters::codec(filter.id, &filter.name, &filter.parameters));
        Pipeline::new(codecs.collect())
    }
}

impl Parse for FilterPipeline {
    const KIND: u16 = kind::FILTER_PIPELINE;
    const NAME: &'static str = "filter pipeline message";

    fn parse(fields: &mut Fields) -> Result<Self> {
        let (version, count) = (fields.version(1, 2, Self::NAME)?, usize::from(fields.u8()?));
        ensure!(count <= MAX_FILTERS, Limit, "{count} filters pass the limit of {MAX_FILTERS}");
        fields.skip(if version == 1 { 6 } else { 0 })?;
        (0..count).map(|_| filter(fields, version)).collect::<Result<_>>().map(Self)
    }
}

fn filter(fields: &mut Fields, version: u8) -> Result<Filter> {
    let id = fields.u16_le()?;
    let name_size = if version == 1 || id >= FIRST_NAMED { fields.u16_le()? } else { 0 };
    let (_flags, count) = (fields.u16_le()?, usize::from(fields.u16_le()?));
    let name = text(until_nul(fields.take(name_size.into())?));
    let words = fields.padded(4 * count, if version == 1 { 8 } else { 1 })?.as_chunks().0;
    Ok(Filter { id, name, parameters: words.iter().copied().map(u32::from_le_bytes).collect() })
}
