//! A session's record. The same page is where it is approved or denied, started and reviewed.

mod approval;
mod details;
mod overview;
mod pod_gone;
mod restrict;
mod results;
mod review;
mod signature;
mod start;

use leptos::prelude::*;
use tower_shared::{
    access::Action,
    api::SessionView,
    audit::Timeline,
    notice::Inbox,
    session::{Session, State},
};

use super::{attempt, ending, feed, inbox, summary};
use crate::{
    remote::Remote,
    ui::{self, Head, time},
    urls, viewer,
};

pub fn page(id: String) -> AnyView {
    ui::set_title("Session");
    inbox::mark_read_while_open(id.clone());
    // Asking for a record that the viewer was told of and may not see would put a refusal into the audit log.
    let (notices, own) = (expect_context::<Remote<Inbox>>(), id.clone());
    let told = Memo::new(move |_| inbox::in_place_of_record(notices, &own));
    let loading = move || if notices.is_loading() { ui::loading() } else { ().into_any() };
    vec![
        ui::dynamic(move || told.get().as_ref().map_or_else(loading, inbox::announcement)),
        ui::show(move || !notices.is_loading() && told.with(Option::is_none), move || record(id.clone())),
    ]
    .into_any()
}

fn record(id: String) -> AnyView {
    Remote::<SessionView>::new(urls::session_api(&id)).page(move |view| {
        let session = Memo::new(move |_| view.with(|view| view.session.clone()));
        attempt::provide(session);
        let keep_pod = RwSignal::new(session.with_untracked(|session| session.options.keep_pod));
        // Both running states have one card. Building it anew would take the focus, and close its dialog.
        let state = Memo::new(move |_| {
            session.with(|session| if session.is_running() { State::Active } else { session.state })
        });
        let next_step = move || {
            let state = state.get();
            untrack(|| next_step(state, view, session, keep_pod))
        };

        ui::group(
            "stack record",
            vec![
                head(session),
                ending::notice(session),
                restrict::notice(session),
                overview::view(session),
                results::recording(session),
                ui::columns(
                    vec![
                        details::request(session),
                        details::downloads(session),
                        details::exposure(session, keep_pod),
                        details::target(session),
                        signature::card(session),
                    ],
                    vec![next_step.into_any(), review::card(view, session), results::cleanup(session), timeline(&id)],
                ),
            ],
        )
    })
}

fn head(session: Memo<Session>) -> AnyView {
    let badges = move || session.with(|session| (summary::state_badge(session), summary::explained_marks(session)));
    let first = session.get_untracked();
    let summary = view! {
        {move || session.with(summary::explained_what)}
        ", requested by "
        <bdi>{first.requester.name.clone()}</bdi>
        " "
        {time::ago(first.requested_at)}
    };
    Head {
        title: summary::place(&first),
        trail: vec![
            ("/".into(), "Apps".into()),
            (urls::app(&first.app), first.app.clone()),
            (urls::environment(&first.cluster, &first.namespace), first.env.clone()),
        ],
        tier: Some(first.tier),
        badges: vec![view! { <div class="row" role="status">{badges}</div> }.into_any()],
        actions: vec![ending::debug_again(session), restrict::button(session), review::button(session)],
        summary: Some(summary.into_any()),
    }
    .view()
}

fn next_step(
    state: State,
    view: Memo<SessionView>,
    session: Memo<Session>,
    keep_pod: RwSignal<bool>,
) -> Option<AnyView> {
    let may_approve = state == State::Requested && session.with(|session| viewer::may(session, Action::Approve));
    let (title, body) = match state {
        State::Requested if may_approve => ("Your decision", approval::form(session, keep_pod)),
        State::Requested => ("Waiting for approval", approval::waiting(view, session)),
        State::Approved => ("Ready to start", start::view(session)),
        State::Starting | State::Active => ("Running", running(session)),
        State::Ended => return None,
    };
    let left = move || summary::time_left(session.with(|session| session.deadline));
    Some(ui::group(
        if may_approve { "next-step after-reading" } else { "next-step" },
        vec![ui::card(title, Some(ui::group("push", vec![left.into_any()])), ui::padded(body))],
    ))
}

fn running(session: Memo<Session>) -> AnyView {
    let terminal_link = session.with(summary::terminal_link);
    let who = session.with(|session| match viewer::is(&session.requester) {
        true => "Your shell is open, and is being recorded.".to_owned(),
        false => format!("{} has a shell, which is being recorded.", session.requester.name),
    });
    ui::stack(vec![ui::text(who), ui::row(terminal_link.into_iter().chain([ending::button(session)]).collect())])
}

fn timeline(id: &str) -> AnyView {
    let entries = Remote::<Timeline>::new(urls::session_action(id, "timeline")).view(|timeline| {
        let shortened = || ui::padded(ui::hint("Older plays, downloads and refusals are only in the audit log."));
        let entries = Memo::new(move |_| {
            let mut entries = timeline.get().entries;
            // The first is the request, whose reason the page shows already.
            entries.iter_mut().take(1).for_each(|request| request.note = None);
            entries
        });
        let entries = feed::view(entries, None);
        (entries, ui::show(move || timeline.with(|timeline| timeline.shortened), shortened)).into_any()
    });
    ui::card("Timeline", None, entries)
}
