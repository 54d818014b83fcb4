//! One environment: its pods, and under them the Break-glass card.

mod pods;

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
    workload,
};

use super::{request, summary};
use crate::{
    live,
    remote::Remote,
    ui::{self, Head},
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
        let why_off = Memo::new(move |_| {
            let may_open = |glass| access::may_open_in(&viewer::me().actor, &environment.read(), glass);
            let may_break_glass = environment.read().tier == Tier::Flight && may_open(true).is_ok();
            may_open(false).err().filter(|_| !may_break_glass).map(|refusal| refusal.to_string())
        });
        let choose = pod_chooser(environment);
        ui::stack(vec![
            (move || environment.with(head)).into_any(),
            pods::card(pods, why_off, choose),
            ui::card("Break-glass", Some(rule.into_any()), summary::list(sessions, no_sessions)),
            panel(environment, pods, choose),
        ])
    })
}

fn tier_rule(tier: Tier) -> &'static str {
    match tier {
        Tier::Ground => "Debug sessions. On Ground they start at once, with no approval. Every one is recorded.",
        Tier::Flight => "Debug sessions. On Flight they need a second person's approval. Every one is recorded.",
    }
}

fn head(environment: &Environment) -> AnyView {
    let Environment { cluster, namespace, app, env, tier, .. } = environment;
    let team = environment.owners_in_words();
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

/// `?pod=` opens it on that pod. `?workload=` opens it on the workload's most troubled pod, and it stays there.
fn panel(environment: Memo<Environment>, pods: Memo<Vec<PodFacts>>, choose: Callback<Option<String>>) -> AnyView {
    let query = use_query_map();
    let dismiss = Callback::new(move |()| choose.run(None));
    let on_pod = move |pod| {
        // A poll may have left the quotas, budgets and policies that the panel explains a minute old.
        live::refresh();
        request::panel(environment, pods, pod, dismiss)
    };
    let on_workload = move |name: String| match workload::most_troubled(&pods.get(), &name) {
        Some(pod) => on_pod(pod.name.clone()),
        None => {
            let body = ui::empty("No such workload", "No pod here belongs to it. Close this panel to see the others.");
            ui::dialog("confirm", format!("Debug {name}"), ().into_any(), dismiss, body)
        }
    };
    let workload = move || query.with(|query| query.get("workload").filter(|_| query.get("pod").is_none()));
    vec![ui::remount(move || query.read().get("pod"), on_pod), ui::remount(workload, on_workload)].into_any()
}
