//! Globs with named parts. `{member}` matches as `*` does, and `{year=19??}` as what follows the
//! sign. Each part takes as little of a name as it can.

use crate::Result;
use crate::limits::MAX_PATTERN_TRIES;

pub struct Pattern {
    segments: Vec<Vec<Part>>,
}

/// A stretch of one folder's or file's name.
struct Part {
    name: Option<String>,
    glob: glob::Pattern,
}

/// What a pattern makes of one path.
#[derive(Default)]
pub struct Match {
    /// What each named part matched, in their order.
    pub labels: Vec<(String, String)>,
    /// For each of the path's last segments, a pattern that matches it alone and gives the same labels.
    pub pinned: Vec<String>,
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self> {
        let part = |(name, glob): (Option<&str>, &str)| {
            let glob = glob::Pattern::new(glob)
                .map_err(|cause| error!(Invalid, "the glob is not valid: {cause}"))?;
            Ok(Part { name: name.map(str::to_owned), glob })
        };
        let parts = |segment| stretches(segment).into_iter().map(part).collect();
        Ok(Self { segments: text.split('/').map(parts).collect::<Result<_>>()? })
    }

    /// The same without names.
    pub fn glob(&self) -> String {
        let plain = |parts: &Vec<Part>| {
            parts.iter().map(|part| part.glob.as_str()).fold(String::new(), |text, next| {
                // Two stars would mean any number of folders.
                let doubled = text.ends_with('*') && next.starts_with('*');
                text + &next[doubled.into()..]
            })
        };
        self.segments.iter().map(plain).collect::<Vec<_>>().join("/")
    }

    /// Takes apart a path that the [`Self::glob`] found. A name that occurs twice must match the same.
    pub fn labels_in(&self, path: &str) -> Result<Option<Match>> {
        let is_real = |segment: &&str| !matches!(*segment, "" | ".");
        let ours: Vec<&[Part]> = (self.segments.iter().map(Vec::as_slice))
            .filter(|parts| !matches!(parts, []) && !is_only(parts, "."))
            .collect();
        let theirs: Vec<&str> = path.split(['/', std::path::MAIN_SEPARATOR]).filter(is_real).collect();
        // A URL may be spelled otherwise than it was typed, so the fixed start is only counted.
        let is_fixed =
            |parts: &&&[Part]| matches!(parts, [part] if part.name.is_none() && part.glob.as_str() != "**");
        let fixed = ours.iter().take_while(is_fixed).count().min(theirs.len());
        let mut matcher = Matcher { found: Match::default(), tries: 0 };
        Ok(matcher.segments(&ours[fixed..], &theirs[fixed..])?.then_some(matcher.found))
    }
}

/// Whether the text has a part with a name.
pub fn has_names(text: &str) -> bool {
    text.contains('{') && text.split('/').flat_map(stretches).any(|(name, _)| name.is_some())
}

/// A pattern that matches this text alone.
pub fn escape(text: &str) -> String {
    glob::Pattern::escape(text).replace('{', "[{]").replace('}', "[}]")
}

fn is_only(parts: &[Part], glob: &str) -> bool {
    matches!(parts, [Part { name: None, glob: only }] if only.as_str() == glob)
}

/// Cuts a segment into globs, each with its name if it has one. Other braces stand for themselves.
fn stretches(mut segment: &str) -> Vec<(Option<&str>, &str)> {
    let (mut found, mut searched) = (Vec::new(), 0);
    while let Some(open) = find_bare(segment, searched, b'{') {
        let Some(close) = find_bare(segment, open, b'}') else { break };
        let inside = &segment[open + 1..close];
        let (name, glob) = inside.split_once('=').unwrap_or((inside, "*"));
        let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        if is_name {
            found.extend([(None, &segment[..open]), (Some(name), glob)]);
            (segment, searched) = (&segment[close + 1..], 0);
        } else {
            searched = open + 1;
        }
    }
    found.push((None, segment));
    found.retain(|(name, glob)| name.is_some() || !glob.is_empty());
    found
}

/// The position of a byte that is not inside square brackets.
fn find_bare(text: &str, mut at: usize, wanted: u8) -> Option<usize> {
    let bytes = text.as_bytes();
    while *bytes.get(at)? != wanted {
        if bytes[at] == b'[' {
            // The first character of a class may be the closing bracket.
            at += 2 + usize::from(bytes.get(at + 1) == Some(&b'!'));
            at += bytes.get(at..)?.iter().position(|&byte| byte == b']')?;
        }
        at += 1;
    }
    Some(at)
}

struct Matcher {
    found: Match,
    tries: u32,
}

impl Matcher {
    fn segments(&mut self, ours: &[&[Part]], theirs: &[&str]) -> Result<bool> {
        self.count_try()?;
        match (ours, theirs) {
            ([], rest) => Ok(rest.is_empty()),
            ([any, after @ ..], _) if is_only(any, "**") => {
                for skipped in 0..=theirs.len() {
                    if self.segments(after, &theirs[skipped..])? {
                        self.found.pinned.splice(..0, theirs[..skipped].iter().map(|name| escape(name)));
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            // As in a shell, what is hidden is passed over.
            ([parts, ..], [name, ..]) if name.starts_with('.') && parts[0].glob.as_str() == "*" => Ok(false),
            ([parts, after @ ..], [name, rest @ ..]) => self.parts(parts, name, (after, rest)),
            (_, []) => Ok(false),
        }
    }

    /// Matches the rest of one segment, and then all that `follows`.
    fn parts(&mut self, parts: &[Part], text: &str, follows: (&[&[Part]], &[&str])) -> Result<bool> {
        let Some((part, others)) = parts.split_first() else {
            let matches = text.is_empty() && self.segments(follows.0, follows.1)?;
            self.found.pinned.splice(..0, matches.then(String::new));
            return Ok(matches);
        };
        let ends = text.char_indices().map(|(end, _)| end).filter(|_| !others.is_empty()).chain([text.len()]);
        for (taken, rest) in ends.map(|end| text.split_at(end)) {
            self.count_try()?;
            let known = self.found.labels.iter().find(|(name, _)| Some(name) == part.name.as_ref());
            let fits = known.map_or(part.name.is_none() || !taken.is_empty(), |(_, label)| label == taken);
            if !fits || !part.glob.matches(taken) {
                continue;
            }
            let (count, is_new) = (self.found.labels.len(), known.is_none());
            self.found
                .labels
                .extend(part.name.clone().filter(|_| is_new).map(|name| (name, taken.to_owned())));
            if self.parts(others, rest, follows)? {
                let pinned = match &part.name {
                    Some(name) => format!("{{{name}={}}}", escape(taken)),
                    None => escape(taken),
                };
                self.found.pinned[0].insert_str(0, &pinned);
                return Ok(true);
            }
            self.found.labels.truncate(count);
        }
        Ok(false)
    }

    fn count_try(&mut self) -> Result<()> {
        self.tries += 1;
        ensure!(
            self.tries <= MAX_PATTERN_TRIES,
            Limit,
            "its named parts can be placed in more than {MAX_PATTERN_TRIES} ways"
        );
        Ok(())
    }
}
