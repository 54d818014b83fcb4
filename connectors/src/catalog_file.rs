//! Backstage's `catalog-info.yaml` files.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Deserialize;
use tower_shared::catalog::{BadEntity, Entity};

const MAX_BYTES: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Read(#[from] std::io::Error),
    #[error("it is larger than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("line {0} is not UTF-8; save the file as UTF-8")]
    NotUtf8(usize),
    #[error("it is not UTF-16, although it starts with that byte order mark")]
    NotUtf16,
    #[error("it is not valid YAML: {0}")]
    ParseYaml(String),
    #[error("document {0}: {1}")]
    Entity(usize, BadEntity),
    #[error("it holds no entity")]
    Empty,
}

pub fn read(path: &Path) -> Result<Vec<Entity>, Error> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    parse(&bytes)
}

/// A file with no document at all is an error, because that is how one looks halfway through being rewritten.
fn parse(bytes: &[u8]) -> Result<Vec<Entity>, Error> {
    // Files that were joined with `cat` have a byte order mark before each part.
    let text = decode(bytes)?.replace('\u{feff}', "");
    let mut entities = Vec::new();
    let mut empty = true;
    for (index, document) in serde_norway::Deserializer::from_str(&text).enumerate() {
        let document = to_json(document).map_err(|error| Error::ParseYaml(error.to_string()))?;
        if !document.is_null() {
            empty = false;
            entities.extend(Entity::read(&document).map_err(|error| Error::Entity(index + 1, error))?);
        }
    }
    if empty { Err(Error::Empty) } else { Ok(entities) }
}

fn to_json(document: serde_norway::Deserializer<'_>) -> Result<serde_json::Value, Box<dyn std::error::Error>> {
    let mut value = serde_norway::Value::deserialize(document)?;
    value.apply_merge()?;
    Ok(serde_json::to_value(value)?)
}

/// UTF-8, or the UTF-16 that Windows tools write.
fn decode(bytes: &[u8]) -> Result<String, Error> {
    let unit: fn([u8; 2]) -> u16 = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => {
            let line_of = |offset| bytes.iter().take(offset).filter(|&&byte| byte == b'\n').count() + 1;
            return str::from_utf8(bytes)
                .map(String::from)
                .map_err(|error| Error::NotUtf8(line_of(error.valid_up_to())));
        }
    };
    let (pairs, []) = bytes.as_chunks() else { return Err(Error::NotUtf16) };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().map_err(|_| Error::NotUtf16)
}

#[cfg(test)]
mod tests {
    use tower_shared::catalog::Directory;

    use super::*;

    const CATALOG: &str = "\
---
# The app
kind: Component
metadata: {name: shop}
defaults: &defaults
  owner: shop-team
spec:
  <<: *defaults
---
kind: API
metadata: {name: orders}
---
kind: User
metadata: {name: owner}
spec:
  profile: {displayName: Öwner, email: owner@example.com}
  memberOf: [shop-team]
---
";

    #[test]
    fn every_way_of_saving_a_file_gives_the_same_catalog() {
        let marked = format!("\u{feff}{}", CATALOG.replace('\n', "\r\n"));
        for bytes in [
            CATALOG.as_bytes().to_vec(),
            marked.as_bytes().to_vec(),
            marked.repeat(2).into_bytes(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ] {
            let directory: Directory = parse(&bytes).unwrap().into_iter().collect();
            assert_eq!(directory.owner_of("shop", "shop-dev").as_deref(), Some("shop-team"));
            assert_eq!(directory.members_of("shop-team")[0].name, "Öwner");
        }
    }

    #[test]
    fn a_bad_file_says_where() {
        for (bytes, expected) in [
            (&b"kind: API\n---\nkind: Component\nmetadata: {name: shop}\n"[..], "document 2: spec.owner is missing"),
            (b"kind: API\n---\nkind: [\n", "line 4"),
            (b"kind: API\nkind: User\n", "duplicate entry"),
            (b"kind: API\n# caf\xe9\n", "line 2 is not UTF-8"),
            (b"\xff\xfek", "it is not UTF-16"),
            (b"# nothing\n", "it holds no entity"),
        ] {
            let message = parse(bytes).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
