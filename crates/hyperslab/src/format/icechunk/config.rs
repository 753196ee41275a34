//! The one setting of a repository that reading needs: what the name in a `vcc://` URL stands for.
//!
//! Settings are a flexbuffer, of which maps and strings are read here. The crate for that format
//! panics on damaged input.

use crate::Result;

const STRING: u8 = 5;
const MAP: u8 = 9;

/// The URL that the paths in a virtual chunk container are relative to.
pub fn url_prefix<'a>(config: &'a [u8], container: &str) -> Result<&'a str> {
    let find = || {
        let containers = Value::root(config)?.get("virtual_chunk_containers")?;
        let is_named = |value: &Value| value.get("name").and_then(Value::text) == Some(container);
        (0..containers.count()?).map_while(|n| containers.member(n)).find(is_named)?.get("url_prefix")?.text()
    };
    find().ok_or_else(|| error!(Corrupt, "the repository's settings have no container {container:?}"))
}

#[derive(Clone, Copy)]
struct Value<'a> {
    buffer: &'a [u8],
    /// Where its contents start. Its length lies before them.
    start: usize,
    /// The bytes of each number in it.
    width: usize,
    kind: u8,
}

impl<'a> Value<'a> {
    fn root(buffer: &'a [u8]) -> Option<Self> {
        let (rest, &[packed_type, width]) = buffer.split_last_chunk()?;
        Self::at(buffer, rest.len().checked_sub(width.into())?, width.into(), packed_type)
    }

    /// The value that the offset at `position` points back to.
    fn at(buffer: &'a [u8], position: usize, width: usize, packed_type: u8) -> Option<Self> {
        let start = follow(buffer, position, width)?;
        Some(Self { buffer, start, width: 1 << (packed_type & 3), kind: packed_type >> 2 })
    }

    /// Where the `n`th number before the contents is.
    fn prefix(self, n: usize) -> Option<usize> {
        self.start.checked_sub(n * self.width)
    }

    fn count(self) -> Option<usize> {
        number(self.buffer, self.prefix(1)?, self.width).filter(|&count| count <= self.buffer.len())
    }

    fn text(self) -> Option<&'a str> {
        let bytes = self.buffer[self.start..].get(..self.count()?).filter(|_| self.kind == STRING)?;
        str::from_utf8(bytes).ok()
    }

    /// The `n`th value of a map. The types follow the values.
    fn member(self, n: usize) -> Option<Self> {
        let packed_type = *self.buffer.get(self.start + self.count()? * self.width + n)?;
        Self::at(self.buffer, self.start + n * self.width, self.width, packed_type)
    }

    fn get(self, key: &str) -> Option<Self> {
        let keys = follow(self.buffer, self.prefix(3)?, self.width).filter(|_| self.kind == MAP)?;
        let width = number(self.buffer, self.prefix(2)?, self.width).filter(|&width| width <= 8)?;
        let is_key = |n: &usize| {
            let name = follow(self.buffer, keys + n * width, width).map(|start| &self.buffer[start..]);
            name.and_then(|name| name.strip_prefix(key.as_bytes())?.first()) == Some(&0)
        };
        self.member((0..self.count()?).find(is_key)?)
    }
}

fn follow(buffer: &[u8], position: usize, width: usize) -> Option<usize> {
    position.checked_sub(number(buffer, position, width)?)
}

fn number(buffer: &[u8], position: usize, width: usize) -> Option<usize> {
    let bytes = buffer.get(position..)?.get(..width)?;
    bytes.iter().rev().try_fold(0usize, |number, &byte| Some(number.checked_mul(256)? | usize::from(byte)))
}
