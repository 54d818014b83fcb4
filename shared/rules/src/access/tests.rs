use super::{Action::*, *};
use crate::{
    fixtures::{actor, at, person, request, session},
    request::Request,
    session::{Approval, ReviewOutcome, Verdict},
    tier::Tier,
};

fn allowed(session: &Session, action: Action) -> String {
    let everyone = ["owner", "teammate", "admin", "reviewer", "auditor", "outsider"];
    everyone.into_iter().filter(|name| may(&actor(name), session, action).is_ok()).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_action_on_an_approved_session_has_its_people() {
    let mut session = session("owner", Tier::Flight, request());
    session.approval = Some(Approval { by: person("teammate"), at: at(1), note: None, keep_pod: false });
    for (action, people) in [
        (See, "owner teammate admin auditor"),
        (Play, "owner teammate admin auditor"),
        (Approve, "teammate admin"),
        (Deny, "teammate admin"),
        (Start, "owner"),
        (Extend, "owner"),
        (Type, "owner"),
        (End, "owner teammate admin"),
        (Watch, "teammate admin"),
        (ReadLogs, "owner"),
        (Invite, "owner"),
        (Download, ""),
    ] {
        assert_eq!(allowed(&session, action), people, "{action:?}");
    }
}

#[test]
fn a_sensitive_recording_is_kept_from_other_owners_and_auditors() {
    let mut session = session("owner", Tier::Flight, Request { volume_access: true, ..request() });
    assert_eq!(allowed(&session, Play), "owner admin");
    session.approval = Some(Approval { by: person("teammate"), at: at(1), note: None, keep_pod: false });
    assert_eq!(allowed(&session, Play), "owner teammate admin");
}

#[test]
fn a_sensitive_recording_is_open_to_reviewers_only_until_one_has_reviewed_it() {
    let mut session = session("admin", Tier::Flight, Request { volume_access: true, glass_broken: true, ..request() });
    assert_eq!(allowed(&session, Review), "owner teammate reviewer");
    assert_eq!(allowed(&session, Play), "owner teammate admin reviewer");
    let outcome = ReviewOutcome { by: person("owner"), at: at(9), verdict: Verdict::Justified, note: "Fine".into() };
    session.review.as_mut().unwrap().outcome = Some(outcome);
    assert_eq!(allowed(&session, Play), "owner admin");
}

#[test]
fn a_second_account_can_neither_approve_nor_review_nor_type() {
    let session = session("admin", Tier::Flight, Request { glass_broken: true, ..request() });
    let mut twin = actor("teammate");
    twin.person.email = Some("ADMIN@example.test".into());
    for action in [Approve, Deny, Review, Type] {
        assert!(matches!(may(&twin, &session, action), Err(Refusal::Forbidden(_))), "{action:?}");
    }
}

#[test]
fn a_requester_who_left_the_team_can_end_and_not_start() {
    let session = session("owner", Tier::Flight, request());
    let gone = Actor { teams: Vec::new(), ..actor("owner") };
    assert!(may(&gone, &session, Start).is_err());
    assert_eq!(may(&gone, &session, End), Ok(()));
}

#[test]
fn an_app_without_a_team_belongs_to_admins_alone() {
    assert!(may_request(&actor("owner"), None, false).is_err());
    assert_eq!(may_request(&actor("admin"), None, true), Ok(()));
    let refusal = may_request(&actor("owner"), Some("shop-team"), true).unwrap_err();
    assert_eq!(refusal.to_string(), "Only admins, and groups given that right, can break the glass.");
}

#[test]
fn only_the_requester_downloads_and_that_makes_no_recording_sensitive() {
    let mut session = session("owner", Tier::Ground, request());
    let refusal = may(&actor("owner"), &session, Download).unwrap_err();
    assert!(matches!(refusal, Refusal::Forbidden(why) if why.contains("without the download option")));
    session.options.download = true;
    assert_eq!(allowed(&session, Download), "owner");
    assert_eq!(allowed(&session, Play), "owner teammate admin auditor");
    let gone = Actor { teams: Vec::new(), ..actor("owner") };
    assert!([Download, ReadLogs, Invite].into_iter().all(|action| may(&gone, &session, action).is_err()));
}

#[test]
fn an_invitation_lets_an_owner_watch_and_nothing_more() {
    let mut session = session("owner", Tier::Ground, Request { volume_access: true, ..request() });
    let known = ["teammate", "owner", "admin", "auditor", "teammate"].map(actor);
    assert_eq!(invitees(&session, &known), [person("teammate")]);
    assert_eq!(allowed(&session, Watch), "admin");
    session.invited.push(person("teammate"));
    assert_eq!(invitees(&session, &known), []);
    assert_eq!([Watch, Type, Play].map(|action| allowed(&session, action)), ["teammate admin", "owner", "owner admin"]);
    assert!(may(&Actor { teams: Vec::new(), ..actor("teammate") }, &session, Watch).is_err());
}
