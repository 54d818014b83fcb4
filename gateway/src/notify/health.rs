//! What Health says of the channels. It goes by real deliveries, since no channel can be tried without posting to it.

use tower_shared::health::{Diagnosis, Finding};

use super::{Notifier, channels::Channel};
use crate::db::{self, ChannelState, Db};

const AREA: &str = "Notifications";

impl Notifier {
    pub async fn findings(&self) -> Vec<Finding> {
        if self.channels.is_empty() {
            return vec![Diagnosis::ok("None is configured, so notices go to the inbox only.").of(AREA, "Channels")];
        }
        let mut findings = Vec::new();
        for channel in &self.channels {
            let diagnosis = diagnose(&self.db, channel).await.unwrap_or_else(|error| {
                Diagnosis::warning(format!("Its state could not be read: {error}"), "Check the database.")
            });
            findings.push(diagnosis.of(AREA, channel.title()));
        }
        findings
    }
}

async fn diagnose(db: &Db, channel: &Channel) -> db::Result<Diagnosis> {
    Ok(match db.channel_state(channel.name()).await? {
        None => Diagnosis::ok("Nothing has been sent to it yet."),
        Some(ChannelState { tried_at, problem: None, .. }) => {
            Diagnosis::ok(format!("It took the latest notice, at {tried_at}."))
        }
        Some(ChannelState { tried_at, problem: Some(problem), waiting }) => Diagnosis::warning(
            format!("The latest try failed, at {tried_at}: {problem}. Notices waiting: {waiting}."),
            format!(
                "Check [notifications.{}] and the service. This clears when it next takes a notice.",
                channel.name()
            ),
        ),
    })
}
