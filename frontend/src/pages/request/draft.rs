//! What has been filled in so far, as the request that it would send.

use std::cell::RefCell;

use leptos::prelude::*;
use tower_shared::{
    api::Environment,
    goal::Goal,
    limits::LENGTHS_IN_MINUTES,
    passkeys::Signers,
    pod::PodFacts,
    request::{Mode, Options, Request},
    session::Session,
    tier::Tier,
    workload,
};

use crate::{urls, viewer};

thread_local! {
    /// The URL of an environment, and the reason and ticket last typed there. They outlive the panel, since one
    /// incident often takes more than one pod or one try. Anywhere else they would be another incident's.
    static LAST_REASON: RefCell<[String; 3]> = RefCell::default();
}

#[derive(Clone, Copy)]
pub struct Draft {
    pub environment: Memo<Environment>,
    pub pod: Memo<PodFacts>,
    /// Present where approvals are signed. The environment's page provides it.
    pub signers: Memo<Option<Signers>>,
    pub container: RwSignal<String>,
    pub minutes: RwSignal<u32>,
    pub reason: RwSignal<String>,
    pub ticket: RwSignal<String>,
    pub user: RwSignal<String>,
    pub group: RwSignal<String>,
    /// Empty for the standard image.
    pub toolbox: RwSignal<String>,
    pub glass_broken: RwSignal<bool>,
    access: RwSignal<Access>,
    /// The options that `access` stands for. They do not follow the pod, so they never change while someone types.
    chosen: Memo<Options>,
}

/// Where the options come from.
#[derive(Clone, Copy, PartialEq)]
enum Access {
    /// The goal that fits the container's state.
    Suggested,
    Goal(Goal),
    Custom(Options),
}

impl Draft {
    pub fn new(environment: Memo<Environment>, pod: Memo<PodFacts>) -> Self {
        let here = environment.with_untracked(|here| urls::environment(&here.cluster, &here.namespace));
        let [_, reason, ticket] = Some(LAST_REASON.take()).filter(|[place, ..]| *place == here).unwrap_or_default();
        let first = pod.with_untracked(|pod| workload::first_container(pod).map(|container| container.name.clone()));
        let (container, access) = (RwSignal::new(first.unwrap_or_default()), RwSignal::new(Access::Suggested));
        let signers = expect_context::<Memo<Option<Signers>>>();
        let is_signed = Memo::new(move |_| signers.with(Option::is_some));
        let chosen = Memo::new(move |_| {
            let (container, tier) = (container.get(), environment.with_untracked(|environment| environment.tier));
            let goal = match access.get() {
                Access::Suggested => pod.with_untracked(|pod| Goal::fitting(pod, &container)),
                Access::Goal(goal) => goal,
                Access::Custom(options) => return options,
            };
            match is_signed.get() {
                true => pod.with_untracked(|pod| goal.signed_options(pod, &container, &viewer::me().debug)),
                false => pod.with_untracked(|pod| goal.options(pod, &container, tier, &viewer::me().debug)),
            }
        });
        let draft = Self {
            environment,
            pod,
            signers,
            container,
            minutes: RwSignal::new(LENGTHS_IN_MINUTES[0]),
            reason: RwSignal::new(reason),
            ticket: RwSignal::new(ticket),
            user: RwSignal::default(),
            group: RwSignal::default(),
            toolbox: RwSignal::default(),
            glass_broken: RwSignal::default(),
            access,
            chosen,
        };
        Effect::new(move || LAST_REASON.set([here.clone(), draft.reason.get(), draft.ticket.get()]));
        draft
    }

