//! Proof that authorization has happened. An action that takes a permit cannot be called without the check.
//!
//! The steps of [`crate::lifecycle`] need none, since `apply` checks each inside its own transaction.

use std::marker::PhantomData;

use crate::{
    access::{self, Action},
    api::Environment,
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

rights!(See, Approve, Start, Type, Watch, Play, ReadLogs, Download, Invite);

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
    /// `environments` are those of the app that are asked about.
    pub fn new(actor: &Actor, app: &str, environments: &[Environment]) -> Result<Self, Refusal> {
        access::may_see_any(actor, environments)?;
        Ok(Self { actor: actor.clone(), app: app.to_owned() })
    }

    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    pub fn app(&self) -> &str {
        &self.app
    }

    /// Whether it also covers this session. An app's environments and workloads may belong to different teams.
    pub fn covers(&self, session: &Session) -> bool {
        access::may(&self.actor, session, Action::See).is_ok()
    }
}

/// A person may revoke people and manage service tokens.
#[derive(Debug)]
pub struct AdminPermit(Actor);

impl AdminPermit {
    pub fn new(actor: &Actor) -> Result<Self, Refusal> {
        let refusal = || Refusal::forbidden("Only admins can manage people and service tokens.");
        actor.admin.then(|| Self(actor.clone())).ok_or_else(refusal)
    }

    pub fn actor(&self) -> &Actor {
        &self.0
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
        let preview = Environment::unread("dev", "shop");
        let environments = [Environment { team: Some("shop-team".into()), ..preview.clone() }, preview];
        let permit = AppPermit::new(&actor("owner"), "shop", &environments).unwrap();
        let owned = session("admin", Tier::Ground, request());
        assert!(permit.covers(&owned) && !permit.covers(&Session { team: None, ..owned }));
        assert!(AppPermit::new(&actor("outsider"), "shop", &environments).is_err());
        assert!(AppPermit::new(&actor("owner"), "shop", &environments[1..]).is_err());
        assert!(AuditPermit::new(&actor("owner")).is_err() && AuditPermit::new(&actor("auditor")).is_ok());
    }
}
