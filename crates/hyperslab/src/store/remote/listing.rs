//! The names in an S3 bucket, one level at a time, and globs over them.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use glob::Pattern;
use percent_encoding::utf8_percent_encode;
use serde::Deserialize;

use super::exchange::Request;
use super::{ESCAPED, Remote};
use crate::Result;
use crate::limits::{MAX_GROUP_DEPTH, MAX_LISTING_PAGES};
use crate::store::{Entry, Span};

/// An answer to ListObjectsV2.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Page {
    #[serde(default)]
    contents: Vec<Name>,
    #[serde(default)]
    common_prefixes: Vec<Name>,
    is_truncated: bool,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
struct Name {
    #[serde(rename = "Key", alias = "Prefix")]
    key: String,
}

/// The names in `folder` (empty, or ending in `/`) that begin with `start`, sorted.
pub async fn list(bucket: &Remote, folder: &str, start: &str) -> Result<Vec<Entry>> {
    let (prefix, mut token, mut entries) = (format!("{folder}{start}"), None, BTreeSet::new());
    for _ in 0..MAX_LISTING_PAGES {
        let page = fetch_page(bucket, &prefix, token.as_deref()).await?;
        for Name { key } in page.contents.iter().chain(&page.common_prefixes) {
            let name = key.strip_prefix(folder).unwrap_or_default();
            let (name, is_prefix) = name.strip_suffix('/').map_or((name, false), |name| (name, true));
            // Consoles mark a folder with an empty object of the folder's own name.
            if !name.is_empty() {
                entries.insert(Entry { name: name.to_owned(), is_prefix });
            }
        }
        if !page.is_truncated {
            return Ok(entries.into_iter().collect());
        }
        let next = page.next_continuation_token;
        ensure!(next.is_some() && next != token, Io, "the server's listing breaks off, with no way to go on");
        token = next;
    }
    bail!(Limit, "the listing has over {MAX_LISTING_PAGES} pages")
}

async fn fetch_page(bucket: &Remote, prefix: &str, token: Option<&str>) -> Result<Page> {
    let mut query = format!("list-type=2&delimiter=%2F&prefix={}", utf8_percent_encode(prefix, ESCAPED));
    if let Some(token) = token {
        query += &format!("&continuation-token={}", utf8_percent_encode(token, ESCAPED));
    }
    let listing = Remote { query: Some(query), ..bucket.root() };
    let reply = Request::get(&listing, Span::All).succeed().await.map_err(|error| error.at("cannot list"))?;
    quick_xml::de::from_reader(&reply.body[..])
        .map_err(|_| error!(Io, "the server's answer is not an S3 listing"))
}

/// The keys and prefixes that match, sorted. Only folders that can hold a match are listed, and
/// those of one level at once.
pub async fn glob(bucket: Remote, pattern: String) -> Result<Vec<String>> {
    let mut segments: Vec<_> = pattern.trim_end_matches('/').split('/').collect();
    let last = segments.pop_if(|last| *last != "**").unwrap_or("*");
    let mut folders = vec![String::new()];
    for segment in segments {
        folders = match segment {
            "**" => with_descendants(&bucket, folders).await?,
            _ if literal_start(segment) == segment => {
                folders.iter().map(|folder| format!("{folder}{segment}/")).collect()
            }
            _ => subfolders(&bucket, &folders, segment).await?,
        };
    }
    let keys: BTreeSet<_> =
        matches(&bucket, &folders, last).await?.into_iter().map(|entry| entry.name).collect();
    Ok(keys.into_iter().collect())
}

async fn with_descendants(bucket: &Remote, mut level: Vec<String>) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for _ in 0..MAX_GROUP_DEPTH {
        if level.is_empty() {
            return Ok(all);
        }
        let below = subfolders(bucket, &level, "*").await?;
        all.extend(std::mem::replace(&mut level, below));
    }
    bail!(Limit, "folders are nested more than {MAX_GROUP_DEPTH} deep")
}

async fn subfolders(bucket: &Remote, folders: &[String], segment: &str) -> Result<Vec<String>> {
    let entries = matches(bucket, folders, segment).await?;
    Ok(entries.into_iter().filter(|entry| entry.is_prefix).map(|entry| entry.name + "/").collect())
}

/// The entries of `folders` that match one segment, named by their whole keys.
async fn matches(bucket: &Remote, folders: &[String], segment: &str) -> Result<Vec<Entry>> {
    let pattern =
        Pattern::new(segment).map_err(|cause| error!(Invalid, "the glob is not valid: {}", cause.msg))?;
    // As in a shell, a wildcard passes over hidden names.
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let listings =
        try_join_all(folders.iter().map(|folder| list(bucket, folder, literal_start(segment)))).await?;
    let mut found = Vec::new();
    for (folder, entries) in folders.iter().zip(listings) {
        let matching = entries.into_iter().filter(|entry| pattern.matches_with(&entry.name, options));
        found.extend(matching.map(|entry| Entry { name: format!("{folder}{}", entry.name), ..entry }));
    }
    Ok(found)
}

fn literal_start(segment: &str) -> &str {
    segment.split(['*', '?', '[']).next().unwrap_or_default()
}
