//! One app: its environments, its sessions by release, and what has happened in it.

use leptos::prelude::*;
use tower_shared::{
    api::AppSummary,
    audit::Activity,
    history::{Release, Releases},
};

use super::{feed, home, summary};
use crate::{
    remote::Remote,
    ui::{self, Head, Term},
    urls,
};

pub fn page(name: String) -> AnyView {
    let api = format!("/api/v1{}", urls::app(&name));
    let history = format!("/history?app={}", urls::encode(&name));
    let head = Head {
        title: name,
        trail: vec![("/".into(), "Apps".into())],
        actions: vec![ui::link_button("", history, None, "Search its history")],
        ..Head::default()
    };
    let body = Remote::<AppSummary>::new(&api).view(move |app| {
        let environments =
            vec![ui::terms(Term::OF_SESSIONS), ui::dynamic(move || app.with(home::environments))].into_any();
        let releases = Remote::<Releases>::new(format!("{api}/releases")).view(releases);
        let activity = Remote::<Activity>::new(format!("{api}/activity")).view(activity);
        ui::columns(
            vec![ui::card("Environments", None, environments), ui::card("Sessions by release", None, releases)],
            vec![ui::card("Activity", None, activity)],
        )
    });
    ui::stack(vec![head.view(), body])
}

fn releases(releases: Memo<Releases>) -> AnyView {
    let list = Memo::new(move |_| releases.get().releases);
    let key = |release: &Release| format!("{:?} {:?} {:?}", release.version, release.image, release.digest);
    let none = || ui::empty("No sessions yet", "Sessions are listed here under the release that they looked at.");
    let more = || ui::padded(ui::hint("These are the latest sessions. The history has the older ones."));
    vec![
        ui::keyed(list, key, release),
        ui::show(move || list.with(Vec::is_empty), none),
        ui::show(move || releases.with(|releases| releases.more), more),
    ]
    .into_any()
}

fn release(release: &Release) -> AnyView {
    let image = release.digest.as_deref().or(release.image.as_deref()).unwrap_or("The pod was never read");
    let rows: Vec<_> = release.sessions.iter().map(|session| summary::row(session, None)).collect();
    ui::subsection(release.version.as_deref().unwrap_or("No version label"), ui::code(image), ui::rows(rows.into_any()))
}

fn activity(activity: Memo<Activity>) -> AnyView {
    let entries = Memo::new(move |_| activity.get().entries);
    let none = || ui::empty("Nothing yet", "Requests, approvals and reviews appear here.");
    (feed::view(entries, Some(activity)), ui::show(move || entries.with(Vec::is_empty), none)).into_any()
}
