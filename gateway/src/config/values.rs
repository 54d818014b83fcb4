//! Config values that point outside the file: secrets and paths.

use std::{
    cell::RefCell,
    fmt,
    ops::Deref,
    path::{Path, PathBuf},
};

use anyhow::Context;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer, de::Error};
use tower_connectors::text_file;

const MAX_FILE_BYTES: u64 = 1024 * 1024;

thread_local! {
    /// serde hands a field no context, so this is how a path learns where its config lies.
    static FOLDER: RefCell<PathBuf> = RefCell::default();
}

pub(super) fn relative_to<T>(folder: &Path, parse: impl FnOnce() -> T) -> T {
    FOLDER.set(folder.to_owned());
    parse()
}

/// Reads a text file of at most 1 MiB.
pub fn read_text(path: &Path) -> anyhow::Result<String> {
    text_file::read(path, MAX_FILE_BYTES).with_context(|| format!("could not read {}", path.display()))
}

/// A path. A relative one starts at the config's folder.
#[derive(Clone, Debug)]
pub struct FilePath(PathBuf);

impl<'de> Deserialize<'de> for FilePath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let path = PathBuf::deserialize(deserializer)?;
        Ok(Self(FOLDER.with_borrow(|folder| folder.join(path))))
    }
}

impl Deref for FilePath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for FilePath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

/// `"text"`, `{ file = "path" }` or `{ env = "NAME" }`. It is read at start-up, trimmed, and never printed.
#[derive(Clone)]
pub struct Secret(SecretString);

impl Secret {
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    pub fn to_secret_string(&self) -> SecretString {
        self.0.clone()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret")
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, deny_unknown_fields, expecting = r#"expected "text", { file = "path" } or { env = "NAME" }"#)]
        enum Source {
            Text(String),
            File { file: FilePath },
            Env { env: String },
        }
        let text = match Source::deserialize(deserializer)? {
            Source::Text(text) => text,
            Source::File { file } => read_text(&file).map_err(|error| D::Error::custom(format!("{error:#}")))?,
            Source::Env { env } => {
                std::env::var(&env).map_err(|_| D::Error::custom(format!("the variable {env} is not set")))?
            }
        };
        match text.trim() {
            "" => Err(D::Error::custom("is empty")),
            text => Ok(Self(text.into())),
        }
    }
}
