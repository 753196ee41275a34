//! Opens a remote file by the index that lies beside it, since each header would cost a round trip.
//!
//! An index says less than a header does. Lines that agree in all that we cannot interpret form a class,
//! and one header of each class supplies the rest. What the index claims of any other field is compared
//! with its header when that field is read.

mod ecmwf;
mod noaa;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::OnceLock;

use percent_encoding::percent_decode_str;

use super::File;
use super::field::Field;
use super::product::{Level, Parameter, Product, Real, Statistic};
use super::scan::Scanner;
use crate::format::Input;
use crate::limits::MAX_GRIB_INDEX_BYTES;
use crate::runtime::map_waiting;
use crate::store::{Location, Source};
use crate::{ErrorKind, Result};

/// A smaller file is scanned in as few requests as an index takes.
const WORTH_AN_INDEX: u64 = 256 << 10;
/// The headers of most messages lie within so many bytes of their start.
const HEADERS: u64 = 2 << 10;

/// Gives nothing for text that is no index of a whole file.
type Parser = fn(&str) -> Option<Vec<IndexLine>>;

/// One line of an index.
struct IndexLine {
    /// Where the message starts, and which of its fields this is.
    place: (u64, usize),
    /// `None` if the claim is all there is to know.
    class: Option<String>,
    claim: Claim,
}

/// What a line states of a product.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Claim {
    parameter: Option<Parameter>,
    time: Option<i64>,
    /// The statistic, the start and the step.
    steps: Option<(Option<Statistic>, Option<i64>, i64)>,
    member: Option<Option<u32>>,
    level: Option<Level>,
    /// Parts of those, for lines that say no more.
    step: Option<i64>,
    level_value: Option<Real>,
}

impl Claim {
    fn over(&self, known: &Product) -> Product {
        let (statistic, start, step) = self.steps.unwrap_or((known.statistic, known.start, known.step));
        let mut level = self.level.unwrap_or(known.level);
        level.values[0] = self.level_value.or(level.values[0]);
        Product {
            parameter: self.parameter.unwrap_or(known.parameter),
            time: self.time.unwrap_or(known.time),
            member: self.member.unwrap_or(known.member),
            statistic,
            start,
            step: self.step.unwrap_or(step),
            level,
            ..known.clone()
        }
    }
}

/// The fields of a file, if it has an index that fits it.
pub fn fields(input: &Input) -> Result<Option<Vec<Field>>> {
    let source = &input.source;
    if !matches!(input.origin.location, Location::Remote(_)) || source.len()? < WORTH_AN_INDEX {
        return Ok(None);
    }
    let Some(entries) = find(input)? else { return Ok(None) };
    match from_entries(source, &entries) {
        Err(error) if error.kind() == ErrorKind::Corrupt => {
            note!(source.name(), "the index beside it is not used, so every header is read: {error}");
            Ok(None)
        }
        fields => fields.map(Some),
    }
}

