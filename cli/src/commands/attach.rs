//! Takes a session from wherever it stands to its shell: waits for the approval, starts it and opens the terminal.

use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use futures::StreamExt;
use tokio::time::timeout;
use tower_rules::{
    api::{ActionBody, SessionView},
    ending::{self, Ending},
    lifecycle,
    live::{Refetch, Update},
    pod::PodFacts,
    session::{EndReason, Session, State},
    workload,
};

use super::summary;
use crate::{
    api::{Api, Failure, back_off},
    output::say,
    signals::{self, Signals},
    terminal::{self, Outcome},
};

/// The gateway pings this socket every 20 s.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(45);
const WITHDRAW_TIMEOUT: Duration = Duration::from_secs(5);

/// The pod to start on if the approved one is gone.
pub enum Sibling {
    None,
    Named(String),
    /// The request was for a workload.
    Any,
}

/// Gives the shell's exit status.
pub async fn run(api: &Api, view: SessionView, sibling: Sibling, signals: &mut Signals) -> Result<u8> {
    let (mut id, was_active) = (view.session.id.clone(), view.session.active_at.is_some());
    let to_the_end = async {
        let session = start(api, decided(api, view).await?, sibling).await?;
        id.clone_from(&session.id);
        match session.end_reason {
            Some(reason) => Ok(Outcome::Ended(Ending { reason, detail: session.end_detail })),
            None => terminal::run(api, &session).await,
        }
    };
    let outcome = signals.race(to_the_end).await;
    if signals::is_interrupt(&outcome) && !was_active {
        // The terminal shows ^C on the current line.
        say("");
        say(signals.race(withdraw(api, &id)).await?);
    }
    let record = api.page(&format!("/sessions/{id}"));
    match outcome? {
        Outcome::Detached => {
            say(format!("Detached. The session ends shortly unless you run `kubectl tower attach {id}`."));
            Ok(0)
        }
        Outcome::Ended(ending) => match ending.exit_status() {
            Some(status) => {
                say(format!("The session has ended. Its record: {record}"));
                Ok(status)
            }
            None => Err(signals.race(async { Ok(explain(api, &id, ending).await) }).await?),
        },
    }
}

/// Ctrl-C before there is a shell takes the request back. One that has a shell by now is left to itself.
pub async fn withdraw(api: &Api, id: &str) -> Result<String> {
    let end = async {
        if api.session(id).await?.session.active_at.is_some() {
            return Ok(false);
        }
        api.step(id, "end", ActionBody::default()).await.map(|_| true)
    };
    Ok(match timeout(WITHDRAW_TIMEOUT, end).await {
        Ok(Ok(true)) => format!("Session {id} is withdrawn."),
        _ => format!("Session {id} may still be open. Run `kubectl tower attach {id}` or `kubectl tower end {id}`."),
    })
}

async fn decided(api: &Api, view: SessionView) -> Result<Session> {
    let SessionView { session, approvers, .. } = view;
    if session.state != State::Requested {
        return Ok(session);
    }
    say(match approvers.join(", ") {
        names if names.is_empty() => {
            "Tower knows nobody else who can approve. Ask an owner of the app or an admin.".into()
        }
        names => format!("Can approve: {names}"),
    });
    say(format!("Send them {}", api.page(&format!("/sessions/{}", session.id))));
    say("Waiting for approval. Ctrl-C withdraws the request.");
    let session = wait_for_decision(api, &session.id).await?;
    if let Some(approval) = &session.approval {
        let note = approval.note.as_ref().map_or(".".into(), |note| format!(": {note}"));
        say(format!("Approved by {}{note}", approval.by.name));
    }
    Ok(session)
}

/// Gives the session once it no longer waits for an approver. It outlasts a gateway that is unreachable.
pub async fn wait_for_decision(api: &Api, id: &str) -> Result<Session> {
    let mut failures = 0;
    loop {
        match follow(api, id).await {
            Ok(Some(session)) => return Ok(session),
            Ok(None) => failures = 0,
            Err(failure) => {
                ensure!(failure.is_transient(), failure);
                if failures == 0 {
                    say(format!("{failure} Still trying."));
                }
                failures += 1;
            }
        }
        back_off(failures).await;
    }
}

