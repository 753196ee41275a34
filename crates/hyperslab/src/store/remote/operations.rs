//! Listing, writing and deleting in a bucket.
//!
//! `object_store`'s own cannot serve, because its paths are not a bucket's keys: it drops a doubled
//! slash from one, and fails a whole listing for a key that holds a tab.

use bytes::Bytes;
use http::Method;
use percent_encoding::{percent_decode_str, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::cloud::Cloud;
use super::exchange::Request;
use super::reply::Reply;
use super::{ESCAPED, Remote};
use crate::{ErrorKind, Result};

pub struct Page {
    /// Whole keys, and the prefixes that more keys share, which end in `/`.
    pub keys: Vec<String>,
    pub prefixes: Vec<String>,
    /// What asks for the next page, if there is one.
    pub token: Option<String>,
}

/// One page of the keys and folders that begin with `prefix` and hold no further `/`.
pub async fn list_page(bucket: &Remote, prefix: &str, token: Option<String>) -> Result<Page> {
    let cloud = bucket.server.cloud();
    let (start, token_name) = match cloud {
        Some(Cloud::Azure) => ("restype=container&comp=list", "marker"),
        Some(Cloud::Google) => ("list-type=2", "continuation-token"),
        _ => ("list-type=2&encoding-type=url", "continuation-token"),
    };
    let mut query = format!("{start}&delimiter=%2F&prefix={}", utf8_percent_encode(prefix, ESCAPED));
    query.extend(token.map(|token| format!("&{token_name}={}", utf8_percent_encode(&token, ESCAPED))));
    let reply = Request::new(&Remote { query: Some(query), ..bucket.root() }, Method::GET).succeed().await?;
    if cloud == Some(Cloud::Azure) { azure_page(&reply) } else { s3_page(&reply) }
}

pub fn put_request(target: &Remote, bytes: Bytes) -> Request<'_> {
    let request = Request::new(target, Method::PUT).with_body(bytes);
    match target.server.cloud() {
        Some(Cloud::Azure) => request.with_header("x-ms-blob-type", "BlockBlob"),
        _ => request,
    }
}

pub async fn put(target: &Remote, bytes: Bytes) -> Result<()> {
    put_request(target, bytes).succeed().await.map(drop)
}

/// Succeeds too if there is no such object.
pub async fn delete(target: &Remote) -> Result<()> {
    match Request::new(target, Method::DELETE).succeed().await {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}

/// Any other document would parse as a listing of nothing.
fn parse<T: DeserializeOwned>(reply: &Reply, root: &str) -> Result<T> {
    ensure!(reply.has_root_element(root), Io, "the server's answer is not a listing");
    quick_xml::de::from_reader(&reply.body[..]).map_err(|cause| error!(Io, "the listing is damaged: {cause}"))
}

fn unescaped(name: &str) -> String {
    percent_decode_str(name).decode_utf8_lossy().into_owned()
}

fn s3_page(reply: &Reply) -> Result<Page> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "PascalCase")]
    struct Listing {
        contents: Vec<Name>,
        common_prefixes: Vec<Name>,
        encoding_type: String,
        is_truncated: bool,
        next_continuation_token: String,
    }
    #[derive(Deserialize)]
    struct Name {
        #[serde(rename = "Key", alias = "Prefix")]
        text: String,
    }
    let listing: Listing = parse(reply, "ListBucketResult")?;
    let token = Some(listing.next_continuation_token).filter(|token| !token.is_empty());
    // Servers that know only the first version of the listing answer so.
    ensure!(
        token.is_some() || !listing.is_truncated,
        Io,
        "the server's listing breaks off, with no way to go on"
    );
    let is_escaped = listing.encoding_type == "url";
    let key = |name: Name| if is_escaped { unescaped(&name.text.replace('+', " ")) } else { name.text };
    let keys = |names: Vec<Name>| names.into_iter().map(key).collect();
    Ok(Page { keys: keys(listing.contents), prefixes: keys(listing.common_prefixes), token })
}

fn azure_page(reply: &Reply) -> Result<Page> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Listing {
        blobs: Blobs,
        #[serde(default)]
        next_marker: String,
    }
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "PascalCase")]
    struct Blobs {
        blob: Vec<Blob>,
        blob_prefix: Vec<Blob>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Blob {
        name: Name,
    }
    #[derive(Deserialize)]
    struct Name {
        #[serde(default, rename = "@Encoded")]
        is_escaped: bool,
        #[serde(default, rename = "$text")]
        text: String,
    }
    let Listing { blobs, next_marker } = parse(reply, "EnumerationResults")?;
    let key = |Blob { name }| if name.is_escaped { unescaped(&name.text) } else { name.text };
    let keys = |blobs: Vec<Blob>| blobs.into_iter().map(key).collect();
    let token = Some(next_marker).filter(|marker| !marker.is_empty());
    Ok(Page { keys: keys(blobs.blob), prefixes: keys(blobs.blob_prefix), token })
}
