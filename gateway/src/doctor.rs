//! `tower doctor` and the Health page. This gathers facts; `tower_shared::health` judges them.

mod gauges;
mod signed;

use std::time::Duration;

use anyhow::Context;
use futures::{FutureExt, future::join_all};
pub(crate) use gauges::{refresh_gauges, scrape};
use tower_shared::{
    evidence::Lock,
    health::{Diagnosis, Finding, Report, sealing, store},
};

use crate::{
    app::App,
    clock::Clock,
    config::Config,
    db::{self, Db},
    recording::BucketError,
};

const RECORDINGS: &str = "Recordings";
/// The bucket keeps every put for a year, so a page that reloads must not make one each time.
const PUT_EVERY: Duration = Duration::from_secs(10 * 60);

/// What the services said is at most 30 s old, so their load does not follow open tabs.
pub async fn report(app: &App) -> Report {
    report_with(app, PUT_EVERY).await
}

/// The bucket's test object is only read again until it is `put_every` old.
async fn report_with(app: &App, put_every: Duration) -> Report {
    let mut report = app.health_cache.get(ask_services(app, put_every)).await;
    report.findings.extend(ask_database(app).await.unwrap_or_else(|error| {
        let fix = "Check `database` in the config, and the database itself.";
        vec![Diagnosis::failure(format!("Tower refuses requests: {error}."), fix).of("Database", "Connection")]
    }));
    report.findings.extend(app.catalog.findings());
    report.worst_first()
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

async fn ask_services(app: &App, put_every: Duration) -> Report {
    let clusters = join_all(app.clusters.iter().map(|cluster| cluster.diagnose(&app.config, app.clock.now()).boxed()));
    let signed = join_all(app.clusters.iter().map(|cluster| signed::diagnose(app, cluster).boxed()));
    let (sign_in, clusters, signed, bucket) =
        tokio::join!(app.provider.diagnose().boxed(), clusters, signed, ask_bucket(app, put_every));
    Report {
        checked_at: app.clock.now(),
        whole: true,
        findings: [sign_in, clusters.concat(), signed.concat(), bucket].concat(),
    }
}

/// A bucket that does not work says nothing about its lock.
async fn ask_bucket(app: &App, put_every: Duration) -> Vec<Finding> {
    let judge = |lock, check| store::diagnose_lock(&lock, app.clock.now()).of(RECORDINGS, check);
    match app.recordings.probe(put_every).await {
        Ok(lock) => {
            let works = Diagnosis::ok("A test object was put and read back.").of(RECORDINGS, "Bucket");
            vec![works, judge(lock, "Object lock")]
        }
        Err(error) => {
            let check = if matches!(error, BucketError::Unversioned) { "Object lock" } else { "Bucket" };
            vec![judge(Lock::Unknown { problem: error.to_string() }, check)]
        }
    }
}

async fn ask_database(app: &App) -> db::Result<Vec<Finding>> {
    let seals = sealing::diagnose(&app.db.sessions_being_finalized().await?, app.clock.now());
    let anchors = store::diagnose_anchors(app.config.evidence.log.is_some(), app.db.count_delayed_anchors().await?);
    let mut findings = vec![seals.of(RECORDINGS, "Sealing"), anchors.of(RECORDINGS, "Transparency log")];
    findings.extend(app.notifier.findings().await?);
    Ok(findings)
}
