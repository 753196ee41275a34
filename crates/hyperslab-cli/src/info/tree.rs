//! `info` for a person: a tree of groups and arrays, or one array in full.

use std::collections::HashMap;
use std::io::Write;

use super::facts::{ArrayFacts, Contents, GroupFacts};
use crate::cell::Cell;
use crate::failure::Result;
use crate::output::Writer;
use crate::terminal::{byte_size, printable, shortened};

const WIDEST_ATTRIBUTE: usize = 100;
const WIDEST_COLUMN: usize = 44;
/// More attributes than this follow the members of their group, which they would push out of sight.
const FEW_ATTRIBUTES: usize = 8;
const FEW_SOURCES: usize = 3;

/// A line, the lines that say more of it, and what lies inside.
#[derive(Default)]
struct Node {
    heading: String,
    details: Vec<String>,
    children: Vec<Node>,
}

pub fn write(contents: &Contents, out: &mut Writer<'_>) -> Result<()> {
    let Contents { source, format, groups, arrays, .. } = contents;
    let root = match (groups.first(), arrays.first()) {
        (Some(top), _) => {
            let size = byte_size(arrays.iter().map(ArrayFacts::bytes).sum());
            let count =
                if arrays.len() == 1 { "1 array".to_owned() } else { format!("{} arrays", arrays.len()) };
            let place = if top.path == "/" { source.clone() } else { format!("{source}: {}", top.path) };
            Node { heading: format!("{place}  {format}, {count}, {size}"), ..Members::of(contents).node(top) }
        }
        (None, Some(only)) => in_full(format!("{source}: {}  {format}", only.array.path()), only),
        (None, None) => Node::default(),
    };
    root.write("", "", out)
}

impl Node {
    fn write(&self, branch: &str, indent: &str, out: &mut Writer<'_>) -> Result<()> {
        writeln!(out, "{branch}{}", printable(self.heading.trim_end()))?;
        let stem = if self.children.is_empty() { "  " } else { "│ " };
        for detail in &self.details {
            writeln!(out, "{indent}{stem}{}", printable(detail))?;
        }
        for (number, child) in self.children.iter().enumerate() {
            let (branch, below) =
                if number + 1 < self.children.len() { ("├─ ", "│  ") } else { ("└─ ", "   ") };
            child.write(&format!("{indent}{branch}"), &format!("{indent}{below}"), out)?;
        }
        Ok(())
    }
}

/// The arrays and the groups directly inside each group.
struct Members<'a>(HashMap<&'a str, (Vec<&'a ArrayFacts>, Vec<&'a GroupFacts>)>);

impl<'a> Members<'a> {
    fn of(contents: &'a Contents) -> Self {
        let mut members: HashMap<_, (Vec<_>, Vec<_>)> = HashMap::new();
        for array in &contents.arrays {
            members.entry(split(array.array.path()).0).or_default().0.push(array);
        }
        for group in &contents.groups[1..] {
            members.entry(split(&group.path).0).or_default().1.push(group);
        }
        Self(members)
    }

    fn node(&self, group: &GroupFacts) -> Node {
        let dimension = |one: &hyperslab::Dimension| {
            format!("{} {}{}", one.name(), one.length(), if one.is_unlimited() { " (unlimited)" } else { "" })
        };
        let dimensions: Vec<String> = group.dimensions.iter().map(dimension).collect();
        let mut details = Vec::from_iter(
            (!dimensions.is_empty()).then(|| format!("dimensions: {}", dimensions.join(", "))),
        );
        let mut attributes =
            Vec::from_iter(group.attributes.iter().map(|entry| attribute(entry, WIDEST_ATTRIBUTE)));
        let (arrays, groups) = self.0.get(group.path.as_str()).cloned().unwrap_or_default();
        let links = group
            .links
            .iter()
            .map(|(name, link)| Node { heading: format!("{name} -> {link}"), ..Node::default() });
        let mut children = in_brief(&arrays);
        children.extend(links.chain(groups.iter().map(|group| self.node(group))));
        if attributes.len() <= FEW_ATTRIBUTES || children.is_empty() {
            details.append(&mut attributes);
        } else {
            children.push(Node {
                heading: format!("{} attributes", attributes.len()),
                details: attributes,
                children: Vec::new(),
            });
        }
        Node { heading: format!("{}/", split(&group.path).1), details, children }
    }
}

fn split(path: &str) -> (&str, &str) {
    let (parent, name) = path.rsplit_once('/').unwrap_or_default();
    (if parent.is_empty() { "/" } else { parent }, name)
}

