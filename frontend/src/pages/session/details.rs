//! What was asked for, and what that exposes. An approval covers exactly this.

use leptos::prelude::*;
use tower_shared::{
    exposure,
    request::Options,
    session::{Session, State},
};

use crate::{
    pages::{downloads, summary},
    ui::{self, Icon, time},
    urls,
};

pub fn request(session: Memo<Session>) -> AnyView {
    let (reason, ticket) = session.with_untracked(|session| (session.reason.clone(), session.ticket.clone()));
    let ticket = ticket.map(|href| {
        view! {
            <a class="ticket" href=href.clone() target="_blank" rel="noopener noreferrer">
                {Icon::Link.view()}
                <bdi>{href.clone()}</bdi>
            </a>
        }
    });
    let why = view! { <blockquote class="reason stack tight">{ui::written(&reason)} {ticket}</blockquote> };
    ui::card("Request", None, ui::padded((why, move || session.with(terms)).into_any()))
}

fn terms(session: &Session) -> AnyView {
    let extension = if session.extended { ", extended once" } else { "" };
    let ran = session.active_at.zip(session.ended_at);
    let ran = ran.map(|(from, to)| format!("; it ran for {}", time::length(from.seconds_until(to))));
    let length = format!("{} min{extension}{}", session.minutes, ran.unwrap_or_default());
    let Options { user, group, download, keep_pod, .. } = session.options;
    let ids = [user.map(|id| format!("user {id}")), group.map(|id| format!("group {id}"))];
    let ids = ids.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let limit = session.download_limit.filter(|_| download);
    let rows = [
        ("Requester", Some(summary::name_and_email(&session.requester))),
        ("Mode", Some(summary::access(&session.options, None))),
        ("Runs as", (!ids.is_empty()).then(|| format!("Named by the requester: {ids}"))),
        ("Toolbox", session.toolbox.clone()),
        ("Downloads", limit.map(|limit| format!("Up to {} each", exposure::size(limit)))),
        ("The pod", keep_pod.then(|| "The requester asked to keep it".to_owned())),
        ("Length", Some(length)),
        ("Invited", (!session.invited.is_empty()).then(|| summary::names(&session.invited))),
    ];
    let rows = rows.into_iter().filter_map(|(name, words)| Some((name, ui::text(words?))));
    let earlier = session.retry_of.iter().map(|id| ("Earlier try", ui::link(urls::session(id), "It gave no shell")));
    ui::facts(rows.chain([("Approval", approval(session))]).chain(earlier).collect())
}

pub fn downloads(session: Memo<Session>) -> AnyView {
    let any = move || session.with(|session| !session.downloads.is_empty());
    ui::show(any, move || ui::card("Downloads", None, downloads::list(session)))
}

pub fn target(session: Memo<Session>) -> AnyView {
    ui::card("Target", None, ui::padded((move || session.with(target_facts)).into_any()))
}

fn target_facts(session: &Session) -> AnyView {
    let container = session.target.container(&session.container);
    let or_unknown = |value: Option<&str>| value.map_or_else(|| ui::text("Not known"), ui::code);
    let replaced = session.replaced_pod.as_ref();
    let replaced =
        replaced.map(|pod| ui::hint(format!("In place of the approved pod {pod}, which was gone at Start.")));
    let rows = [
        ("Namespace", Some((ui::code(&session.namespace), ui::text(" on "), ui::code(&session.cluster)).into_any())),
        ("Pod", Some((ui::code(&session.target.name), replaced).into_any())),
        ("Container", Some(ui::code(&session.container))),
        ("Version", session.target.version.as_deref().map(ui::code)),
        ("Image", Some(or_unknown(container.map(|container| container.image.as_str())))),
        ("Digest", Some(or_unknown(container.and_then(|container| container.digest.as_deref())))),
        ("Debug image", Some(ui::code(&session.image))),
        ("Shell", session.debug.as_ref().map(|debug| ui::code(&format!("{}/{}", debug.pod, debug.container)))),
        ("Session", Some(ui::code(&session.id))),
    ];
    ui::facts(rows.into_iter().filter_map(|(name, value)| Some((name, value?))).collect())
}

pub fn no_approval(session: &Session) -> &'static str {
    match (session.glass_broken, session.needs_approval(), session.ended_at) {
        (true, ..) => "None: the glass was broken",
        (_, false, _) => "Not needed on Ground",
        (.., None) => "Not yet",
        (.., Some(_)) => "Not given",
    }
}

fn approval(session: &Session) -> AnyView {
    let Some(approval) = &session.approval else { return ui::text(no_approval(session)) };
    let waiver = match (approval.keep_pod, session.options.keep_pod) {
        (true, _) => ", who chose to keep the pod",
        (false, true) => ", who chose not to keep the pod",
        (false, false) => "",
    };
    let note = approval.note.as_deref().map(ui::written);
    ui::group("quoted", vec![ui::text(format!("By {}{waiver}", approval.by.name)), note.into_any()])
}

/// While the request waits, it follows the approver's `keep_pod`. One that is to be signed is described from the facts
/// in its statement, and not by stored text.
pub fn exposure(session: Memo<Session>, keep_pod: RwSignal<bool>) -> AnyView {
    let statements = Memo::new(move |_| {
        session.with(|session| {
            let chosen = Some(keep_pod.get()).filter(|keep_pod| *keep_pod != session.options.keep_pod);
            match session.state == State::Requested && (chosen.is_some() || session.signing.is_some()) {
                true => exposure::describe_session(session, chosen),
                false => session.exposure.clone(),
            }
        })
    });
    let list = move || ui::padded((move || statements.with(|list| summary::statements(list))).into_any());
    // A session whose pod could never be read has none.
    ui::show(move || !statements.with(Vec::is_empty), move || ui::card("What this exposes", None, list()))
}
