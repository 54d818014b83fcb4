//! Says which clusters are slow or out of reach. It shows nothing while all answer.

use leptos::prelude::*;
use tower_shared::live::{ClusterState, Reachability};

use crate::{
    remote::Remote,
    ui::{self, Tone},
};

pub fn view() -> AnyView {
    let clusters = Remote::<Vec<ClusterState>>::new("/api/v1/clusters");
    let notice = move |reachability, tone, title: &str, effect: &'static str| {
        let names = clusters.with(|all| {
            all.iter()
                .filter(|one| one.reachability == reachability)
                .map(|one| &*one.name)
                .collect::<Vec<_>>()
                .join(", ")
        });
        let title = format!("{title}: {}. ", names.filter(|names| !names.is_empty())?);
        Some(ui::notice(tone, view! { <strong>{title}</strong> {effect} }.into_any()))
    };
    ui::dynamic(move || {
        let stale = "Apps there are listed as Tower last saw them, and no session can start there.";
        let unreachable = notice(Reachability::Unreachable, Tone::Danger, "Cluster out of reach", stale);
        let slow = notice(Reachability::Slow, Tone::Warn, "Slow cluster", "Pods and new sessions there take longer.");
        (unreachable, slow).into_any()
    })
}
