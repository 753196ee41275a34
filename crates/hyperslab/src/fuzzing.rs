//! Ways in for the targets in `fuzz/`, to parsers that the public API reaches only through a file.
//! No other build has them.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

use crate::cf::{self, Calendar, Role};
use crate::codec::Pipeline;
use crate::format::hdf5::filters;
use crate::store::{Blob, Entry, KeyStore, Location, Memory, list_sorted, remote};
use crate::{Dataset, OpenOptions, Result};

/// Decodes a chunk of `size` bytes in both ways, and encodes the result again.
pub fn hdf5_filter(id: u16, parameters: &[u32], stored: &[u8], size: usize) -> Result<()> {
    let (pipeline, mut out) = (Pipeline::new(vec![filters::codec(id, "", parameters)]), vec![0; size]);
    _ = pipeline.decode_deferring(
        stored,
        0,
        crate::codec::Wanted { planes: Some(4), bytes: 0..usize::MAX },
        &mut out,
    );
    pipeline.decode(stored, 0, &mut out)?;
    pipeline.encode(&out, &mut Vec::new())
}

struct Files(BTreeMap<String, Bytes>);

impl KeyStore for Files {
    fn blob(&self, key: &str) -> Result<Option<Blob>> {
        Ok(self.0.get(key).map(|bytes| Blob::whole(Memory::source(bytes.clone()))))
    }

    fn list(&self, prefix: &str) -> Result<Option<Vec<Entry>>> {
        Ok(Some(list_sorted(&self.0, prefix)))
    }
}

/// Opens a folder that holds these files.
pub fn open_folder(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Result<Dataset> {
    let files = Files(files.into_iter().map(|(key, bytes)| (key, bytes.into())).collect());
    let options = OpenOptions::new();
    options.open_origin("a folder".into(), options.origin(Location::Keys(Arc::new(files)))?)
}

/// Gives `text` to each parser of coordinates, dates, time units, WKT, credentials, steps and regions.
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
    let mut mapping = crate::Attributes::default();
    mapping.set("crs_wkt", text.into());
    let x = crate::Values::new(&[2], &[0.0, 1.0]).and_then(|x| cf::Axis::new(x, None, None));
    if let Ok(projection) = x.and_then(|x| cf::Projection::new(&mapping, &x, None)) {
        _ = projection.forward(cf::Place { lat: 45.0, lon: 10.0 });
    }
    remote::parse_settings(text);
    crate::ops::parse_pattern(text);
    crate::ops::parse_reduction(text);
}
