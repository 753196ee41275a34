//! Filters that know their elements to be numbers.

pub(super) mod arithmetic;
pub(super) mod bit_field;
pub(super) mod cast_value;
pub(super) mod nbit;
pub(super) mod number;
pub(super) mod packbits;
pub(super) mod pass_through;
pub(super) mod pcodec;
pub(super) mod scale_offset;
pub(super) mod zfp;
