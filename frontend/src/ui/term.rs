//! Tower's own words, each with what it means, and the two ways in which a screen explains them.

use leptos::prelude::*;
use tower_shared::tier::Tier;

use super::{facts, fold, fresh_id, show, text};

#[derive(Clone, Copy)]
pub struct Term {
    name: &'static str,
    meaning: &'static str,
}

const fn term(name: &'static str, meaning: &'static str) -> Term {
    Term { name, meaning }
}

impl Term {
    pub const GROUND: Self = term("Ground", "An environment where a session needs no approval, such as development.");
    pub const FLIGHT: Self =
        term("Flight", "An environment where a session needs a second person's approval, such as production.");
    pub const COPY: Self =
        term("Copy", "The shell is in a new pod made from the app's. The app runs in it too, and gets no traffic.");
    pub const HELD_COPY: Self = term(
        "Held copy",
        "The shell is in a copy of the pod in which the app does not start. The real pod is not touched.",
    );
    pub const LIVE: Self = term("Live", "The shell is inside the real pod, beside the running app.");
    pub const GLASS: Self = term(
        "Glass broken",
        "Started without approval, in an emergency. Everyone is told, and someone else reviews it afterwards.",
    );
    pub const SENSITIVE: Self = term("Sensitive", "The recording may show secrets, so fewer people can play it.");
    pub const GRANT: Self = term("Grant", "The RoleBinding that lets Tower into one namespace, for one session.");
    pub const RECYCLE: Self =
        term("Recycle", "To delete a pod so that a new one replaces it. Nothing else removes a debug container.");
    pub const BACKSTOP: Self = term("Backstop", "What removes expired grants and copies while Tower is down.");
    pub const SEALED: Self = term("Sealed", "The recording is stored in one piece, and Tower has signed its record.");
    pub const ANCHORED: Self = term(
        "Anchored",
        "The record's signature is in a transparency log: a list outside Tower that can only be added to.",
    );

    /// The words in a row of a list of sessions.
    pub const OF_SESSIONS: &[Self] =
        &[Self::GROUND, Self::FLIGHT, Self::COPY, Self::HELD_COPY, Self::LIVE, Self::GLASS, Self::SENSITIVE];
    pub const OF_CLEANUP: &[Self] = &[Self::GRANT, Self::RECYCLE];
    pub const OF_OPERATION: &[Self] = &[
        Self::GROUND,
        Self::FLIGHT,
        Self::GLASS,
        Self::GRANT,
        Self::RECYCLE,
        Self::BACKSTOP,
        Self::SEALED,
        Self::ANCHORED,
    ];
    pub const OF_EVIDENCE: &[Self] = &[
        term("Recording hash", "The recording is, byte for byte, the one that the signed record names."),
        term("Signature", "Tower's key signed the record of who did what, and it has not changed since."),
        Self::ANCHORED,
        term("Inclusion proof", "That log holds this signature."),
        term("Checkpoint", "The log has signed the state of itself that the proof rests on."),
        term(
            "Signed by",
            "Where approvals are signed: the approver's own passkey signed this session's target and access.",
        ),
        term("Object lock", "The bucket refuses to delete or change the recording until a set date."),
    ];

    pub fn of_tier(tier: Tier) -> Self {
        if tier == Tier::Ground { Self::GROUND } else { Self::FLIGHT }
    }

    /// Makes `shown` a button that says what it means. A screen reader has that as the button's description.
    pub fn explains(self, shown: AnyView) -> AnyView {
        let id = fresh_id();
        view! {
            <button type="button" class="term" title=self.meaning popovertarget=id.clone()>{shown}</button>
            <span class="term-meaning" id=id popover="auto" data-meaning=self.meaning></span>
        }
        .into_any()
    }
}

/// Explains `terms` in one fold, for a list, where a button on each badge would be too many for the Tab key.
pub fn terms(terms: &'static [Term]) -> AnyView {
    let gist = match terms[0].name {
        "Ground" => "Ground needs no approval. Flight needs a second person's.",
        _ => "What the words here mean",
    };
    let opened = RwSignal::new(false);
    let list = move || facts(terms.iter().map(|term| (term.name, text(term.meaning))).collect());
    let fold = fold("Terms", text(gist), false.into(), show(move || opened.get(), list));
    view! { <div class="terms" on:click=move |_| opened.set(true)>{fold}</div> }.into_any()
}
