//! The catalog from Backstage's API, with a copy in the database.

use std::time::Duration;

use anyhow::{Context, anyhow};
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tower_connectors::backstage::Backstage;
use tower_shared::{catalog::Entity, time::Time};

use super::{Reading, Source};
use crate::{
    app::now,
    config::{FilePath, Secret},
    db::{Db, from_json, to_json},
    service::Service,
};

const PAGE_PATIENCE: Duration = Duration::from_secs(30);
const START_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BackstageConfig {
    url: Secret,
    token: Option<Secret>,
    ca_file: Option<FilePath>,
}

pub(super) struct Api {
    backstage: Backstage,
    /// Ties the copy to this Backstage, without storing a URL that may hold a password.
    url_sha256: String,
}

impl Api {
    pub fn new(config: &BackstageConfig) -> anyhow::Result<Self> {
        let Service { client, url } = Service::new(&config.url, config.ca_file.as_deref(), PAGE_PATIENCE)?;
        let url_sha256 = hex::encode(Sha256::digest(url.as_str()));
        let token = config.token.as_ref().map(Secret::to_secret_string);
        Ok(Self { backstage: Backstage::new(client, url, token), url_sha256 })
    }

    /// Falls back on the copy.
    pub async fn read_at_start(&self, db: &Db) -> sqlx::Result<Source> {
        let read = tokio::time::timeout(START_PATIENCE, self.read(db)).await;
        let read = read.unwrap_or_else(|_| Err(anyhow!("Backstage: no answer in time")));
        let reading = if read.is_err() { self.load_copy(db).await? } else { None };
        Ok(Source { reading, problem: None }.after(read))
    }

    pub async fn read(&self, db: &Db) -> anyhow::Result<Reading> {
        let documents = self.backstage.entities().await.context("Backstage")?;
        let at = now();
        if let Err(error) = self.save_copy(db, at, &documents).await {
            tracing::warn!(%error, "could not keep a copy of the catalog");
        }
        Ok(reading(at, &documents))
    }

    async fn save_copy(&self, db: &Db, at: Time, documents: &[Value]) -> sqlx::Result<()> {
        let entities = to_json(&documents)?;
        let mut tx = db.write().await?;
        sqlx::query("DELETE FROM catalog_copy").execute(tx.conn()).await?;
        sqlx::query("INSERT INTO catalog_copy (url_sha256, read_at, entities) VALUES ($1, $2, $3)")
            .bind(&self.url_sha256)
            .bind(at.millis())
            .bind(entities)
            .execute(tx.conn())
            .await?;
        tx.commit_quietly().await
    }

    async fn load_copy(&self, db: &Db) -> sqlx::Result<Option<Reading>> {
        let query = sqlx::query_as("SELECT read_at, entities FROM catalog_copy WHERE url_sha256 = $1");
        let copy: Option<(i64, String)> = query.bind(&self.url_sha256).fetch_optional(db.pool()).await?;
        copy.map(|(at, entities)| Ok(reading(Time::from_millis(at), &from_json::<Vec<Value>>(&entities)?))).transpose()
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
