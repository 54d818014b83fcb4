//! Proof that authorization has happened. An action that takes a permit cannot be called without the check.
//!
//! The steps of [`crate::lifecycle`] need none, since `apply` checks each inside its own transaction.

use std::marker::PhantomData;

use crate::{
    access::{self, Action},
    lifecycle,
    person::Actor,
    refusal::Refusal,
    session::Session,
    time::Time,
};

/// An [`Action`] as a type, so that a permit for one action cannot be passed to another.
pub trait Right {
    const ACTION: Action;
}

macro_rules! rights {
    ($($name:ident),*) => {$(
        #[doc = concat!("The right to [`Action::", stringify!($name), "`].")]
        #[derive(Debug)]
        pub struct $name;

        impl Right for $name {
            const ACTION: Action = Action::$name;
        }
    )*};
}

rights!(See, Start, Type, Watch, Play, ReadLogs, Download, Invite);

/// A person may do `R` to a session, as the session stood when the permit was made.
#[derive(Debug)]
pub struct Permit<R> {
    actor: Actor,
    session: Session,
    right: PhantomData<R>,
}

impl<R: Right> Permit<R> {
    pub fn new(actor: &Actor, session: &Session, now: Time) -> Result<Self, Refusal> {
        lifecycle::check(actor, session, R::ACTION, now)?;
        Ok(Self { actor: actor.clone(), session: session.clone(), right: PhantomData })
    }

    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    pub fn session(&self) -> &Session {
        &self.session
    }
}

/// A person may see an app's pods and activity.
#[derive(Debug)]
pub struct AppPermit {
    actor: Actor,
    app: String,
}

impl AppPermit {
    /// `team` is the team that owns the app.
    pub fn new(actor: &Actor, app: &str, team: Option<&str>) -> Result<Self, Refusal> {
        access::may_see_app(actor, team)?;
        Ok(Self { actor: actor.clone(), app: app.to_owned() })
    }

    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    pub fn app(&self) -> &str {
        &self.app
    }

    /// Whether it also covers a part of the app that `team` owns. An app's environments may belong to different teams.
    pub fn covers(&self, team: Option<&str>) -> bool {
        access::may_see_app(&self.actor, team).is_ok()
    }
}

/// A person may read the whole audit log.
#[derive(Debug)]
pub struct AuditPermit(());

impl AuditPermit {
    pub fn new(actor: &Actor) -> Result<Self, Refusal> {
        let refusal = || Refusal::forbidden("Only admins and auditors can read the audit log.");
        access::sees_everything(actor).then_some(Self(())).ok_or_else(refusal)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        fixtures::{actor, at, request, session},
        tier::Tier,
    };

    #[test]
    fn a_permit_needs_the_right_the_state_and_the_time() {
        let ready = session("owner", Tier::Ground, request());
        assert_eq!(Permit::<Start>::new(&actor("owner"), &ready, at(1)).unwrap().session(), &ready);
        assert!(matches!(Permit::<Start>::new(&actor("teammate"), &ready, at(1)), Err(Refusal::Forbidden(_))));
        assert!(matches!(Permit::<Type>::new(&actor("owner"), &ready, at(1)), Err(Refusal::Conflict(_))));
        assert!(matches!(Permit::<Start>::new(&actor("owner"), &ready, at(600)), Err(Refusal::Conflict(_))));
    }

    #[test]
    fn an_owners_permit_covers_their_team_alone_and_not_the_audit_log() {
        let permit = AppPermit::new(&actor("owner"), "shop", Some("shop-team")).unwrap();
        assert!(permit.covers(Some("shop-team")) && !permit.covers(Some("other")) && !permit.covers(None));
        assert!(AppPermit::new(&actor("outsider"), "shop", Some("shop-team")).is_err());
        assert!(AuditPermit::new(&actor("owner")).is_err() && AuditPermit::new(&actor("auditor")).is_ok());
    }
}
