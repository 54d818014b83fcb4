//! The page on which a person confirms that `kubectl tower` may act as them.

use leptos::prelude::*;
use tower_shared::cli_login::{ConfirmLogin, LoginState, LoginView};

use super::summary;
use crate::{
    remote::Remote,
    ui::{self, Button, Call, Field, Head, Tone, time},
    urls, viewer,
};

pub fn page(id: String) -> AnyView {
    let path = format!("/api/v1/cli-logins/{}", urls::encode(&id));
    let head = Head::titled("Sign in a terminal", "kubectl tower asks to act as you.");
    let body = Remote::<LoginView>::new(path.clone()).view(move |login| {
        let path = path.clone();
        ui::dynamic(move || {
            let outcome = |tone, words| ui::notice(tone, ui::text(words));
            login.with(|login| match login.state {
                LoginState::Waiting => untrack(|| form(&path, login)),
                LoginState::Confirmed => outcome(Tone::Ok, "The terminal is signed in. You can close this tab."),
                LoginState::Denied => outcome(Tone::Info, "This sign-in was denied. The terminal got no access."),
            })
        })
    });
    ui::group("stack cli-login", vec![head.view(), body])
}

fn form(path: &str, login: &LoginView) -> AnyView {
    let (call, code) = (Call::default(), RwSignal::new(String::new()));
    let (confirm, deny) = (format!("{path}/confirm"), format!("{path}/deny"));
    let body = move || ConfirmLogin { code: code.get_untracked() };
    let facts = [
        Some(("As", ui::text(summary::name_and_email(&viewer::me().actor.person)))),
        Some(("Address", ui::code(&login.address))),
        (!login.host.is_empty()).then(|| ("Calls itself", ui::code(&login.host))),
        login.until.map(|until| ("Until", time::moment(until))),
    ];
    let elsewhere = "This terminal is at another address than your browser. That is expected on a remote machine.";
    let warning = "Go on only if you ran kubectl tower login yourself, just now. \
        If someone sent you this link or a code, deny it: they could open and approve sessions as you.";
    let parts = vec![
        ui::facts(facts.into_iter().flatten().collect()),
        login.elsewhere.then(|| ui::notice(Tone::Danger, ui::text(elsewhere))).into_any(),
        ui::notice(Tone::Warn, ui::text(warning)),
        Field::new("The code that your terminal shows", code).checked_by(call, "code").autofocus().line("text"),
        call.problem(),
        ui::row(vec![
            Button::new("Sign in the terminal").style("primary").during(call).submit(),
            Button::new("Deny").style("danger").during(call).on_click(move || call.post(deny.clone(), &body(), |_| ())),
        ]),
    ];
    ui::form("card stack card-body", Callback::new(move |()| call.post(confirm.clone(), &body(), |_| ())), parts)
}
