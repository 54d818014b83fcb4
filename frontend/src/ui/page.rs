//! The frame of a page.

use leptos::prelude::*;
use tower_shared::tier::Tier;

use super::{Icon, Term, group};

pub fn set_title(title: &str) {
    document().set_title(&format!("{title} · Tower"));
}

pub fn tier_badge(tier: Tier) -> AnyView {
    let icon = match tier {
        Tier::Ground => Icon::Ground,
        Tier::Flight => Icon::Flight,
    };
    view! { <span class=format!("tier {}", tier.as_str())>{icon.view()} {tier.title()}</span> }.into_any()
}

/// For a heading. A list has [`super::terms`].
pub fn explained_tier(tier: Tier) -> AnyView {
    Term::of_tier(tier).explains(tier_badge(tier))
}

/// A page's heading. It also names the browser's tab.
#[derive(Default)]
pub struct Head {
    pub title: String,
    /// The pages above this one, each as its URL and title.
    pub trail: Vec<(String, String)>,
    /// Marks the whole page as Ground or Flight.
    pub tier: Option<Tier>,
    pub badges: Vec<AnyView>,
    pub actions: Vec<AnyView>,
    pub summary: Option<AnyView>,
}

impl Head {
    pub fn titled(title: &str, summary: &str) -> Self {
        Self { title: title.to_owned(), summary: Some(super::text(summary)), ..Self::default() }
    }

    pub fn view(self) -> AnyView {
        set_title(&self.title);
        let step = |(href, title): (String, String)| vec![super::link(href, &title), Icon::Chevron.view()];
        let trail: Vec<_> = self.trail.into_iter().flat_map(step).collect();
        view! {
            <div class="page-head" data-tier=self.tier.map(Tier::as_str)>
                {(!trail.is_empty()).then(|| view! { <nav class="trail" aria-label="Breadcrumb">{trail}</nav> })}
                <div class="row">
                    <h1>{self.title}</h1>
                    {self.tier.map(explained_tier)}
                    {self.badges}
                    {group("row push", self.actions)}
                </div>
                {self.summary.map(|summary| view! { <p class="muted">{summary}</p> })}
            </div>
        }
        .into_any()
    }
}

/// A wide and a narrow column, which stack on a small screen.
pub fn columns(wide: Vec<AnyView>, narrow: Vec<AnyView>) -> AnyView {
    group("columns", vec![group("stack", wide), group("stack", narrow)])
}
