//! Finds the people whom a requester may invite to watch.

use tower_shared::{
    access,
    lifecycle::Step,
    permit::{Invite, Permit},
    person::Person,
    refusal::Refusal,
};

use super::Error;
use crate::app::App;

pub async fn candidates(app: &App, permit: &Permit<Invite>) -> Result<Vec<Person>, Error> {
    app.people.refresh().await?;
    Ok(access::invitees(permit.session(), &app.people.around(permit.session())))
}

/// The step that invites the person with this key.
pub async fn step(app: &App, permit: &Permit<Invite>, key: &str) -> Result<Step, Error> {
    let invitee = app.people.find(key).await?;
    let invitee = invitee.ok_or_else(|| Refusal::invalid("person", "must be an owner of the app who has signed in"))?;
    Ok(Step::Invite { by: permit.actor().clone(), invitee })
}
