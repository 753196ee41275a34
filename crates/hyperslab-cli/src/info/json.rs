//! `info --json`: flat lists of groups and arrays, one on each line.

use std::io::Write;

use super::facts::{ArrayFacts, Contents, GroupFacts};
use crate::cell::Cell;
use crate::failure::Result;
use crate::output::Writer;

pub fn write(contents: &Contents, out: &mut Writer<'_>) -> Result<()> {
    let [source, format] =
        [contents.source.clone(), contents.format.to_string()].map(|text| Cell::from(text).to_json());
    out.write_all(&[b"{\"source\":", &source[..], b",\"format\":", &format].concat())?;
    write_list("groups", contents.groups.iter().map(group), out)?;
    write_list("arrays", contents.arrays.iter().map(array), out)?;
    write_list("errors", contents.errors.iter().cloned().map(Cell::from), out)?;
    Ok(out.write_all(b"}\n")?)
}

fn write_list(name: &str, items: impl Iterator<Item = Cell>, out: &mut Writer<'_>) -> Result<()> {
    write!(out, ",\n\"{name}\":[")?;
    for (number, item) in items.enumerate() {
        out.write_all(if number == 0 { b"\n" } else { b",\n" })?;
        out.write_all(&item.to_json())?;
    }
    Ok(out.write_all(b"]")?)
}

fn group(facts: &GroupFacts) -> Cell {
    let lengths = facts.dimensions.iter().map(|one| (one.name().to_owned(), one.length().into()));
    let unlimited = facts.dimensions.iter().filter(|one| one.is_unlimited()).map(|one| one.name());
    let links = facts.links.iter().map(|(name, one)| (name.clone(), link(one)));
    Cell::record([
        ("path", facts.path.as_str().into()),
        ("dims", Cell::Record(lengths.collect())),
        ("unlimited", Cell::list(unlimited)),
        ("links", Cell::Record(links.collect())),
        ("attrs", Cell::Record(facts.attributes.clone())),
    ])
}

fn link(link: &hyperslab::Link) -> Cell {
    Cell::record([("file", link.file().into()), ("path", link.path().into())])
}

fn array(facts: &ArrayFacts) -> Cell {
    let array = &facts.array;
    Cell::record([
        ("path", array.path().into()),
        ("dtype", array.dtype().to_string().into()),
        ("shape", Cell::list(array.shape())),
        ("dims", Cell::list(facts.dims.clone())),
        ("max_shape", Cell::list(array.max_shape())),
        ("chunks", array.chunks().map(Cell::list).into()),
        ("shards", array.shards().map(Cell::list).into()),
        ("filters", Cell::list(array.filters())),
        ("fill_value", facts.fill_value().into()),
        ("packing", facts.packing.clone().map(|rule| rule.unwrap_or("unknown".to_owned())).into()),
        ("references", Cell::Json(facts.holds_references.to_string())),
        ("sources", Cell::list(facts.sources.iter().map(link))),
        ("range", facts.range.clone().map(Cell::list).into()),
        ("attrs", Cell::Record(facts.attributes.clone())),
    ])
}
