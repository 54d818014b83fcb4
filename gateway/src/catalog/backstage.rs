//! The catalog from Backstage's API, with a copy in the database.

use std::time::Duration;

use anyhow::{Context, anyhow};
use serde_json::Value;
use tower_connectors::backstage::Backstage;
use tower_shared::{catalog::Entity, evidence::Digest, time::Time};

use super::{Reading, Source};
use crate::{
    config::{BackstageCatalogConfig, Secret, Service},
    db::{self, Db},
};

const PAGE_TIMEOUT: Duration = Duration::from_secs(30);
const START_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Api {
    backstage: Backstage,
    /// Ties the copy to this Backstage, without storing a URL that may hold a password.
    url_sha256: String,
}

impl Api {
    pub fn new(config: &BackstageCatalogConfig) -> anyhow::Result<Self> {
        let Service { client, url } = Service::new(&config.url, config.ca_file.as_deref(), PAGE_TIMEOUT)?;
        let url_sha256 = Digest::of(url.as_str().as_bytes()).to_string();
        let token = config.token.as_ref().map(Secret::to_secret_string);
        Ok(Self { backstage: Backstage::new(client, url, token), url_sha256 })
    }

    /// Reads the catalog, or the copy in the database when Backstage does not answer.
    pub async fn read_at_start(&self, db: &Db) -> db::Result<Source> {
        let read = tokio::time::timeout(START_TIMEOUT, self.read(db)).await;
        let read = read.unwrap_or_else(|_| Err(anyhow!("Backstage: no answer in time")));
        let copy = if read.is_err() { db.catalog_copy(&self.url_sha256).await? } else { None };
        let reading = copy.map(|(at, documents)| reading(at, &documents));
        Ok(Source { reading, problem: None }.after(read))
    }

    pub async fn read(&self, db: &Db) -> anyhow::Result<Reading> {
        let documents = self.backstage.entities().await.context("Backstage")?;
        let at = db.now();
        if let Err(error) = db.save_catalog_copy(&self.url_sha256, at, &documents).await {
            tracing::warn!(%error, "could not keep a copy of the catalog");
        }
        Ok(reading(at, &documents))
    }
}

/// Anyone in a company can add to its catalog, so one bad entity must not spoil the rest.
fn reading(at: Time, documents: &[Value]) -> Reading {
    let mut reading = Reading { at, entities: Vec::new(), skipped: Vec::new() };
    for document in documents {
        match Entity::read(document) {
            Ok(entity) => reading.entities.extend(entity),
            Err(error) => reading.skipped.push(format!("{} ({error})", document["metadata"]["name"])),
        }
    }
    reading
}
