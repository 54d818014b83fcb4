mod options;
mod retries;

use proptest::prelude::*;

use super::{EventKind::*, *};
use crate::{
    api::Environment,
    fixtures::{actor, at, opening, pod, request, seeded, session, start},
    pod::Stage,
    request::Request,
};

fn take(session: &mut Session, step: Step, second: u32) -> Vec<EventKind> {
    apply(session, step, &Times::default(), at(second)).unwrap().into_iter().map(|event| event.kind).collect()
}

/// The refusal's words, having checked that it changed nothing.
fn refused(session: &Session, step: Step, second: u32) -> String {
    let mut tried = session.clone();
    let refusal = apply(&mut tried, step, &Times::default(), at(second)).unwrap_err();
    assert_eq!(&tried, session);
    refusal.to_string()
}

fn approve_as(name: &str) -> Step {
    Step::Approve { by: actor(name), note: None, keep_pod: false }
}

fn live() -> Request {
    Request { mode: Mode::Live, ..request() }
}

fn approved() -> Session {
    let mut session = session("owner", Tier::Flight, request());
    take(&mut session, approve_as("teammate"), 0);
    session
}

fn active(request: Request) -> Session {
    let mut session = session("owner", Tier::Ground, request);
    take(&mut session, start("owner", pod("api-1"), Tier::Ground), 0);
    take(&mut session, Step::Activate, 1);
    session
}

#[test]
fn the_clock_begins_at_start() {
    let mut session = approved();
    assert_eq!(take(&mut session, start("owner", pod("api-1"), Tier::Flight), 500), [Starting]);
    assert_eq!((session.deadline, session.ttl_seconds), (at(500 + 900), 1800));
}

#[test]
fn deadlines_hold_before_any_sweep() {
    let requested = session("owner", Tier::Flight, request());
    assert_eq!(
        refused(&requested, approve_as("teammate"), 1801),
        "The request expired before anyone approved or denied it."
    );
    assert_eq!(
        refused(&approved(), start("owner", pod("api-1"), Tier::Flight), 601),
        "The approval lapsed before the session was started."
    );
    assert_eq!(refused(&active(request()), Step::Extend { by: actor("owner") }, 900), "The session's time is up.");
}

#[test]
fn the_one_extension_stops_a_minute_before_the_ttl() {
    let mut session = active(request());
    take(&mut session, Step::Extend { by: actor("owner") }, 10);
    assert_eq!(session.deadline, at(1800 - 60));
    assert_eq!(refused(&session, Step::Extend { by: actor("owner") }, 11), "This session has had its one extension.");
}

#[test]
fn keeping_the_pod_needs_live_mode_and_a_reason() {
    let keep = |note: &str| Step::Approve { by: actor("admin"), note: Some(note.into()), keep_pod: true };
    assert!(refused(&session("owner", Tier::Flight, request()), keep("Evidence"), 1).starts_with("keep_pod: "));
    let mut session = session("owner", Tier::Flight, live());
    assert_eq!(refused(&session, keep(" "), 1), "note: say why the pod should be kept");
    take(&mut session, keep("Evidence"), 1);
    assert!(session.keeps_pod());
}

#[test]
fn an_approval_covers_the_pod_that_was_seen_and_its_siblings() {
    let mut session = approved();
    let mut rebuilt = pod("api-1");
    rebuilt.containers[0].digest = Some("sha256:9".into());
    assert!(refused(&session, start("owner", rebuilt, Tier::Flight), 1).contains("images have changed"));
    let mut stranger = pod("worker-1");
    stranger.controller.as_mut().unwrap().uid = "uid-worker".into();
    assert!(refused(&session, start("owner", stranger, Tier::Flight), 1).contains("controller, template and digests"));
    // This controller names no template, so what its pods expose is compared.
    let with_a_secret = PodFacts { secrets: vec!["keys".into()], ..pod("api-2") };
    for unlike in [with_a_secret, PodFacts { service_account: "other".into(), ..pod("api-2") }] {
        assert!(refused(&session, start("owner", unlike, Tier::Flight), 1).contains("controller, template"));
    }
    take(&mut session, start("owner", pod("api-2"), Tier::Flight), 1);
    assert_eq!((session.target.name.as_str(), session.replaced_pod.as_deref()), ("api-2", Some("api-1")));
}

