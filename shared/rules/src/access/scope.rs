//! The sessions that a person may see and play, in a form that a database can search by.

use super::sees_everything;
use crate::{
    person::{Actor, Person},
    rights::Right,
    session::Session,
    tier::Tier,
};

/// Some of the sessions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    All,
    /// Those that this team owns, alone or with others.
    Team(String),
    /// `None` is any app, or either tier.
    Apps {
        app: Option<String>,
        tier: Option<Tier>,
    },
    /// By [`Person::key`], as are the next two.
    Requester(String),
    Approver(String),
    ReviewedBy(String),
    /// Those that require a review, due or done.
    Reviewable,
}

impl Reach {
    pub fn contains(&self, session: &Session) -> bool {
        let is = |person: Option<&Person>, key: &String| person.is_some_and(|person| person.key() == *key);
        let outcome = session.required_review().and_then(|review| review.outcome.as_ref());
        match self {
            Self::All => true,
            Self::Team(team) => session.teams().contains(&team.as_str()),
            Self::Apps { app, tier } => {
                app.as_ref().is_none_or(|app| *app == session.app) && tier.is_none_or(|tier| tier == session.tier)
            }
            Self::Requester(key) => is(Some(&session.requester), key),
            Self::Approver(key) => is(session.approver(), key),
            Self::ReviewedBy(key) => is(outcome.map(|outcome| &outcome.by), key),
            Self::Reviewable => session.required_review().is_some(),
        }
    }
}

/// A session is in a list if any of its entries contains it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scope {
    pub person: Person,
    pub see: Vec<Reach>,
    /// Whether they play anything. A service token does not.
    pub plays: bool,
    /// Where they play a sensitive recording.
    pub play_sensitive: Vec<Reach>,
    /// Where they could review someone else's session, and so play it while its review is due.
    pub review: Vec<Reach>,
}

impl Scope {
    pub fn of(actor: &Actor) -> Self {
        let key = actor.person.key();
        let teams = || actor.teams.iter().filter(|team| !team.is_empty()).cloned().map(Reach::Team);
        let reviewable = || actor.fallback_reviewer.then_some(Reach::Reviewable);
        let own = Reach::Requester(key.clone());
        let see = teams().chain(reviewable()).chain(given(actor, Right::shows_sessions)).chain([own.clone()]);
        let took_part = [own, Reach::Approver(key.clone()), Reach::ReviewedBy(key)];
        let play_sensitive = given(actor, |right| right == Right::PlaySensitive).chain(took_part);
        let review = teams().chain(reviewable()).chain(given(actor, |right| right == Right::Review));
        Self {
            person: actor.person.clone(),
            see: simplified(sees_everything(actor), see),
            plays: !actor.person.is_service(),
            play_sensitive: simplified(actor.admin, play_sensitive),
            review: simplified(actor.admin, review),
        }
    }

    /// The same as [`super::Action::See`].
    pub fn may_see(&self, session: &Session) -> bool {
        is_in(&self.see, session)
    }

    /// The same as [`super::Action::Play`].
    pub fn may_play(&self, session: &Session) -> bool {
        let could_review = session.is_review_due()
            && is_in(&self.review, session)
            && self.person.is_someone_else_than(&session.requester);
        let open = if session.is_sensitive() {
            is_in(&self.play_sensitive, session) || could_review
        } else {
            self.may_see(session)
        };
        self.plays && open
    }
}

fn is_in(list: &[Reach], session: &Session) -> bool {
    list.iter().any(|reach| reach.contains(session))
}

fn given(actor: &Actor, wanted: fn(Right) -> bool) -> impl Iterator<Item = Reach> {
    actor.rights.iter().filter(move |held| wanted(held.right)).flat_map(|held| {
        held.each_app().into_iter().map(|app| match (app, held.tier) {
            (None, None) => Reach::All,
            (app, tier) => Reach::Apps { app: app.map(String::from), tier },
        })
    })
}

/// Each entry once, and [`Reach::All`] alone. Each one costs a search a query.
fn simplified(all: bool, reaches: impl Iterator<Item = Reach>) -> Vec<Reach> {
    let mut list = Vec::new();
    for reach in reaches {
        if all || reach == Reach::All {
            return vec![Reach::All];
        }
        if matches!(reach, Reach::Team(_)) || !list.contains(&reach) {
            list.push(reach);
        }
    }
    if all { vec![Reach::All] } else { list }
}
