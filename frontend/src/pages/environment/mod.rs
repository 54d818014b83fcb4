//! One environment: its pods, and under them the Break-glass card.

mod panel;
mod pods;

use leptos::prelude::*;
use tower_shared::{
    access,
    api::{Environment, EnvironmentDetail},
    tier::Tier,
};

use super::summary;
use crate::{
    remote::Remote,
    ui::{self, Head},
    urls, viewer,
};

pub fn page(cluster: &str, namespace: &str) -> AnyView {
    ui::set_title(namespace);
    Remote::<EnvironmentDetail>::new(urls::environment_api(cluster, namespace)).page(|detail| {
        let environment = Memo::new(move |_| detail.with(|detail| detail.environment.clone()));
        provide_context(Memo::new(move |_| detail.with(|detail| detail.signing.clone())));
        let pods = Memo::new(move |_| detail.with(|detail| detail.pods.clone()));
        let sessions = Memo::new(move |_| detail.get().sessions.into_iter().map(|view| view.session).collect());
        let rule = move || {
            let signed = if detail.read().signing.is_some() { " Approvals are signed with a passkey." } else { "" };
            ui::hint(format!("{}{signed}", tier_rule(environment.with(|environment| environment.tier))))
        };
        let no_sessions = ("No sessions yet", "Choose Debug on a pod to open a recorded shell beside it.");
        let why_off = Memo::new(move |_| {
            let may_open = |glass| access::may_open_in(&viewer::me().actor, &environment.read(), glass);
            let may_break_glass = environment.read().tier == Tier::Flight && may_open(true).is_ok();
            may_open(false).err().filter(|_| !may_break_glass).map(|refusal| refusal.to_string())
        });
        let choose = panel::chooser(environment);
        ui::stack(vec![
            (move || environment.with(head)).into_any(),
            pods::card(pods, why_off, choose),
            ui::card("Break-glass", Some(rule.into_any()), summary::list(sessions, no_sessions)),
            panel::view(environment, pods, choose),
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
