//! Ways in for the targets in `fuzz/`, to parsers that the public API reaches only through a file.
//! No other build has them.

use crate::Result;
use crate::cf::{self, Calendar, Role};
use crate::codec::Pipeline;
use crate::format::hdf5::filters;
use crate::store::remote;

/// Decodes a chunk of `size` bytes in both ways, and encodes the result again.
pub fn hdf5_filter(id: u16, parameters: &[u32], stored: &[u8], size: usize) -> Result<()> {
    let (pipeline, mut out) = (Pipeline::new(vec![filters::codec(id, "", parameters)?]), vec![0; size]);
    _ = pipeline.decode_deferring(stored, 0, 4, &mut out);
    pipeline.decode(stored, 0, &mut out)?;
    pipeline.encode(&out, &mut Vec::new())
}

/// Gives `text` to each parser of coordinates, dates, time units and credentials.
pub fn parse_text(text: &str) {
    for role in [None, Role::named("lat"), Role::named("lon")] {
        _ = cf::typed::number(text, role);
    }
    for calendar in ["standard", "noleap", "360_day", "julian"] {
        _ = cf::TimeScale::parse(text, Some(calendar));
    }
    for calendar in [Calendar::Gregorian, Calendar::Standard, Calendar::Julian, Calendar::Day360] {
        _ = cf::typed::period(text, calendar);
    }
    remote::parse_settings(text);
}
