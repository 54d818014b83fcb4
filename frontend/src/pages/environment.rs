//! One environment: its pods, and under them the Break-glass card.

use leptos::prelude::*;
use leptos_router::{
    NavigateOptions,
    hooks::{use_navigate, use_query_map},
};
use tower_shared::{
    access,
    api::{Environment, EnvironmentDetail},
    pod::PodFacts,
    tier::Tier,
};

use super::{request, summary};
use crate::{
    remote::Remote,
    ui::{self, Button, Head, Icon, Tone, time},
    urls, viewer,
};

pub fn page(cluster: &str, namespace: &str) -> AnyView {
    ui::set_title(namespace);
    Remote::<EnvironmentDetail>::new(urls::environment_api(cluster, namespace)).page(|detail| {
        let environment = Memo::new(move |_| detail.with(|detail| detail.environment.clone()));
        let pods = Memo::new(move |_| detail.with(|detail| detail.pods.clone()));
        let sessions = Memo::new(move |_| detail.get().sessions.into_iter().map(|view| view.session).collect());
        let rule = move || ui::hint(tier_rule(environment.with(|environment| environment.tier)));
        let no_sessions = ("No sessions yet", "Choose Debug on a pod to open a recorded shell beside it.");
        let choose = pod_chooser(environment);
        ui::stack(vec![
            (move || environment.with(head)).into_any(),
            ui::card("Pods", None, pod_table(environment, pods, choose)),
            ui::card("Break-glass", Some(rule.into_any()), summary::list(sessions, no_sessions)),
            panel(environment, pods, choose),
        ])
    })
}

fn tier_rule(tier: Tier) -> &'static str {
    match tier {
        Tier::Ground => "Starts at once. Every session is recorded.",
        Tier::Flight => "Needs a second person's approval. Every session is recorded.",
    }
}

fn head(environment: &Environment) -> AnyView {
    let Environment { cluster, namespace, app, env, tier, team } = environment;
    let team = team.as_deref().unwrap_or("no team");
    Head {
        title: format!("{app} / {env}"),
        trail: vec![("/".into(), "Apps".into()), (urls::app(app), app.clone())],
        tier: Some(*tier),
        summary: Some(ui::text(format!("Namespace {namespace} on cluster {cluster}, owned by {team}"))),
        ..Head::default()
    }
    .view()
}

/// Opens the request panel on a pod, or closes it. The choice is in the URL, so an alert can link to it.
fn pod_chooser(environment: Memo<Environment>) -> Callback<Option<String>> {
    let navigate = use_navigate();
    Callback::new(move |pod: Option<String>| {
        let Environment { cluster, namespace, .. } = environment.get_untracked();
        let here = urls::environment(&cluster, &namespace);
        let url = pod.map_or(here, |pod| urls::request(&cluster, &namespace, &pod));
        navigate(&url, NavigateOptions { replace: true, scroll: false, ..NavigateOptions::default() });
    })
}

fn panel(environment: Memo<Environment>, pods: Memo<Vec<PodFacts>>, choose: Callback<Option<String>>) -> AnyView {
    let query = use_query_map();
    let dismiss = Callback::new(move |()| choose.run(None));
    ui::remount(move || query.read().get("pod"), move |pod| request::panel(environment, pods, pod, dismiss))
}

fn pod_table(environment: Memo<Environment>, pods: Memo<Vec<PodFacts>>, choose: Callback<Option<String>>) -> AnyView {
    let why_off = Memo::new(move |_| {
        let team = environment.with(|environment| environment.team.clone());
        access::may_request(&viewer::me().actor, team.as_deref(), false).err().map(|refusal| refusal.to_string())
    });
    let none = || ui::empty("No pods", "Nothing runs in this namespace at the moment.");
    view! {
        <table class="table pods" hidden=move || pods.with(Vec::is_empty)>
            <thead>
                <tr>
                    <th>"Pod"</th>
                    <th>"Status"</th>
                    <th class="wide-only">"Restarts"</th>
                    <th class="wide-only">"Version"</th>
                    <th class="wide-only">"Created"</th>
                    <th>
                        <span class="sr-only">"Action"</span>
                    </th>
                </tr>
            </thead>
            <tbody>{ui::keyed(pods, |pod| pod.name.clone(), move |pod| pod_row(pod, why_off, choose))}</tbody>
        </table>
        {ui::show(move || pods.with(Vec::is_empty), none)}
    }
    .into_any()
}

fn pod_row(pod: &PodFacts, why_off: Memo<Option<String>>, choose: Callback<Option<String>>) -> AnyView {
    let name = pod.name.clone();
    let debug = Button::new("Debug").icon(Icon::Terminal).off_when(why_off);
    view! {
        <tr>
            <th scope="row">{ui::code(&pod.name)}</th>
            <td>{status(pod)}</td>
            <td class="wide-only">{pod.restarts.to_string()}</td>
            <td class="wide-only">{pod.version.clone().unwrap_or_else(|| "–".into())}</td>
            <td class="wide-only muted">{pod.created_at.map(time::ago)}</td>
            <td class="row-action">{debug.on_click(move || choose.run(Some(name.clone())))}</td>
        </tr>
    }
    .into_any()
}

fn status(pod: &PodFacts) -> AnyView {
    match (pod.ready, pod.status.as_str()) {
        (true, status) => ui::badge(Tone::Ok, Some(Icon::Check), status),
        (false, "Running") => ui::badge(Tone::Warn, Some(Icon::Warning), "Not ready"),
        (false, status) => ui::badge(Tone::Warn, Some(Icon::Warning), status),
    }
}
