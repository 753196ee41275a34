//! How much memory a job may use.

use bytesize::ByteSize;

use crate::Result;

#[derive(Clone, Copy, Debug)]
pub enum Budget {
    /// The user's word, so a chunk that needs more is an error.
    Strict(u64),
    /// A default, which gives way to a chunk that needs more.
    Usual(u64),
}

impl Budget {
    /// What the user allows, or else 1 GiB.
    pub fn of(max_memory: Option<&str>) -> Result<Self> {
        max_memory.map_or(Ok(Self::Usual(1 << 30)), |text| memory_in(text).map(Self::Strict))
    }
}

/// The bytes that a text such as `64MB` or `1e9` stands for.
pub fn memory_in(text: &str) -> Result<u64> {
    let plain = text.trim().parse().ok().filter(|bytes: &f64| *bytes >= 0.0).map(|bytes| bytes as u64);
    (plain.or_else(|| Some(text.trim().parse::<ByteSize>().ok()?.as_u64())))
        .ok_or_else(|| error!(Invalid, "{text:?} is not an amount of memory, such as 64MB or 1.5GiB"))
}

#[cfg(test)]
mod tests {
    use super::memory_in;

    #[test]
    fn amounts_of_memory_are_read_as_people_type_them() {
        for (text, bytes) in
            [("64MB", 64_000_000), (" 64 mib", 64 << 20), ("1.5G", 1_500_000_000), ("1e3", 1000)]
        {
            assert_eq!(memory_in(text).unwrap(), bytes, "{text}");
        }
        for text in ["", "MB", "-1GB", "1,5GB", "lots", "3 parsecs"] {
            assert!(memory_in(text).is_err(), "{text}");
        }
    }
}
