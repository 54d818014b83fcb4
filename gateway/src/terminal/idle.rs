//! Puts off the idle limit while one command runs. That takes effect only once it is in the audit log.

use tower_shared::{
    audit::{ClientKind, Draft},
    terminal::FromGateway,
    wire::Feature,
};

use super::task::SessionTask;
use crate::db;

impl SessionTask {
    pub(super) fn request_idle_postponement(&mut self, client: Option<ClientKind>) {
        match self.driver.foreground() {
            _ if self.limits.is_idle_postponed() || !self.idle_audit.is_empty() => {}
            Some(command) => {
                let (db, draft) = (self.context.db.clone(), Draft::idle_postponed(&self.session).via(client));
                self.idle_audit.spawn(async move { db.audit(draft).await.map(|()| command) });
            }
            None if self.driver.supports(Feature::Foreground) == Some(false) => self.tell_requester(
                "This debug image can't tell when a command is running. Putting off the idle limit needs a newer one.",
            ),
            None => self.tell_requester("No command is running. The idle limit can be put off only while one is."),
        }
    }

    pub(super) fn finish_idle_postponement(&mut self, audited: db::Result<u64>) {
        match audited {
            Ok(command) => self.limits.postpone_idle(command),
            Err(error) => {
                tracing::warn!(session = self.session.id, %error, "could not audit a postponed idle limit");
                self.tell_requester("The idle limit was not put off, because that could not be audited. Try again.");
            }
        }
    }

    fn tell_requester(&self, message: &str) {
        self.viewers.tell_requester(FromGateway::Notice { message: message.into() });
    }
}
