//! Each cluster's environments as they were last read, for a gateway that starts while the cluster is slow or down.

use serde::{Deserialize, Serialize};
use tower_shared::api::Environment;

use super::{Db, Result, from_json, to_json};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct StoredEnvironments {
    format: u32,
    environments: Vec<Environment>,
}

impl Db {
    pub async fn save_environments(&self, cluster: &str, environments: Vec<Environment>) -> Result<()> {
        let body = to_json(&StoredEnvironments { format: FORMAT, environments })?;
        let mut tx = self.write().await?;
        let query = "INSERT INTO environment_copies (cluster, body) VALUES ($1, $2) \
                     ON CONFLICT (cluster) DO UPDATE SET body = excluded.body";
        sqlx::query(query).bind(cluster).bind(body).execute(tx.conn()).await?;
        tx.commit_quietly().await
    }

    /// None when there is no copy, or one that this release can't read.
    pub async fn saved_environments(&self, cluster: &str) -> Result<Vec<Environment>> {
        let query = sqlx::query_scalar("SELECT body FROM environment_copies WHERE cluster = $1");
        let body: Option<String> = query.bind(cluster).fetch_optional(&self.pool).await?;
        let stored = body.and_then(|body| from_json::<StoredEnvironments>(&body).ok());
        Ok(stored.filter(|stored| stored.format == FORMAT).map(|stored| stored.environments).unwrap_or_default())
    }
}