/// `None` when the socket is lost. Its first frame names every topic, so a decision made before it opened is seen too.
async fn follow(api: &Api, id: &str) -> Result<Option<Session>, Failure> {
    let (mut events, refetch) = (api.socket("events", None).await?, Refetch::of(&format!("/api/v1/sessions/{id}")));
    while let Ok(Some(Ok(frame))) = timeout(SILENCE_TIMEOUT, events.next()).await {
        if serde_json::from_slice(&frame.into_data()).is_ok_and(|update: Update| refetch.follows(&update.topics)) {
            let session = api.session(id).await?.session;
            if session.state != State::Requested {
                return Ok(Some(session));
            }
        }
    }
    Ok(None)
}

async fn start(api: &Api, session: Session, sibling: Sibling) -> Result<Session> {
    if session.state != State::Approved && !lifecycle::left_approval_unspent(&session) {
        return Ok(session);
    }
    let id = &session.id;
    let start_on = |pod| api.step(id, "start", ActionBody { pod, ..ActionBody::default() });
    let named = if let Sibling::Named(pod) = &sibling { Some(pod.clone()) } else { None };
    let failure = match start_on(named).await {
        Ok(started) => return Ok(started.session),
        Err(failure) => failure,
    };
    ensure!(!failure.is_transient(), "{failure} To try again, run `kubectl tower attach {id}`.");
    ensure!(failure.is_conflict(), failure);
    // The requester may have pressed Start in a browser, and a second try is a session of its own.
    let now = api.session(id).await?.session;
    if now.is_running() {
        return Ok(now);
    }
    if let Some(next) = now.retried_as {
        bail!("{failure} Go on with `kubectl tower attach {next}`.");
    }
    let is_gone = lifecycle::choose_target(&session, None, None).is_err_and(|gone| gone.to_string() == failure.message);
    // A signature covers no sibling.
    ensure!(is_gone && session.signing.is_none(), failure);
    let siblings: Vec<PodFacts> = api.get(&format!("sessions/{id}/siblings")).await?;
    let Some(pod) = workload::most_troubled(&siblings, session.target.workload().1).map(|pod| &pod.name) else {
        bail!(
            "The approved pod is gone, and no other of the same release is free now. \
             Run `kubectl tower attach {id}` once one is. After a rollout, end it and request again."
        );
    };
    ensure!(matches!(sibling, Sibling::Any), "The approved pod is gone. Run `kubectl tower attach {id} --pod {pod}`.");
    say(format!("The approved pod is gone. Starting on {pod}, which is of the same release."));
    Ok(start_on(Some(pod.clone())).await?.session)
}

/// The error for a session that ended in any other way than by its shell's exit.
async fn explain(api: &Api, id: &str, Ending { reason, detail }: Ending) -> anyhow::Error {
    let session = api.session(id).await.ok().map(|view| view.session);
    let (sentence, more) = match session.as_ref().and_then(ending::in_words) {
        Some(words) => words,
        None => (format!("{}.", reason.title()), detail.as_deref()),
    };
    let more = more.map(|more| format!(": {}", more.trim_end_matches('.'))).unwrap_or_default();
    let advice = match reason {
        _ if session.as_ref().is_some_and(lifecycle::left_approval_unspent) => {
            format!("The approval still stands: run `kubectl tower attach {id}` to try again")
        }
        EndReason::FailedToStart if session.as_ref().is_some_and(|session| session.glass_broken) => {
            summary::GLASS_ANNOUNCED.into()
        }
        EndReason::FailedToStart => "Mend the cause or try other options, and run `kubectl tower debug` again".into(),
        _ => "To go on, run `kubectl tower debug` again".into(),
    };
    let record = api.page(&format!("/sessions/{id}"));
    anyhow!("{}{more}. {advice}. The record: {record}", sentence.trim_end_matches('.'))
}
