//! `queue`, and the session that a command means when it names none.

use anyhow::{Result, bail};
use tower_rules::{
    api::{Queue, SessionView},
    session::Session,
};

use super::summary;
use crate::{
    api::{Api, Me},
    args::Format,
    output::{duration, print, print_json, say, table},
};

const REASON_CHARS: usize = 60;

pub async fn run(api: &Api, format: Format) -> Result<()> {
    if format == Format::Json {
        return print_json(&api.get("queue").await?);
    }
    let (queue, Me { now, .. }) = tokio::try_join!(api.get::<Queue>("queue"), api.get("me"))?;
    for banner in &queue.banners {
        say(format!("{} broke the glass on {} in {}.", banner.requester, banner.app, banner.env));
    }
    let mut rows =
        vec![["SESSION", "STATUS", "REQUESTER", "NAMESPACE", "POD", "MODE", "AGE", "REASON"].map(String::from)];
    for (status, list) in [
        ("to approve", queue.to_approve),
        ("waiting", queue.waiting),
        ("to start", queue.to_start),
        ("approved", queue.approved),
        ("running", queue.running),
        ("to review", queue.to_review),
    ] {
        rows.extend(list.into_iter().map(|SessionView { session, .. }| {
            let Session { id, requester, namespace, target, options, requested_at, reason, .. } = session;
            let more = (reason.chars().count() > REASON_CHARS).then_some('…');
            let reason = reason.chars().take(REASON_CHARS).chain(more).collect();
            let age = duration(requested_at.seconds_until(now));
            [id, status.into(), requester.name, namespace, target.name, summary::mode(&options).into(), age, reason]
        }));
    }
    if rows.len() == 1 {
        say("Nothing waits for you, and nothing is running.");
        return Ok(());
    }
    table(rows).into_iter().try_for_each(print)
}

/// The caller's own sessions that have not ended.
pub async fn own_sessions(api: &Api) -> Result<Vec<Session>> {
    let (queue, Me { actor, .. }) = tokio::try_join!(api.get::<Queue>("queue"), api.get("me"))?;
    let open = [queue.running, queue.to_start, queue.waiting].into_iter().flatten().map(|view| view.session);
    Ok(open.filter(|session| session.requester.is(&actor.person)).collect())
}

/// The id that was given, or else that of the caller's only open session.
pub async fn own_session(api: &Api, given: Option<String>) -> Result<String> {
    if let Some(id) = given {
        return Ok(id);
    }
    match &own_sessions(api).await?[..] {
        [] => bail!("You have no open session. Request one with `kubectl tower debug`."),
        [only] => Ok(only.id.clone()),
        several => {
            let listed: Vec<_> = several.iter().map(|one| format!("{} ({})", one.id, one.target.name)).collect();
            bail!("You have several open sessions. Name one: {}.", listed.join(", "))
        }
    }
}
