//! The dataspace message: a shape, and how far it may grow.

use super::{Parse, kind};
use crate::Result;
use crate::format::hdf5::fields::Fields;
use crate::limits::MAX_RANK;

const HAS_MAXIMUM: u8 = 0x01;
const NULL: u8 = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dataspace {
    /// A null dataspace, which has no elements and no axes, is `[0]`.
    pub shape: Vec<u64>,
    /// `None` is unlimited.
    pub max_shape: Vec<Option<u64>>,
    pub is_null: bool,
}

impl Parse for Dataspace {
    const KIND: u16 = kind::DATASPACE;
    const NAME: &'static str = "dataspace message";

    fn parse(fields: &mut Fields) -> Result<Self> {
        let version = fields.version(1, 2, Self::NAME)?;
        let (rank, flags) = (usize::from(fields.u8()?), fields.u8()?);
        ensure!(rank <= MAX_RANK, Limit, "{rank} axes pass the limit of {MAX_RANK}");
        if version == 1 {
            fields.skip(5)?;
        } else if fields.u8()? == NULL {
            return Ok(Self { shape: vec![0], max_shape: vec![Some(0)], is_null: true });
        }
        let shape = (0..rank).map(|_| fields.length()).collect::<Result<Vec<_>>>()?;
        let maximum = |&length: &u64| {
            let most =
                if flags & HAS_MAXIMUM != 0 { fields.optional(fields.widths.length)? } else { Some(length) };
            let fits = most.is_none_or(|most| length <= most) && i64::try_from(length).is_ok();
            ensure!(
                fits,
                Corrupt,
                "the shape {shape:?} before offset {} passes its maximum",
                fields.offset()
            );
            Ok(most)
        };
        let max_shape = shape.iter().map(maximum).collect::<Result<_>>()?;
        Ok(Self { shape, max_shape, is_null: false })
    }
}
