//! What Health says of the channels. It goes by real deliveries, since no channel can be tried without posting to it.

use tower_shared::{
    health::{Diagnosis, Finding},
    time::Time,
};

use super::channels::Channel;
use crate::app::App;

const AREA: &str = "Notifications";

pub async fn findings(app: &App) -> Vec<Finding> {
    if app.channels.0.is_empty() {
        return vec![Diagnosis::ok("None is configured, so notices go to the inbox only.").of(AREA, "Channels")];
    }
    let mut findings = Vec::new();
    for channel in &app.channels.0 {
        let diagnosis = diagnose(app, channel).await.unwrap_or_else(|error| {
            Diagnosis::warning(format!("Its state could not be read: {error}"), "Check the database.")
        });
        findings.push(diagnosis.of(AREA, channel.title()));
    }
    findings
}

async fn diagnose(app: &App, channel: &Channel) -> sqlx::Result<Diagnosis> {
    let query = sqlx::query_as(
        "SELECT tried_at, problem, (SELECT COUNT(*) FROM outbox WHERE channel = $1) FROM channels WHERE name = $1",
    );
    let latest: Option<(i64, Option<String>, i64)> = query.bind(channel.name()).fetch_optional(app.db.pool()).await?;
    Ok(match latest {
        None => Diagnosis::ok("Nothing has been sent to it yet."),
        Some((at, None, _)) => Diagnosis::ok(format!("It took the latest notice, at {}.", Time::from_millis(at))),
        Some((at, Some(problem), waiting)) => Diagnosis::warning(
            format!("The latest try failed, at {}: {problem}. Notices waiting: {waiting}.", Time::from_millis(at)),
            format!(
                "Check [notifications.{}] and the service. This clears when it next takes a notice.",
                channel.name()
            ),
        ),
    })
}
