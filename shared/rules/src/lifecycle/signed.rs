//! What is different in a session's life where approvals are signed.
//!
//! The cluster enforces all of it. These rules refuse early, and name the cause. The signature itself is checked by the
//! caller, since the page that shares them has no P-256.

use tower_statement::SignedStatement;

use super::refuse_if;
use crate::{
    approvers::SignedApprovals,
    exposure,
    limits::Times,
    person::Person,
    refusal::Refusal,
    session::{Session, State},
    signing::{self, Signing},
    tier::Tier,
    time::Time,
};

/// How long a person has to touch their passkey. The page adds it to the time by which the shell must start.
pub const TOUCH_SECONDS: u32 = 120;
/// How far the page's idea of the gateway's time may be ahead.
const CLOCK_SLACK_SECONDS: u32 = 60;

pub const ONE_START: &str = "No shell opened, and a signature covers only one start. Request again.";
pub(super) const POD_GONE: &str = "The approved pod is gone, and the signature covers no other. Request again.";

/// The refusal of an approval, or of broken glass, that has no signature.
pub fn unsigned() -> Refusal {
    let problem = "approvals are signed in this namespace, so this needs a passkey; do it on Tower's page in a browser";
    Refusal::invalid("signature", problem)
}

pub fn not_signed_here() -> Refusal {
    Refusal::invalid("signature", "approvals are not signed in this namespace")
}

/// Refuses a session that the cluster would never admit, although its namespace is on the list.
pub fn check_signable(session: &Session, list: &SignedApprovals) -> Result<(), Refusal> {
    let ground = "Approvals are signed in this namespace, but it is Ground, where nobody approves. \
        The Health page has the fix.";
    refuse_if(session.tier == Tier::Ground, ground)?;
    let misnamed = "The policies chart and Tower's config give this cluster different names, so it takes no \
        signature. The Health page has the fix.";
    refuse_if(list.cluster != session.cluster, misnamed)?;
    signing::check_options(&session.options)
}

/// Makes a session, whose pod has been read, one that needs a signature.
pub fn require_signature(session: &mut Session, signing: Signing) {
    session.signing = Some(signing);
    session.exposure = exposure::describe_session(session, None);
}

/// Whether the cluster lists the passkey as `signer`'s, and as one that may sign this statement.
pub fn check_signer(signed: &SignedStatement, signer: &Person, list: &SignedApprovals) -> Result<(), Refusal> {
    let listed = list.approvers.iter().filter(|one| one.passkey() == signed.passkey && one.belongs_to(signer));
    let verdicts = listed.map(|approver| approver.may_sign(&signed.statement));
    verdicts.reduce(Result::or).unwrap_or_else(|| {
        let cluster = &signed.statement.cluster;
        Err(Refusal::forbidden(format!("The cluster {cluster} does not list this passkey as yours.")))
    })
}

/// Keeps a signature that is over exactly this session, and lets the session wait for Start only while that is valid.
pub fn add_signature(session: &mut Session, signed: SignedStatement, times: &Times, now: Time) -> Result<(), Refusal> {
    let start_by = check_statement(session, &signed)?;
    let latest = signing::start_by(session.glass_broken, times, now).plus_seconds(TOUCH_SECONDS + CLOCK_SLACK_SECONDS);
    refuse_if(start_by > latest, "The signature would be valid for too long. Reload the page, and sign again.")?;
    let last_start = Time::from_millis(start_by.millis() - i64::from(times.start_timeout) * 1000);
    refuse_if(now >= last_start, "The signature came too late to start with. Sign again.")?;
    session.deadline = session.deadline.min(last_start);
    session.signing.get_or_insert_default().signed = Some(signed);
    Ok(())
}

/// Whether the cluster, with its list as it is now, would admit the session on the pod as that is now.
pub fn check_signed_start(session: &Session, list: &SignedApprovals) -> Result<(), Refusal> {
    let Some(signing) = &session.signing else {
        let since = "Approvals are signed in this namespace now, and this one was not. Request again.";
        return refuse_if(list.is_signed(&session.namespace), since);
    };
    check_still_signed(session, list)?;
    let signed = signing.signed.as_ref().ok_or_else(unsigned)?;
    check_statement(session, signed)?;
    let signer = session.approver().unwrap_or(&session.requester);
    check_signer(signed, signer, list).map_err(|_| {
        let name = &signer.name;
        Refusal::conflict(format!("The passkey that {name} signed with is no longer listed for this. Request again."))
    })
}

pub fn check_still_signed(session: &Session, list: &SignedApprovals) -> Result<(), Refusal> {
    refuse_if(!list.is_signed(&session.namespace), "Approvals are no longer signed in this namespace. Request again.")
}

/// Whether it used its signature on a start that gave no shell.
pub fn spent_its_signature(session: &Session) -> bool {
    session.signing.is_some() && session.state == State::Ended && session.started_at.is_some() && !session.had_shell()
}

/// Gives the time by which the shell must start.
fn check_statement(session: &Session, signed: &SignedStatement) -> Result<Time, Refusal> {
    // Far enough for any real signature, and a `Time` can hold it.
    let start_by = Time::from_millis(signed.statement.start_by.clamp(0, 1 << 36) * 1000);
    let (own, theirs) = (signing::statement(session, start_by).ok_or_else(not_signed_here)?, &signed.statement);
    if own == *theirs {
        return Ok(start_by);
    }
    let (own, theirs) = (own.to_args(), theirs.to_args());
    let differing = own.iter().zip(&theirs).find(|(own, theirs)| own != theirs).map(|(own, _)| own);
    let name = differing.and_then(|argument| argument.trim_start_matches('-').split('=').next());
    let name = name.unwrap_or("volume or copy settings");
    Err(Refusal::conflict(format!("What was signed is not what would run: it differs in {name}.")))
}
