//! The request panel: what to ask for, and beside it what that would expose.

mod announced;
mod draft;
mod options;
mod signed;

pub use announced::ANNOUNCED;
use draft::Draft;
use leptos::{html, prelude::*};
use leptos_router::{NavigateOptions, hooks::use_navigate};
use tower_shared::{
    access,
    api::{Environment, SessionView},
    exposure::{self, Extras},
    limits::LENGTHS_IN_MINUTES,
    pod::PodFacts,
    request::Options,
    session::Session,
    signing,
    tier::Tier,
};

use super::{pod_status, summary};
use crate::{
    api::{self, Failure},
    remote,
    ui::{self, Button, Call, Choice, Field, Tone},
    urls, viewer,
};

const POD_GONE: &str = "This pod is gone. Close this panel and choose another.";

/// With `earlier`, it starts as that session was asked for.
pub fn panel(
    environment: Memo<Environment>,
    pods: Memo<Vec<PodFacts>>,
    name: String,
    earlier: Option<&Session>,
    dismiss: Callback<()>,
) -> AnyView {
    let title = format!("Debug {name}");
    let current = Memo::new(move |_| pods.with(|pods| pods.iter().find(|pod| pod.name == name).cloned()));
    let body = match current.get_untracked() {
        Some(first) => {
            let draft = Draft::new(environment, remote::latest(first, move || current.get()));
            earlier.into_iter().for_each(|earlier| draft.repeat(earlier));
            form(draft, Memo::new(move |_| current.with(Option::is_none)))
        }
        None => ui::empty("No such pod", POD_GONE),
    };
    let tier = (move || ui::explained_tier(environment.with(|environment| environment.tier))).into_any();
    ui::dialog("request", title, tier, dismiss, body)
}

fn form(draft: Draft, pod_is_gone: Memo<bool>) -> AnyView {
    let call = Call::default();
    let tier = Memo::new(move |_| draft.environment.with(|environment| environment.tier));
    let options = Memo::new(move |_| draft.options());
    let confirmation = RwSignal::new(String::new());
    let signed = signed::Glass::new(draft);
    let why_off = Memo::new(move |_| match pod_is_gone.get() {
        true => Some(POD_GONE.to_owned()),
        false => obstacle(draft, options.get(), &confirmation.get()).or_else(|| signed.obstacle()),
    });
    let statements = move || {
        let (container, toolbox) = (draft.container.get(), draft.toolbox());
        let extras = Extras {
            download_bytes: viewer::me().debug.download_bytes,
            toolbox: toolbox.as_deref(),
            signed: draft.is_signed(),
        };
        summary::statements(&exposure::describe_with(&draft.pod.read(), &container, &options.get(), tier.get(), extras))
    };
    let choices = ui::stack(vec![
        Field::new("Reason", draft.reason)
            .placeholder("What is wrong, and what you need to look at")
            .checked_by(call, "reason")
            .autofocus()
            .lines(),
        options::goals(draft),
        options::folded(draft, options, call),
        ui::group("field-pair", vec![lengths(draft), containers(draft)]),
        ticket(draft, tier, call),
        ui::show(move || draft.tier_has(|request| request.glass_broken = true), move || glass(draft, confirmation)),
    ]);
    let body = view! {
        <div class="request-body">
            {choices}
            <div class="exposure">
                <div class="stack">
                    {ui::dynamic(move || draft.pod.with(pod_state))}
                    {signed.view()}
                    <section class="stack tight" aria-label="What this exposes">
                        <h3>"What this exposes"</h3>
                        <div aria-live="polite">{ui::dynamic(statements)}</div>
                    </section>
                </div>
            </div>
        </div>
    };
    let foot = ui::group(
        "dialog-foot",
        vec![announced::problem(call, draft.glass_broken, confirmation), submit(draft, tier, why_off, call)],
    );
    ui::form("request-form", sender(draft, signed, why_off, call), vec![body.into_any(), foot])
}

/// What is wrong with the pod, for someone who came from a link and has not seen the list.
fn pod_state(pod: &PodFacts) -> AnyView {
    let problems = pod_status::problems(pod, false);
    let any = !problems.is_empty();
    any.then(|| ui::group("stack tight pod-state", vec![ui::row(vec![pod_status::badge(pod)]), problems.into_any()]))
        .into_any()
}

