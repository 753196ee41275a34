//! Writes a header.

use super::header::{ATTRIBUTE_LIST, AttributeList, DIMENSION_LIST, Header, VARIABLE_LIST, Version};
use super::placement::Slot;

/// The header's bytes. Variables without a slot get zeros, which is enough to learn its length.
pub fn encode(header: &Header, slots: &[Slot]) -> Vec<u8> {
    let mut out = before_variables(header);
    out.list(VARIABLE_LIST, header.variables.len());
    out.bytes.extend(encode_variables(header, 0, slots));
    out.bytes
}

/// The end of the header, from the variable `first` on. `slots` start with its own.
pub fn encode_variables(header: &Header, first: usize, slots: &[Slot]) -> Vec<u8> {
    let mut out = Encoder { bytes: Vec::new(), version: header.version };
    for (n, (name, variable)) in header.variables[first..].iter().enumerate() {
        out.name(name);
        out.count(variable.dimensions.len() as u64);
        variable.dimensions.iter().for_each(|&dimension| out.count(dimension as u64));
        out.attributes(&variable.attributes);
        out.integer(variable.kind.number().into(), 4);
        let slot = slots.get(n).copied().unwrap_or_default();
        out.count(slot.size.next_multiple_of(4));
        out.integer(slot.begin, header.version.offset_size());
    }
    out.bytes
}

/// Where the header counts its variables, which is after the tag of their list.
pub fn variable_count_at(header: &Header) -> u64 {
    before_variables(header).bytes.len() as u64 + 4
}

fn before_variables(header: &Header) -> Encoder {
    let mut out = Encoder { bytes: vec![b'C', b'D', b'F', header.version as u8], version: header.version };
    out.count(header.records);
    out.list(DIMENSION_LIST, header.dimensions.len());
    for (name, length) in &header.dimensions {
        out.name(name);
        out.count(length.unwrap_or(0));
    }
    out.attributes(&header.attributes);
    out
}

struct Encoder {
    bytes: Vec<u8>,
    version: Version,
}

impl Encoder {
    fn attributes(&mut self, attributes: &AttributeList) {
        self.list(ATTRIBUTE_LIST, attributes.len());
        for (name, attribute) in attributes {
            self.name(name);
            self.integer(attribute.kind.number().into(), 4);
            self.count(attribute.count());
            self.padded(&attribute.bytes);
        }
    }

    fn list(&mut self, tag: u32, length: usize) {
        self.integer(if length == 0 { 0 } else { tag.into() }, 4);
        self.count(length as u64);
    }

    fn name(&mut self, name: &str) {
        self.count(name.len() as u64);
        self.padded(name.as_bytes());
    }

    fn padded(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
    }

    fn count(&mut self, count: u64) {
        self.integer(count, self.version.count_size());
    }

    /// A number that is too large becomes all ones, as the format asks for the size of a variable.
    fn integer(&mut self, number: u64, size: usize) {
        let largest = u64::MAX >> (64 - 8 * size);
        self.bytes.extend_from_slice(&number.min(largest).to_be_bytes()[8 - size..]);
    }
}
