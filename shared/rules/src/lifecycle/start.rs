//! Which pod a session may start on, and what Start sets.

use super::refuse_if;
use crate::{
    download,
    event::EventKind,
    exposure,
    limits::Times,
    pod::{PodFacts, Stage},
    refusal::Refusal,
    session::{DebugTarget, Session, State},
    tier::Tier,
    time::Time,
};

/// The pod to start on, given the one that has the requested name now and the one that the requester picked.
pub fn choose_target(
    session: &Session,
    named: Option<PodFacts>,
    picked: Option<PodFacts>,
) -> Result<PodFacts, Refusal> {
    let is_the_one = |pod: &PodFacts| {
        session.approval.is_none() || (pod.uid == session.target.uid && pod.stage != Stage::Terminating)
    };
    match (named.filter(is_the_one), picked) {
        (Some(pod), Some(picked)) if picked.uid != pod.uid => {
            Err(Refusal::invalid("pod", "the approved pod is still there, so no other may take its place"))
        }
        (None, _) if session.signing.is_some() => Err(Refusal::conflict(super::signed::POD_GONE)),
        (Some(pod), _) | (None, Some(pod)) => Ok(pod),
        (None, None) => {
            Err(Refusal::conflict("The approved pod is gone. Pick another pod of the same release, or request again."))
        }
    }
}

/// Whether the session may start on the pod as it is now: an approval covers exactly what the approver saw.
pub fn check_target(session: &Session, target: &PodFacts, tier: Tier) -> Result<(), Refusal> {
    refuse_if(tier != session.tier, "The environment's tier has changed since the request. Request again.")?;
    if session.approval.is_some() {
        if target.uid == session.target.uid {
            let changed = !target.has_images_of(&session.target);
            refuse_if(changed, "The pod's images have changed since the approval. Request again.")?;
        } else {
            refuse_if(
                !target.is_sibling_of(&session.target),
                "That pod does not have the approved pod's controller, template and digests. Request again.",
            )?;
        }
    }
    exposure::admit(target, &session.container, &session.options, tier)
}

pub(super) fn start(
    session: &mut Session,
    target: PodFacts,
    debug: DebugTarget,
    times: &Times,
    now: Time,
) -> Vec<EventKind> {
    // The pod may have less room in its log than it had at the request.
    session.download_limit = session.download_limit.map(|limit| download::limit(&target, &session.options, limit));
    let on_sibling = session.approval.is_some() && target.uid != session.target.uid;
    if on_sibling {
        // After an earlier try on a sibling, it names the approved pod already.
        session.replaced_pod.get_or_insert_with(|| session.target.name.clone());
    }
    session.target = target.for_record();
    if session.approval.is_none() || on_sibling {
        let keep_pod = session.approval.as_ref().map(|approval| approval.keep_pod);
        session.exposure = exposure::describe_session(session, keep_pod);
    }
    session.debug = Some(debug);
    session.state = State::Starting;
    session.started_at = Some(now);
    session.ttl_seconds = times.ttl_seconds(session.minutes);
    // The last minute of the TTL is for cleaning up under the grant.
    let hard_deadline = now.plus_seconds(session.ttl_seconds - times.minute);
    session.hard_deadline = Some(hard_deadline);
    session.deadline = now.plus_seconds(session.minutes * times.minute).min(hard_deadline);
    vec![EventKind::Starting]
}
