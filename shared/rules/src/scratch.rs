//! What becomes of the files that a live session wrote to the pod's `/dev/shm`.

use tower_wire::Leftovers;

use crate::{exposure::DEBUG_USER, request::Mode, session::Session};

/// Whether a new file of the shell's user there is surely the session's, so that the supervisor may remove it.
/// A container that starts as root can become any user.
pub fn has_user_to_itself(session: &Session) -> bool {
    let pod = &session.target;
    session.options.mode == Mode::Live
        && !session.options.process_access
        && !pod.host_ipc
        && pod.all_containers().all(|container| container.user.is_some_and(|user| user != DEBUG_USER && user != 0))
}

/// The note for the record. `leftovers` is absent when the supervisor did not report any, or could not.
pub fn note(session: &Session, leftovers: Option<&Leftovers>) -> Option<String> {
    match leftovers {
        _ if session.options.mode != Mode::Live || session.active_at.is_none() => None,
        Some(left) if left.is_empty() => None,
        Some(left) => Some(format!("New in the pod's /dev/shm, and left there since the app may use it: {left}.")),
        None => Some("The debug container did not report what the session left in the pod's /dev/shm.".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        fixtures::{at, request, session},
        tier::Tier,
    };

    fn live() -> Session {
        let mut session = session("owner", Tier::Ground, request());
        (session.options.mode, session.active_at, session.target.containers[0].user) =
            (Mode::Live, Some(at(1)), Some(1000));
        session
    }

    #[test]
    fn files_are_the_sessions_only_if_nothing_else_can_have_its_user() {
        assert!(has_user_to_itself(&live()));
        let changes: [fn(&mut Session); 5] = [
            |session| session.options.process_access = true,
            |session| session.target.host_ipc = true,
            |session| session.target.containers[0].user = None,
            |session| session.target.containers[0].user = Some(0),
            |session| session.target.containers[0].user = Some(DEBUG_USER),
        ];
        for change in changes {
            let mut session = live();
            change(&mut session);
            assert!(!has_user_to_itself(&session));
        }
    }

    #[test]
    fn the_record_names_what_was_left_and_says_when_that_is_unknown() {
        let left = Leftovers { paths: vec!["/dev/shm/dump".into()], more: 0 };
        assert!(note(&live(), Some(&left)).unwrap().contains("/dev/shm/dump"));
        assert_eq!(note(&live(), Some(&Leftovers::default())), None);
        assert!(note(&live(), None).unwrap().contains("did not report"));
        assert_eq!(note(&session("owner", Tier::Ground, request()), Some(&left)), None);
    }
}