#[test]
fn a_ground_request_cannot_start_once_its_namespace_is_flight() {
    let session = session("owner", Tier::Ground, request());
    assert!(refused(&session, start("owner", pod("api-1"), Tier::Flight), 1).contains("tier has changed"));
}

#[test]
fn the_first_ending_stands() {
    let mut session = active(request());
    take(&mut session, Step::End { by: actor("teammate"), note: None }, 5);
    assert_eq!(take(&mut session, Step::Finish(Ending::new(EndReason::PodGone, "Gone.")), 6), []);
    assert_eq!(session.end_reason, Some(EndReason::EndedByPerson));
    assert!(session.is_unsettled());
}

#[test]
fn a_withdrawn_request_leaves_nothing_to_do() {
    let mut session = session("owner", Tier::Flight, request());
    take(&mut session, Step::End { by: actor("owner"), note: None }, 5);
    assert_eq!(session.end_reason, Some(EndReason::Withdrawn));
    assert!(!session.is_unsettled() && next_timer(&session, &Times::default()).is_none());
}

#[test]
fn broken_glass_is_reviewed_once_however_it_ends() {
    let review = |name| Step::Review { by: actor(name), note: Some("Fine".into()), verdict: Some(Verdict::Justified) };
    let mut session = session("admin", Tier::Flight, Request { glass_broken: true, ..request() });
    assert_eq!(refused(&session, review("owner"), 1), "A session is reviewed after it has ended.");
    let failure = Step::Finish(Ending::new(EndReason::FailedToStart, "No image."));
    assert_eq!(take(&mut session, failure, 1), [Ended, ReviewDue]);
    for (hour, kinds) in [(23, vec![]), (24, vec![ReviewReminded]), (25, vec![]), (72, vec![ReviewEscalated])] {
        assert_eq!(take(&mut session, Step::Tick, hour * 3600), kinds);
    }
    assert!(refused(&session, review("admin"), 300_000).starts_with("You can't review your own"));
    assert_eq!(take(&mut session, review("reviewer"), 300_000), [Reviewed]);
    assert_eq!(refused(&session, review("owner"), 300_001), "This session has been reviewed already.");
}

#[test]
fn a_cleanup_alerts_once_and_repeats_no_note() {
    let mut session = active(live());
    take(&mut session, Step::End { by: actor("owner"), note: None }, 5);
    let pass = |done: bool| Step::CleanUp { notes: vec!["Waiting".into()], done, critical: !done, pod_left: true };
    assert_eq!(take(&mut session, pass(false), 6), [CleanupAlert]);
    assert_eq!(take(&mut session, pass(false), 7), []);
    assert_eq!(take(&mut session, pass(true), 8), [CleanedUp, PodLeft]);
    assert_eq!((session.cleanup.notes.len(), session.cleanup.critical), (1, false));
}

#[test]
fn there_is_room_for_three_each_and_one_live_session_per_pod() {
    let other = |id: &str, session: Session| Session { id: id.into(), ..session };
    let new = session("owner", Tier::Flight, live());
    let waiting = ["a", "b", "c"].map(|id| other(id, new.clone()));
    assert_eq!(check_capacity(&new, &waiting[..2], 3, at(1)), Ok(()));
    assert!(check_capacity(&new, &waiting, 3, at(1)).unwrap_err().to_string().starts_with("You have 3 open"));
    assert_eq!(check_capacity(&new, &waiting, 3, at(1800)), Ok(()));
    let running = [other("d", active(live()))];
    assert!(
        check_capacity(&new, &running, 3, at(1)).unwrap_err().to_string().contains("has a live session on this pod")
    );
    assert_eq!(check_capacity(&session("owner", Tier::Flight, request()), &running, 3, at(1)), Ok(()));
}

