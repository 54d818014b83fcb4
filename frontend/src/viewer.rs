//! Who is looking, and what the shared rules let them do.

use std::sync::OnceLock;

use leptos::prelude::*;
use tower_shared::{
    access::{self, Action},
    api::Me,
    lifecycle,
    person::Person,
    session::Session,
};

use crate::{api::Failure, clock};

static ME: OnceLock<Me> = OnceLock::new();

pub fn set(me: Me) {
    let _ = ME.set(me);
}

pub fn me() -> &'static Me {
    ME.get().expect("pages are mounted only after sign-in")
}

pub fn is(person: &Person) -> bool {
    me().actor.person.is(person)
}

/// Whether the viewer has this right, whatever state the session is in.
pub fn may(session: &Session, action: Action) -> bool {
    access::may(&me().actor, session, action).is_ok()
}

/// Why the viewer can't do this right now.
pub fn why_not(session: Memo<Session>, action: Action) -> Memo<Option<String>> {
    Memo::new(move |_| {
        let refusal = session.with(|session| lifecycle::check(&me().actor, session, action, clock::now())).err();
        refusal.map(|refusal| Failure::from(refusal).detail)
    })
}
