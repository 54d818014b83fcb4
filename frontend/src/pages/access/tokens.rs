//! For admins: the service tokens, and the form that makes one.

use leptos::prelude::*;
use tower_shared::service_token::{CreatedToken, NewToken, ServiceToken, TokenScope};

use super::{head, hint, row, strong};
use crate::{
    api, clock,
    remote::Remote,
    ui::{self, Button, Call, Choice, Field, Tone, time},
};

const DAYS: [u32; 3] = [30, 90, 365];

pub fn page() -> AnyView {
    let (created, chosen) = (RwSignal::new(None::<CreatedToken>), RwSignal::new(None::<ServiceToken>));
    let body = Remote::<Vec<ServiceToken>>::new("/api/v1/tokens").view(move |tokens| {
        let none = || ui::empty("No service tokens", "Make one for each program that reads from Tower.");
        let list = vec![
            ui::rows(ui::keyed(tokens, |token| token.id.clone(), move |one| token(one, chosen))),
            ui::show(move || tokens.with(Vec::is_empty), none),
        ];
        ui::columns(vec![ui::card("Tokens", None, list.into_any())], vec![ui::card("New token", None, form(created))])
    });
    let (created_id, chosen_id) =
        (move || created.get().map(|one| one.token.id), move || chosen.get().map(|one| one.id));
    ui::stack(vec![
        head(
            "Service tokens",
            "A token lets a program, such as a SIEM, read the audit log or the history. It changes nothing.",
        ),
        body,
        ui::remount(created_id, move |_| created.get().map(|one| secret(one, created)).into_any()),
        ui::remount(chosen_id, move |_| chosen.get().map(|one| confirm(one, chosen)).into_any()),
    ])
}

fn token(token: &ServiceToken, chosen: RwSignal<Option<ServiceToken>>) -> AnyView {
    let (expires_at, this) = (token.expires_at, token.clone());
    let expired =
        ui::show(move || clock::now() >= expires_at, || ui::badge(Tone::Warn, Some(Tone::Warn.icon()), "Expired"));
    let used = token.last_used_at.map_or_else(|| ui::text("never"), time::ago);
    let lines = vec![
        hint(vec![ui::text(format!("Reads the {} until ", token.scopes_in_words())), time::moment(expires_at)]),
        hint(vec![
            ui::text(format!("Made by {}, ", token.created_by.name)),
            time::ago(token.created_at),
            ui::text(". Last used: "),
            used,
        ]),
    ];
    row(
        vec![strong(&token.name), expired],
        lines,
        Button::new("Revoke").on_click(move || chosen.set(Some(this.clone()))),
    )
}

fn form(created: RwSignal<Option<CreatedToken>>) -> AnyView {
    let (name, days, call) = (RwSignal::new(String::new()), RwSignal::new(DAYS[1]), Call::default());
    let (audit_log, history) = (RwSignal::new(true), RwSignal::new(false));
    let send = Callback::new(move |()| {
        let ticked = [(audit_log, TokenScope::AuditLog), (history, TokenScope::History)];
        let scopes = ticked.into_iter().filter_map(|(ticked, scope)| ticked.get_untracked().then_some(scope)).collect();
        let asked = NewToken { name: name.get_untracked(), scopes, days: days.get_untracked() };
        call.post("/api/v1/tokens".into(), &asked, move |answer| match api::parse(answer) {
            Ok(token) => {
                name.set(String::new());
                created.set(Some(token));
            }
            Err(failure) => call.fail(failure),
        });
    });
    let scopes = vec![
        Choice::new("Audit log", "Every entry.").checkbox(audit_log),
        Choice::new("History", "Every session's record, and no recording.").checkbox(history),
    ];
    let parts = vec![
        Field::new("Name", name).placeholder("What will use it").checked_by(call, "name").line("text"),
        Choice::list("Reads", scopes),
        Choice::tiles(
            "Days until it expires",
            days,
            DAYS.map(|days| (days, Choice::new(&days.to_string(), ""))).into(),
        ),
        call.problem(),
        ui::row(vec![Button::new("Make token").style("primary").during(call).submit()]),
    ];
    ui::form("card-body stack", send, parts)
}

fn secret(CreatedToken { token, secret }: CreatedToken, created: RwSignal<Option<CreatedToken>>) -> AnyView {
    let parts = vec![
        ui::notice(Tone::Warn, ui::text("Copy it now. Tower keeps only its hash, and can't show it again.")),
        ui::group("secret", vec![ui::code(&secret)]),
        ui::hint("The program sends it in the header Authorization, after the word Bearer."),
        ui::row(vec![ui::copy_button("Copy token", secret), Button::new("Done").on_click(move || created.set(None))]),
    ];
    let dismiss = Callback::new(move |()| created.set(None));
    ui::dialog("confirm", format!("Token {}", token.name), ().into_any(), dismiss, ui::padded(parts.into_any()))
}

fn confirm(token: ServiceToken, chosen: RwSignal<Option<ServiceToken>>) -> AnyView {
    let (call, route) = (Call::default(), format!("/api/v1/tokens/{}/revoke", token.id));
    let send = Callback::new(move |()| call.post(route.clone(), &serde_json::json!({}), move |_| chosen.set(None)));
    let parts = vec![
        ui::hint("Whatever uses it is refused from now on. This can't be undone."),
        call.problem(),
        ui::row(vec![Button::new("Revoke token").style("primary danger").during(call).submit()]),
    ];
    let dismiss = Callback::new(move |()| chosen.set(None));
    ui::dialog(
        "confirm",
        format!("Revoke {}", token.name),
        ().into_any(),
        dismiss,
        ui::form("card-body stack", send, parts),
    )
}
