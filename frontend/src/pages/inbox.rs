//! The viewer's notices.

use leptos::{prelude::*, task::spawn_local};
use tower_shared::notice::{Inbox, InboxItem, MarkRead};

use super::feed;
use crate::{
    api,
    remote::Remote,
    shell::Notifications,
    ui::{self, Button, Call, Head, Icon, Tone, time},
};

const READ: &str = "/api/v1/inbox/read";

pub fn page() -> AnyView {
    let head = Head {
        actions: vec![browser_notifications()],
        ..Head::titled("Inbox", "Requests, reviews and emergency access (broken glass) that concern you.")
    };
    ui::stack(vec![head.view(), expect_context::<Remote<Inbox>>().view(notices)])
}

/// Marks a session's notices as read while its record is on screen.
pub fn mark_read_while_open(session: String) {
    let inbox = expect_context::<Remote<Inbox>>();
    Effect::new(move || {
        let is_unread = |item: &&InboxItem| !item.read && item.notice.session == session;
        let ids: Vec<_> =
            inbox.with(|inbox| inbox.items.iter().filter(is_unread).map(|item| item.id).collect()).unwrap_or_default();
        if !ids.is_empty() && !document().hidden() {
            spawn_local(async { drop(api::post(READ, api::json(&MarkRead { ids })).await) });
        }
    });
}

fn browser_notifications() -> AnyView {
    let notifications = expect_context::<Notifications>();
    let label = move || format!("Turn {} browser notifications", if notifications.are_on() { "off" } else { "on" });
    Button::changing(Signal::derive(label), Signal::stored(""))
        .icon(Icon::Bell)
        .off_when(Memo::new(move |_| notifications.why_unavailable().map(String::from)))
        .on_click(move || notifications.toggle())
}

fn notices(inbox: Memo<Inbox>) -> AnyView {
    let items = Memo::new(move |_| inbox.get().items);
    let call = Call::default();
    let ids = move || items.get_untracked().iter().map(|item| item.id).collect();
    let mark_all = Button::new("Mark all as read")
        .style("quiet")
        .off_when(Memo::new(move |_| inbox.with(|inbox| (inbox.news() == 0).then(|| "Nothing is unread.".to_owned()))))
        .during(call)
        .on_click(move || call.post(READ.into(), &MarkRead { ids: ids() }, |_| ()));
    let rows = ui::rows(ui::keyed(items, |item| item.id.to_string(), notice));
    let none = || ui::empty("No notices", "You are told here when a request or a review needs you.");
    let list = (rows, ui::show(move || items.with(Vec::is_empty), none)).into_any();
    ui::stack(vec![call.problem(), ui::card("Notices", Some(ui::group("row push tips", vec![mark_all])), list)])
}

/// The latest notice about a session whose record the viewer may not open. Broken glass is announced to everyone.
pub fn in_place_of_record(inbox: Remote<Inbox>, session: &str) -> Option<InboxItem> {
    inbox.with(|inbox| inbox.items.iter().find(|item| item.record_hidden && item.notice.session == session).cloned())?
}

/// The page of such a notice, for someone who followed its link from a channel.
pub fn announcement(item: &InboxItem) -> AnyView {
    let head = Head::titled("Notice", "This is what you have been told. The session's record is not open to you.");
    ui::stack(vec![head.view(), ui::group("card", vec![ui::rows(notice(item))])])
}

fn notice(item: &InboxItem) -> AnyView {
    let (is_news, InboxItem { outcome, record_hidden, notice, .. }) = (item.is_news(), item.clone());
    let tone = feed::tone(notice.severity);
    view! {
        <li class=format!("inbox-row {} {}", tone.class(), if is_news { "unread" } else { "read" })>
            {tone.icon().view()}
            <div>
                <div class="row">
                    <a class="row-link" href=(!record_hidden).then_some(notice.path)>
                        <span class="sr-only">{if is_news { "Unread: " } else { "" }}</span>
                        {notice.title}
                    </a>
                    {outcome.map(|outcome| ui::badge(Tone::Neutral, None, &outcome))}
                </div>
                {ui::hint(notice.body)}
                {notice.quote.as_deref().map(ui::written)}
            </div>
            <span class="hint">{time::ago(notice.at)}</span>
        </li>
    }
    .into_any()
}
