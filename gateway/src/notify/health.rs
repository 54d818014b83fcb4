//! What Health says of the channels. It goes by real deliveries, since no channel can be tried without posting to it.

use tower_shared::{
    health::{Diagnosis, Finding},
    notice::NoticeKind,
};

use super::{Notifier, channels::Channel};
use crate::db::{self, ChannelState};

const AREA: &str = "Notifications";

impl Notifier {
    pub async fn findings(&self) -> db::Result<Vec<Finding>> {
        if self.channels.is_empty() {
            let none = Diagnosis::ok("None is configured, so notices go to the inbox only.");
            return Ok(vec![none.of(AREA, "Channels")]);
        }
        let mut findings = Vec::new();
        for channel in &self.channels {
            findings.push(diagnose(channel, self.db.channel_state(&channel.name).await?).of(AREA, &channel.title));
        }
        if !self.channels.iter().any(|channel| channel.route.takes_for_any_app(NoticeKind::GlassBroken)) {
            let gap = Diagnosis::warning(
                "No channel hears of broken glass for every app, so for some it reaches the inbox only.",
                "Add a route without `teams` that takes glass_broken.",
            );
            findings.push(gap.of(AREA, "Routes"));
        }
        Ok(findings)
    }
}

fn diagnose(channel: &Channel, state: Option<ChannelState>) -> Diagnosis {
    let takes = channel.route.describe();
    match state {
        None => Diagnosis::ok(format!("Nothing has been sent to it yet. {takes}")),
        Some(ChannelState { tried_at, problem: None, .. }) => {
            Diagnosis::ok(format!("It took the latest notice, at {tried_at}. {takes}"))
        }
        Some(ChannelState { tried_at, problem: Some(problem), waiting }) => Diagnosis::warning(
            format!("The latest try failed, at {tried_at}: {problem}. Notices waiting: {waiting}."),
            format!("Check [notifications.{}] and the service. This clears when it next takes a notice.", channel.name),
        ),
    }
}
