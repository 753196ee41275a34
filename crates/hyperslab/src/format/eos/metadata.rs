//! Finds the structure metadata, which is cut into parts `StructMetadata.0`, `.1` and so on: attributes
//! of the file in version 2, and arrays of one text in version 5.

use super::odl::Block;
use super::{ReadWhole, Version};
use crate::Result;
use crate::format::{GroupNode, Node};
use crate::limits::MAX_EOS_METADATA_BYTES;
use crate::model::{Values, byte_count};

pub const GROUP: &str = "HDFEOS INFORMATION";

pub fn read(root: &dyn GroupNode, version: Version, read: ReadWhole) -> Result<Block> {
    if version == Version::Two {
        let attributes = root.attributes()?;
        return join(|name| Ok(attributes.get(name)?.and_then(|part| part.values().cloned())));
    }
    let Some(Node::Group(group)) = root.member(GROUP)? else { return Ok(Block::default()) };
    join(|name| {
        let Some(Node::Array(part)) = group.member(name)? else { return Ok(None) };
        let stored = part.stored()?;
        check_len(byte_count(&stored.shape, stored.element_size())?)?;
        read(&stored).map(Some)
    })
}

fn join(part: impl Fn(&str) -> Result<Option<Values>>) -> Result<Block> {
    let mut text = Vec::new();
    for number in 0u64.. {
        let Some(values) = part(&format!("StructMetadata.{number}"))? else { break };
        for item in values.items().into_iter().flatten() {
            text.extend(item.iter().take_while(|&&byte| byte != 0));
        }
        check_len(text.len())?;
    }
    Ok(Block::parse(&String::from_utf8_lossy(&text)))
}

fn check_len(len: usize) -> Result<()> {
    ensure!(
        len <= MAX_EOS_METADATA_BYTES,
        Limit,
        "the structure metadata passes {MAX_EOS_METADATA_BYTES} bytes"
    );
    Ok(())
}
