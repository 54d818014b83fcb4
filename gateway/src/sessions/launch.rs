//! Makes a starting session's grant, and then its debug container or its copy.

use backon::BackoffBuilder;
use tokio_util::sync::CancellationToken;
use tower_shared::{
    download,
    ending::Ending,
    session::{EndReason, Session},
    statement::SignedStatement,
    wire::{GATEWAY_TIMEOUT_SECONDS, PublicKey, Settings},
};

use crate::{
    app::App,
    kube::{self, Cluster},
    retry::{SERVICE_WAIT, backoff, retry_forever},
};

/// Tries for as long as the session may still start. The error is how the session ends instead.
pub async fn launch(app: &App, cluster: &Cluster, session: &Session, ended: &CancellationToken) -> Result<(), Ending> {
    let failed = |error: Option<kube::Error>| Ending {
        reason: EndReason::FailedToStart,
        detail: error.map(|error| error.to_string()),
    };
    // Asked before each call, since this gateway may have been down or frozen for any time.
    let too_late = || match ended.is_cancelled() {
        true => Some(failed(None)),
        false => Ending::of_late_start(session, &app.config.times, app.clock.now()),
    };
    let keys = retry_forever("read the session's keys", || app.db.stream_keys(&session.id));
    let key = ended.run_until_cancelled(keys).await.ok_or_else(|| failed(None))?.public;
    let signed = session.signing.as_ref().map(|signing| signing.signed.as_ref());
    let unsigned = || Ending::new(EndReason::FailedToStart, "Approvals are signed here, and nobody signed this one.");
    let signed = signed.map(|signed| signed.ok_or_else(unsigned)).transpose()?;
    let mut waits = backoff(SERVICE_WAIT).build();
    loop {
        too_late().map_or(Ok(()), Err)?;
        let mut outcome = cluster.grant(session).await;
        if outcome.is_ok() {
            too_late().map_or(Ok(()), Err)?;
            outcome = cluster.launch(session, supervisor_args(app, session, key, signed), &app.config.debug.copy).await;
        }
        let Err(error) = outcome else { return Ok(()) };
        let wait = tokio::time::sleep(waits.next().unwrap_or(SERVICE_WAIT));
        if !error.is_transient() || ended.run_until_cancelled(wait).await.is_none() || too_late().is_some() {
            return Err(failed(Some(error)));
        }
    }
}

fn supervisor_args(
    app: &App,
    session: &Session,
    gateway_key: PublicKey,
    signed: Option<&SignedStatement>,
) -> Vec<String> {
    let seconds_left = app.clock.now().seconds_until(session.hard_deadline.unwrap_or(session.deadline));
    let settings = Settings {
        gateway_key,
        deadline_seconds: u32::try_from(seconds_left).unwrap_or(session.ttl_seconds),
        patience_seconds: GATEWAY_TIMEOUT_SECONDS,
        log_bytes: download::log_cap(session),
    };
    let mut args = settings.to_args();
    if let Some(signed) = signed {
        // The first is the key, which the statement has.
        args.splice(..1, signed.to_args());
    }
    args
}
