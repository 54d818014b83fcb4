//! What the person is told while the shell runs: a limit that is near, a fault, someone who watches.

use std::time::Duration;

use tokio::time::sleep;
use tower_rules::terminal::{LinkState, Status};

use super::{Event, Events};
use crate::{
    api::{Api, Me},
    output::duration,
};

/// Seconds before the deadline, the earlier first.
const WARNINGS: [u64; 2] = [300, 60];
/// Also keeps the first calls out of the way of the first prompt.
const PAUSE: Duration = Duration::from_secs(1);

/// Reads the deadline again before each warning, since the session may have been extended elsewhere.
pub async fn before_deadline(api: Api, id: String, events: Events) {
    let mut last_warning = None;
    loop {
        sleep(PAUSE).await;
        let (Ok(view), Ok(Me { now, .. })) = (api.session(&id).await, api.get("me").await) else { continue };
        let (deadline, left) = (view.session.deadline, now.seconds_until(view.session.deadline));
        if let Some(due) = WARNINGS.into_iter().rfind(|seconds| left <= *seconds)
            && last_warning.replace((deadline, due)) != Some((deadline, due))
        {
            let advice = if view.session.extended { "It can't be extended again." } else { "Ctrl-] e extends it." };
            drop(events.send(Event::Notice(format!("The session ends in {}. {advice}", duration(left)))));
        }
        let next = WARNINGS.into_iter().find(|seconds| left > *seconds).unwrap_or(0);
        sleep(Duration::from_secs(left - next).saturating_sub(PAUSE)).await;
    }
}

/// What is new in the status `now`.
pub fn of_change(before: &Status, now: &Status) -> Vec<String> {
    let mut news = Vec::new();
    if let Some(words) = now.waiting_for.as_ref().filter(|_| now.waiting_for != before.waiting_for) {
        news.push(format!("Starting: {words}"));
    }
    match (before.link, now.link) {
        (LinkState::Connected, LinkState::Reconnecting) => {
            news.push("Tower is reconnecting to the shell. What you type is kept.".into());
        }
        (LinkState::Reconnecting, LinkState::Connected) => news.push("The shell is back.".into()),
        _ => {}
    }
    if now.idle_ends_at.is_some() && before.idle_ends_at.is_none() {
        let or = if now.command_running { ", or Ctrl-] i to wait for this command" } else { "" };
        news.push(format!("Nothing was typed for a while, so the session ends within a minute. Press a key{or}."));
    }
    if now.idle_postponed && !before.idle_postponed {
        news.push("The idle limit waits until this command has ended.".into());
    }
    // At 80%, at 90% and at the limit.
    if let Some(percent) =
        now.size_percent.filter(|percent| Some(percent / 10) > before.size_percent.map(|was| was / 10))
    {
        news.push(format!("The session has used {percent}% of its output limit, at which it ends."));
    }
    match (before.checkpoint.failing_until, now.checkpoint.failing_until) {
        (None, Some(_)) => news.push("The recording can't be saved. Unless that passes, the session ends soon.".into()),
        (Some(_), None) => news.push("The recording is being saved again.".into()),
        _ => {}
    }
    let joined = now.watchers.iter().filter(|name| !before.watchers.contains(name));
    news.extend(joined.map(|name| format!("{name} is watching.")));
    news
}

#[cfg(test)]
mod tests {
    use tower_rules::{terminal::Checkpoint, time::Time};

    use super::*;

    #[test]
    fn each_limit_is_announced_once() {
        let (calm, soon) = (Status { link: LinkState::Connected, ..Status::default() }, Some(Time::default()));
        let checkpoint = Checkpoint { failing_until: soon, ..Checkpoint::default() };
        for (status, words) in [
            (Status { idle_ends_at: soon, command_running: true, ..calm.clone() }, "Press a key, or Ctrl-] i"),
            (Status { size_percent: Some(81), ..calm.clone() }, "81% of its output limit"),
            (Status { checkpoint, ..calm.clone() }, "The recording can't be saved"),
            (Status { watchers: vec!["admin".into()], ..calm.clone() }, "admin is watching"),
        ] {
            assert!(matches!(&of_change(&calm, &status)[..], [only] if only.contains(words)), "{words}");
            assert!(of_change(&status, &status).is_empty());
        }
        let used = |percent| Status { size_percent: Some(percent), ..calm.clone() };
        assert_eq!([89, 90].map(|percent| of_change(&used(81), &used(percent)).len()), [0, 1]);
    }
}
