//! `tower doctor` and the Health page. This gathers facts; `tower_shared::health` judges them.

use anyhow::Context;
use futures::future::join_all;
use tower_shared::{
    evidence::Lock,
    health::{Diagnosis, Report, sealing, store},
};

use crate::{
    app::App,
    clock::Clock,
    config::Config,
    db::{self, Db},
};

const RECORDINGS: &str = "Recordings";

/// What the clusters and the bucket said is at most 30 s old, so their load does not follow open tabs.
pub async fn report(app: &App) -> Report {
    let mut report = app.health_cache.get(ask_services(app)).await;
    let failed =
        |error: db::Error| Diagnosis::failure(format!("Not known: {error}."), "Check `database` in the config.");
    let seals = app.db.sessions_in_progress().await.map(|sessions| sealing::diagnose(&sessions, app.clock.now()));
    let has_log = app.config.evidence.log.is_some();
    let anchors = app.db.count_delayed_anchors().await.map(|delayed| store::diagnose_anchors(has_log, delayed));
    report.findings.push(seals.unwrap_or_else(failed).of(RECORDINGS, "Sealing"));
    report.findings.push(anchors.unwrap_or_else(failed).of(RECORDINGS, "Transparency log"));
    report.findings.extend(app.notifier.findings().await);
    report.findings.extend(app.catalog.findings());
    report
}

/// The report for a config that no gateway may have served yet. It neither creates nor changes the database.
pub async fn report_without_serving(config: Config) -> anyhow::Result<Report> {
    let db = Db::open_if_migrated(&config.database_url(), Clock::system()).await;
    let (db, remark) = match db.with_context(|| config.place_of("database"))? {
        Some(db) => (db, None),
        None => {
            let detail = "It lacks this release's tables, so nothing was read from it. `tower serve` will make them.";
            (Db::in_memory(Clock::system()).await?, Some(Diagnosis::ok(detail).of("Database", "Tables")))
        }
    };
    let mut report = report(&App::with_database(config, db).await?).await;
    report.findings.extend(remark);
    Ok(report)
}

async fn ask_services(app: &App) -> Report {
    let clusters = join_all(app.clusters.iter().map(|cluster| cluster.diagnose(&app.config, app.clock.now())));
    let (clusters, lock) = tokio::join!(clusters, app.recordings.probe());
    let lock = lock.unwrap_or_else(|error| Lock::Unknown { problem: error.to_string() });
    let mut findings = clusters.concat();
    findings.push(store::diagnose_lock(&lock, app.clock.now()).of(RECORDINGS, "Object lock"));
    Report { checked_at: app.clock.now(), whole: true, findings }
}
