//! Makes a passkey and gives the lines that list it, beside the viewer's passkeys that are listed already.

use std::collections::BTreeSet;

use leptos::prelude::*;
use tower_shared::{
    access,
    approvers::Approver,
    passkeys::{self, ListedPasskey, OwnPasskeys},
    rights::Right,
};

use crate::{
    api::Failure,
    preference,
    remote::Remote,
    ui::{self, Button, Call, Choice, Field, Head, Icon, Tone},
    urls, viewer, webauthn,
};

pub fn page() -> AnyView {
    let summary = "Where approvals are signed, you approve with a passkey that the cluster lists as yours.";
    let body = Remote::<OwnPasskeys>::new("/api/v1/me/passkeys").view(|own| {
        let side = vec![
            ui::card("Your listed passkeys", None, ui::dynamic(move || own.with(listed))),
            ui::card("Where approvals are signed", None, ui::dynamic(move || own.with(environments))),
        ];
        ui::columns(vec![ui::card("New passkey", None, ui::padded(new_passkey(own)))], side)
    });
    ui::stack(vec![Head::titled("Passkeys", summary).view(), body])
}

fn new_passkey(own: Memo<OwnPasskeys>) -> AnyView {
    let actor = &viewer::me().actor;
    // A browser shows the public key only once, so it is kept over a reload: the id, the key and whose they are.
    let remembered = preference::remembered("passkey");
    let made = Memo::new(move |_| {
        let remembered = remembered.get();
        let (id, key) = remembered.strip_suffix(&format!(" {}", actor.person.key()))?.split_once(' ')?;
        Some((id.to_owned(), key.to_owned()))
    });
    let call = Call::default();
    let make = move || {
        call.after(webauthn::create(&actor.person), move |(id, key)| {
            remembered.set(format!("{id} {key} {}", actor.person.key()));
        });
    };
    let label = Signal::derive(move || if made.get().is_some() { "Make another" } else { "Make a passkey" }.to_owned());
    let style = Signal::derive(move || if made.get().is_some() { "" } else { "primary" });
    let how = "The private key stays with your device or password manager. Tower stores nothing: it gives you \
        lines with the public key, for the cluster's policies chart.";
    vec![
        ui::text(how),
        call.problem(),
        ui::row(vec![Button::changing(label, style).icon(Icon::Lock).during(call).on_click(make)]),
        ui::show(move || made.with(Option::is_some), move || lines(own, made)),
    ]
    .into_any()
}

fn lines(own: Memo<OwnPasskeys>, made: Memo<Option<(String, String)>>) -> AnyView {
    let actor = &viewer::me().actor;
    let with_right = |right| {
        let environments = own.get().environments.into_iter();
        BTreeSet::from_iter(environments.filter(|one| access::has(actor, right, &one.resource())).map(|one| one.app))
    };
    let (to_approve, to_break) = (with_right(Right::Approve), with_right(Right::BreakGlass));
    let apps = RwSignal::new(Vec::from_iter(to_approve.union(&to_break).cloned()).join(", "));
    let break_glass = RwSignal::new(actor.admin || !to_break.is_empty());
    let text = move || {
        let (credential_id, public_key) = made.get().unwrap_or_default();
        let approver = passkeys::apps_in(&apps.read()).map(|apps| Approver {
            name: actor.person.name.clone(),
            account: actor.person.key(),
            email: actor.person.email_key().unwrap_or_default(),
            credential_id,
            public_key,
            origin: webauthn::origin(),
            apps,
            break_glass: break_glass.get(),
        });
        match approver.map(|approver| passkeys::chart_lines(&approver)) {
            Ok(lines) => {
                let text =
                    view! { <pre class="lines" role="group" aria-label="Lines for the chart">{lines.clone()}</pre> };
                ui::stack(vec![text.into_any(), ui::row(vec![ui::copy_button("Copy the lines", lines)])])
            }
            Err(refusal) => ui::notice(Tone::Warn, ui::text(Failure::from(refusal).detail)),
        }
    };
    let is_listed = Memo::new(move |_| {
        let key = made.get().unwrap_or_default().1;
        own.with(|own| own.listed.iter().any(|one| one.approver.public_key == key))
    });
    let next = move || match is_listed.get() {
        true => ui::notice(Tone::Ok, ui::text("This passkey is listed, so you can sign with it.")),
        false => {
            let parts = vec![
                ui::text("Not listed yet. Add these lines under "),
                ui::code("signedApprovals.approvers"),
                ui::text(" in the values of the cluster's policies chart, by pull request."),
            ];
            ui::notice(Tone::Info, parts.into_any())
        }
    };
    ui::stack(vec![
        view! { <div role="status">{ui::dynamic(next)}</div> }.into_any(),
        Field::new("Apps that it may sign for", apps).placeholder("Names with commas, or * for all").line("text"),
        Choice::new("It may break the glass", "You also need that right in Tower.").checkbox(break_glass),
        ui::dynamic(text),
    ])
}

fn listed(own: &OwnPasskeys) -> AnyView {
    let item = |ListedPasskey { cluster, approver }: &ListedPasskey| {
        let apps = approver.apps.join(", ").replace('*', "every app");
        let glass = if approver.break_glass { ", and breaks the glass" } else { "" };
        let elsewhere = (approver.origin != webauthn::origin())
            .then(|| ui::hint(format!("It was made at {}, so it does not work here.", approver.origin)));
        // Every P-256 key starts alike.
        let end = approver.public_key.get(approver.public_key.len().saturating_sub(12)..).unwrap_or_default();
        let key = ui::group("hint", vec![ui::text("Its public key ends in "), ui::code(end)]);
        let lines = vec![ui::text(format!("On {cluster}, signs for {apps}{glass}")), key, elsewhere.into_any()];
        ui::item("access-row", vec![ui::group("lines", lines)])
    };
    let unread = (!own.unread.is_empty()).then(|| {
        ui::padded(ui::notice(Tone::Warn, ui::text(format!("Not read: the list of {}.", own.unread.join(", ")))))
    });
    let list = match own.listed.is_empty() {
        true => ui::empty("None yet", "A passkey appears here once a cluster's chart has its lines."),
        false => ui::rows(own.listed.iter().map(item).collect::<Vec<_>>().into_any()),
    };
    (list, unread).into_any()
}

fn environments(own: &OwnPasskeys) -> AnyView {
    if own.environments.is_empty() {
        return ui::empty("Nowhere", "An operator chooses these namespaces in the policies chart.");
    }
    let links = own.environments.iter().map(|one| {
        ui::item(
            "",
            vec![ui::link(urls::environment(&one.cluster, &one.namespace), &format!("{} / {}", one.app, one.env))],
        )
    });
    ui::rows(links.collect::<Vec<_>>().into_any())
}
