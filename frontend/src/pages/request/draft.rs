//! What has been filled in so far, as the request that it would send.

use std::cell::RefCell;

use leptos::prelude::*;
use tower_shared::{
    api::Environment,
    limits::LENGTHS_IN_MINUTES,
    pod::PodFacts,
    request::{Mode, Request},
};

thread_local! {
    /// The reason and the ticket outlive the panel: one incident often takes more than one pod or one try.
    static LAST_REASON: RefCell<(String, String)> = RefCell::default();
}

pub fn remember_reason(reason: String, ticket: String) {
    LAST_REASON.set((reason, ticket));
}

#[derive(Clone, Copy)]
pub struct Draft {
    pub environment: Memo<Environment>,
    pub pod: Memo<PodFacts>,
    pub container: RwSignal<String>,
    pub mode: RwSignal<Mode>,
    pub minutes: RwSignal<u32>,
    pub reason: RwSignal<String>,
    pub ticket: RwSignal<String>,
    /// Absent until chosen, so that the tier's default holds.
    pub hold: RwSignal<Option<bool>>,
    pub process_access: RwSignal<bool>,
    pub volume_access: RwSignal<bool>,
    pub recycle_last_pod: RwSignal<bool>,
    pub glass_broken: RwSignal<bool>,
}

impl Draft {
    pub fn new(environment: Memo<Environment>, pod: Memo<PodFacts>) -> Self {
        let (reason, ticket) = LAST_REASON.with_borrow(Clone::clone);
        let container = pod.with_untracked(|pod| pod.containers.first().map(|container| container.name.clone()));
        let draft = Self {
            environment,
            pod,
            container: RwSignal::new(container.unwrap_or_default()),
            mode: RwSignal::default(),
            minutes: RwSignal::new(LENGTHS_IN_MINUTES[0]),
            reason: RwSignal::new(reason),
            ticket: RwSignal::new(ticket),
            hold: RwSignal::default(),
            process_access: RwSignal::default(),
            volume_access: RwSignal::default(),
            recycle_last_pod: RwSignal::default(),
            glass_broken: RwSignal::default(),
        };
        Effect::new(move || remember_reason(draft.reason.get(), draft.ticket.get()));
        draft
    }

    /// The options of the other mode are not on show, so they are left out.
    pub fn request(self) -> Request {
        let Environment { cluster, namespace, .. } = self.environment.get();
        let live = self.mode.get() == Mode::Live;
        Request {
            cluster,
            namespace,
            pod: self.pod.with(|pod| pod.name.clone()),
            container: self.container.get(),
            mode: self.mode.get(),
            minutes: self.minutes.get(),
            reason: self.reason.get(),
            ticket: Some(self.ticket.get()),
            hold: self.hold.get().filter(|_| !live),
            process_access: live && self.process_access.get(),
            volume_access: self.volume_access.get(),
            recycle_last_pod: live && self.recycle_last_pod.get(),
            glass_broken: self.glass_broken.get(),
            ..Request::default()
        }
    }

    /// Whether this tier has the option that `choose` sets.
    pub fn tier_has(self, choose: fn(&mut Request)) -> bool {
        let mut request = Request::default();
        choose(&mut request);
        request.check_tier(self.environment.with(|environment| environment.tier)).is_ok()
    }
}
