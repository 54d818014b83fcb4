//! The findings, the clusters' state and the work that waits, as metrics.
//!
//! A scrape only reads memory. It asks for a refresh, which runs in the background at a bounded rate, so a gateway that
//! nobody scrapes asks no service anything.

use std::time::Duration;

use tower_shared::{
    health::Level,
    live::Reachability,
    session::{Session, State},
};

use crate::{app::App, metrics::Audience};

const FINDINGS_INTERVAL: Duration = Duration::from_secs(120);
const SESSIONS_INTERVAL: Duration = Duration::from_secs(15);
/// Scrapes never stop, each put is a version that stays for a year, and stores limit an object's versions.
const PUT_EVERY: Duration = Duration::from_secs(6 * 3600);

/// The text of `/metrics`.
pub fn scrape(app: &App, audience: Audience) -> Result<String, std::fmt::Error> {
    if audience == Audience::Internal {
        app.metrics.scraped.send_replace(());
        refresh_clusters(app);
    }
    app.metrics.render(audience)
}

/// Runs until shutdown.
pub async fn refresh_gauges(app: App) {
    let findings = after_scrapes(&app, FINDINGS_INTERVAL, || refresh_findings(&app));
    let sessions = after_scrapes(&app, SESSIONS_INTERVAL, || refresh_sessions(&app));
    app.shutdown.run_until_cancelled(async { tokio::join!(findings, sessions) }).await;
}

async fn after_scrapes<F: Future<Output = ()>>(app: &App, interval: Duration, refresh: impl Fn() -> F) {
    let mut scraped = app.metrics.scraped.subscribe();
    while scraped.changed().await.is_ok() {
        refresh().await;
        tokio::time::sleep(interval).await;
    }
}

fn refresh_clusters(app: &App) {
    let clusters = app.clusters.iter().filter_map(|cluster| {
        let reachable = match cluster.reachability() {
            Reachability::Connecting => return None,
            Reachability::Reachable | Reachability::Slow => 1,
            Reachability::Unreachable => 0,
        };
        // Many Prometheus set-ups already give `cluster` to the one that Tower runs in.
        Some((vec![("target_cluster", cluster.name.clone()), ("tier", cluster.tier.as_str().into())], reachable))
    });
    app.metrics.replace(&app.metrics.cluster_reachable, clusters);
}

async fn refresh_findings(app: &App) {
    let report = super::report_with(app, PUT_EVERY).await;
    let levels = report.findings.into_iter().map(|finding| {
        let level = match finding.level {
            Level::Ok => 0,
            Level::Warning => 1,
            Level::Failure => 2,
        };
        (vec![("area", finding.area), ("check", finding.check)], level)
    });
    app.metrics.replace(&app.metrics.health_level, levels);
    app.metrics.health_checked.set(report.checked_at.millis() / 1000);
}

async fn refresh_sessions(app: &App) {
    let sessions = match app.db.sessions_open_or_to_review().await {
        Ok(sessions) => sessions,
        Err(error) => return tracing::warn!(%error, "could not count the sessions for the metrics"),
    };
    let count = |counts: fn(&Session) -> bool| sessions.iter().filter(|session| counts(session)).count() as i64;
    let metrics = &app.metrics;
    metrics.requests_waiting.set(count(|session| session.state == State::Requested));
    metrics.reviews_due.set(count(|session| session.state == State::Ended && session.is_review_due()));
    metrics.reviews_overdue.set(count(|session| {
        session.is_review_due() && session.review.as_ref().is_some_and(|review| review.reminded_at.is_some())
    }));
}
