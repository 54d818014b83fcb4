//! An environment's pods, grouped by workload. However many there are, the page holds a screenful or two.

use leptos::prelude::*;
use tower_shared::{
    pod::PodFacts,
    workload::{self, Group, Trouble},
};

use crate::{
    pages::pod_status,
    ui::{self, Button, Field, Icon, time},
};

/// How many workloads are shown at first, and how many pods of each.
const FIRST_WORKLOADS: usize = 20;
const FIRST_PODS: usize = 5;
/// How many each "Show more" adds.
const MORE: usize = 50;

#[derive(Clone, PartialEq)]
enum Row {
    Workload {
        key: String,
        kind: String,
        name: String,
        counts: String,
    },
    Pod(Box<PodFacts>),
    /// `key` is the workload's, or empty for the list of workloads.
    More {
        key: String,
        label: String,
    },
}

#[derive(Clone, Copy)]
struct Table {
    /// A workload's key for each press of its "Show more".
    expanded: RwSignal<Vec<String>>,
    /// The pod whose events are open.
    events_of: RwSignal<Option<String>>,
    why_off: Memo<Option<String>>,
    choose: Callback<Option<String>>,
}

pub fn card(pods: Memo<Vec<PodFacts>>, why_off: Memo<Option<String>>, choose: Callback<Option<String>>) -> AnyView {
    let table = Table { expanded: RwSignal::default(), events_of: RwSignal::default(), why_off, choose };
    let filter = RwSignal::new(String::new());
    let groups = Memo::new(move |_| workload::group(pods.get()));
    let rows = Memo::new(move |_| rows(&groups.read(), &filter.read().trim().to_lowercase(), &table.expanded.read()));
    let none = move || match (pods.with(Vec::is_empty), rows.with(Vec::is_empty)) {
        (true, _) => ui::empty("No pods", "Nothing that you may see runs in this namespace at the moment."),
        (false, true) => ui::empty("No pod matches", "Try a part of a name, a status or a version."),
        (false, false) => ().into_any(),
    };
    let total = move || match pods.with(|pods| pods.iter().filter(|pod| pod.is_troubled()).count()) {
        0 => ui::hint(pods.with(Vec::len).to_string()),
        troubled => ui::hint(format!("{troubled} of {} in trouble", pods.with(Vec::len))),
    };
    let beside_title =
        vec![ui::dynamic(total), ui::group("push filter", vec![Field::new("Filter", filter).line("search")])];
    let body = view! {
        <table class="table pods" hidden=move || rows.with(Vec::is_empty)>
            <thead>
                <tr>
                    <th>"Pod"</th>
                    <th>"Status"</th>
                    <th class="wide-only">"Restarts"</th>
                    <th class="wide-only">"Version"</th>
                    <th class="wide-only">"Created"</th>
                    <th>
                        <span class="sr-only">"Actions"</span>
                    </th>
                </tr>
            </thead>
            <tbody>{ui::keyed(rows, Row::key, move |row| table.row(row))}</tbody>
        </table>
        {ui::dynamic(none)}
    };
    ui::card("Pods", Some(beside_title.into_any()), body.into_any())
}

fn rows(groups: &[Group], filter: &str, expanded: &[String]) -> Vec<Row> {
    let shown = |key: &str, first: usize| first + MORE * expanded.iter().filter(|pressed| *pressed == key).count();
    let more = |key: String, hidden: usize, what: &str| {
        let of = if hidden > MORE { format!(" ({hidden} not shown)") } else { String::new() };
        (hidden > 0).then(|| Row::More { key, label: format!("Show {} more {what}{of}", hidden.min(MORE)) })
    };
    let matches = |pod: &&PodFacts| {
        let texts = [&pod.name, pod.workload().1, pod_status::label(pod), pod.version.as_deref().unwrap_or_default()];
        texts.iter().any(|text| text.to_lowercase().contains(filter))
    };
    let mut groups = groups.iter().filter(|group| group.pods.iter().any(|pod| matches(&pod)));
    let mut rows = Vec::new();
    for Group { kind, name, pods, .. } in groups.by_ref().take(shown("", FIRST_WORKLOADS)) {
        let key = format!("{kind}/{name}");
        let counts = format!("{} of {} ready", pods.iter().filter(|pod| pod.ready).count(), pods.len());
        rows.push(Row::Workload { key: key.clone(), kind: kind.clone(), name: name.clone(), counts });
        let mut pods = pods.iter().filter(matches);
        rows.extend(pods.by_ref().take(shown(&key, FIRST_PODS)).map(|pod| Row::Pod(Box::new(pod.clone()))));
        rows.extend(more(key, pods.count(), &format!("of {name}")));
    }
    rows.extend(more(String::new(), groups.count(), "of the workloads"));
    rows
}

impl Row {
    fn key(&self) -> String {
        match self {
            Self::Workload { key, .. } => key.clone(),
            Self::Pod(pod) => pod.name.clone(),
            Self::More { key, .. } => format!("+{key}"),
        }
    }
}

impl Table {
    fn row(self, row: &Row) -> AnyView {
        match row {
            Row::Workload { kind, name, counts, .. } => {
                let heading = view! { <h3>{name.clone()}</h3> }.into_any();
                wide_row("workload", ui::row(vec![heading, ui::hint(format!("{kind} · {counts}"))]))
            }
            Row::Pod(pod) => vec![self.pod(pod), self.explanation(pod)].into_any(),
            Row::More { key, label } => {
                let key = key.clone();
                wide_row(
                    "more",
                    Button::new(label).style("quiet").on_click(move || self.expanded.write().push(key.clone())),
                )
            }
        }
    }

    fn shows_events(self, pod: &PodFacts) -> Memo<bool> {
        let name = pod.name.clone();
        Memo::new(move |_| self.events_of.read().as_ref() == Some(&name))
    }

    fn pod(self, pod: &PodFacts) -> AnyView {
        let (name, for_events, open) = (pod.name.clone(), pod.name.clone(), self.shows_events(pod));
        let toggle = move || self.events_of.set((!open.get_untracked()).then(|| for_events.clone()));
        let events = Button::new("Events").style("quiet").expanded(open.into()).on_click(toggle);
        let style = if workload::trouble(pod) == Trouble::Failing { "primary" } else { "" };
        let debug = Button::new("Debug").style(style).icon(Icon::Terminal).off_when(self.why_off);
        view! {
            <tr class="pod">
                <th scope="row">{ui::code(&pod.name)}</th>
                <td>{pod_status::badge(pod)}</td>
                <td class="wide-only">{pod.restarts.to_string()}</td>
                <td class="wide-only">{pod.version.clone().unwrap_or_else(|| "–".into())}</td>
                <td class="wide-only muted">{pod.created_at.map(time::ago)}</td>
                <td class="row-action">{vec![events, debug.on_click(move || self.choose.run(Some(name.clone())))]}</td>
            </tr>
        }
        .into_any()
    }

    /// The row under a pod: what is wrong with it, and its events once they are asked for.
    fn explanation(self, pod: &PodFacts) -> AnyView {
        let (pod, open) = (pod.clone(), self.shows_events(pod));
        ui::dynamic(move || {
            let mut parts = pod_status::problems(&pod, !open.get());
            parts.extend(open.get().then(|| pod_status::events(&pod)));
            (!parts.is_empty()).then(|| wide_row("explanation", ui::group("stack tight", parts))).into_any()
        })
    }
}

fn wide_row(class: &'static str, content: AnyView) -> AnyView {
    view! { <tr class=class><td colspan="6">{content}</td></tr> }.into_any()
}
