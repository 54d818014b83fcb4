//! The pods that a clean-up has decided to delete. The next decision counts them as gone, whatever the cluster says yet.

use tower_shared::session::Session;

use super::{Result, Tx};

/// Far longer than a list of pods can be in flight.
const REMEMBERED_MILLIS: i64 = 3600 * 1000;

impl Tx<'_> {
    /// Takes back any earlier decision on the session's pod, and gives the UIDs of the namespace's other recycled pods.
    pub async fn reopen_recycle_decision(&mut self, session: &Session) -> Result<Vec<String>> {
        sqlx::query("DELETE FROM recycled_pods WHERE (cluster = $1 AND uid = $2) OR decided_at < $3")
            .bind(&session.cluster)
            .bind(&session.target.uid)
            .bind(self.db.now().millis() - REMEMBERED_MILLIS)
            .execute(self.conn())
            .await?;
        let query = sqlx::query_scalar("SELECT uid FROM recycled_pods WHERE cluster = $1 AND namespace = $2");
        Ok(query.bind(&session.cluster).bind(&session.namespace).fetch_all(self.conn()).await?)
    }

    pub async fn add_recycled_pod(&mut self, session: &Session) -> Result<()> {
        sqlx::query("INSERT INTO recycled_pods (cluster, uid, namespace, decided_at) VALUES ($1, $2, $3, $4)")
            .bind(&session.cluster)
            .bind(&session.target.uid)
            .bind(&session.namespace)
            .bind(self.db.now().millis())
            .execute(self.conn())
            .await?;
        Ok(())
    }
}
