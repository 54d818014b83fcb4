//! Toolboxes, downloads, keeping the pod and invitations, from the request on.

use super::*;
use crate::{
    api::{DebugSettings, Toolbox},
    audit::Draft,
    fixtures::{crashing, person},
    notice::{Audience, Notice, NoticeKind},
    pod::{PodEvent, Replicas},
};

fn settings() -> DebugSettings {
    let jvm = Toolbox { name: "jvm".into(), description: "jcmd".into(), image: "jvm@sha256:3".into() };
    DebugSettings { toolboxes: vec![jvm], download_bytes: Some(1 << 30) }
}

fn open_on(target: PodFacts, request: Request, settings: &DebugSettings) -> Result<Session, String> {
    let owner = actor("owner");
    let opening = Opening { target: Some(target), ..opening(&owner, Tier::Ground, request) };
    let opened = open_with(opening, OpenContext { settings, app_unknown: false }, &Times::default(), at(0));
    opened.map(|(session, _)| session).map_err(|refusal| refusal.to_string())
}

fn says(session: &Session, words: &str) -> bool {
    session.exposure.iter().any(|statement| statement.text.contains(words))
}

#[test]
fn a_toolbox_is_chosen_by_its_name() {
    let with =
        |name: &str, settings| open_on(pod("api-1"), Request { toolbox: Some(name.into()), ..request() }, &settings);
    let mut session = with("jvm", settings()).unwrap();
    take(&mut session, start("owner", pod("api-1"), Tier::Ground), 1);
    assert_eq!((session.image.as_str(), session.toolbox.as_deref()), ("jvm@sha256:3", Some("jvm")));
    assert!(says(&session, "the toolbox jvm"));
    assert_eq!(with("jvm@sha256:3", settings()).unwrap_err(), "toolbox: there is no such toolbox; this Tower has jvm");
    assert!(with("jvm", DebugSettings::default()).unwrap_err().ends_with("this Tower has none"));
    assert_eq!(with(" ", settings()).unwrap().image, "debug@sha256:2");
}

#[test]
fn the_download_limit_is_said_beforehand_and_fits_the_pod_at_start() {
    let asked = || Request { download: true, ..live() };
    let refusal = open_on(pod("api-1"), asked(), &DebugSettings::default()).unwrap_err();
    assert_eq!(refusal, "download: the operator has turned downloads off");
    assert_eq!(open_on(pod("api-1"), live(), &settings()).unwrap().download_limit, None);
    assert!(says(&open_on(pod("api-1"), asked(), &settings()).unwrap(), "up to 1 GiB each."));

    let limited = PodFacts { ephemeral_storage_limit: Some(800 << 20), ..pod("api-1") };
    let mut session = open_on(limited.clone(), asked(), &settings()).unwrap();
    assert_eq!(session.download_limit, Some(100 << 20));
    assert!(says(&session, "up to 100 MiB each and 100 MiB in all"));
    take(&mut session, start("owner", PodFacts { debug_containers: 1, ..limited }, Tier::Ground), 1);
    assert_eq!(session.download_limit, Some(50 << 20));
    assert!(says(&session, "up to 50 MiB each"));
}

#[test]
fn a_request_to_keep_the_pod_is_granted_on_ground_and_up_to_the_approver_on_flight() {
    let asked = || Request { keep_pod: true, ..live() };
    assert!(session("owner", Tier::Ground, asked()).keeps_pod());
    for keep_pod in [true, false] {
        let mut session = session("owner", Tier::Flight, asked());
        assert!(!session.keeps_pod() && says(&session, "The requester asks to keep the pod"));
        take(&mut session, Step::Approve { by: actor("teammate"), note: None, keep_pod }, 1);
        assert_eq!(session.keeps_pod(), keep_pod);
    }
    let refusal = Request { glass_broken: true, ..asked() }.check_tier(Tier::Flight).unwrap_err();
    assert!(refusal.to_string().starts_with("keep_pod: on Flight the approver decides"));
}

