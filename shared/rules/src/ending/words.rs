//! How a session ended, in words that say each thing once.

use crate::session::{EndReason, Session};

/// A sentence, and the note or the cause if that adds to it. `None` while the session is open.
pub fn in_words(session: &Session) -> Option<(String, Option<&str>)> {
    use EndReason::*;
    let (reason, detail) = (session.end_reason?, session.end_detail.as_deref());
    let by_person = |did: &str| {
        let who = session.ended_by.as_ref().map_or("Someone", |person| &person.name);
        Some((format!("{who} {did}."), detail))
    };
    let cause = match reason {
        Denied => return by_person("denied the request"),
        Withdrawn => return by_person("withdrew the request"),
        EndedByPerson if session.started_at.is_some() => return by_person("ended the session"),
        EndedByPerson if session.approval.is_some() => return by_person("cancelled the approval"),
        EndedByPerson => return by_person("cancelled the request"),
        Expired => return Some((detail.unwrap_or(super::TIME_IS_UP).to_owned(), None)),
        ShellExited => return Some((detail.unwrap_or("The shell exited.").to_owned(), None)),
        FailedToStart => return Some(("The session failed to start.".to_owned(), detail)),
        RecordingFailed => return Some(("The session ended because it could not be recorded.".to_owned(), detail)),
        Idle => "nothing was typed for too long",
        Disconnected => "no browser was connected",
        PodGone => "its pod is gone",
        AppStopped => "the app restarted or finished",
        GrantGone => "its access to the cluster was removed",
        SupervisorLost => "the debug container stopped answering",
        SizeLimit => "it reached its limit on output",
    };
    // Tower's own sentence gives the same cause more exactly. The kubelet's words are quoted as they are.
    let is_towers = |detail: &&str| ["The ", "No ", "Nothing ", "More "].iter().any(|word| detail.starts_with(word));
    Some(match detail.filter(is_towers).map(|detail| detail.split_at(1)) {
        Some((first, rest)) => (format!("The session ended because {}{rest}", first.to_ascii_lowercase()), None),
        None => (format!("The session ended because {cause}."), detail),
    })
}

#[cfg(test)]
mod tests {
    use super::{EndReason::*, *};
    use crate::{
        fixtures::{request, session},
        tier::Tier,
    };

    #[test]
    fn a_cause_is_said_once_and_nothing_of_it_is_lost() {
        let evicted = "Evicted: The node was low on memory.";
        for (reason, detail, sentence, more) in [
            (Expired, Some("The session's time is up."), "The session's time is up.", None),
            (ShellExited, Some("The shell exited with status 3."), "The shell exited with status 3.", None),
            (
                Idle,
                Some("Nothing was typed for 1 minute."),
                "The session ended because nothing was typed for 1 minute.",
                None,
            ),
            (PodGone, Some("The copy was deleted."), "The session ended because the copy was deleted.", None),
            (PodGone, Some(evicted), "The session ended because its pod is gone.", Some(evicted)),
            (Disconnected, None, "The session ended because no browser was connected.", None),
            (
                FailedToStart,
                Some("The image is missing."),
                "The session failed to start.",
                Some("The image is missing."),
            ),
            (Denied, Some("No need"), "Someone denied the request.", Some("No need")),
        ] {
            let mut ended = session("owner", Tier::Flight, request());
            assert_eq!(in_words(&ended), None);
            (ended.end_reason, ended.end_detail) = (Some(reason), detail.map(String::from));
            assert_eq!(in_words(&ended), Some((sentence.to_owned(), more)));
        }
    }
}