/// What stands in the way, apart from the texts: those are checked on sending, where the field can be marked.
fn obstacle(draft: Draft, options: Options, confirmation: &str) -> Option<String> {
    let environment = draft.environment.get();
    let (namespace, tier, glass_broken) = (environment.namespace.as_str(), environment.tier, draft.glass_broken.get());
    let refusal = access::may_open(&viewer::me().actor, &environment.resource_of_pod(&draft.pod.read()), glass_broken)
        .and_then(|()| draft.pod.with(|pod| exposure::admit(pod, &draft.container.get(), &options, tier)))
        .and_then(|()| if draft.is_signed() { signing::check_options(&options) } else { Ok(()) });
    let unconfirmed =
        (glass_broken && confirmation.trim() != namespace).then(|| format!("Type {namespace} to confirm."));
    let malformed = draft.has_malformed_identity().then(|| "The user ID and group ID must be numbers.".to_owned());
    malformed.or(refusal.err().map(|refusal| Failure::from(refusal).detail)).or(unconfirmed)
}

fn sender(draft: Draft, signed: signed::Glass, why_off: Memo<Option<String>>, call: Call) -> Callback<()> {
    let navigate = use_navigate();
    Callback::new(move |()| {
        if why_off.get_untracked().is_some() || untrack(|| call.is_busy()) {
            return;
        }
        let navigate = navigate.clone();
        let open_session = move |body: &str| match api::parse::<SessionView>(body) {
            Ok(SessionView { session, .. }) => {
                let page = if session.is_running() { urls::terminal } else { urls::session };
                navigate(&page(&session.id), NavigateOptions { replace: true, ..NavigateOptions::default() });
            }
            Err(failure) => call.fail(failure),
        };
        match untrack(|| draft.request()).validated() {
            Ok(request) => {
                signed.sign(request, call, move |request| call.post("/api/v1/sessions".into(), &request, open_session))
            }
            Err(refusal) => call.fail(refusal.into()),
        }
    })
}

fn submit(draft: Draft, tier: Memo<Tier>, why_off: Memo<Option<String>>, call: Call) -> AnyView {
    let label = Signal::derive(move || {
        String::from(match (draft.glass_broken.get(), tier.get()) {
            (true, _) => "Break the glass and start",
            (false, Tier::Flight) => "Request approval",
            (false, Tier::Ground) => "Start session",
        })
    });
    let style = Signal::derive(move || if draft.glass_broken.get() { "primary danger large" } else { "primary large" });
    let shortcut = view! { <span class="hint wide-only push"><kbd>"Ctrl"</kbd> " + " <kbd>"Enter"</kbd></span> };
    ui::row(vec![Button::changing(label, style).off_when(why_off).during(call).submit(), shortcut.into_any()])
}

fn ticket(draft: Draft, tier: Memo<Tier>, call: Call) -> AnyView {
    let example = Memo::new(move |_| {
        let rule = viewer::me().flight_ticket.as_ref();
        rule.filter(|rule| rule.applies(tier.get(), draft.glass_broken.get())).map(|rule| rule.example.as_str())
    });
    ui::dynamic(move || {
        let label = if example.get().is_some() { "Ticket link (required on Flight)" } else { "Ticket link (optional)" };
        let field = Field::new(label, draft.ticket).placeholder(example.get().unwrap_or("https://"));
        field.checked_by(call, "ticket").line("url")
    })
}

fn lengths(draft: Draft) -> AnyView {
    let lengths = LENGTHS_IN_MINUTES.map(|minutes| (minutes, Choice::new(&format!("{minutes} min"), "")));
    Choice::tiles("Length", draft.minutes, lengths.into())
}

fn containers(draft: Draft) -> AnyView {
    Field::new("Container", draft.container).select(draft.pod.with_untracked(pod_status::container_titles))
}

/// Breaking the glass takes a tick and the namespace's name, so that habit alone never does it.
fn glass(draft: Draft, confirmation: RwSignal<String>) -> AnyView {
    let environment = draft.environment.get_untracked();
    let refusal = access::may_open(&viewer::me().actor, &environment.resource(), true).err();
    let namespace = environment.namespace;
    let confirm = move || {
        let consequences = "Everyone is told at once, even if the start then fails. \
            It is audited as critical, and someone else will review it.";
        let field = Field::new(&format!("Type {namespace} to confirm"), confirmation).line("text");
        let notice = ui::notice(Tone::Danger, ui::group("stack tight", vec![ui::text(consequences), field]));
        // It opens at the very end of a panel that may scroll.
        let element = NodeRef::<html::Div>::new();
        element.on_load(|element| element.scroll_into_view_with_bool(false));
        view! { <div node_ref=element>{notice}</div> }.into_any()
    };
    let meaning = "In an emergency, start now, without approval.";
    let choice = Choice::new("Break the glass", meaning)
        .off_because(refusal.map(|refusal| format!("{meaning} {refusal}")))
        .checkbox(draft.glass_broken);
    ui::group("stack tight glass", vec![choice, ui::show(move || draft.glass_broken.get(), confirm)])
}
