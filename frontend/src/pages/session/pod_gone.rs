//! A request whose pod goes away before Start.

use leptos::prelude::*;
use leptos_router::{NavigateOptions, hooks::use_navigate};
use tower_shared::{
    access::{self, Action},
    api::{ActionBody, EnvironmentDetail},
    pod::{PodFacts, Stage},
    session::Session,
};

use crate::{
    remote::Remote,
    ui::{self, Button, Call, Tone},
    urls, viewer,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pod {
    /// Also while that is not known, and for a viewer who may not see the app's pods.
    There,
    /// It is gone, and another pod runs the same release, or is about to.
    HasSibling,
    /// It is gone with its whole release, as after a rollout.
    Gone,
}

pub fn watch(session: Memo<Session>) -> Memo<Pod> {
    let first = session.get_untracked();
    let environment = access::sees_pods(&viewer::me().actor, &first.resource())
        .then(|| Remote::<EnvironmentDetail>::new(urls::environment_api(&first.cluster, &first.namespace)));
    Memo::new(move |_| {
        let found = environment.and_then(|environment| environment.with(|detail| find(&first.target, &detail.pods)));
        // A signature covers no sibling.
        found.map_or(Pod::There, |pod| if pod == Pod::HasSibling && first.signing.is_some() { Pod::Gone } else { pod })
    })
}

fn find(target: &PodFacts, pods: &[PodFacts]) -> Pod {
    let staying = || pods.iter().filter(|pod| pod.stage != Stage::Terminating);
    if staying().any(|pod| pod.uid == target.uid) {
        Pod::There
    } else if staying().any(|pod| pod.controller.is_some() && pod.controller == target.controller) {
        Pod::HasSibling
    } else {
        Pod::Gone
    }
}

pub fn notice(session: Memo<Session>, pod: Memo<Pod>) -> AnyView {
    let (name, is_signed) = session.with_untracked(|session| (session.target.name.clone(), session.signing.is_some()));
    let notice = ui::dynamic(move || {
        let consequence = match pod.get() {
            Pod::There => return ().into_any(),
            Pod::HasSibling => "An approval also covers the other pods of the same release.",
            Pod::Gone if is_signed => "A signed approval covers no other pod. That takes a new request.",
            Pod::Gone => "No pod runs its release now, and an approval covers no other. That takes a new request.",
        };
        ui::notice(Tone::Warn, ui::text(format!("The pod {name} is gone. {consequence}")))
    });
    view! { <div class="outcome" role="status">{notice}</div> }.into_any()
}

/// Withdraws the request, which would count against the requester's limit, and opens the panel for a new one.
pub fn request_again(session: Memo<Session>) -> AnyView {
    let (call, navigate) = (Call::default(), use_navigate());
    let withdraw = move || {
        let (navigate, old, record) = (navigate.clone(), session.get_untracked(), location().pathname().ok());
        // A live update can remove this button before the response arrives, so this checks the page and not the button.
        let open_panel = move || {
            if location().pathname().ok() == record {
                navigate(&urls::again(&old.cluster, &old.namespace, &old.id), NavigateOptions::default());
            }
        };
        call.act(session, Action::End, &ActionBody { before_start: true, ..ActionBody::default() }, open_panel);
    };
    vec![Button::new("Withdraw and request again").during(call).on_click(withdraw), call.problem()].into_any()
}
