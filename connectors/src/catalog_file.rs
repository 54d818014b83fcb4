//! Backstage's `catalog-info.yaml` files.

use std::path::Path;

use serde::Deserialize;
use tower_shared::catalog::{BadEntity, Entity};

use crate::text_file;

const MAX_BYTES: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Read(#[from] std::io::Error),
    #[error("{}", text_file::Error::TooLarge(MAX_BYTES))]
    TooLarge,
    #[error("{}", text_file::Error::NotUtf8(*.0))]
    NotUtf8(usize),
    #[error("{}", text_file::Error::NotUtf16)]
    NotUtf16,
    #[error("it is not valid YAML: {0}")]
    ParseYaml(String),
    #[error("document {0}: {1}")]
    Entity(usize, BadEntity),
    #[error("it holds no entity")]
    Empty,
}

impl From<text_file::Error> for Error {
    fn from(error: text_file::Error) -> Self {
        match error {
            text_file::Error::Read(error) => Self::Read(error),
            text_file::Error::TooLarge(_) => Self::TooLarge,
            text_file::Error::NotUtf8(line) => Self::NotUtf8(line),
            text_file::Error::NotUtf16 => Self::NotUtf16,
        }
    }
}

pub fn read(path: &Path) -> Result<Vec<Entity>, Error> {
    parse(&text_file::read(path, MAX_BYTES)?)
}

/// A file with no document at all is an error, because that is how one looks halfway through being rewritten.
fn parse(text: &str) -> Result<Vec<Entity>, Error> {
    // Files that were joined with `cat` have a byte order mark before each part.
    let text = text.replace('\u{feff}', "");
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

#[cfg(test)]
mod tests {
    use tower_shared::catalog::Directory;

    use super::*;

    fn parse(bytes: &[u8]) -> Result<Vec<Entity>, Error> {
        super::parse(&text_file::decode(bytes)?)
    }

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
