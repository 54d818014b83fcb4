//! Tells the viewer of each new notice: through a screen reader, and through the browser if they asked for that.

use leptos::{prelude::*, task::spawn_local};
use tower_shared::notice::{Inbox, InboxItem};
use wasm_bindgen::{JsCast, closure::Closure};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Notification, NotificationOptions, NotificationPermission};

use crate::{preference, remote::Remote};

/// After a long sleep, the inbox has the rest.
const MOST_AT_ONCE: usize = 3;

#[derive(Clone, Copy)]
pub struct Notifications {
    wanted: RwSignal<String>,
    /// Absent where the browser has no notifications.
    permission: RwSignal<Option<NotificationPermission>>,
    latest: RwSignal<String>,
}

impl Notifications {
    pub(super) fn start(inbox: Remote<Inbox>) -> Self {
        let wanted = preference::remembered("notifications");
        let this = Self { wanted, permission: RwSignal::new(permission()), latest: RwSignal::default() };
        // What was in the inbox when the page opened is not announced.
        Effect::new(move |newest: Option<Option<i64>>| {
            let seen = newest.flatten();
            let newest = inbox.with(|inbox| {
                let unseen =
                    inbox.items.iter().filter(|item| item.is_news() && seen.is_some_and(|seen| item.id > seen));
                unseen.take(MOST_AT_ONCE).for_each(|item| untrack(|| this.announce(item)));
                inbox.items.first().map_or(0, |item| item.id)
            });
            newest.max(seen)
        });
        this
    }

    pub(super) fn announcer(self) -> AnyView {
        view! {
            <div class="sr-only" aria-live="polite">
                {self.latest}
            </div>
        }
        .into_any()
    }

    pub fn are_on(self) -> bool {
        self.wanted.get() == "on" && self.permission.get() == Some(NotificationPermission::Granted)
    }

    pub fn why_unavailable(self) -> Option<&'static str> {
        match self.permission.get() {
            None => Some("This browser has no notifications for this site."),
            Some(NotificationPermission::Denied) => Some("They are blocked in the browser's settings for this site."),
            Some(_) => None,
        }
    }

    pub fn toggle(self) {
        if self.are_on() {
            self.wanted.set(String::new());
        } else if let Ok(question) = Notification::request_permission() {
            spawn_local(async move {
                let _ = JsFuture::from(question).await;
                self.permission.set(permission());
                self.wanted.set("on".into());
            });
        }
    }

    fn announce(self, item: &InboxItem) {
        self.latest.set(item.notice.title.clone());
        if !self.are_on() {
            return;
        }
        let options = NotificationOptions::new();
        options.set_body(&item.notice.body);
        // With one tag, several tabs show one notification.
        options.set_tag(&format!("tower-{}", item.id));
        let Ok(notification) = Notification::new_with_options(&item.notice.title, &options) else { return };
        // A new tab, because this one may hold a terminal.
        let path = item.notice.path.clone();
        let open = Closure::once_into_js(move || drop(window().open_with_url(&path)));
        notification.set_onclick(Some(open.unchecked_ref()));
    }
}

fn permission() -> Option<NotificationPermission> {
    let exists = js_sys::Reflect::has(&window(), &"Notification".into()).unwrap_or(false);
    (exists && window().is_secure_context()).then(Notification::permission)
}
