//! `tower doctor` and the Health page. This gathers facts; `tower_shared::health` judges them.

mod checks;

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use axum::extract::State;
use futures::future::join_all;
use tokio::sync::Mutex;
use tower_shared::{
    evidence::Lock,
    health::{Diagnosis, Finding, Level, Report, store},
};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app::{App, now},
    auth::SignedIn,
    cluster::Cluster,
    http::Json,
    notify,
    problem::Problem,
    recording,
};

const FRESH_FOR: Duration = Duration::from_secs(30);

/// What the clusters and the store last answered. All readers share it, so their load does not follow open tabs.
#[derive(Default)]
pub struct LastExam(Mutex<Option<(Instant, Report)>>);

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_health))
}

/// The doctor's findings, at most 30 s old. Only admins and auditors get their details and fixes.
#[utoipa::path(get, path = "/api/v1/health", responses((status = 200, body = Report)))]
async fn get_health(State(app): State<App>, SignedIn(actor): SignedIn) -> Result<Json<Report>, Problem> {
    // In a task of its own, so that a reader who leaves does not make the next one start again.
    let report = tokio::spawn(async move { report(&app).await }).await.map_err(Problem::internal)?;
    Ok(Json(report.seen_by(&actor)))
}

/// Prints the report. Fails on a failure, and not on a warning.
pub async fn run(app: App) -> anyhow::Result<ExitCode> {
    let report = report(&app).await;
    println!("{report}");
    Ok(if report.level() == Level::Failure { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Refuses a Flight session unless its cluster refuses a self-approved grant in its namespace.
pub async fn prove_policies(cluster: &Cluster, namespace: &str) -> Result<(), Problem> {
    let why = match checks::prove(cluster, namespace).await {
        Ok(Ok(())) => return Ok(()),
        Ok(Err(unproven)) => unproven.to_string(),
        Err(unanswered) => format!("the cluster did not answer: {unanswered}"),
    };
    Err(Problem::unavailable(format!(
        "A Flight session needs proof that the policies are on in {}, but {why}. The Health page has the fix.",
        cluster.name
    )))
}

async fn report(app: &App) -> Report {
    let mut report = {
        let mut last = app.last_exam.0.lock().await;
        match last.as_ref().filter(|(at, _)| at.elapsed() < FRESH_FOR) {
            Some((_, report)) => report.clone(),
            None => {
                let report = examine(app).await;
                *last = Some((Instant::now(), report.clone()));
                report
            }
        }
    };
    report.findings.push(anchors(app).await);
    report.findings.extend(notify::findings(app).await);
    report.findings.extend(app.catalog.findings());
    report
}

async fn examine(app: &App) -> Report {
    let clusters = join_all(app.clusters.iter().map(|cluster| checks::examine(&app.config, cluster)));
    let (clusters, lock) = tokio::join!(clusters, recording::probe(app));
    let lock = lock.unwrap_or_else(|error| Lock::Unknown { problem: error.to_string() });
    let mut findings = clusters.concat();
    findings.push(store::diagnose_lock(&lock, now()).of("Recordings", "Object lock"));
    Report { checked_at: now(), whole: true, findings }
}

async fn anchors(app: &App) -> Finding {
    let delayed = "SELECT COUNT(*) FROM evidence WHERE anchor_due_at IS NOT NULL AND anchor_attempts > 0";
    let diagnosis = match sqlx::query_scalar(delayed).fetch_one(app.db.pool()).await {
        Ok(delayed) => store::diagnose_anchors(app.config.evidence.log.is_some(), delayed),
        Err(error) => Diagnosis::failure(format!("The database failed: {error}."), "Check `database` in the config."),
    };
    diagnosis.of("Recordings", "Transparency log")
}
