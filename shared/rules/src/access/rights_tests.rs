use proptest::{prelude::*, sample::select};

use super::{Action::*, *};
use crate::{
    fixtures::{actor, at, holder, person, request, seeded, session},
    request::Request,
    rights::GroupRight,
    service_token::tests::token,
    session::{Approval, ReviewOutcome, Verdict},
    tier::Tier,
};

const ACTIONS: [Action; 8] = [See, Play, Approve, Deny, End, Watch, Action::Review, Type];

fn allowed(actor: &Actor, session: &Session) -> String {
    let actions = ACTIONS.into_iter().filter(|action| may(actor, session, *action).is_ok());
    actions.map(Action::as_str).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_right_allows_its_own_actions_and_only_on_its_apps_and_tier() {
    let sensitive = session("owner", Tier::Flight, Request { volume_access: true, ..request() });
    for (right, actions) in [
        (Right::Request, ""),
        (Right::BreakGlass, ""),
        (Right::Approve, "see approve deny end"),
        (Right::Review, "see"),
        (Right::PlaySensitive, "see play"),
    ] {
        let mut holder = holder(right);
        assert_eq!(allowed(&holder, &sensitive), actions, "{right:?}");
        assert_eq!(may_open(&holder, &sensitive.resource(), false).is_ok(), right == Right::Request);
        assert_eq!(may_open(&holder, &sensitive.resource(), true).is_ok(), right == Right::BreakGlass);
        assert_eq!(allowed(&holder, &Session { app: "ledger".into(), ..sensitive.clone() }), "");
        holder.rights[0].tier = Some(Tier::Ground);
        assert_eq!(allowed(&holder, &sensitive), "");
    }
    let due = Session { review: Some(Default::default()), ..sensitive };
    for reviewable in [due, session("owner", Tier::Flight, request())] {
        assert_eq!(allowed(&holder(Right::Review), &reviewable), "see play review");
    }
}

#[test]
fn a_refusal_says_when_a_right_does_not_reach_this_far() {
    let elsewhere = Session { app: "ledger".into(), ..session("owner", Tier::Flight, request()) };
    assert_eq!(
        may(&holder(Right::Approve), &elsewhere, Approve).unwrap_err().to_string(),
        "Only the app's owners and admins, and groups given that right, can approve or deny a request. Your right to approve requests does not cover ledger on Flight."
    );
}

#[test]
fn a_co_owner_is_an_owner() {
    let mut session = session("owner", Tier::Flight, request());
    let other = Actor { teams: vec!["payments".into()], ..actor("other") };
    assert_eq!(allowed(&other, &session), "");
    session.co_owners.push("payments".into());
    assert_eq!(allowed(&other, &session), allowed(&actor("teammate"), &session));
    assert_eq!(may_be_invited(&other, &session), Ok(()));
}

#[test]
fn a_service_token_sees_a_record_and_does_nothing_else() {
    assert_eq!(allowed(&token().actor(), &session("owner", Tier::Flight, request())), "see");
}

fn any_actor() -> impl Strategy<Value = Actor> {
    let apps = prop::option::of(prop::sample::subsequence(vec!["shop".to_owned(), "ledger".to_owned()], 1..=2));
    let tier = prop::option::of(select(vec![Tier::Ground, Tier::Flight]));
    let right = (select(Right::ALL.to_vec()), apps, tier);
    let right = right.prop_map(|(right, apps, tier)| GroupRight { group: "staff".into(), right, apps, tier });
    let names = select(vec!["owner", "teammate", "admin", "reviewer", "auditor", "outsider", "token"]);
    (names, prop::collection::vec(right, 0..3)).prop_map(|(name, rights)| match name {
        "token" => token().actor(),
        name => Actor { rights, ..actor(name) },
    })
}

fn any_session() -> impl Strategy<Value = Session> {
    let someone = || select(vec!["owner", "teammate", "reviewer", "outsider"]).prop_map(person);
    let people = (someone(), prop::option::of(someone()), prop::option::of(prop::option::of(someone())));
    let teams = select(vec![vec![], vec!["shop-team"], vec!["other"], vec!["other", "shop-team"]]);
    let place = (select(vec!["shop", "ledger"]), select(vec![Tier::Ground, Tier::Flight]), teams);
    (people, place, any::<bool>()).prop_map(|((requester, approver, review), (app, tier, teams), volume_access)| {
        let mut session = session("owner", tier, Request { volume_access, ..request() });
        session.set_teams(&teams);
        let outcome = |by| ReviewOutcome { by, at: at(9), verdict: Verdict::Justified, note: "Fine".into() };
        Session {
            app: app.into(),
            requester,
            approval: approver.map(|by| Approval { by, at: at(1), note: None, keep_pod: false }),
            review: review.map(|by| crate::session::Review { outcome: by.map(outcome), ..Default::default() }),
            ..session
        }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..seeded() })]

    #[test]
    fn a_scope_holds_exactly_what_its_person_may_see_and_play(actor in any_actor(), session in any_session()) {
        let scope = Scope::of(&actor);
        prop_assert_eq!(scope.may_see(&session), may(&actor, &session, See).is_ok());
        prop_assert_eq!(scope.may_play(&session), may(&actor, &session, Play).is_ok());
    }

    #[test]
    fn rights_only_add_and_never_allow_judging_oneself(actor in any_actor(), session in any_session()) {
        let plain = Actor { rights: Vec::new(), ..actor.clone() };
        for action in ACTIONS {
            prop_assert!(may(&plain, &session, action).is_err() || may(&actor, &session, action).is_ok());
        }
        let own = Session { requester: actor.person.clone(), ..session };
        prop_assert!([Approve, Deny, Action::Review].into_iter().all(|action| may(&actor, &own, action).is_err()));
    }
}
