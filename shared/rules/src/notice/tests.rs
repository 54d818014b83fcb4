use proptest::prelude::*;

use super::{NoticeKind::*, *};
use crate::{
    access::{self, Action},
    ending::Ending,
    fixtures::{actor, at, person, pod, request, seeded, session, start},
    lifecycle::{self, Step},
    limits::Times,
    person::{Actor, Person},
    recycle::RecycleDecision,
    request::Request,
    session::{Review, ReviewOutcome, State},
    tier::Tier,
};

const PEOPLE: [&str; 6] = ["owner", "teammate", "admin", "reviewer", "auditor", "outsider"];

fn ordinary() -> Session {
    session("owner", Tier::Flight, request())
}

fn glass_broken(verdict: Option<Verdict>) -> Session {
    let outcome = verdict.map(|verdict| ReviewOutcome { by: person("owner"), at: at(9), verdict, note: "n".into() });
    let session = session("admin", Tier::Flight, Request { glass_broken: true, ..request() });
    Session { requester: person("second-admin"), review: Some(Review { outcome, ..Review::default() }), ..session }
}

#[test]
fn each_notice_reaches_the_right_people() {
    let (justified, unjustified) = (glass_broken(Some(Verdict::Justified)), glass_broken(Some(Verdict::Unjustified)));
    let (ordinary, due) = (ordinary(), glass_broken(None));
    for (kind, session, other_owner_known, expected) in [
        (ApprovalNeeded, &ordinary, true, "teammate admin"),
        (ApprovalReminded, &ordinary, true, "teammate admin"),
        (Approved, &ordinary, true, "owner"),
        (Denied, &ordinary, true, "owner"),
        (Expired, &ordinary, true, "owner"),
        (Cancelled, &ordinary, true, "owner"),
        (Ended, &ordinary, true, "owner"),
        (PodLeft, &ordinary, true, "owner teammate"),
        (CleanupAlert, &ordinary, true, "owner teammate admin"),
        (GlassBroken, &due, true, "owner teammate admin reviewer auditor outsider"),
        (ReviewDue, &due, true, "owner teammate"),
        (ReviewDue, &due, false, "owner teammate admin reviewer"),
        (ReviewReminded, &due, true, "owner teammate"),
        (ReviewReminded, &due, false, "owner teammate admin reviewer"),
        (ReviewEscalated, &due, true, "owner teammate admin reviewer"),
        (Reviewed, &justified, true, "owner teammate"),
        (Reviewed, &unjustified, true, "owner teammate admin"),
    ] {
        let audience = Audience::of(kind, session, other_owner_known);
        let told: Vec<&str> = PEOPLE.into_iter().filter(|name| audience.includes(&actor(name))).collect();
        assert_eq!(told.join(" "), expected, "{kind:?}");
        for listener in told.into_iter().map(actor) {
            let addresses = Audience::addresses_of(&listener);
            assert!(audience.addresses().iter().any(|address| addresses.contains(address)), "{kind:?}");
            assert!(kind == GlassBroken || access::may(&listener, session, Action::See).is_ok(), "{kind:?}");
        }
    }
}

#[test]
fn a_requester_is_not_asked_to_approve_under_a_second_account() {
    let twin = Person { email: Some("OWNER@example.test".into()), ..person("twin") };
    assert!(!Audience::of(ApprovalNeeded, &ordinary(), true).includes(&Actor { person: twin, ..actor("admin") }));
}

#[test]
fn a_request_says_what_it_asks_for_and_keeps_the_reason_apart() {
    let asked = Request { mode: Mode::Live, process_access: true, reason: "<!channel>".into(), ..request() };
    let mut session = Session { reason: asked.reason.clone(), ..ordinary() };
    session.options = asked.options(Tier::Flight);
    let event = Event { kind: EventKind::ApprovalNeeded, by: Some(person("owner")), at: at(0) };
    let notice = Notice::of_event(&session, &event).unwrap();
    assert_eq!(notice.title, "owner needs approval for shop in prod");
    assert_eq!(
        notice.body,
        "A live session in api-1 for 15 minutes, with process access. The request expires in 30 minutes."
    );
    assert_eq!((notice.quote.as_deref(), notice.path.as_str()), (Some("<!channel>"), "/sessions/abcdefghijkl"));
    assert_eq!(Notice::of_event(&session, &Event { kind: EventKind::Active, ..event }), None);
}

/// One of the steps that a live session on Flight can take.
fn step(number: u8) -> Step {
    let pass = |decision, may_run| {
        let (outcome, note) = cleanup::keep_pod(decision, "api-1", may_run).unwrap();
        cleanup::step(Some(outcome), true, vec![note, "Deleted the grant.".into()])
    };
    match number {
        0..3 => Step::Approve { by: actor("teammate"), note: None, keep_pod: false },
        3..6 => start("owner", pod("api-1"), Tier::Flight),
        6 => Step::Activate,
        7 => Step::Deny { by: actor("admin"), note: None },
        8 => Step::End { by: actor("admin"), note: None },
        9 => Step::End { by: actor("owner"), note: None },
        10 => Step::Finish(Ending::new(EndReason::FailedToStart, "No image")),
        11 => Step::Invite { by: actor("owner"), invitee: actor("teammate") },
        12 => pass(RecycleDecision::LastReady, true),
        13 => pass(RecycleDecision::LastReady, false),
        _ => Step::Review { by: actor("admin"), note: Some("Fine".into()), verdict: Some(Verdict::Justified) },
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_notice_asks_only_while_its_step_is_open_and_every_change_to_it_is_announced(
        steps in prop::collection::vec(0..15u8, 0..24),
    ) {
        let mut session = session("owner", Tier::Flight, Request { mode: Mode::Live, ..request() });
        let asked = Event { kind: EventKind::ApprovalNeeded, by: None, at: at(0) };
        let mut sent = vec![Notice::of_event(&session, &asked).unwrap()];
        let shown = |sent: &[Notice], session: &Session| {
            let mut items: Vec<_> = sent.iter().map(|notice| InboxItem::new(0, false, notice.clone())).collect();
            items.iter_mut().for_each(|item| item.follow(session, &actor("admin")));
            items
        };
        for number in steps {
            let before = shown(&sent, &session);
            let Ok(events) = lifecycle::apply(&mut session, step(number), &Times::default(), at(1)) else { continue };
            if !events.is_empty() && shown(&sent, &session) != before {
                prop_assert!(events.iter().any(|event| outdates_notices(&session, event.kind)), "{events:?}");
            }
            sent.extend(events.iter().filter_map(|event| Notice::of_event(&session, event)));
            prop_assert!(sent.iter().all(|notice| notice.quote.as_deref() != Some("Deleted the grant.")));
            for item in shown(&sent, &session) {
                match item.notice.kind {
                    ApprovalNeeded => prop_assert_eq!(item.is_news(), session.state == State::Requested),
                    Approved => prop_assert_eq!(item.is_news(), session.state == State::Approved),
                    CleanupAlert => prop_assert_eq!(item.is_news(), session.cleanup.critical),
                    _ => {}
                }
            }
        }
    }
}
