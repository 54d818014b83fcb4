//! Replaces the pod of a live session, unless its workload needs it.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use tower_shared::{
    plan::{self, Surroundings},
    recycle::{self, Fate},
    tier::Tier,
};

use super::{Error, cleanup::Pass, pods::list};
use crate::app::now;

/// Far longer than a list of pods can be in flight.
const REMEMBERED_MILLIS: i64 = 3600 * 1000;

impl Pass<'_> {
    /// Decisions take turns in the database, and each counts the pods that earlier ones chose as gone. So sessions that
    /// end at once, on any replicas, cannot each take a pod in the belief that the other's stays.
    pub(super) async fn decide_fate(&self, pod: &Pod, waived: bool) -> Result<Fate, Error> {
        let Pass { cluster, app, session, .. } = self;
        let (pods, environment) = tokio::join!(
            list::<Pod>("list pods", cluster.api(&session.namespace)),
            cluster.environment(&session.namespace)
        );
        let mut pods = pods?;
        // A namespace that has become Flight since Start gets Flight's care.
        let tier = environment.map_or(Tier::Flight, |environment| environment.tier);

        let mut tx = app.db.write().await?;
        sqlx::query("DELETE FROM recycled_pods WHERE (cluster = $1 AND uid = $2) OR decided_at < $3")
            .bind(&session.cluster)
            .bind(&session.target.uid)
            .bind(now().millis() - REMEMBERED_MILLIS)
            .execute(tx.conn())
            .await?;
        let chosen: Vec<String> =
            sqlx::query_scalar("SELECT uid FROM recycled_pods WHERE cluster = $1 AND namespace = $2")
                .bind(&session.cluster)
                .bind(&session.namespace)
                .fetch_all(tx.conn())
                .await?;
        pods.retain(|pod| pod.uid().is_none_or(|uid| !chosen.contains(&uid)));
        let around = Surroundings { pods, ..Surroundings::default() };
        let latest = around.pods.iter().find(|listed| listed.uid() == pod.uid()).unwrap_or(pod);
        let fate = recycle::fate(&plan::facts(latest, &around), &session.options, tier, waived);
        if fate == Fate::Recycle {
            sqlx::query("INSERT INTO recycled_pods (cluster, uid, namespace, decided_at) VALUES ($1, $2, $3, $4)")
                .bind(&session.cluster)
                .bind(&session.target.uid)
                .bind(&session.namespace)
                .bind(now().millis())
                .execute(tx.conn())
                .await?;
        }
        tx.commit_quietly().await?;
        Ok(fate)
    }

    pub(super) async fn recycle(&mut self, pod: &Pod) -> Result<(), Error> {
        let name = pod.name_any();
        match self.cluster.delete_through_argocd(pod).await {
            Ok(Some(application)) => {
                self.notes.push(format!("Recycled {name} through Argo CD's application {application}."));
                return Ok(());
            }
            Ok(None) => {}
            // The pod is the same however it goes, and an outage of Argo CD must not keep a shell alive.
            Err(error) => self.notes.push(format!("{}.", error.to_string().trim_end_matches('.'))),
        }
        self.delete(pod).await?;
        self.notes.push(format!("Recycled {name} by deleting it."));
        Ok(())
    }
}
