//! The facts about a session that a database can search by.

use serde::{Deserialize, Serialize};

use super::Phrase;
use crate::{
    access::{Reach, Scope},
    person::Person,
    session::{Session, State, Verdict},
    tier::Tier,
};

/// So many apps of one tier are an alternative each, which an index reads in order. More are one list.
const FEW_APPS: usize = 8;

/// One fact that a session has or lacks. Names and addresses are in lower case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    App(String),
    /// Its app is one of these, of which there is at least one.
    AppAmong(Vec<String>),
    Cluster(String),
    /// Its first owner.
    Team(String),
    /// One of its further owners.
    CoOwner(String),
    RequesterKey(String),
    RequesterEmail(String),
    RequesterName(String),
    /// The requester's name or address contains this.
    RequesterPart(String),
    /// This person is not the requester, under any of their accounts.
    RequesterOtherThan(Person),
    ApproverKey(String),
    /// The approver's name and address, one a line.
    Approver(String),
    /// The approver's name or address contains this.
    ApproverPart(String),
    Tier(Tier),
    State(State),
    GlassBroken(bool),
    Overdue(bool),
    ReviewRequired,
    ReviewDue,
    Review(ReviewState),
    /// This account did a review that was required.
    ReviewerKey(String),
    /// Its recording is sealed, and is sensitive or not.
    Sealed {
        sensitive: bool,
    },
    /// One of its commands or programs matches.
    Ran(Phrase),
    /// Its id is one of these, of which there is at least one.
    Among(Vec<String>),
    /// It meets every condition of one of these.
    AnyOf(Vec<Vec<Condition>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewState {
    /// It has not ended, or it ended with nothing to look at.
    None,
    Unreviewed,
    Justified,
    Unjustified,
}

impl ReviewState {
    pub fn of(session: &Session) -> Self {
        match session.review.as_ref().and_then(|review| review.outcome.as_ref()).map(|outcome| outcome.verdict) {
            Some(Verdict::Justified) => Self::Justified,
            Some(Verdict::Unjustified) => Self::Unjustified,
            None if session.state == State::Ended && (session.had_shell() || session.is_review_due()) => {
                Self::Unreviewed
            }
            None => Self::None,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Unreviewed => "unreviewed",
            Self::Justified => "justified",
            Self::Unjustified => "unjustified",
        }
    }
}

/// A session is in one of `reaches` if it meets every condition of one of these.
pub(super) fn within(reaches: &[Reach]) -> Vec<Vec<Condition>> {
    let mut alternatives: Vec<Vec<Condition>> = Vec::new();
    let mut apps_by_tier = [None, Some(Tier::Ground), Some(Tier::Flight)].map(|tier| (tier, Vec::<String>::new()));
    for reach in reaches.iter().cloned() {
        match reach {
            Reach::All | Reach::Apps { app: None, tier: None } => return vec![Vec::new()],
            Reach::Team(team) => {
                alternatives.extend([vec![Condition::Team(team.clone())], vec![Condition::CoOwner(team)]]);
            }
            Reach::Apps { app: None, tier: Some(tier) } => alternatives.push(vec![Condition::Tier(tier)]),
            Reach::Apps { app: Some(app), tier } => {
                if let Some((_, apps)) = apps_by_tier.iter_mut().find(|(own, _)| *own == tier) {
                    apps.push(app);
                }
            }
            Reach::Requester(key) => alternatives.push(vec![Condition::RequesterKey(key)]),
            Reach::Approver(key) => alternatives.push(vec![Condition::ApproverKey(key)]),
            Reach::ReviewedBy(key) => alternatives.push(vec![Condition::ReviewerKey(key)]),
            Reach::Reviewable => alternatives.push(vec![Condition::ReviewRequired]),
        }
    }
    for (tier, apps) in apps_by_tier {
        let named: Vec<Condition> = if apps.len() > FEW_APPS {
            vec![Condition::AppAmong(apps)]
        } else {
            apps.into_iter().map(Condition::App).collect()
        };
        for apps in named {
            alternatives.push([apps].into_iter().chain(tier.map(Condition::Tier)).collect());
        }
    }
    alternatives
}

/// [`Scope::may_play`] for a session that they may see, once its recording is sealed.
pub(super) fn playable(scope: &Scope) -> Condition {
    let sensitive = || Condition::Sealed { sensitive: true };
    Condition::AnyOf(vec![
        vec![Condition::Sealed { sensitive: false }],
        vec![sensitive(), Condition::AnyOf(within(&scope.play_sensitive))],
        vec![
            sensitive(),
            Condition::ReviewDue,
            Condition::AnyOf(within(&scope.review)),
            Condition::RequesterOtherThan(scope.person.clone()),
        ],
    ])
}