fn any_step() -> impl Strategy<Value = Step> {
    let name = prop::sample::select(vec!["owner", "owner", "teammate", "admin", "reviewer", "auditor", "outsider"]);
    (0..14, name).prop_map(|(kind, name)| match kind {
        0..=2 => approve_as(name),
        3..=5 => start(name, pod("api-1"), Tier::Flight),
        6 | 7 => Step::Activate,
        8 | 9 => Step::Extend { by: actor(name) },
        10 => Step::Deny { by: actor(name), note: None },
        11 => Step::End { by: actor(name), note: None },
        _ => Step::Tick,
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_order_of_steps_breaks_the_rules_of_flight(
        minutes in prop::sample::select(vec![15, 30, 60]),
        steps in prop::collection::vec((any_step(), prop_oneof![9 => 0u32..20, 1 => 0u32..2000]), 0..60),
    ) {
        let times = Times::default();
        let mut session = session("owner", Tier::Flight, Request { minutes, ..request() });
        let mut second = 0;
        for (step, wait) in steps {
            second += wait;
            let (before, tick) = (session.clone(), matches!(step, Step::Tick));
            let is_end = matches!(step, Step::End { .. });
            if apply(&mut session, step, &times, at(second)).is_err() {
                prop_assert_eq!(&session, &before);
            } else if before.state == State::Ended {
                // All that is left to do is to take back an approval that gave no shell.
                let retry_cancelled = before.retry_cancelled || is_end;
                prop_assert_eq!(&session, &Session { retry_cancelled, ..before });
            }
            if tick {
                prop_assert!(next_timer(&session, &times).is_none_or(|timer| timer > at(second)));
            }
            if let Some(started) = session.started_at {
                let approval = session.approval.as_ref().unwrap();
                prop_assert!(["teammate", "admin"].contains(&approval.by.name.as_str()));
                prop_assert!(approval.at < at(1800) && started < approval.at.plus_seconds(600));
                prop_assert!(session.deadline.plus_seconds(60) <= started.plus_seconds(session.ttl_seconds));
            }
            let stored = serde_json::to_string(&session).unwrap();
            prop_assert_eq!(&serde_json::from_str::<Session>(&stored).unwrap(), &session);
        }
    }
}

#[test]
fn a_sibling_is_taken_only_when_the_approved_pod_is_gone() {
    let mut session = session("owner", Tier::Flight, request());
    let approve = Step::Approve { by: actor("teammate"), note: None, keep_pod: false };
    apply(&mut session, approve, &Times::default(), at(1)).unwrap();
    let choose =
        |named, picked| choose_target(&session, named, picked).map(|pod| pod.name).map_err(|why| why.to_string());
    let leaving = PodFacts { stage: Stage::Terminating, ..pod("api-1") };
    let namesake = PodFacts { uid: "another".into(), ..pod("api-1") };

    assert_eq!(choose(Some(pod("api-1")), None).unwrap(), "api-1");
    assert!(choose(Some(pod("api-1")), Some(pod("api-2"))).unwrap_err().contains("still there"));
    for gone in [None, Some(leaving), Some(namesake)] {
        assert!(choose(gone.clone(), None).unwrap_err().starts_with("The approved pod is gone."));
        assert_eq!(choose(gone, Some(pod("api-2"))).unwrap(), "api-2");
    }
}

#[test]
fn a_session_that_was_to_start_at_once_and_did_not_has_failed() {
    let (mut session, times) = (session("owner", Tier::Ground, request()), Times::default());
    assert_eq!(next_timer(&session, &times), Some(at(120)));
    apply(&mut session, Step::Tick, &times, at(120)).unwrap();
    assert_eq!(session.end_reason, Some(EndReason::FailedToStart));
}

#[test]
fn a_shell_that_has_not_started_in_two_minutes_has_failed() {
    let mut session = approved();
    take(&mut session, start("owner", pod("api-1"), Tier::Flight), 500);
    assert_eq!(take(&mut session, Step::Tick, 619), []);
    assert_eq!(take(&mut session, Step::Tick, 620), [Ended]);
    assert_eq!(session.end_detail.as_deref(), Some("The shell had not started after 120 seconds."));
}

#[test]
fn glass_broken_on_a_silent_cluster_finds_its_app_later() {
    let admin = actor("admin");
    let read = opening(&admin, Tier::Flight, Request { glass_broken: true, ..request() });
    let environment = read.environment.clone();
    let blind = Opening { environment: Environment::unread("prod", "shop-prod"), target: None, ..read };
    let (mut session, _) = open(blind, &Times::default(), at(0)).unwrap();
    assert!(session.app_unknown);
    session.follow(&environment);
    assert_eq!((&*session.app, &*session.env, session.team.as_deref()), ("shop", "prod", Some("shop-team")));
    // Once it has an app, a namespace that is given to another does not take the session along.
    let before = session.clone();
    session.follow(&Environment { app: "other".into(), team: Some("other-team".into()), ..environment });
    assert_eq!(session, before);
}
