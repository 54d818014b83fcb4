use super::{NoticeKind::*, *};
use crate::{
    access::{self, Action},
    fixtures::{actor, at, person, request, session},
    person::{Actor, Person},
    request::Request,
    session::{Review, ReviewOutcome},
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
