//! Joins byte ranges that lie close together into single reads.

use std::ops::Range;

/// When one read is cheaper than two.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    /// The most unwanted bytes between two wanted ones.
    pub gap: u64,
    /// The most bytes in one read, unless a single range is longer.
    pub size: u64,
}

/// Groups ranges, which are sorted by source and then by start. A range is a source's identity and
/// its bytes, and `None` joins nothing. Gives the members of each group and the bytes they span.
pub fn coalesce(
    ranges: impl Iterator<Item = Option<(usize, Range<u64>)>>,
    reach: Reach,
) -> Vec<(Range<usize>, Range<u64>)> {
    let (mut groups, mut open_source) = (Vec::<(Range<usize>, Range<u64>)>::new(), None);
    for (n, range) in ranges.enumerate() {
        let (source, bytes) = range.map_or((None, 0..0), |(source, bytes)| (Some(source), bytes));
        match groups.last_mut() {
            Some((members, span))
                if source.is_some()
                    && source == open_source
                    && bytes.start.saturating_sub(span.end) <= reach.gap
                    && bytes.end - span.start <= reach.size =>
            {
                (members.end, span.end) = (n + 1, span.end.max(bytes.end));
            }
            _ => groups.push((n..n + 1, bytes)),
        }
        open_source = source;
    }
    groups
}
