use proptest::{option, prelude::*, sample::select};

use super::*;
use crate::{
    fixtures::{at, pod, request, seeded, session, start},
    lifecycle,
    session::EndReason::*,
    tier::Tier,
};

fn signals(exit: Option<Exit>, cluster: Option<EndReason>, limit: Option<EndReason>, link_lost: bool) -> Signals {
    Signals {
        exit,
        cluster: cluster.map(|reason| Ending::new(reason, "cluster")),
        limit: limit.map(|reason| Ending::new(reason, "limit")),
        link: link_lost.then(|| Ending::new(SupervisorLost, "link")),
    }
}

#[test]
fn a_cause_wins_over_its_symptoms() {
    for (seen, expected) in [
        (signals(Some(Exit::Shell(0)), Some(SupervisorLost), None, false), ShellExited),
        (signals(Some(Exit::LogFull), Some(SupervisorLost), None, true), SizeLimit),
        (signals(Some(Exit::Terminated), Some(PodGone), None, false), PodGone),
        (signals(None, Some(GrantGone), Some(Idle), true), GrantGone),
        (signals(None, Some(SupervisorLost), Some(Expired), true), Expired),
    ] {
        assert_eq!(seen.ending().unwrap().reason, expected, "{seen:?}");
        assert!(!seen.lacks_cause());
    }
}

#[test]
fn among_symptoms_the_nearest_witness_gives_the_words() {
    let detail = |seen: Signals| seen.ending().unwrap().detail.unwrap();
    assert_eq!(detail(signals(None, Some(SupervisorLost), None, true)), "cluster");
    assert!(detail(signals(Some(Exit::Terminated), Some(SupervisorLost), None, false)).contains("told to terminate"));
}

#[test]
fn only_a_container_that_has_just_died_is_worth_waiting_on() {
    assert!(signals(Some(Exit::Terminated), None, None, false).lacks_cause());
    assert!(signals(None, Some(SupervisorLost), None, false).lacks_cause());
    assert!(!signals(None, None, None, true).lacks_cause());
    assert!(!Signals::default().lacks_cause());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_signal_ends_a_session_and_a_symptom_wins_only_without_a_cause(
        exit in option::of(select(vec![Exit::Shell(3), Exit::Deadline, Exit::Stopped, Exit::Terminated])),
        cluster in option::of(select(vec![PodGone, GrantGone, FailedToStart, SupervisorLost])),
        limit in option::of(select(vec![Expired, Idle, SizeLimit])),
        link_lost: bool,
    ) {
        let reason = signals(exit, cluster, limit, link_lost).ending().map(|ending| ending.reason);
        let has_cause = exit.is_some_and(|exit| exit != Exit::Terminated)
            || cluster.is_some_and(|reason| reason != SupervisorLost)
            || limit.is_some();
        prop_assert_eq!(reason.is_some(), exit.is_some() || cluster.is_some() || limit.is_some() || link_lost);
        prop_assert_eq!(reason.is_some_and(|reason| reason != SupervisorLost), has_cause);
    }
}

#[test]
fn a_recording_is_complete_when_it_has_the_exit_and_no_gap_or_no_shell_ever_ran() {
    let ran = StreamFacts { shell_started: true, ..StreamFacts::default() };
    assert!(StreamFacts::default().is_recording_complete());
    assert!(!ran.is_recording_complete());
    assert!(StreamFacts { exit_reported: true, ..ran }.is_recording_complete());
    assert!(!StreamFacts { exit_reported: true, has_gap: true, ..ran }.is_recording_complete());
    assert!(StreamFacts { was_complete: true, ..ran }.is_recording_complete());
}

#[test]
fn a_start_is_late_from_the_first_moment_of_its_timeout() {
    let (times, mut session) = (Times::default(), session("owner", Tier::Ground, request()));
    lifecycle::apply(&mut session, start("owner", pod("api-1"), Tier::Ground), &times, at(5)).unwrap();
    assert_eq!(Ending::of_late_start(&session, &times, at(124)), None);
    assert_eq!(Ending::of_late_start(&session, &times, at(125)).unwrap().reason, FailedToStart);
}

#[test]
fn every_exit_status_can_be_read_back_and_a_persons_note_is_none() {
    assert!((0..=255).all(|status| Ending::of_exit(Exit::Shell(status), false).exit_status() == Some(status)));
    let words = "The shell exited with status 3.";
    assert_eq!(Ending::new(EndReason::ShellExited, words).exit_status(), Some(3));
    assert_eq!(Ending::new(EndReason::EndedByPerson, words).exit_status(), None);
}
