//! A write to the gateway, as a form or a button sees it.

use leptos::{prelude::*, task::spawn_local};
use serde::Serialize;
use tower_shared::{access::Action, api::ActionBody, session::Session};

use super::{Tone, notice, text};
use crate::{
    api::{self, Failure},
    urls,
};

/// Whether one is under way, and why the last one failed.
#[derive(Clone, Copy, Default)]
pub struct Call {
    busy: RwSignal<bool>,
    failure: RwSignal<Option<Failure>>,
}

impl Call {
    pub fn is_busy(self) -> bool {
        self.busy.get()
    }

    pub fn fail(self, failure: Failure) {
        self.failure.try_set(Some(failure));
    }

    pub fn failure(self) -> Option<Failure> {
        self.failure.get()
    }

    pub fn forget_failure(self) {
        self.failure.try_set(None);
    }

    /// Calls `done` with the answer, unless the view has gone by then.
    pub fn post(self, path: String, body: &impl Serialize, done: impl FnOnce(&str) + 'static) {
        let if_still_here = move |answer: &str| {
            if !self.busy.is_disposed() {
                done(answer);
            }
        };
        self.send(path, api::json(body), Box::new(if_still_here));
    }

    /// Takes a step on a session. The step often replaces the view that took it, so `done` is called all the same.
    pub fn act(self, session: Memo<Session>, action: Action, body: &ActionBody, done: impl FnOnce() + 'static) {
        let path = session.with_untracked(|session| urls::session_action(&session.id, action.as_str()));
        self.send(path, api::json(body), Box::new(|_| done()));
    }

    /// Is busy until the browser has done `work`, which comes before the write. `then` is called if the view is still there.
    pub fn after<T>(self, work: impl Future<Output = Result<T, Failure>> + 'static, then: impl FnOnce(T) + 'static) {
        self.busy.set(true);
        self.failure.set(None);
        spawn_local(async move {
            let done = work.await;
            self.busy.try_set(false);
            match done {
                Ok(value) if !self.busy.is_disposed() => then(value),
                Ok(_) => {}
                Err(failure) => self.fail(failure),
            }
        });
    }

    fn send(self, path: String, body: String, done: Box<dyn FnOnce(&str)>) {
        if self.busy.get_untracked() {
            return;
        }
        self.busy.set(true);
        self.failure.set(None);
        spawn_local(async move {
            let answer = api::post(&path, body).await;
            self.busy.try_set(false);
            match answer {
                Ok(body) => done(&body),
                Err(failure) => self.fail(failure),
            }
        });
    }

    pub fn problem(self) -> AnyView {
        (move || self.failure.get().map(|failure| notice(Tone::Danger, text(failure.detail)))).into_any()
    }

    pub(super) fn failed_on(self, field: &str) -> bool {
        self.failure.with(|failure| failure.as_ref().is_some_and(|failure| failure.field.as_deref() == Some(field)))
    }
}
