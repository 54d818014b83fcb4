//! A session whose approval is signed: what the signature covers, and the approver's passkey.

use leptos::prelude::*;
use tower_shared::{approvers::Approver, passkeys::OwnPasskeys, session::Session, statement::SignedStatement};

use crate::{
    pages::signing,
    remote::Remote,
    ui::{self, Call, Icon, Tone},
    webauthn,
};

pub fn card(session: Memo<Session>) -> AnyView {
    let state = Memo::new(move |_| session.with(|session| Some(session.signing.as_ref()?.signed.is_some())));
    ui::dynamic(move || {
        let (is_signed, session) = (state.get(), session.get_untracked());
        let signed = session.signing.as_ref().and_then(|signing| signing.signed.as_ref());
        let statement = signed.map(|signed| signed.statement.clone()).or_else(|| signing::statement(&session));
        let (Some(is_signed), Some(statement)) = (is_signed, statement) else { return ().into_any() };
        let signer = &session.approver().unwrap_or(&session.requester).name;
        let (badge, words) = match is_signed {
            true => (ui::badge(Tone::Ok, Some(Icon::Lock), "Signed"), format!("{signer} signed with a passkey.")),
            false => (ui::badge(Tone::Neutral, None, "Not signed"), "The approver signs with a passkey.".to_owned()),
        };
        let covers = format!("{words} The signature covers the pod, mode, image and length, and:");
        let body = vec![ui::text(covers), signing::facts(&statement, is_signed)];
        ui::card("Signed approval", Some(badge), ui::padded(body.into_any()))
    })
}

/// The viewer's means to sign one request.
#[derive(Clone, Copy)]
pub struct Signer {
    session: Memo<Session>,
    /// Absent while the cluster's list is not known.
    passkeys: Memo<Option<Vec<Approver>>>,
}

impl Signer {
    /// `None` where approvals are not signed.
    pub fn new(session: Memo<Session>) -> Option<Self> {
        let statement = session.with_untracked(signing::statement)?;
        let own = Remote::<OwnPasskeys>::new("/api/v1/me/passkeys");
        let usable = move |own: &OwnPasskeys| {
            let here = own.listed.iter().filter(|one| one.cluster == statement.cluster);
            let here: Vec<_> = here.map(|one| one.approver.clone()).collect();
            (!own.unread.contains(&statement.cluster)).then(|| signing::usable(&here, &statement))
        };
        Some(Self { session, passkeys: Memo::new(move |_| own.with(&usable).flatten()) })
    }

    pub fn why_not(self) -> Option<String> {
        match self.passkeys.with(|passkeys| passkeys.as_ref().map(Vec::is_empty)) {
            None => Some("Waiting for the cluster's list of passkeys.".into()),
            Some(true) => Some("Approving needs a listed passkey.".into()),
            Some(false) => None,
        }
    }

    pub fn notice(self) -> AnyView {
        let app = self.session.with_untracked(|session| session.app.clone());
        let has_none = move || self.passkeys.with(|passkeys| passkeys.as_ref().is_some_and(Vec::is_empty));
        let cause = format!("Approvals are signed here, and you have no passkey listed for {app}.");
        ui::show(has_none, move || signing::no_passkey(cause.clone()))
    }

    /// Call it in the click itself. If nothing is signed, `call` says why and `then` is not called.
    pub fn sign(self, call: Call, then: impl FnOnce(SignedStatement) + 'static) {
        if let (Some(statement), Some(passkeys)) =
            (self.session.with_untracked(signing::statement), self.passkeys.get_untracked())
        {
            call.after(webauthn::sign(statement, passkeys), then);
        }
    }
}
