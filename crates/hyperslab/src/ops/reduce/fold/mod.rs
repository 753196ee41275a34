//! The arithmetic of reductions, which knows nothing of calendars or maps.
//!
//! A [`Field`] gives any box of its values on demand: an array, or a step over another field. So
//! steps chain without storing what lies between them. A step works out its result *tile* by tile.
//! It reads a tile's input in *blocks* of whole chunks, and folds each block into the tile's
//! *state* while it is in the processor's cache. A tile's blocks are dealt into *lots*, whose
//! states merge in their order. Tiles and lots follow from the array and the budget, and never from
//! the threads, so neither does the result.
//!
//! Fields keep their rank: an axis that a step removes has a length of one.

mod anomaly;
mod grouping;
mod held;
mod order;
mod reduced;
mod rows;
mod source;
mod tally;
mod tiling;

pub use anomaly::Anomaly;
pub use grouping::{Cover, Grouping, Groups, Run, Target};
pub use held::Held;
pub use reduced::{InOrder, Recipe, Reduced, Validity};
pub use rows::Weights;
pub use source::Source;

use crate::Result;
use crate::codec::Scratch;
use crate::model::{DataType, byte_count};
use crate::ops::stream::View;
use crate::plan::rechunk::Extent;

/// Is told, from any thread, how many more elements have been read.
pub type Meter<'a> = &'a (dyn Fn(u64) + Sync);

/// Is shown a box that would be read: of an array, or with `None` of what a reduction holds.
pub type Rehearsal<'a> = &'a mut dyn FnMut(Option<&View>, &Extent) -> Result<()>;

pub trait Field: Send + Sync {
    fn outline(&self) -> &Outline;

    /// Fills `out`, which is aligned, with a box of values in C order. Missing ones are NaN.
    fn read(&self, extent: &Extent, out: &mut [u8], meter: Meter) -> Result<()>;

    /// Shows what [`Self::read`] would read.
    fn rehearse(&self, extent: &Extent, show: Rehearsal) -> Result<()>;

    /// The field as a step whose lots can be folded apart.
    fn as_reduced(&self) -> Option<&Reduced> {
        None
    }
}

/// What planning knows of a field.
#[derive(Clone, Debug)]
pub struct Outline {
    pub dtype: DataType,
    /// For each axis, the end of each *piece*: a chunk or a tile, which is best read whole.
    pub ends: Vec<Vec<u64>>,
    /// The elements up to which neighbouring pieces are joined into a tile.
    pub ample: u64,
    /// The elements up to which they are joined into a block.
    pub block: u64,
    /// The memory that one thread needs to read a block, with the block.
    pub bytes: u64,
    /// How many elements of the array go into one element.
    pub cost: f64,
    /// Whether a part of a piece costs no more than its share.
    pub is_divisible: bool,
}

impl Outline {
    pub fn shape(&self) -> Vec<u64> {
        self.ends.iter().map(|ends| ends.last().copied().unwrap_or(0)).collect()
    }

    /// The most positions of a piece along each axis.
    fn piece(&self) -> Vec<u64> {
        self.ends.iter().map(|ends| tiling::longest(ends)).collect()
    }

    /// The most elements of a block.
    fn block_len(&self) -> u64 {
        volume(&self.piece()).max(self.block).min(volume(&self.shape()))
    }
}

pub fn volume(lengths: &[u64]) -> u64 {
    lengths.iter().copied().fold(1, u64::saturating_mul)
}

/// Lends `work` a box of a field, in a buffer that the thread keeps.
fn with_block<T>(
    field: &dyn Field,
    extent: &Extent,
    meter: Meter,
    work: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T> {
    const ALIGNMENT: usize = 64;
    let len = byte_count(&extent.counts, field.outline().dtype.size())?;
    let mut scratch = Scratch::new(len + ALIGNMENT)?;
    let start = scratch.as_ptr().addr().wrapping_neg() % ALIGNMENT;
    let block = &mut scratch[start..][..len];
    field.read(extent, block, meter)?;
    work(block)
}

/// `float32` or `float64`, which are the types that steps take and give.
trait Real: bytemuck::Pod + Into<f64> + PartialOrd + std::ops::Neg<Output = Self> + Send + Sync {
    const NAN: Self;
    const LEAST: Self;

    fn nearest(number: f64) -> Self;

    fn is_missing(self) -> bool;

    /// An integer that sorts as the number does, with its bits at the top.
    fn key(self) -> u64;

    fn of_key(key: u64) -> Self;
}

macro_rules! real {
    ($float:ty, $bits:ty) => {
        impl Real for $float {
            const NAN: Self = <$float>::NAN;
            const LEAST: Self = <$float>::NEG_INFINITY;

            #[inline(always)]
            fn nearest(number: f64) -> Self {
                number as Self
            }

            #[inline(always)]
            fn is_missing(self) -> bool {
                self.is_nan()
            }

            #[inline(always)]
            fn key(self) -> u64 {
                let flipped = if self.is_sign_negative() { !self.to_bits() } else { (-self).to_bits() };
                u64::from(flipped) << (u64::BITS - <$bits>::BITS)
            }

            fn of_key(key: u64) -> Self {
                let flipped = Self::from_bits((key >> (u64::BITS - <$bits>::BITS)) as $bits);
                if flipped.is_sign_negative() { -flipped } else { Self::from_bits(!flipped.to_bits()) }
            }
        }
    };
}

real!(f32, u32);
real!(f64, u64);

/// Evaluates an expression with `$real` as the Rust type of a [`DataType`].
macro_rules! as_real {
    ($dtype:expr, $real:ident => $work:expr) => {
        if $dtype == $crate::model::DataType::Float32 {
            type $real = f32;
            $work
        } else {
            type $real = f64;
            $work
        }
    };
}

use as_real;