#[test]
fn the_record_keeps_no_events_and_no_termination_message() {
    let mut seen = PodFacts { events: vec![PodEvent::default()], ..crashing("api-1") };
    seen.containers[0].message = Some("password=1".into());
    let mut session = open_on(seen.clone(), request(), &settings()).unwrap();
    assert_eq!(session.target, crashing("api-1"));
    take(&mut session, start("owner", seen, Tier::Ground), 1);
    assert_eq!(session.target, crashing("api-1"));
}

#[test]
fn an_approval_covers_init_containers_unless_it_is_older_than_they_are() {
    let with_init = |name, image: &str| {
        let mut pod = pod(name);
        pod.init_containers = pod.containers.clone();
        (pod.init_containers[0].name, pod.init_containers[0].image) = ("migrate".into(), image.into());
        pod
    };
    let session = Session { target: with_init("api-1", "migrate:1"), ..approved() };
    assert!(refused(&session, start("owner", with_init("api-1", "migrate:2"), Tier::Flight), 1).contains("images"));
    assert_eq!(check_target(&session, &with_init("api-2", "migrate:1"), Tier::Flight), Ok(()));
    // As a session that was stored in format 1 has it.
    for name in ["api-1", "api-2"] {
        assert_eq!(check_target(&approved(), &with_init(name, "migrate:1"), Tier::Flight), Ok(()));
    }
}

#[test]
fn another_owner_is_invited_once_and_is_told() {
    let invite = |by, invitee| Step::Invite { by: actor(by), invitee };
    let mut session = active(request());
    let mut twin = actor("teammate");
    twin.person.email = person("owner").email;
    for invitee in [actor("owner"), twin, actor("admin"), actor("outsider")] {
        assert_eq!(refused(&session, invite("owner", invitee), 2), "person: must be another owner of this app");
    }
    assert!(refused(&session, invite("admin", actor("teammate")), 2).starts_with("Only the requester"));

    let events = apply(&mut session, invite("owner", actor("teammate")), &Times::default(), at(2)).unwrap();
    let notice = Notice::of_event(&session, &events[0]).unwrap();
    assert_eq!(notice.title, "owner invited teammate to watch a session on shop in prod");
    let audience = Audience::of(NoticeKind::Invited, &session, true);
    assert_eq!(["owner", "teammate", "admin"].map(|name| audience.includes(&actor(name))), [false, true, false]);
    let entry = Draft::new("session.invited", notice.severity, "owner invited teammate to watch");
    let entry = entry.by(&person("owner")).on(&session).detail("invitee", person("teammate").key());
    assert_eq!(Draft::of_event(&session, &events[0]), entry);
    assert_eq!(refused(&session, invite("owner", actor("teammate")), 3), "teammate has been invited already.");

    session.invited = vec![person("someone"); MAX_INVITED];
    assert_eq!(refused(&session, invite("owner", actor("teammate")), 3), "At most 10 people can be invited.");
    take(&mut session, Step::End { by: actor("owner"), note: None }, 4);
    assert_eq!(refused(&session, invite("owner", actor("teammate")), 5), "This session has ended.");
}

#[test]
fn what_a_session_exposes_follows_the_approvers_choice_and_the_pod_that_it_starts_on() {
    let replica = |name| PodFacts { replicas: Some(Replicas { ready: 2, total: 2 }), ..pod(name) };
    for (asked, keep_pod) in [(false, false), (false, true), (true, false), (true, true)] {
        let owner = actor("owner");
        let request = Request { keep_pod: asked, ..live() };
        let opening = Opening { target: Some(replica("api-1")), ..opening(&owner, Tier::Flight, request) };
        let (mut session, _) = open(opening, &Times::default(), at(0)).unwrap();
        let check = |session: &Session, pod: &str| {
            assert_eq!((says(session, "not restarted"), says(session, "The pod restarts")), (keep_pod, !keep_pod));
            assert!(says(session, pod) && !says(session, "If the approver agrees"));
        };
        take(&mut session, Step::Approve { by: actor("admin"), note: Some("Evidence".into()), keep_pod }, 1);
        check(&session, "api-1");
        take(&mut session, start("owner", replica("api-2"), Tier::Flight), 2);
        check(&session, "api-2");
        assert!(!says(&session, "api-1"));
    }
}
