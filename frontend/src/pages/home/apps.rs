//! The apps, the viewer's own first, and one search over apps and workloads.

use leptos::prelude::*;
use tower_shared::{
    access,
    api::{AppSummary, Environment, Workload},
};

use crate::{
    remote::Remote,
    ui::{self, Field, Icon, Tone},
    urls, viewer,
};

/// The most that the gateway gives for one search.
const MOST_WORKLOADS: usize = 50;

pub fn view(all: Memo<Vec<AppSummary>>) -> AnyView {
    let typed = RwSignal::new(String::new());
    let search = Memo::new(move |_| typed.read().trim().to_lowercase());
    let searching = move || !search.read().is_empty();
    let matching = move |own: bool| {
        Memo::new(move |_| {
            let (search, mut apps) = (search.read(), all.get());
            apps.retain(|app| {
                let in_namespace = app.environments.iter().any(|env| env.namespace.contains(&*search));
                is_own(app) == own && (in_namespace || app.name.to_lowercase().contains(&*search))
            });
            apps
        })
    };
    let (own, others) = (matching(true), matching(false));
    let cards = |apps| ui::group("apps", vec![ui::keyed(apps, |app: &AppSummary| app.name.clone(), app_card)]);
    let folded = move || {
        let count = ui::dynamic(move || ui::text(others.with(Vec::len).to_string()));
        let open = Memo::new(move |_| searching() || own.with(Vec::is_empty));
        ui::fold("Other teams' apps", count, open.into(), cards(others))
    };
    let none = move || match (all.with(Vec::is_empty), own.with(Vec::is_empty) && others.with(Vec::is_empty)) {
        (true, _) => ui::empty("No apps yet", "A namespace appears here once it has Tower's app and env labels."),
        (false, true) => ui::hint("No app or namespace has this in its name."),
        (false, false) => ().into_any(),
    };
    let heading = view! { <h2 class="section-title">"Apps"</h2> }.into_any();
    let field = Field::new("Find an app or workload", typed).line("search");
    vec![
        ui::row(vec![heading, ui::group("push filter wide", vec![field])]),
        ui::show(searching, move || ui::card("Workloads", None, workloads(search))),
        ui::show(move || !own.with(Vec::is_empty), move || cards(own)),
        ui::show(move || !others.with(Vec::is_empty), folded),
        ui::dynamic(none),
    ]
    .into_any()
}

fn workloads(search: Memo<String>) -> AnyView {
    let route = move || format!("/api/v1/workloads?search={}", urls::encode(&search.read()));
    Remote::<Vec<Workload>>::following(route).view(|found| {
        let key = |one: &Workload| format!("{} {}", workload_url(one), one.kind);
        let count = move || match found.with(Vec::len) {
            0 => ui::empty("No workload matches", "Tower searches the pods of the apps that you may see."),
            MOST_WORKLOADS.. => ui::padded(ui::hint("There may be more. Type more of the name.")),
            _ => ().into_any(),
        };
        let count = view! { <div role="status">{ui::dynamic(count)}</div> }.into_any();
        vec![ui::rows(ui::keyed(found, key, workload_row)), count].into_any()
    })
}

fn workload_url(Workload { environment, name, .. }: &Workload) -> String {
    urls::workload(&environment.cluster, &environment.namespace, name)
}

fn workload_row(workload: &Workload) -> AnyView {
    let Environment { app, env, namespace, cluster, .. } = &workload.environment;
    let place = format!("{} in {app} / {env} ({namespace} on {cluster})", workload.kind);
    link_row(workload_url(workload), &workload.name, place, &workload.environment)
}

fn is_own(app: &AppSummary) -> bool {
    app.environments
        .iter()
        .flat_map(Environment::resources)
        .any(|resource| viewer::me().actor.owns_any(&resource.teams))
}

fn is_open(environment: &Environment) -> bool {
    access::may_see_any(&viewer::me().actor, std::slice::from_ref(environment)).is_ok()
}

fn app_card(app: &AppSummary) -> AnyView {
    let teams = app.environments.iter().map(Environment::teams).find(|teams| !teams.is_empty());
    view! {
        <div class="card">
            <div class="card-head">
                <h3>{ui::link(urls::app(&app.name), &app.name)}</h3>
                <span class="hint push">{teams.map_or("No owner".to_owned(), |teams| teams.join(", "))}</span>
            </div>
            {environments(app)}
        </div>
    }
    .into_any()
}

pub fn environments(app: &AppSummary) -> AnyView {
    let row = |environment: &Environment| {
        let Environment { cluster, namespace, env, .. } = environment;
        link_row(urls::environment(cluster, namespace), env, format!("{namespace} on {cluster}"), environment)
    };
    ui::rows(app.environments.iter().map(row).collect_view().into_any())
}

fn link_row(href: String, title: &str, place: String, environment: &Environment) -> AnyView {
    let locked = (!is_open(environment)).then(|| ui::badge(Tone::Neutral, Some(Icon::Lock), "No access"));
    view! {
        <li class="environment-row">
            <a class="row-link" href=href>
                <strong>{title.to_owned()}</strong>
                " "
                <span class="hint">{place}</span>
            </a>
            {locked}
            {ui::tier_badge(environment.tier)}
        </li>
    }
    .into_any()
}
