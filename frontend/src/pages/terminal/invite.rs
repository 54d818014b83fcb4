//! The Invite panel: lets another owner of the app watch.

use leptos::prelude::*;
use tower_shared::{access::Action, person::Person, session::Session};

use crate::{
    pages::summary,
    remote::Remote,
    ui::{self, Button, Call, Field, Icon},
    urls, viewer,
};

pub fn panel(session: Memo<Session>) -> AnyView {
    let why_not = viewer::why_not(session, Action::Invite);
    let invited = Memo::new(move |_| session.with(|session| summary::names(&session.invited)));
    let invited = move || {
        let link = || ui::row(vec![ui::copy_link_button("Copy the link to watch", "", || ())]);
        let names = Some(invited.get()).filter(|names| !names.is_empty());
        names.map(|names| ui::stack(vec![ui::facts(vec![("Invited", ui::text(names))]), link()])).into_any()
    };
    let terms = "Another owner of the app can watch this terminal, including recent output, and cannot type. \
        The invitation goes on the record and lasts until the session ends.";
    let parts = vec![
        ui::hint(terms),
        ui::show(move || why_not.with(Option::is_none), move || form(session)),
        ui::dynamic(move || why_not.get().map(ui::hint).into_any()),
        view! { <div role="status">{ui::dynamic(invited)}</div> }.into_any(),
    ];
    ui::padded(parts.into_any())
}

fn form(session: Memo<Session>) -> AnyView {
    let route = move |action| session.with_untracked(|session| urls::session_action(&session.id, action));
    let (call, chosen) = (Call::default(), RwSignal::new(String::new()));
    Remote::<Vec<Person>>::new(route("invitees")).view(move |people| {
        let why_off =
            Memo::new(move |_| match people.with(|people| people.iter().any(|one| one.key() == chosen.get())) {
                true => None,
                false if people.with(Vec::is_empty) => Some("Tower knows no other owner to invite.".to_owned()),
                false => Some("Choose someone.".to_owned()),
            });
        let list = move || {
            let options = people.get().into_iter().map(|person| (person.key(), summary::name_and_email(&person)));
            let options: Vec<_> = [(String::new(), "Choose…".to_owned())].into_iter().chain(options).collect();
            (options.len() > 1).then(|| Field::new("Owner", chosen).select(options)).into_any()
        };
        let send = Callback::new(move |()| {
            if why_off.get_untracked().is_none() {
                let body = serde_json::json!({ "person": chosen.get_untracked() });
                call.post(route("invite"), &body, move |_| chosen.set(String::new()));
            }
        });
        let button = Button::new("Invite to watch").style("primary").icon(Icon::Eye).off_when(why_off).during(call);
        ui::form("stack tight", send, vec![ui::dynamic(list), call.problem(), ui::row(vec![button.submit()])])
    })
}
