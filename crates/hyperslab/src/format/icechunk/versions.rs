//! Branches and tags. Version 2 of the specification lists them in one file, and version 1 has a
//! file for each.

use bytes::Bytes;
use serde::Deserialize;

use super::file::{self, Kind, MAGIC};
use super::id::Id;
use super::schema::{self, Ref, Repo, required};
use crate::store::Store;
use crate::{ErrorKind, Result};

/// The branch that every repository has.
pub const MAIN: &str = "main";
const REPO_INFO: &str = "repo";
const OFFLINE: u8 = 2;
/// How many branches and tags a message lists.
const MOST_NAMED: usize = 20;

pub struct Versions {
    files: Store,
    refs: Refs,
}

enum Refs {
    InFiles { main: Id },
    Listed { branches: Vec<(String, Id)>, tags: Vec<(String, Id)>, config: Bytes },
}

impl Versions {
    /// `None` means that these files are no repository.
    pub fn find(files: &Store) -> Result<Option<Self>> {
        // A bucket that may not be listed refuses a key that is not there, and `repo` may be a folder.
        let if_there = |fetched: Result<Option<Bytes>>| match fetched {
            Err(error) if matches!(error.kind(), ErrorKind::Permission | ErrorKind::Unsupported) => Ok(None),
            other => other,
        };
        let info = if_there(file::fetch(files, REPO_INFO))?;
        let is_signed = info.as_ref().is_some_and(|info| info.starts_with(MAGIC));
        let main = if is_signed { None } else { if_there(file::fetch(files, &ref_key("branch", MAIN)))? };
        let refs = match (info, main) {
            // Files of version 1 that outlived a migration are stale, and never stand in for a damaged list.
            (Some(info), main) if is_signed || main.is_some() => {
                Refs::parse(&info).map_err(|error| error.at(REPO_INFO))?
            }
            (_, Some(main)) => Refs::InFiles { main: parse_ref(&main, &ref_key("branch", MAIN))? },
            (_, None) => return Ok(None),
        };
        Ok(Some(Self { files: files.clone(), refs }))
    }

    /// The snapshot of a branch, a tag or a snapshot's own name.
    pub fn resolve(&self, version: &str) -> Result<Id> {
        match self.branch_and_tag(version)? {
            (Some(branch), Some(tag)) if branch != tag && version != MAIN => bail!(
                Invalid,
                "{version:?} is both a branch, at {branch}, and a tag, at {tag}; ask for one of these snapshots"
            ),
            (Some(id), _) | (_, Some(id)) => Ok(id),
            (None, None) => Id::parse(version).ok_or_else(|| {
                error!(Name, "there is no branch, tag or snapshot {version:?}{}", self.choices())
            }),
        }
    }

    /// The repository's settings, as a flexbuffer.
    pub fn into_config(self) -> Bytes {
        if let Refs::Listed { config, .. } = self.refs { config } else { Bytes::new() }
    }

    fn branch_and_tag(&self, name: &str) -> Result<(Option<Id>, Option<Id>)> {
        let read = |key: &str| file::fetch(&self.files, key)?.map(|text| parse_ref(&text, key)).transpose();
        let find = |refs: &[(String, Id)]| refs.iter().find(|(other, _)| other == name).map(|(_, id)| *id);
        match &self.refs {
            Refs::Listed { branches, tags, .. } => Ok((find(branches), find(tags))),
            Refs::InFiles { main } if name == MAIN => Ok((Some(*main), None)),
            Refs::InFiles { .. } => {
                let tag_key = ref_key("tag", name);
                let tag = read(&tag_key)?;
                let is_deleted =
                    tag.is_some() && file::fetch(&self.files, &format!("{tag_key}.deleted"))?.is_some();
                Ok((read(&ref_key("branch", name))?, tag.filter(|_| !is_deleted)))
            }
        }
    }

    fn choices(&self) -> String {
        let Refs::Listed { branches, tags, .. } = &self.refs else { return String::new() };
        let names = Vec::from_iter(branches.iter().chain(tags).take(MOST_NAMED).map(|(name, _)| &name[..]));
        let more = if branches.len() + tags.len() > names.len() { " and more" } else { "" };
        format!("; it has {}{more}", names.join(", "))
    }
}

impl Refs {
    fn parse(stored: &Bytes) -> Result<Self> {
        let buffer = file::flatbuffer(stored, Kind::RepoInfo)?;
        let repo = schema::verify::<Repo>(&buffer)?;
        let status = required(repo.status(), "status")?;
        ensure!(
            status.availability() != Some(OFFLINE),
            Locked,
            "the repository was taken offline: {:?}",
            status.limited_availability_reason().unwrap_or_default()
        );
        let snapshots = required(repo.snapshots(), "snapshots")?;
        let target = |entry: Ref| {
            let (name, index) =
                (required(entry.name(), "name")?, entry.snapshot_index().unwrap_or(0) as usize);
            ensure!(index < snapshots.len(), Corrupt, "{name:?} points to no snapshot");
            Ok((name.to_owned(), Id(required(snapshots.get(index).id(), "id")?)))
        };
        Ok(Self::Listed {
            branches: required(repo.branches(), "branches")?.iter().map(target).collect::<Result<_>>()?,
            tags: required(repo.tags(), "tags")?.iter().map(target).collect::<Result<_>>()?,
            config: Bytes::copy_from_slice(repo.config().map_or(&[], |config| config.bytes())),
        })
    }
}

fn ref_key(kind: &str, name: &str) -> String {
    format!("refs/{kind}.{name}/ref.json")
}

fn parse_ref(text: &[u8], key: &str) -> Result<Id> {
    #[derive(Deserialize)]
    struct RefFile {
        snapshot: String,
    }
    let id = serde_json::from_slice(text).ok().and_then(|file: RefFile| Id::parse(&file.snapshot));
    id.ok_or_else(|| error!(Corrupt, "{key} is cut off or damaged: it names no snapshot"))
}
