//! Bounds-checked reading of the headers inside a compressed chunk.

use std::fmt::Display;

use crate::{Error, Result};

pub fn cut_off() -> Error {
    error!(Corrupt, "the compressed data ends early")
}

pub fn damaged(cause: impl Display) -> Error {
    error!(Corrupt, "the compressed data is damaged ({cause})")
}

/// The bytes not yet read.
#[derive(Clone, Copy)]
pub struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    pub fn at(bytes: &'a [u8], offset: usize) -> Result<Self> {
        bytes.get(offset..).map(Self).ok_or_else(cut_off)
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or_else(cut_off)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (array, rest) = self.0.split_first_chunk().ok_or_else(cut_off)?;
        self.0 = rest;
        Ok(*array)
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        self.0.split_off_first().copied().ok_or_else(cut_off)
    }

    /// A little-endian size of 32 bits.
    pub fn size_le(&mut self) -> Result<usize> {
        Ok(u32::from_le_bytes(self.array()?) as usize)
    }

    /// A big-endian size of `width` bytes. One too large for this machine saturates.
    pub fn size_be(&mut self, width: usize) -> Result<usize> {
        Ok(self
            .take(width)?
            .iter()
            .fold(0, |size: usize, &byte| size.saturating_mul(256) | usize::from(byte)))
    }
}
