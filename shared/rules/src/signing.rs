//! What a session in a namespace with signed approvals may be, and the statement that its approver signs.

use serde::{Deserialize, Serialize};
use tower_statement::{SignedStatement, Statement, StatementVolume, VERSION};

use crate::{
    exposure::{self, DEBUG_USER},
    limits::Times,
    refusal::Refusal,
    request::{Mode, Options},
    session::Session,
    time::Time,
};

/// What a statement needs beyond the rest of its session, and then the signature.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Signing {
    /// The public key of the session's encrypted stream, in hex.
    pub gateway_key: String,
    /// The app's volumes that the shell would read, with their sources.
    pub volumes: Vec<StatementVolume>,
    /// A copy's name, labels, network settings and choice of nodes. Empty in live mode.
    pub copy: Vec<String>,
    /// Absent until it is signed.
    pub signed: Option<SignedStatement>,
}

/// Refuses what the cluster's policy can't hold to a statement: a copy with any container but the shell's.
pub fn check_options(options: &Options) -> Result<(), Refusal> {
    match options.mode {
        Mode::Copy if !options.hold => {
            Err(Refusal::invalid("hold", "where approvals are signed, a copy can't run the app"))
        }
        Mode::Copy if options.process_access => {
            Err(Refusal::invalid("process_access", "where approvals are signed, process access needs live mode"))
        }
        _ => Ok(()),
    }
}

/// The latest that the shell of a session that is signed now can start. The glass is followed by no wait for Start.
pub fn start_by(glass_broken: bool, times: &Times, now: Time) -> Time {
    now.plus_seconds(times.start_timeout + if glass_broken { 0 } else { times.approval_expiry })
}

/// What the approver signs. `None` where approvals are not signed.
pub fn statement(session: &Session, start_by: Time) -> Option<Statement> {
    let (signing, options) = (session.signing.as_ref()?, &session.options);
    let target = session.target.container(&session.container);
    let (user, group) = target.map_or((DEBUG_USER, DEBUG_USER), |own| exposure::shell_identity(own, options));
    Some(Statement {
        version: VERSION,
        cluster: session.cluster.clone(),
        namespace: session.namespace.clone(),
        app: session.app.clone(),
        session: session.id.clone(),
        requester: session.requester.key(),
        requester_email: session.requester.email_key().unwrap_or_default(),
        glass_broken: session.glass_broken,
        mode: options.mode.as_str().to_owned(),
        pod: session.target.name.clone(),
        pod_uid: session.target.uid.clone(),
        container: session.container.clone(),
        process_access: options.process_access,
        download: options.download,
        user,
        group,
        service_account: session.target.service_account.clone(),
        image: session.image.clone(),
        minutes: session.minutes,
        gateway_key: signing.gateway_key.clone(),
        start_by: start_by.millis().div_euclid(1000),
        volumes: signing.volumes.clone(),
        copy: signing.copy.clone(),
    })
}
