//! The names in a bucket, one level at a time, and globs over them.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use glob::Pattern;

use super::Remote;
use super::operations::{self, Page};
use crate::Result;
use crate::limits::{MAX_GROUP_DEPTH, MAX_LISTING_PAGES};
use crate::store::Entry;

/// The names in `folder` (empty, or ending in `/`) that begin with `start`, sorted.
pub async fn list(bucket: &Remote, folder: &str, start: &str) -> Result<Vec<Entry>> {
    let prefix = format!("{folder}{start}");
    join_pages(folder, |token| operations::list_page(bucket, &prefix, token)).await
}

async fn join_pages<F>(folder: &str, mut fetch: impl FnMut(Option<String>) -> F) -> Result<Vec<Entry>>
where
    F: Future<Output = Result<Page>>,
{
    let (mut token, mut entries) = (None, BTreeSet::new());
    for _ in 0..MAX_LISTING_PAGES {
        let page = fetch(token.clone()).await.map_err(|error| error.at("cannot list"))?;
        let folders = page.prefixes.iter().map(|key| (key.strip_suffix('/').unwrap_or(key), true));
        for (key, is_prefix) in page.keys.iter().map(|key| (&key[..], false)).chain(folders) {
            // Consoles mark a folder with an empty object of the folder's own name. No URL reaches the dots.
            let name = key
                .strip_prefix(folder)
                .filter(|name| !matches!(*name, "" | "." | "..") && !name.contains('/'));
            entries.extend(name.map(|name| Entry { name: name.to_owned(), is_prefix }));
        }
        let next = page.token;
        ensure!(next.is_none() || next != token, Io, "cannot list: the server sends one page over and over");
        token = next;
        if token.is_none() {
            return Ok(entries.into_iter().collect());
        }
    }
    bail!(Limit, "the listing has over {MAX_LISTING_PAGES} pages")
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

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    /// How a listing ends whose pages are empty, and each point to the one that `next` names.
    fn refusal(next: fn(usize) -> usize) -> (String, usize) {
        let mut count = 0;
        let page = |_| {
            count += 1;
            let token = Some(next(count).to_string());
            std::future::ready(Ok(Page { keys: Vec::new(), prefixes: Vec::new(), token }))
        };
        let error = join_pages("", page).now_or_never().unwrap().err().unwrap();
        (error.to_string(), count)
    }

    #[test]
    fn a_listing_without_end_is_refused() {
        assert_eq!(refusal(|count| count), ("the listing has over 100000 pages".into(), 100_000));
        assert_eq!(refusal(|_| 1), ("cannot list: the server sends one page over and over".into(), 2));
    }
}