    /// Asks for what `earlier` did, as far as that is still on offer. The glass is never broken by repetition.
    pub fn repeat(self, earlier: &Session) {
        let (pod, settings) = (self.pod.get(), &viewer::me().debug);
        self.reason.set(earlier.reason.clone());
        self.ticket.set(earlier.ticket.clone().unwrap_or_default());
        self.minutes.set(earlier.minutes);
        if pod.container(&earlier.container).is_some() {
            self.container.set(earlier.container.clone());
        }
        let toolbox = settings.toolboxes.iter().find(|toolbox| earlier.toolbox.as_ref() == Some(&toolbox.name));
        self.toolbox.set(toolbox.map(|toolbox| toolbox.name.clone()).unwrap_or_default());
        for (field, id) in [(self.user, earlier.options.user), (self.group, earlier.options.group)] {
            field.set(id.map(|id| id.to_string()).unwrap_or_default());
        }
        let download = earlier.options.download && settings.download_bytes.is_some();
        let options = Options { download, user: None, group: None, ..earlier.options };
        let gives_them = |goal: &Goal| goal.options(&pod, &self.container.get(), self.tier(), settings) == options;
        let goal = self.goal().into_iter().chain(Goal::ALL).find(gives_them);
        self.access.set(goal.map_or(Access::Custom(options), Access::Goal));
    }

    pub fn tier(self) -> Tier {
        self.environment.with(|environment| environment.tier)
    }

    /// Absent once a single option has been changed.
    pub fn goal(self) -> Option<Goal> {
        match self.access.get() {
            Access::Suggested => Some(self.pod.with_untracked(|pod| Goal::fitting(pod, &self.container.get()))),
            Access::Goal(goal) => Some(goal),
            Access::Custom(_) => None,
        }
    }

    pub fn set_goal(self, goal: Goal) {
        self.access.set(Access::Goal(goal));
    }

    pub fn change(self, change: impl FnOnce(&mut Options)) {
        let mut options = self.chosen.get_untracked();
        change(&mut options);
        self.access.set(Access::Custom(options));
    }

    /// A copy starts with the tier's default for holding the app.
    pub fn set_mode(self, mode: Mode) {
        let hold = Request { mode, ..Request::default() }.options(self.tier()).hold;
        self.change(|options| (options.mode, options.hold) = (mode, hold));
    }

    pub fn is_signed(self) -> bool {
        self.signers.with(Option::is_some)
    }

    pub fn is_live(self) -> bool {
        self.chosen.get().mode == Mode::Live
    }

    /// Whether the form asks for the app's user and group.
    pub fn asks_for_identity(self) -> bool {
        let unknown = self.pod.with(|pod| {
            pod.container(&self.container.get()).is_some_and(|app| app.user.is_none() || app.group.is_none())
        });
        unknown && self.chosen.get().process_access
    }

    pub fn has_malformed_identity(self) -> bool {
        let malformed = |text: RwSignal<String>| !text.read().trim().is_empty() && number(text).is_none();
        self.asks_for_identity() && (malformed(self.user) || malformed(self.group))
    }

    /// Leaves out the options that are not on show.
    pub fn options(self) -> Options {
        let (chosen, live, identity) = (self.chosen.get(), self.is_live(), self.asks_for_identity());
        let keep_pod = chosen.keep_pod && live && !self.glass_broken.get();
        Options {
            keep_pod,
            recycle_last_pod: chosen.recycle_last_pod && live && !keep_pod,
            user: number(self.user).filter(|_| identity),
            group: number(self.group).filter(|_| identity),
            ..chosen
        }
    }

    pub fn toolbox(self) -> Option<String> {
        Some(self.toolbox.get()).filter(|name| !name.is_empty())
    }

    pub fn request(self) -> Request {
        let Environment { cluster, namespace, .. } = self.environment.get();
        let request = Request {
            cluster,
            namespace,
            pod: self.pod.with(|pod| pod.name.clone()),
            container: self.container.get(),
            minutes: self.minutes.get(),
            reason: self.reason.get(),
            ticket: Some(self.ticket.get()),
            toolbox: self.toolbox(),
            glass_broken: self.glass_broken.get(),
            ..Request::default()
        };
        request.with_options(self.options())
    }

    /// Whether this tier has the option that `choose` sets.
    pub fn tier_has(self, choose: fn(&mut Request)) -> bool {
        let mut request = Request::default();
        choose(&mut request);
        request.check_tier(self.tier()).is_ok()
    }
}

fn number(text: RwSignal<String>) -> Option<i64> {
    text.read().trim().parse().ok()
}
