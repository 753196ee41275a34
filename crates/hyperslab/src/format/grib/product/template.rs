//! Reads section 4 of GRIB 2 by the layout of its template.

use std::collections::HashMap;

use super::JMA;
use crate::Result;
use crate::codec::grib::{Octets, decimal};
use crate::format::grib::tables;

/// Where a template starts in its section.
const FIRST_OCTET: usize = 10;
/// The length of template 4.44 as WMO defined it.
const NARROW_44: usize = 45;

enum Item {
    /// A name, which is empty for an entry that is passed over, and a number of octets.
    Entry(&'static str, usize),
    /// Items that repeat as often as an earlier entry says.
    List(&'static str, Vec<Item>),
}

/// The layouts that a file has needed.
#[derive(Default)]
pub struct Templates(HashMap<(u64, bool), Option<Vec<Item>>>);

impl Templates {
    /// The entries of a section, if its template is known.
    pub fn read<'a>(&mut self, section: Octets<'a>, centre: u16) -> Result<Option<Entries<'a>>> {
        let (coefficients, number) = (section.unsigned(6, 2)? as usize, section.unsigned(8, 2)?);
        let number = match (centre, number) {
            // These start as WMO's do, and go on with what the values were made from.
            (JMA, 50_000) => 0,
            (JMA, 50_008 | 50_009 | 50_011) => 8,
            _ => number,
        };
        let is_wide = number == 44 && section.0.len() != NARROW_44 + 4 * coefficients;
        let layout = self.0.entry((number, is_wide)).or_insert_with(|| {
            let name = if is_wide { format!("{number}_wide") } else { number.to_string() };
            tables::template(&name).map(|layout| parse(&mut layout.split(' ')))
        });
        let Some(layout) = layout else { return Ok(None) };
        let mut entries = Entries { section, list: Vec::with_capacity(32), next: FIRST_OCTET };
        entries.read(layout)?;
        Ok(Some(entries))
    }
}

/// The items up to the end of a list or of the layout.
fn parse(words: &mut dyn Iterator<Item = &'static str>) -> Vec<Item> {
    let mut items = Vec::new();
    while let Some(word) = words.next().filter(|&word| word != "]") {
        if let Some((name, octets)) = word.split_once(':') {
            items.push(Item::Entry(name, octets.parse().expect("the table is generated")));
        } else if let Some(count) = word.strip_suffix('[') {
            items.push(Item::List(count, parse(words)));
        } else {
            items.extend(parse(&mut tables::template(word).expect("the table is generated").split(' ')));
        }
    }
    items
}

/// The named entries of one section, in order.
pub struct Entries<'a> {
    section: Octets<'a>,
    list: Vec<(&'static str, Octets<'a>)>,
    next: usize,
}

impl Entries<'_> {
    fn read(&mut self, layout: &[Item]) -> Result<()> {
        for item in layout {
            match item {
                Item::Entry(name, octets) => {
                    let bytes = self.section.bytes(self.next, *octets)?;
                    self.list.extend((!name.is_empty()).then_some((*name, Octets(bytes))));
                    self.next += octets;
                }
                Item::List(count, items) => {
                    (0..self.unsigned(count).unwrap_or(0)).try_for_each(|_| self.read(items))?;
                }
            }
        }
        Ok(())
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.list.iter().position(|entry| entry.0 == name)
    }

    /// The octets of an entry, unless they say that it is missing.
    fn present(&self, position: usize) -> Option<Octets<'_>> {
        self.list
            .get(position)
            .map(|entry| entry.1)
            .filter(|octets| octets.0.iter().any(|&byte| byte != u8::MAX))
    }

    /// The first entry of this name, even if all its bits are set.
    pub fn unsigned(&self, name: &str) -> Option<u64> {
        let octets = self.list[self.position(name)?].1;
        octets.unsigned(1, octets.0.len()).ok()
    }

    pub fn signed(&self, name: &str) -> Option<i64> {
        let octets = self.present(self.position(name)?)?;
        octets.signed(1, octets.0.len()).ok()
    }

    /// A scaled value, times ten to the power of `exponent`.
    pub fn scaled(&self, name: &str, exponent: i64) -> Option<f64> {
        self.scaled_at(self.position(name)?, exponent)
    }

    /// Its scale factor lies just before it, or in one template just after it.
    fn scaled_at(&self, position: usize, exponent: i64) -> Option<f64> {
        let quantity = self.list[position].0.strip_prefix("scaledValueOf");
        let is_factor = |other: &usize| {
            self.list.get(*other).is_some_and(|entry| entry.0.strip_prefix("scaleFactorOf") == quantity)
        };
        let factor = [position.wrapping_sub(1), position + 1].into_iter().find(is_factor);
        let factor = factor.and_then(|position| self.present(position)?.signed(1, 1).ok());
        Some(decimal(self.present(position)?.signed(1, 4).ok()?, exponent - factor.unwrap_or(0)))
    }

    /// Every entry that is not missing, but for those that `is_known`. A scaled value comes as one number.
    pub fn others(&self, is_known: impl Fn(&str) -> bool) -> impl Iterator<Item = (&'static str, f64)> {
        self.list.iter().enumerate().filter_map(move |(position, &(name, _))| {
            if is_known(name) || name.starts_with("scaleFactorOf") {
                return None;
            }
            match name.strip_prefix("scaledValueOf") {
                Some(quantity) => Some((quantity, self.scaled_at(position, 0)?)),
                None => self
                    .present(position)
                    .and_then(|octets| Some((name, octets.unsigned(1, octets.0.len()).ok()? as f64))),
            }
        })
    }

    /// The second and later entries of this name.
    pub fn repeats(&self, name: &str) -> impl Iterator<Item = u8> {
        self.list.iter().filter(move |entry| entry.0 == name).skip(1).filter_map(|entry| entry.1.byte(1).ok())
    }
}
