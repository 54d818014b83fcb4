//! What waits for whom.

use std::collections::HashSet;

use crate::{
    access::{self, Action},
    api::{Banner, Queue, SessionView},
    person::Actor,
    session::{Session, State},
};

/// Whether its view says anything of the people who could act on it.
pub fn names_people(session: &Session) -> bool {
    session.state == State::Requested || session.is_review_due()
}

/// `known` has those whom Tower knows, from sign-ins and from the catalog, who could act on the session.
pub fn view(session: Session, known: &[Actor]) -> SessionView {
    let may = |actor: &Actor, action| access::may(actor, &session, action).is_ok();
    // Two accounts with one address are one person.
    let mut named = HashSet::new();
    let candidates = known.iter().filter(|actor| session.state == State::Requested && may(actor, Action::Approve));
    let people = candidates.filter(|actor| named.insert(actor.person.email_key().ok_or_else(|| actor.person.key())));
    let mut approvers: Vec<String> = people.map(|actor| actor.person.name.clone()).collect();
    approvers.sort();
    let no_one_else_can_review = session.is_review_due() && !known.iter().any(|actor| may(actor, Action::Review));
    SessionView { session, approvers, no_one_else_can_review }
}

/// Sorts the sessions that are open or due for review, and leaves out those that `actor` may not see.
pub fn for_actor(actor: &Actor, sessions: Vec<Session>, known: &[Actor]) -> Queue {
    for_actor_with(actor, sessions, |session| view(session, known))
}

/// The same, where `view` finds the people for each session that is listed.
pub fn for_actor_with(actor: &Actor, sessions: Vec<Session>, view: impl Fn(Session) -> SessionView) -> Queue {
    let mut queue = Queue::default();
    for session in sessions {
        let may = |action| access::may(actor, &session, action).is_ok();
        if session.glass_broken && session.state != State::Ended {
            queue.banners.push(banner(&session, may(Action::See)));
        }
        let own = actor.person.is(&session.requester);
        let list = match session.state {
            State::Requested if may(Action::Approve) => &mut queue.to_approve,
            State::Requested if own => &mut queue.waiting,
            State::Approved if own && session.needs_approval() => &mut queue.to_start,
            State::Approved if session.needs_approval() && may(Action::End) => &mut queue.approved,
            State::Starting | State::Active if may(Action::See) => &mut queue.running,
            State::Ended if session.is_review_due() && (own || may(Action::Review)) => &mut queue.to_review,
            _ => continue,
        };
        list.push(view(session));
    }
    queue
}

/// How many of the queue's sessions wait for `actor` to approve, start or review them.
pub fn waiting_for(actor: &Actor, queue: &Queue) -> usize {
    let reviews = queue.to_review.iter().filter(|view| access::may(actor, &view.session, Action::Review).is_ok());
    queue.to_approve.len() + queue.to_start.len() + reviews.count()
}

fn banner(session: &Session, visible: bool) -> Banner {
    Banner {
        id: session.id.clone(),
        requester: session.requester.name.clone(),
        app: session.app.clone(),
        env: session.env.clone(),
        since: session.requested_at,
        visible,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        fixtures::{actor, at, request, session},
        lifecycle::{self, Step},
        limits::Times,
        request::Request,
        tier::Tier,
    };

    fn glass_broken() -> Session {
        session("admin", Tier::Flight, Request { glass_broken: true, ..request() })
    }

    #[test]
    fn a_request_waits_for_its_requester_and_is_offered_to_the_others_in_charge() {
        let places = |name| {
            let queue = for_actor(&actor(name), vec![session("owner", Tier::Flight, request())], &[]);
            (queue.waiting.len(), queue.to_approve.len())
        };
        assert_eq!(["owner", "teammate", "admin", "auditor"].map(places), [(1, 0), (0, 1), (0, 1), (0, 0)]);
    }

    #[test]
    fn an_approved_request_stays_in_the_queue_of_those_who_may_cancel_it() {
        let mut approved = session("owner", Tier::Flight, request());
        let approve = Step::Approve { by: actor("teammate"), note: None, keep_pod: false };
        lifecycle::apply(&mut approved, approve, &Times::default(), at(1)).unwrap();
        let places = |name| {
            let queue = for_actor(&actor(name), vec![approved.clone()], &[]);
            (queue.to_start.len(), queue.approved.len(), waiting_for(&actor(name), &queue))
        };
        assert_eq!(["owner", "teammate", "admin", "auditor"].map(places), [(1, 0, 1), (0, 1, 0), (0, 1, 0), (0, 0, 0)]);
    }

    #[test]
    fn a_due_review_waits_for_its_reviewers_and_not_for_its_requester() {
        let mut ended = glass_broken();
        lifecycle::apply(&mut ended, Step::End { by: actor("admin"), note: None }, &Times::default(), at(1)).unwrap();
        let count = |name| waiting_for(&actor(name), &for_actor(&actor(name), vec![ended.clone()], &[]));
        assert_eq!(["admin", "owner", "reviewer", "auditor"].map(count), [0, 1, 1, 0]);
    }

    #[test]
    fn approvers_are_named_once_and_never_include_the_requester() {
        let mut second_account = actor("teammate");
        second_account.person.subject = "another".into();
        let known = [actor("teammate"), second_account, actor("owner"), actor("admin"), actor("outsider")];
        assert_eq!(view(session("owner", Tier::Flight, request()), &known).approvers, ["admin", "teammate"]);
    }

    #[test]
    fn everyone_gets_the_banner_and_only_some_the_record() {
        let visible = |name| for_actor(&actor(name), vec![glass_broken()], &[]).banners[0].visible;
        assert_eq!(["outsider", "owner"].map(visible), [false, true]);
    }

    #[test]
    fn a_review_that_nobody_can_do_says_so() {
        let mut ended = glass_broken();
        lifecycle::apply(&mut ended, Step::End { by: actor("admin"), note: None }, &Times::default(), at(1)).unwrap();
        let stuck = |known: &[Actor]| {
            let queue = for_actor(&actor("admin"), vec![ended.clone()], known);
            assert_eq!(queue.banners, []);
            queue.to_review[0].no_one_else_can_review
        };
        assert!(stuck(&[actor("admin"), actor("auditor")]));
        assert!(!stuck(&[actor("admin"), actor("reviewer")]));
    }
}
