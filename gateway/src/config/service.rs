//! An outside HTTP service that the config names.

use std::{path::Path, time::Duration};

use anyhow::Context;
use tower_connectors::http;
use url::Url;

use super::{Secret, read_text};

/// Not `Debug`, and no error quotes the URL: a webhook's is its credential.
pub struct Service {
    pub client: reqwest::Client,
    pub url: Url,
}

impl Service {
    /// An error starts with the key that is wrong.
    pub fn new(url: &Secret, ca_file: Option<&Path>, timeout: Duration) -> anyhow::Result<Self> {
        let roots = ca_file.map(read_text).transpose().context("ca_file")?;
        Self::with_client(url, http::client(timeout, roots.as_deref().map(str::as_bytes))?)
    }

    pub fn with_client(url: &Secret, client: reqwest::Client) -> anyhow::Result<Self> {
        let url = Url::parse(url.expose()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        Ok(Self { client, url: url.context("url: must be an http or https address")? })
    }
}
