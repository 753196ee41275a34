//! An array that is joined from several files as one grid of chunks, if their chunks line up.

use std::ops::Range;
use std::sync::Arc;

use super::array::{Form, Listing};
use crate::format::derived::whole_axes;
use crate::format::zarr::KeyEncoding;
use crate::format::zarr::json::Object;
use crate::layout::{Comb, Layout, Stored};
use crate::limits::{MAX_INLINE_BYTES, MAX_MOSAIC_DEPTH, MAX_REFERENCES};
use crate::model::Values;
use crate::{Result, runtime};

/// A box of one file's array, and its place in the whole. It may lack the first axes.
struct Share {
    stored: Arc<Stored>,
    from: Vec<Range<u64>>,
    place: Vec<Range<u64>>,
    name: Arc<str>,
}

/// How the chunks of a mosaic are stored, and their references by key.
pub fn list(whole: &Arc<Stored>, marker: Option<&Values>, prefix: &str) -> Result<(Form, Object)> {
    let shares = shares_of(whole, &whole_axes(&whole.shape), 0)?;
    let Some(first) = shares.first() else { bail!(Unsupported, "it has no elements") };
    // Arrays that are stored in one piece can be cut into rows, which line up whatever their number.
    let by_rows = shares.iter().any(|share| share.from != whole_axes(&first.stored.shape));
    let (mut common, mut chunks, mut inlined) = (None::<Form>, Object::default(), 0);
    for share in &shares {
        runtime::check_interrupt()?;
        let mut listing = Listing::new(&share.stored, marker, "");
        let own = listing.by_ranges(by_rows).map_err(|error| error.at(&share.name))?;
        let new_axes = share.place.len() - share.from.len();
        let form = Form { chunks: [vec![1; new_axes], own.chunks.clone()].concat(), ..own };
        let is_same = *common.get_or_insert_with(|| form.clone()) == form;
        ensure!(
            is_same,
            Unsupported,
            "its chunks or filters differ between {} and {}",
            first.name,
            share.name
        );
        let lines_up =
            share.place.iter().zip(&form.chunks).zip(&whole.shape).all(|((place, chunk), length)| {
                place.start % chunk == 0 && (place.end % chunk == 0 || place.end == *length)
            }) && share
                .from
                .iter()
                .zip(&form.chunks[new_axes..])
                .all(|(from, chunk)| from.start % chunk == 0);
        ensure!(lines_up, Unsupported, "{} starts or ends inside a chunk of {:?}", share.name, form.chunks);
        for (key, reference) in listing.chunks.0 {
            if let Some(coords) = share.coords_in_whole(&key, &form.chunks) {
                chunks.0.insert(KeyEncoding::DOTTED.key(prefix, &coords), reference);
            }
        }
        inlined += listing.inlined;
        ensure!(
            inlined <= MAX_INLINE_BYTES,
            Unsupported,
            "more than {MAX_INLINE_BYTES} bytes of it would be inline"
        );
        ensure!(chunks.0.len() as u64 <= MAX_REFERENCES, Limit, "it has more than {MAX_REFERENCES} chunks");
    }
    Ok((common.expect("there is a first share"), chunks))
}

impl Share {
    /// Where the chunk with this key in the file lies in the whole, unless it is left out.
    fn coords_in_whole(&self, key: &str, chunks: &[u64]) -> Option<Vec<u64>> {
        let new_axes = self.place.len() - self.from.len();
        let mut coords: Vec<u64> =
            self.place.iter().zip(chunks).map(|(place, chunk)| place.start / chunk).collect();
        for ((axis, from), own) in (new_axes..).zip(&self.from).zip(key.split('.')) {
            let start = Some(own.parse::<u64>().ok()? * chunks[axis]).filter(|start| from.contains(start))?;
            coords[axis] += (start - from.start) / chunks[axis];
        }
        Some(coords)
    }
}

/// The stored arrays that make up a box of `stored`.
fn shares_of(stored: &Arc<Stored>, bounds: &[Range<u64>], depth: usize) -> Result<Vec<Share>> {
    let Layout::Mosaic(mosaic) = &stored.layout else {
        let is_inside = bounds.iter().zip(&stored.shape).all(|(range, length)| range.end <= *length);
        ensure!(is_inside, Unsupported, "its files hold texts of different widths");
        return Ok(vec![Share {
            stored: stored.clone(),
            from: bounds.to_vec(),
            place: bounds.to_vec(),
            name: "".into(),
        }]);
    };
    let pieces = mosaic.pieces(bounds)?;
    let is_box = |combs: &[Comb]| combs.iter().all(|comb| comb.count == 1);
    let is_plain =
        pieces.tiled && pieces.list.iter().all(|piece| is_box(&piece.place) && is_box(&piece.from));
    ensure!(
        is_plain && depth < MAX_MOSAIC_DEPTH,
        Unsupported,
        "it is virtual, or shorter than its dimensions"
    );
    let mut shares = Vec::new();
    for piece in &pieces.list {
        let [place, from] = [&piece.place, &piece.from]
            .map(|combs| Vec::from_iter(combs.iter().map(|comb| comb.start..comb.start + comb.block)));
        let source =
            (piece.source)()?.filter(|source| source.dtype == stored.dtype && piece.transform.is_none());
        let Some(source) = source else {
            bail!(Unsupported, "its files differ in packing, type or missing value")
        };
        let new_axes = place.len().saturating_sub(from.len());
        let lengths =
            |ranges: &[Range<u64>]| Vec::from_iter(ranges.iter().map(|range| range.end - range.start));
        let is_inside = place
            .iter()
            .zip(bounds)
            .all(|(place, bounds)| bounds.start <= place.start && place.end <= bounds.end);
        ensure!(
            is_inside && lengths(&place[new_axes..]) == lengths(&from),
            Unsupported,
            "its files have other axes"
        );
        for mut share in shares_of(&source, &from, depth + 1)? {
            let moved = share.place.iter().zip(&from).zip(&place[new_axes..]).map(|((own, from), place)| {
                own.start - from.start + place.start..own.end - from.start + place.start
            });
            share.place = place[..new_axes].iter().cloned().chain(moved).collect();
            share.name = if share.name.is_empty() { piece.name.clone() } else { share.name };
            shares.push(share);
        }
    }
    Ok(shares)
}
