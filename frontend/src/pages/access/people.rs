//! For admins: everyone who has signed in, to revoke or restore.

use leptos::prelude::*;
use tower_shared::revocation::{Account, Accounts, PersonBody, Revoked};

use super::{head, hint, row, strong};
use crate::{
    api,
    pages::summary,
    remote::Remote,
    ui::{self, Button, Call, Field, Tone, time},
    urls, viewer,
};

const REVOKING: &str = "Within seconds this ends their sign-ins, requests, shells and watches, the approvals of theirs that \
    are not used yet, and the service tokens that they made. It covers every account with their address, and they stay out \
    until an admin restores them.";
const RESTORING: &str =
    "They can sign in again, with the rights that their groups give. Nothing that was ended comes back.";

pub fn page() -> AnyView {
    let (search, outcome) = (RwSignal::new(String::new()), RwSignal::new(None::<String>));
    let chosen = RwSignal::new(None::<Account>);
    let route = move || format!("/api/v1/people?search={}", urls::encode(search.read().trim()));
    let lists = Remote::<Accounts>::following(route).view(move |accounts| {
        let list = move |people: Memo<Vec<Account>>| {
            ui::rows(ui::keyed(people, |one| one.person.key(), move |one| account(one, chosen)))
        };
        let active = Memo::new(move |_| accounts.get().active);
        let revoked = Memo::new(move |_| accounts.get().revoked);
        let none = || ui::empty("Nobody matches", "Tower knows only those who have signed in.");
        let with_access = vec![list(active), ui::show(move || active.with(Vec::is_empty), none)];
        ui::stack(vec![
            ui::show(move || accounts.read().more, || ui::hint("These are the latest 50. Search to find the others.")),
            ui::card("With access", None, with_access.into_any()),
            ui::show(move || !revoked.with(Vec::is_empty), move || ui::card("Revoked", None, list(revoked))),
        ])
    });
    let said = ui::dynamic(move || outcome.get().map(|said| ui::notice(Tone::Ok, ui::text(said))).into_any());
    let key = move || chosen.with(|chosen| chosen.as_ref().map(|one| one.person.key()));
    ui::stack(vec![
        head("People", "Everyone who has signed in. Revoke someone who has left, or whose account is in doubt."),
        ui::row(vec![ui::group("filter wide", vec![Field::new("Find a person", search).line("search")])]),
        view! { <div class="outcome" role="status">{said}</div> }.into_any(),
        lists,
        ui::remount(key, move |_| chosen.get().map(|one| confirm(one, chosen, outcome)).into_any()),
    ])
}

fn account(account: &Account, chosen: RwSignal<Option<Account>>) -> AnyView {
    let Account { person, signed_in_at, revocation } = account;
    let address = ui::hint(person.email.as_ref().unwrap_or(&person.subject));
    let lines = match revocation {
        Some(revoked) => vec![
            hint(vec![ui::text(format!("Revoked by {}, ", revoked.by.name)), time::ago(revoked.at)]),
            ui::written(&revoked.reason),
        ],
        None => vec![hint(vec![ui::text("Last signed in "), time::ago(*signed_in_at)])],
    };
    let this = account.clone();
    let button = match person.is_someone_else_than(&viewer::me().actor.person) {
        true => Button::new(if revocation.is_some() { "Restore" } else { "Revoke" })
            .on_click(move || chosen.set(Some(this.clone()))),
        false => ui::badge(Tone::Neutral, None, "You"),
    };
    row(vec![strong(&person.name), address], lines, button)
}

fn confirm(account: Account, chosen: RwSignal<Option<Account>>, outcome: RwSignal<Option<String>>) -> AnyView {
    let (verb, route, consequences, style) = match account.revocation {
        None => ("Revoke", "/api/v1/people/revoke", REVOKING, "primary danger"),
        Some(_) => ("Restore", "/api/v1/people/restore", RESTORING, "primary"),
    };
    let (reason, call, person) = (RwSignal::new(String::new()), Call::default(), account.person);
    let (title, who) = (format!("{verb} {}", person.name), summary::name_and_email(&person));
    let send = Callback::new(move |()| {
        let (body, name) = (PersonBody { person: person.key(), reason: reason.get_untracked() }, person.name.clone());
        call.post(route.into(), &body, move |answer| {
            outcome.set(Some(match api::parse::<Revoked>(answer) {
                Ok(Revoked { sessions, tokens, .. }) => {
                    let tokens = if tokens.is_empty() { "none".to_owned() } else { tokens.join(", ") };
                    format!(
                        "{name} is revoked. Requests and sessions ended: {}. Service tokens revoked: {tokens}.",
                        sessions.len()
                    )
                }
                Err(_) => format!("{name} can sign in again."),
            }));
            chosen.set(None);
        });
    });
    let parts = vec![
        strong(&who),
        ui::hint(consequences),
        Field::new("Reason", reason).placeholder("For the audit log").checked_by(call, "reason").autofocus().lines(),
        call.problem(),
        ui::row(vec![Button::new(&format!("{verb} access")).style(style).during(call).submit()]),
    ];
    let dismiss = Callback::new(move |()| chosen.set(None));
    ui::dialog("confirm", title, ().into_any(), dismiss, ui::form("card-body stack", send, parts))
}
