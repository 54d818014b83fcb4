//! Who owns each environment, and each session.

use tower_shared::{api::Environment, session::Session};

use super::{Db, Result, Tx};

const RECORDED: &str = "SELECT app, owners FROM environment_owners WHERE cluster = $1 AND namespace = $2";

impl Db {
    /// An environment's app, and its owners in words, as they were last recorded.
    pub async fn recorded_owners(&self, environment: &Environment) -> Result<Option<(String, String)>> {
        let query = sqlx::query_as(RECORDED).bind(&environment.cluster).bind(&environment.namespace);
        Ok(query.fetch_optional(&self.pool).await?)
    }

    /// The environment's sessions that [`Session::follow`] may change. One whose app is unknown has no team.
    pub async fn sessions_with_stale_owner(&self, environment: &Environment) -> Result<Vec<String>> {
        let has_several = !environment.co_owners.is_empty() || !environment.workload_owners.is_empty();
        let query = sqlx::query_scalar(
            "SELECT id FROM sessions WHERE cluster = $1 AND namespace = $2 AND (glass_broken = 1 AND team IS NULL \
             OR app = $3 AND (COALESCE(team, '') <> $4 OR $5 = CAST(1 AS BIGINT) \
               OR EXISTS (SELECT 1 FROM session_co_owners WHERE session_id = id)))",
        );
        let query = query.bind(&environment.cluster).bind(&environment.namespace).bind(&environment.app);
        let query = query.bind(environment.team.as_deref().unwrap_or_default()).bind(i64::from(has_several));
        Ok(query.fetch_all(&self.pool).await?)
    }
}

impl Tx<'_> {
    /// Records an environment's app and owners, and gives what was recorded before.
    pub async fn record_owners(&mut self, environment: &Environment) -> Result<Option<(String, String)>> {
        let Environment { cluster, namespace, app, .. } = environment;
        let before = sqlx::query_as(RECORDED).bind(cluster).bind(namespace).fetch_optional(self.conn()).await?;
        let query = sqlx::query(
            "INSERT INTO environment_owners (cluster, namespace, app, owners) VALUES ($1, $2, $3, $4) \
             ON CONFLICT (cluster, namespace) DO UPDATE SET app = excluded.app, owners = excluded.owners",
        );
        query.bind(cluster).bind(namespace).bind(app).bind(environment.owners_in_words()).execute(self.conn()).await?;
        Ok(before)
    }

    pub(super) async fn save_co_owners(&mut self, session: &Session) -> Result<()> {
        sqlx::query("DELETE FROM session_co_owners WHERE session_id = $1")
            .bind(&session.id)
            .execute(self.conn())
            .await?;
        for team in &session.co_owners {
            let query = sqlx::query("INSERT INTO session_co_owners (team, created_at, session_id) VALUES ($1, $2, $3)");
            query.bind(team).bind(session.requested_at.millis()).bind(&session.id).execute(self.conn()).await?;
        }
        Ok(())
    }
}
