//! Who a notice is for.

use serde::{Deserialize, Serialize};

use super::{NoticeKind, is_unjustified};
use crate::{
    audit::wire_name,
    person::{Actor, Person},
    rights::{Holders, Right},
    session::Session,
};

const EVERYONE: &str = "everyone";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Admin,
    FallbackReviewer,
}

/// Names teams and roles instead of their members, so it also reaches those who have never signed in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Audience {
    pub everyone: bool,
    pub team: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub co_owners: Vec<String>,
    /// Those whom the config's `[[rights]]` make its approvers or its reviewers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub holders: Option<Holders>,
    pub roles: Vec<Role>,
    pub person: Option<Person>,
    /// Left out under any of their accounts, whatever else names them.
    pub except: Option<Person>,
}

impl Audience {
    /// `other_owner_known` says whether Tower knows an owner besides the requester. If not, a review would wait for
    /// its escalation unnoticed, so it goes to admins and the fallback reviewers from the start.
    pub fn of(kind: NoticeKind, session: &Session, other_owner_known: bool) -> Self {
        use NoticeKind::*;
        let requester = Some(session.requester.clone());
        let owners_and = |roles: &[Role]| Self {
            team: session.team.clone(),
            co_owners: session.co_owners.clone(),
            roles: roles.into(),
            ..Self::default()
        };
        let holders = |right| Some(Holders { right, app: session.app.clone(), tier: session.tier });
        match kind {
            GlassBroken => Self { everyone: true, ..Self::default() },
            Approved | Denied | Expired | Cancelled | Ended => Self { person: requester, ..Self::default() },
            Invited => Self { person: session.invited.last().cloned(), ..Self::default() },
            ApprovalNeeded | ApprovalReminded => {
                Self { except: requester, holders: holders(Right::Approve), ..owners_and(&[Role::Admin]) }
            }
            ReviewDue | ReviewReminded if other_owner_known => {
                Self { except: requester, holders: holders(Right::Review), ..owners_and(&[]) }
            }
            ReviewDue | ReviewReminded | ReviewEscalated => Self {
                except: requester,
                holders: holders(Right::Review),
                ..owners_and(&[Role::Admin, Role::FallbackReviewer])
            },
            Reviewed if is_unjustified(session) => Self { person: requester, ..owners_and(&[Role::Admin]) },
            Reviewed | PodLeft => Self { person: requester, ..owners_and(&[]) },
            CleanupAlert => Self { person: requester, ..owners_and(&[Role::Admin]) },
        }
    }

    /// The owning teams that it names.
    pub fn teams(&self) -> Vec<&str> {
        self.team.iter().chain(&self.co_owners).map(String::as_str).collect()
    }

    pub fn includes(&self, actor: &Actor) -> bool {
        let named = self.everyone
            || actor.owns_any(&self.teams())
            || self.holders.as_ref().is_some_and(|holders| holders.include(actor))
            || self.roles.iter().any(|role| role.is_held_by(actor))
            || self.person.as_ref().is_some_and(|person| actor.person.is(person));
        named && self.except.as_ref().is_none_or(|except| actor.person.is_someone_else_than(except))
    }

    /// What to file the notice under. Everyone whom it includes has one of these among [`Self::addresses_of`].
    pub fn addresses(&self) -> Vec<String> {
        let teams: Vec<String> = self.team.iter().chain(&self.co_owners).cloned().collect();
        let mut all = addresses(self.everyone, &teams, self.roles.iter().copied(), self.person.as_ref());
        if let Some(Holders { right, app, .. }) = &self.holders {
            all.extend([None, Some(app.as_str())].map(|app| holders_address(*right, app)));
        }
        all
    }

    pub fn addresses_of(actor: &Actor) -> Vec<String> {
        let roles = [Role::Admin, Role::FallbackReviewer].into_iter().filter(|role| role.is_held_by(actor));
        let mut all = addresses(true, &actor.teams, roles, Some(&actor.person));
        for held in actor.rights.iter().filter(|held| matches!(held.right, Right::Approve | Right::Review)) {
            all.extend(held.each_app().into_iter().map(|app| holders_address(held.right, app)));
        }
        all
    }
}

impl Role {
    fn is_held_by(self, actor: &Actor) -> bool {
        match self {
            Role::Admin => actor.admin,
            Role::FallbackReviewer => actor.fallback_reviewer,
        }
    }

    fn address(self) -> &'static str {
        match self {
            Role::Admin => "role:admin",
            Role::FallbackReviewer => "role:fallback_reviewer",
        }
    }
}

/// `None` is for those who have the right over every app.
fn holders_address(right: Right, app: Option<&str>) -> String {
    format!("right:{}:{}", wire_name(right), app.unwrap_or("*"))
}

fn addresses(
    everyone: bool,
    teams: &[String],
    roles: impl Iterator<Item = Role>,
    person: Option<&Person>,
) -> Vec<String> {
    (everyone.then(|| EVERYONE.to_owned()).into_iter())
        .chain(teams.iter().map(|team| format!("team:{team}")))
        .chain(roles.map(|role| role.address().to_owned()))
        .chain(person.map(|person| format!("person:{}", person.key())))
        .collect()
}
