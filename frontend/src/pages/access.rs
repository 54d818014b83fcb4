//! What the viewer may do and why, and for admins the people and the service tokens.

mod people;
mod tokens;

use leptos::prelude::*;
pub use people::page as people;
pub use tokens::page as tokens;
use tower_shared::rights::{Explanation, Source};

use crate::{
    remote::Remote,
    ui::{self, Head, Term},
    viewer,
};

/// The first is for everyone, and the others for admins.
pub const PAGES: [(&str, &str); 3] =
    [("/access", "Your rights"), ("/access/people", "People"), ("/access/tokens", "Service tokens")];
/// How many of a source's apps are shown before the rest is folded away.
const FIRST_PLACES: usize = 12;

pub fn page() -> AnyView {
    let body = Remote::<Explanation>::new("/api/v1/me/rights").view(|now| ui::dynamic(move || now.with(explanation)));
    ui::stack(vec![head("Your rights", "What you may do in Tower, and why."), ui::terms(Term::OF_SESSIONS), body])
}

/// Admins get links to the other two pages.
fn head(title: &str, summary: &str) -> AnyView {
    let others = PAGES.into_iter().filter(|(_, other)| *other != title && viewer::me().actor.admin);
    let actions = others.map(|(href, title)| ui::link_button("", href.into(), None, title)).collect();
    Head { actions, ..Head::titled(title, summary) }.view()
}

fn explanation(Explanation { groups, sources, lacking }: &Explanation) -> AnyView {
    let mut cards: Vec<_> = sources.iter().map(source).collect();
    if cards.is_empty() {
        let none =
            ui::empty("No rights yet", "None of your groups has a role, owns an app or is named in Tower's config.");
        cards.push(ui::card("Rights", None, none));
    }
    let person = &viewer::me().actor.person;
    let account = vec![
        ui::facts(vec![
            ("Name", ui::text(&person.name)),
            ("Address", ui::text(person.email.as_deref().unwrap_or("None that is verified"))),
            ("Groups", ui::text(if groups.is_empty() { "None".to_owned() } else { groups.join(", ") })),
        ]),
        ui::hint("Your identity provider sent these when you signed in. After a change there, sign in again."),
    ];
    let mut limits = Vec::new();
    if !lacking.is_empty() {
        limits.push(ui::facts(vec![("You may not", ui::text(sentence(lacking)))]));
        limits.push(ui::hint("For more, ask to join the team that owns the app, or ask an admin of Tower."));
    }
    limits.push(ui::hint("Nobody approves or reviews their own session. You can always see and play your own."));
    let side = [("Your account", account), ("Limits", limits)];
    ui::columns(cards, side.map(|(title, parts)| ui::card(title, None, ui::padded(parts.into_any()))).into())
}

fn source(Source { title, may, over, because }: &Source) -> AnyView {
    let list = |places: &[String]| ui::text(places.join(" · "));
    let (first, rest) = over.split_at(over.len().min(FIRST_PLACES));
    let more = (!rest.is_empty())
        .then(|| ui::fold("More", ui::text(rest.len().to_string()), Signal::stored(false), list(rest)));
    let facts = vec![
        ("You may", ui::text(sentence(may))),
        ("Over", vec![list(first), more.into_any()].into_any()),
        ("Because", ui::text(because)),
    ];
    ui::card(title, None, ui::padded(ui::facts(facts)))
}

fn sentence(verbs: &[String]) -> String {
    let mut sentence = verbs.join(", ");
    if let Some(first) = sentence.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    sentence
}

/// A row with a name, lines about it, and a button at its end.
fn row(name: Vec<AnyView>, lines: Vec<AnyView>, button: AnyView) -> AnyView {
    ui::item("access-row", vec![ui::group("lines", [ui::row(name)].into_iter().chain(lines).collect()), button])
}

fn strong(text: &str) -> AnyView {
    view! { <strong>{text.to_owned()}</strong> }.into_any()
}

fn hint(parts: Vec<AnyView>) -> AnyView {
    ui::group("hint", parts)
}
