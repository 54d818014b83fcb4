//! The last whole answer of Backstage's catalog, for a gateway that starts while Backstage is down.

use serde_json::Value;
use tower_shared::time::Time;

use super::{Db, Result, from_json, to_json};

impl Db {
    pub async fn save_catalog_copy(&self, url_sha256: &str, read_at: Time, documents: &[Value]) -> Result<()> {
        let entities = to_json(&documents)?;
        let mut tx = self.write().await?;
        sqlx::query("DELETE FROM catalog_copy").execute(tx.conn()).await?;
        sqlx::query("INSERT INTO catalog_copy (url_sha256, read_at, entities) VALUES ($1, $2, $3)")
            .bind(url_sha256)
            .bind(read_at.millis())
            .bind(entities)
            .execute(tx.conn())
            .await?;
        tx.commit_quietly().await
    }

    pub async fn catalog_copy(&self, url_sha256: &str) -> Result<Option<(Time, Vec<Value>)>> {
        let query = sqlx::query_as("SELECT read_at, entities FROM catalog_copy WHERE url_sha256 = $1");
        let copy: Option<(i64, String)> = query.bind(url_sha256).fetch_optional(&self.pool).await?;
        copy.map(|(at, entities)| Ok((Time::from_millis(at), from_json(&entities)?))).transpose()
    }
}
