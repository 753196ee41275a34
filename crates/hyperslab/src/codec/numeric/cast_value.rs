//! Zarr 3's `cast_value`, to read: numbers that are stored in another type, with a table of
//! exceptions such as the integer that stands for NaN.

use super::arithmetic::{convert, converted_size};
use super::number::Value;
use crate::Result;
use crate::codec::{Codec, Number, room};

#[derive(Debug)]
pub struct CastValue {
    pub decoded: Number,
    pub stored: Number,
    /// Stored values, and what each decodes to.
    pub exceptions: Vec<(Value, Value)>,
    /// Casts to the decoded type, and decides what becomes of a value outside its range.
    pub fit: fn(Number, Value) -> Result<Value>,
}

impl CastValue {
    fn decode_one(&self, value: Value) -> Result<Value> {
        let is_nan = |value: Value| value.to_f64().is_nan();
        let matches = |(stored, _): &&(Value, Value)| *stored == value || is_nan(*stored) && is_nan(value);
        if let Some((_, decoded)) = self.exceptions.iter().find(matches) {
            return Ok(*decoded);
        }
        match value {
            Value::Float(float) if !self.decoded.is_float() => {
                ensure!(float.is_finite(), Corrupt, "the stored {float} stands for no integer");
                (self.fit)(self.decoded, Value::Float(float.round_ties_even()))
            }
            _ => (self.fit)(self.decoded, value),
        }
    }
}

impl Codec for CastValue {
    fn name(&self) -> String {
        "cast_value".into()
    }

    fn decode(&self, stored: &[u8], out: &mut [u8]) -> Result<usize> {
        let out = room(out, converted_size(stored.len(), self.stored, self.decoded)?)?;
        convert(stored, self.stored, out, self.decoded, |value| self.decode_one(value))?;
        Ok(out.len())
    }

    fn stored_size(&self, decoded: usize) -> Option<usize> {
        converted_size(decoded, self.decoded, self.stored).ok()
    }
}