/// Neighbours line up in columns.
fn in_brief(arrays: &[&ArrayFacts]) -> Vec<Node> {
    let columns = |facts: &&ArrayFacts| [facts.array.name().to_owned(), facts.type_name(), axes(facts)];
    let rows: Vec<[String; 3]> = arrays.iter().map(columns).collect();
    let width = |column: usize| {
        rows.iter().map(|row| row[column].chars().count()).filter(|&n| n <= WIDEST_COLUMN).max()
    };
    let [a, b, c] = [0, 1, 2].map(|column| width(column).unwrap_or(0));
    let node = |([name, dtype, axes], facts): (&[String; 3], &&ArrayFacts)| {
        let heading =
            format!("{name:a$}  {dtype:b$}  {axes:c$}  {:>7}  {}", byte_size(facts.bytes()), meaning(facts));
        let mut storage = storage(facts);
        let shown = facts.sources.iter().take(FEW_SOURCES).map(|source| format!("from {source}"));
        let others = facts.sources.len().saturating_sub(FEW_SOURCES);
        storage.extend(shown.chain((others > 0).then(|| format!("and {others} more"))));
        let storage = storage.join(", ");
        Node {
            heading,
            details: Vec::from_iter((!storage.is_empty()).then_some(storage)),
            children: Vec::new(),
        }
    };
    rows.iter().zip(arrays).map(node).collect()
}

fn in_full(heading: String, facts: &ArrayFacts) -> Node {
    let mut details = vec![format!("{} {}, {}", facts.type_name(), axes(facts), byte_size(facts.bytes()))];
    details.extend(range(facts));
    details.extend(storage(facts));
    details.extend(facts.sources.iter().map(|source| format!("from {source}")));
    details.extend(facts.packing.clone().and_then(Result::err));
    details.extend(
        facts.fill_value().map(|fill| format!("fill value {}", String::from_utf8_lossy(&fill.to_json()))),
    );
    details.extend(facts.attributes.iter().map(|entry| attribute(entry, usize::MAX)));
    Node { heading, details, children: in_brief(&Vec::from_iter(&facts.coordinates)) }
}

fn axes(facts: &ArrayFacts) -> String {
    let axis = |(axis, (name, length)): (usize, (&String, u64))| {
        if *name == format!("dim_{axis}") { length.to_string() } else { format!("{name}: {length}") }
    };
    format!(
        "({})",
        facts.dims.iter().zip(facts.array.shape()).enumerate().map(axis).collect::<Vec<_>>().join(", ")
    )
}

fn range(facts: &ArrayFacts) -> Option<String> {
    let ends = facts.range.as_ref()?.each_ref().map(|end| shortened(&end.to_text(), WIDEST_COLUMN));
    let midnight = ends.each_ref().map(|end| end.strip_suffix("T00:00:00"));
    Some(if let [Some(first), Some(last)] = midnight {
        format!("{first} .. {last}")
    } else {
        ends.join(" .. ")
    })
}

/// A coordinate's range or another array's long name, and the units.
fn meaning(facts: &ArrayFacts) -> String {
    let text = |wanted: &str| {
        let (_, cell) = facts.attributes.iter().find(|(name, _)| name == wanted)?;
        Some(shortened(cell.to_text().trim_matches([' ', '\0']), 60)).filter(|text| !text.is_empty())
    };
    let is_dated = matches!(facts.range, Some([Cell::Instant(..), _]));
    let units = text("units").filter(|_| !is_dated).map(|units| format!("[{units}]"));
    range(facts).or_else(|| text("long_name")).into_iter().chain(units).collect::<Vec<_>>().join(" ")
}

fn storage(facts: &ArrayFacts) -> Vec<String> {
    let shape = |what: &str, lengths: Option<Vec<u64>>| {
        lengths.map(|lengths| {
            format!("{what} {}", lengths.iter().map(u64::to_string).collect::<Vec<_>>().join("×"))
        })
    };
    let array = &facts.array;
    let filters = Some(array.filters().join(" + ")).filter(|names| !names.is_empty());
    let packing =
        facts.packing.as_ref().map(|rule| format!("packing {}", rule.as_deref().unwrap_or("unknown")));
    [shape("chunks", array.chunks()), shape("shards", array.shards()), filters, packing]
        .into_iter()
        .flatten()
        .collect()
}

fn attribute((name, value): &(String, Cell), width: usize) -> String {
    let text = if let Cell::Spelled(text) = value {
        text.clone()
    } else {
        String::from_utf8_lossy(&value.to_json()).into_owned()
    };
    format!("{name} = {}", shortened(&text, width))
}
