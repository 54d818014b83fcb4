//! Backstage's backend: its notifications and its catalog.

use std::collections::BTreeSet;

use reqwest::Client;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tower_shared::audit::Severity;
use tower_shared::catalog::EntityRef;
use tower_shared::notice::Notice;
use url::Url;

use crate::delivery::{self, Undelivered};
use crate::http;

const MAX_TITLE_CHARS: usize = 255;
/// Backstage answers with one copy of the notification for each person that it told.
const MAX_REPLY_BYTES: usize = 32 << 20;
const PAGE_SIZE: &str = "500";
const MAX_PAGES: usize = 1000;
const KINDS: [&str; 3] = ["kind=component", "kind=group", "kind=user"];
const FIELDS: &str = "kind,metadata.name,metadata.namespace,metadata.annotations,\
                      spec.owner,spec.members,spec.memberOf,spec.profile.displayName,spec.profile.email,relations";

pub struct Backstage {
    client: Client,
    url: Url,
    token: Option<SecretString>,
}

pub enum Recipients {
    Everyone,
    Entities { include: BTreeSet<EntityRef>, exclude: BTreeSet<EntityRef> },
}

#[derive(Debug, thiserror::Error)]
pub enum CatalogError {
    #[error(transparent)]
    Call(#[from] http::Error),
    #[error("{0}")]
    Refused(String),
    #[error("its pages did not end after {MAX_PAGES}")]
    EndlessPages,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    items: Vec<Value>,
    #[serde(default)]
    page_info: PageInfo,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    next_cursor: Option<String>,
}

impl Backstage {
    /// `url` is the backend's base URL, without `/api`.
    pub fn new(client: Client, url: Url, token: Option<SecretString>) -> Self {
        Self { client, url, token }
    }

    /// `id` is the scope: a second try updates the first one's notification instead of adding another.
    pub async fn notify(&self, id: &str, notice: &Notice, to: &Recipients, link: &Url) -> Result<(), Undelivered> {
        let references = |entities: &BTreeSet<EntityRef>| entities.iter().map(ToString::to_string).collect::<Vec<_>>();
        let recipients = match to {
            Recipients::Everyone => json!({"type": "broadcast"}),
            Recipients::Entities { include, exclude } => {
                json!({"type": "entity", "entityRef": references(include), "excludeEntityRef": references(exclude)})
            }
        };
        let description = notice.quote.iter().fold(notice.body.clone(), |body, quote| format!("{body}\n\n{quote}"));
        let payload = json!({
            "title": notice.title.chars().take(MAX_TITLE_CHARS).collect::<String>(),
            "description": description,
            "link": link,
            "severity": match notice.severity {
                Severity::Info => "normal",
                Severity::Warning => "high",
                Severity::Critical => "critical",
            },
            "topic": "tower",
            "scope": id,
        });
        let request = self.authorized(self.client.post(http::endpoint(&self.url, &["api", "notifications"])));
        let request = request.json(&json!({"recipients": recipients, "payload": payload}));
        match delivery::post(request, MAX_REPLY_BYTES).await?.json::<Vec<IgnoredAny>>() {
            Ok(told) if told.is_empty() => {
                Err(Undelivered::ForGood(format!("it found nobody to tell in {recipients}")))
            }
            Ok(_) => Ok(()),
            Err(error) => Err(Undelivered::ForGood(error.to_string())),
        }
    }

    /// Every component, group and user. One failed page fails the whole read, as a part would drop owners.
    pub async fn entities(&self) -> Result<Vec<Value>, CatalogError> {
        let url = http::endpoint(&self.url, &["api", "catalog", "entities", "by-query"]);
        let mut entities = Vec::new();
        // A cursor carries its own filter.
        let mut selection: Vec<(&str, String)> = KINDS.map(|kind| ("filter", kind.to_owned())).into();
        for _ in 0..MAX_PAGES {
            let request = self.client.get(url.clone()).query(&[("limit", PAGE_SIZE), ("fields", FIELDS)]);
            let reply = http::send(self.authorized(request.query(&selection)), MAX_REPLY_BYTES).await?;
            if !reply.status.is_success() {
                return Err(CatalogError::Refused(reply.summary()));
            }
            let page: Page = reply.json()?;
            entities.extend(page.items);
            let Some(cursor) = page.page_info.next_cursor else { return Ok(entities) };
            selection = vec![("cursor", cursor)];
        }
        Err(CatalogError::EndlessPages)
    }

    fn authorized(&self, request: reqwest::RequestBuilder) -> reqwest::RequestBuilder {
        match &self.token {
            Some(token) => request.bearer_auth(token.expose_secret()),
            None => request,
        }
    }
}
