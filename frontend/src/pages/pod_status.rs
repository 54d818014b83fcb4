//! A pod's state in words: its containers' exits, why it waits, and its events. The cluster wrote these texts.

use leptos::prelude::*;
use tower_shared::{
    pod::{ContainerFacts, ContainerState, PodEvent, PodFacts, Stage},
    time::Time,
    workload::{self, Trouble},
};

use crate::ui::{self, Icon, Tone, time};

/// The pod's status as kubectl shows it, unless that would hide that it is not ready.
pub fn label(pod: &PodFacts) -> &str {
    if pod.status == "Running" && !pod.ready { "Not ready" } else { &pod.status }
}

pub fn badge(pod: &PodFacts) -> AnyView {
    match workload::trouble(pod) {
        Trouble::Failing => ui::badge(Tone::Danger, Some(Icon::Stop), label(pod)),
        _ if pod.ready => ui::badge(Tone::Ok, Some(Icon::Check), label(pod)),
        Trouble::None if pod.stage != Stage::Started => ui::badge(Tone::Neutral, None, label(pod)),
        _ => ui::badge(Tone::Warn, Some(Icon::Warning), label(pod)),
    }
}

/// Each container's name, and its title in a list to choose from.
pub fn container_titles(pod: &PodFacts) -> Vec<(String, String)> {
    let ordinary = pod.containers.iter().map(|container| (container.name.clone(), container.name.clone()));
    let init = pod.init_containers.iter().map(|init| (init.name.clone(), format!("{} (init)", init.name)));
    ordinary.chain(init).collect()
}

/// Why it is pending and how its containers last exited. `with_warning` adds a troubled pod's latest warning event.
pub fn problems(pod: &PodFacts, with_warning: bool) -> Vec<AnyView> {
    // An init container that exits with 0 has done its job.
    let failed_init = pod.init_containers.iter().filter(|init| init.exit_code != Some(0));
    let exits = pod.containers.iter().chain(failed_init).filter_map(|container| {
        Some(line(&container.name, last_exit(container)?, container.exited_at, container.message.as_deref()))
    });
    let warning = pod.events.iter().find(|event| event.warning).filter(|_| with_warning && pod.is_troubled());
    let warning = warning.filter(|event| !pod.pending_reason.as_ref().is_some_and(|why| why.contains(&event.message)));
    pending(pod).into_iter().chain(exits).chain(warning.map(event)).collect()
}

/// Everything: the status, every container and the events.
pub fn full(pod: &PodFacts) -> AnyView {
    let container = |container: &ContainerFacts| {
        let state = match container.state {
            ContainerState::Running => "Running",
            ContainerState::Terminated => "Terminated",
            ContainerState::Waiting => container.waiting_reason.as_deref().unwrap_or("Waiting"),
        };
        let restarts = match container.restarts {
            0 => String::new(),
            1 => ", 1 restart".into(),
            restarts => format!(", {restarts} restarts"),
        };
        let exit = last_exit(container).map(|exit| format!(". {exit}")).unwrap_or_default();
        line(&container.name, format!("{state}{restarts}{exit}"), container.exited_at, container.message.as_deref())
    };
    let mut parts = vec![ui::row(vec![badge(pod)])];
    parts.extend(pending(pod).into_iter().chain(pod.all_containers().map(container)));
    ui::stack(vec![ui::group("stack tight", parts), events(pod)])
}

pub fn events(pod: &PodFacts) -> AnyView {
    let events = match pod.events.is_empty() {
        true => vec![ui::hint("No recent events. A cluster keeps them for about an hour.")],
        false => pod.events.iter().map(event).collect(),
    };
    view! { <div class="events stack tight" role="group" aria-label="Events">{events}</div> }.into_any()
}

fn pending(pod: &PodFacts) -> Option<AnyView> {
    pod.pending_reason.clone().map(|why| line("Pending", why, None, None))
}

fn last_exit(container: &ContainerFacts) -> Option<String> {
    let reason = container.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
    Some(format!("Last exit: code {}{reason}", container.exit_code?))
}

fn event(event: &PodEvent) -> AnyView {
    let times = if event.count > 1 { format!(" ({} times)", event.count) } else { String::new() };
    let line = line(&event.reason, format!("{}{times}", event.message), event.at, None);
    if !event.warning {
        return line;
    }
    let said = view! { <span class="sr-only">"Warning: "</span> }.into_any();
    ui::group("pod-warning", vec![Icon::Warning.view(), said, line])
}

fn line(subject: &str, words: String, at: Option<Time>, message: Option<&str>) -> AnyView {
    view! {
        <div class="pod-line">
            <strong>{subject.to_owned()}</strong>
            <bdi>{words}</bdi>
            {at.map(time::ago)}
            {message.map(termination_message)}
        </div>
    }
    .into_any()
}

/// It can be 4 KB long, so it scrolls, which the keyboard has to reach.
fn termination_message(message: &str) -> AnyView {
    let message = message.trim_end().to_owned();
    let scrolls = message.len() > 120 || message.lines().count() > 4;
    view! { <pre class="written" tabindex=scrolls.then_some("0")>{message}</pre> }.into_any()
}