fn find(input: &Input) -> Result<Option<Vec<IndexLine>>> {
    let url = input.source.name();
    let name = percent_decode_str(
        url.split('?').next().and_then(|path| path.rsplit('/').next()).unwrap_or_default(),
    );
    let name = name.decode_utf8_lossy();
    let stem = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
    let parsers: [(String, Parser); 2] =
        [(format!("./{name}.idx"), noaa::parse), (format!("./{stem}.index"), ecmwf::parse)];
    for (name, parse) in parsers {
        let read = || {
            let (index, _) = input.origin.resolve(&name)?.open()?;
            let len = index.len()?;
            ensure!(len <= MAX_GRIB_INDEX_BYTES, Limit, "the index is too long");
            index.metadata(0, len)
        };
        match read() {
            Ok(text) => match parse(String::from_utf8_lossy(&text).trim_start_matches('\u{feff}')) {
                Some(entries) if !entries.is_empty() => return Ok(Some(entries)),
                _ => {}
            },
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            // The file itself holds all that an index would say.
            Err(_) => {}
        }
    }
    Ok(None)
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

fn from_entries(source: &Source, entries: &[IndexLine]) -> Result<Vec<Field>> {
    let places: Vec<_> = entries.iter().map(|entry| entry.place).collect();
    let follows = |pair: &[(u64, usize)]| {
        pair[1].0 > pair[0].0 && pair[1].1 == 0 || pair[1] == (pair[0].0, pair[0].1 + 1)
    };
    ensure!(places[0].1 == 0 && places.windows(2).all(follows), Corrupt, "its lines are out of order");
    let first = Scanner::new(source)?.next_message(0, source.len()?)?;
    ensure!(first == Some(places[0].0), Corrupt, "it does not start with the first message");
    let headers = |numbers: &mut dyn Iterator<Item = usize>| {
        read_headers(source, places.len(), &|n| places[n], numbers)
    };

    // Lines that say the same differ in something that only their headers tell.
    let (mut examples, mut seen) = (HashMap::new(), HashSet::new());
    let mut wanted = vec![0, entries.len() - 1];
    for (n, entry) in entries.iter().enumerate() {
        let is_example = entry.class.as_ref().is_some_and(|class| *examples.entry(class).or_insert(n) == n);
        if !seen.insert((&entry.class, &entry.claim)) || is_example {
            wanted.push(n);
        }
    }
    let mut known = headers(&mut wanted.into_iter())?;
    let claimed = |n: usize, known: &BTreeMap<usize, Field>| {
        let IndexLine { place, class, claim } = &entries[n];
        let example = &known[class.as_ref().map_or(&0, |class| &examples[class])];
        let mut field = Field {
            product: claim.over(&example.product),
            place: *place,
            storage: OnceLock::new(),
            ..example.clone()
        };
        if class.is_none() {
            (field.product.qualifiers, field.coefficients) = Default::default();
        }
        field
    };
    // A line gives the end of an interval, and may not give its start.
    let is_unclear = |&n: &usize| {
        let example = entries[n].class.as_ref().map(|class| &known[&examples[class]].product);
        example.is_some_and(|example| {
            example.start.is_some() && entries[n].claim.step.is_some_and(|step| step != example.step)
        })
    };
    let unclear: BTreeSet<_> = (0..entries.len()).filter(is_unclear).collect();
    let is_borne_out =
        known.iter().all(|(n, field)| unclear.contains(n) || agree(field, &claimed(*n, &known)));
    let rest: Vec<_> = (0..entries.len())
        .filter(|n| !known.contains_key(n) && (!is_borne_out || unclear.contains(n)))
        .collect();
    known.extend(headers(&mut rest.into_iter())?);
    Ok((0..entries.len()).map(|n| known.get(&n).cloned().unwrap_or_else(|| claimed(n, &known))).collect())
}

fn agree(read: &Field, claimed: &Field) -> bool {
    read.product == claimed.product
        && read.grid == claimed.grid
        && read.is_grid_relative == claimed.is_grid_relative
}

/// Reads the messages of some of the `count` fields that an index lists, all at once. It gives every field
/// of those messages by its number, and makes sure that the index leaves none out there.
fn read_headers(
    source: &Source,
    count: usize,
    place: &(dyn Fn(usize) -> (u64, usize) + Sync),
    numbers: &mut dyn Iterator<Item = usize>,
) -> Result<BTreeMap<usize, Field>> {
    let firsts: Vec<_> = numbers.map(|n| n - place(n).1).collect::<BTreeSet<_>>().into_iter().collect();
    let size = source.len()?;
    let heads: Vec<_> =
        firsts.iter().map(|&n| place(n).0.min(size)).map(|start| start..size.min(start + HEADERS)).collect();
    source.metadata_many(&heads)?;
    let read = |job: usize| {
        let (first, offset) = (firsts[job], place(firsts[job]).0);
        let next = (first..count).find(|&n| place(n).0 != offset).unwrap_or(count);
        let (mut scanner, limit) =
            (Scanner::new(source)?, if next < count { place(next).0.min(size) } else { size });
        let (fields, end) = scanner.message(offset, limit)?;
        let is_whole =
            fields.len() == next - first && (end == limit || scanner.next_message(end, limit)?.is_none());
        ensure!(
            is_whole,
            Corrupt,
            "the index does not list the fields from offset {offset} to {limit} as they are"
        );
        Ok((first..).zip(fields))
    };
    Ok(map_waiting(firsts.len(), read)?.into_iter().flatten().collect())
}

/// Reads the headers of those fields that only an index has told of, and fails if it was wrong.
pub fn verify(file: &File, numbers: impl Iterator<Item = usize>) -> Result<()> {
    let fields = &file.fields;
    let mut unread = numbers.filter(|&n| fields[n].storage.get().is_none()).peekable();
    if unread.peek().is_none() {
        return Ok(());
    }
    let advice = |error: crate::Error| match error.kind() {
        ErrorKind::Corrupt => {
            error.at("the file does not match the index beside it, which a local copy would not use")
        }
        _ => error,
    };
    for (n, read) in
        read_headers(&file.source, fields.len(), &|n| fields[n].place, &mut unread).map_err(advice)?
    {
        if !agree(&read, &fields[n]) {
            return Err(advice(error!(
                Corrupt,
                "the message at offset {} holds another field or grid", read.place.0
            )));
        }
        fields[n].storage.get_or_init(|| read.storage.into_inner().expect("it was just read"));
    }
    Ok(())
}
