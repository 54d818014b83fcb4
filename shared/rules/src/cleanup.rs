//! What a pass of the clean-up does and how it came out, and which objects no session accounts for.

use crate::{
    lifecycle::Step,
    names,
    pod::PodFacts,
    recycle::{RECYCLE_LATER_HOURS, RecycleDecision},
    session::{EndReason, Session},
};

/// How the two notes of [`keep_pod`] begin.
const KEPT: &str = "Kept ";
const STUCK: &str = "The shell may still be running";

/// How far a pass got with the session's pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodOutcome {
    /// The pod is gone or going and its shell has stopped, or it never had the debug container.
    Cleared,
    /// The shell has stopped, and the pod lives on.
    Kept,
    /// The pod has been deleted, and its node has yet to stop the shell.
    Stopping,
    /// The shell may still run, and the pod must stay.
    Stuck,
}

/// The step that records a pass. `pod` is absent when the pass failed before it knew.
pub fn step(pod: Option<PodOutcome>, grant_is_gone: bool, notes: Vec<String>) -> Step {
    let done = grant_is_gone && matches!(pod, Some(PodOutcome::Cleared | PodOutcome::Kept));
    let (critical, pod_left) = (pod == Some(PodOutcome::Stuck), done && pod == Some(PodOutcome::Kept));
    Step::CleanUp { notes, done, critical, pod_left }
}

/// The step that only adds a note.
pub fn note(text: String) -> Step {
    step(None, false, vec![text])
}

/// The outcome, and its note, for a live session's pod that is not to be recycled. `None` for one that is.
pub fn keep_pod(decision: RecycleDecision, pod: &str, shell_may_run: bool) -> Option<(PodOutcome, String)> {
    let reason = decision.reason_to_keep()?;
    Some(if shell_may_run {
        (PodOutcome::Stuck, format!("{STUCK}, and {pod} cannot be recycled because {reason}."))
    } else if decision == RecycleDecision::Protected {
        let later = format!("Tower recycles it if the budget allows that within {RECYCLE_LATER_HOURS} hours.");
        (PodOutcome::Kept, format!("{KEPT}{pod} because {reason}. {later}"))
    } else {
        (PodOutcome::Kept, format!("{KEPT}{pod} because {reason}. The debug container stays in its spec."))
    })
}

/// The latest note that says why the session's pod was not recycled. Notes about the grant follow it.
pub fn why_pod_stays(session: &Session) -> Option<&str> {
    let mut notes = session.cleanup.notes.iter().map(|note| note.text.as_str());
    notes.rfind(|note| note.starts_with(KEPT) || note.starts_with(STUCK))
}

/// The note for an app that restarted under a live session which went on. `pod` is the session's pod after its end.
pub fn restarts_note(session: &Session, pod: &PodFacts) -> Option<String> {
    let times = match pod.restarts.saturating_sub(session.target.restarts) {
        _ if session.end_reason == Some(EndReason::AppStopped) => return None,
        0 => return None,
        1 => "once".to_owned(),
        count => format!("{count} times"),
    };
    Some(format!("The app's containers have restarted {times} since the session began."))
}

/// Whether a grant or a copy that is labelled with the session `id` may be deleted as an orphan.
///
/// Anyone who may create pods can write Tower's labels, so the object must also have the name that Tower gives.
pub fn is_orphan(name: &str, id: &str, sessions_in_progress: &[Session]) -> bool {
    let has_towers_name = name == names::grant(id) || name.ends_with(&names::container(id));
    has_towers_name && !sessions_in_progress.iter().any(|session| session.id == id && !session.cleanup.done)
}

#[cfg(test)]
mod tests {
    use super::{PodOutcome::*, *};
    use crate::{
        fixtures::{request, session},
        tier::Tier,
    };

    #[test]
    fn a_clean_up_is_done_only_when_the_shell_has_stopped_and_the_grant_is_gone() {
        for (pod, grant_is_gone, expected) in [
            (Some(Cleared), true, (true, false, false)),
            (Some(Kept), true, (true, false, true)),
            (Some(Stopping), true, (false, false, false)),
            (Some(Stuck), true, (false, true, false)),
            (Some(Cleared), false, (false, false, false)),
            (Some(Kept), false, (false, false, false)),
            (Some(Stuck), false, (false, true, false)),
            (None, false, (false, false, false)),
        ] {
            let Step::CleanUp { done, critical, pod_left, .. } = step(pod, grant_is_gone, Vec::new()) else { panic!() };
            assert_eq!((done, critical, pod_left), expected, "{pod:?}, {grant_is_gone}");
        }
    }

    #[test]
    fn a_pod_that_must_stay_is_stuck_while_its_shell_may_run() {
        let outcome = |decision, may_run| keep_pod(decision, "api-1", may_run).map(|(outcome, _)| outcome);
        assert_eq!(outcome(RecycleDecision::LastReady, true), Some(Stuck));
        assert_eq!(outcome(RecycleDecision::LastReady, false), Some(Kept));
        assert_eq!(outcome(RecycleDecision::Recycle, true), None);
    }

    #[test]
    fn only_restarts_since_the_start_are_noted() {
        let mut session = session("owner", Tier::Ground, request());
        session.target.restarts = 2;
        let note = |restarts| restarts_note(&session, &PodFacts { restarts, ..session.target.clone() });
        assert_eq!(note(2), None);
        assert!(note(3).unwrap().contains("restarted once") && note(5).unwrap().contains("restarted 3 times"));
    }

    #[test]
    fn an_orphan_has_towers_name_and_no_session_that_is_still_to_be_cleaned_up() {
        let mut known = [session("owner", Tier::Ground, request())];
        let id = known[0].id.clone();
        for name in [names::grant(&id), names::copy("api-1", &id)] {
            known[0].cleanup.done = false;
            assert!(!is_orphan(&name, &id, &known));
            known[0].cleanup.done = true;
            assert!(is_orphan(&name, &id, &known) && is_orphan(&name, &id, &[]));
        }
        assert!(!is_orphan("api-1", &id, &[]));
    }
}
