//! The queue across all apps, then the apps.

mod apps;
mod clusters;

pub use apps::environments;
use leptos::prelude::*;
use tower_shared::{
    access::Action,
    api::{AppSummary, Queue, SessionView},
};

use super::summary::{self, time_left};
use crate::{
    remote::Remote,
    ui::{self, Icon, Tone},
    urls, viewer,
};

struct Group {
    title: &'static str,
    sessions: fn(&Queue) -> &Vec<SessionView>,
    next_step: fn(&SessionView) -> Vec<AnyView>,
}

static GROUPS: [Group; 6] = [
    Group { title: "To approve", sessions: |queue| &queue.to_approve, next_step: decide },
    Group { title: "To start", sessions: |queue| &queue.to_start, next_step: start },
    Group { title: "Waiting for approval", sessions: |queue| &queue.waiting, next_step: wait },
    Group { title: "Approved, not started", sessions: |queue| &queue.approved, next_step: wait },
    Group { title: "Running", sessions: |queue| &queue.running, next_step: join },
    Group { title: "To review", sessions: |queue| &queue.to_review, next_step: review },
];

pub fn page() -> AnyView {
    ui::set_title("Home");
    let queue = expect_context::<Remote<Queue>>().view(queue);
    let apps = Remote::<Vec<AppSummary>>::new("/api/v1/apps").view(apps::view);
    view! {
        <h1 class="sr-only">"Home"</h1>
        <div class="stack loose">
            {ui::card("Queue", None, vec![ui::terms(ui::Term::OF_SESSIONS), queue].into_any())}
            <section class="stack" aria-label="Apps">
                {clusters::view()}
                {apps}
            </section>
        </div>
    }
    .into_any()
}

fn queue(queue: Memo<Queue>) -> AnyView {
    let is_empty = move || queue.with(|queue| GROUPS.iter().all(|group| (group.sessions)(queue).is_empty()));
    let explanation = "Requests to approve, sessions to start, running sessions and due reviews appear here.";
    let groups: Vec<_> = GROUPS.iter().map(|group| queue_group(queue, group)).collect();
    (groups, ui::show(is_empty, move || ui::empty("Nothing waits for you", explanation))).into_any()
}

fn queue_group(queue: Memo<Queue>, group: &'static Group) -> AnyView {
    let sessions = Memo::new(move |_| queue.with(|queue| (group.sessions)(queue).clone()));
    let row = move |view: &SessionView| summary::row(&view.session, Some((group.next_step)(view).into_any()));
    ui::show(
        move || !sessions.with(Vec::is_empty),
        move || {
            let count = (move || sessions.with(Vec::len).to_string()).into_any();
            ui::subsection(group.title, count, ui::rows(ui::keyed(sessions, |view| view.session.id.clone(), row)))
        },
    )
}

fn open(view: &SessionView, label: &str) -> AnyView {
    ui::link_button("primary", urls::session(&view.session.id), None, label)
}

fn decide(view: &SessionView) -> Vec<AnyView> {
    vec![time_left(view.session.deadline), open(view, "Approve or deny")]
}

fn start(view: &SessionView) -> Vec<AnyView> {
    vec![time_left(view.session.deadline), open(view, "Open to start")]
}

fn wait(view: &SessionView) -> Vec<AnyView> {
    vec![time_left(view.session.deadline)]
}

fn join(view: &SessionView) -> Vec<AnyView> {
    [Some(time_left(view.session.deadline)), summary::terminal_link(&view.session)].into_iter().flatten().collect()
}

fn review(view: &SessionView) -> Vec<AnyView> {
    vec![if view.no_one_else_can_review {
        ui::badge(Tone::Danger, Some(Icon::Warning), "No one else can review")
    } else if !viewer::may(&view.session, Action::Review) {
        ui::hint("Someone else reviews it")
    } else if view.session.ended_at.is_none() {
        ui::hint("Reviewed once it ends")
    } else {
        open(view, "Review")
    }]
}
