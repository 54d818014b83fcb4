//! The sentences that the requester and the approver read. Each must stay true of what `plan` builds.

mod access;
mod live;

use super::{Statement, listed, size};
use crate::{
    download,
    pod::{ContainerFacts, GapKind, PodFacts, VolumeFacts, VolumeKind},
    request::{Mode, Options},
    session::Session,
    tier::Tier,
};

/// What a session has besides its [`Options`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras<'a> {
    /// The configured limit on one file.
    pub download_bytes: Option<u64>,
    pub toolbox: Option<&'a str>,
    /// Approvals are signed in its namespace.
    pub signed: bool,
}

/// [`describe_with`] for a session with the default debug image and no downloads.
pub fn describe(pod: &PodFacts, container: &str, options: &Options, tier: Tier) -> Vec<Statement> {
    describe_with(pod, container, options, tier, Extras::default())
}

/// What a session with these options would expose and disturb. Empty for a container that the pod does not have.
pub fn describe_with(pod: &PodFacts, container: &str, options: &Options, tier: Tier, extras: Extras) -> Vec<Statement> {
    statements(pod, container, options, tier, extras, None)
}

/// What a session exposes on its target. `keep_pod` is the approver's choice, once there is one.
pub fn describe_session(session: &Session, keep_pod: Option<bool>) -> Vec<Statement> {
    let (toolbox, signed) = (session.toolbox.as_deref(), session.signing.is_some());
    let extras = Extras { download_bytes: session.download_limit, toolbox, signed };
    statements(&session.target, &session.container, &session.options, session.tier, extras, keep_pod)
}

fn statements(
    pod: &PodFacts,
    container: &str,
    options: &Options,
    tier: Tier,
    extras: Extras,
    keep_pod: Option<bool>,
) -> Vec<Statement> {
    let Some(target) = pod.container(container) else { return Vec::new() };
    let mut description = Description { pod, target, options, statements: Vec::new() };
    match options.mode {
        Mode::Copy if options.hold => description.held_copy(),
        Mode::Copy => description.running_copy(),
        Mode::Live => description.live(tier, keep_pod),
    }
    if options.mode == Mode::Copy {
        description.network_of_copy(tier);
        description.room_for_copy();
    }
    if options.process_access {
        description.process_access();
    }
    if options.volume_access {
        description.volume_access();
    }
    if !options.process_access && !options.volume_access {
        description.say("The shell is not root, and is given none of the app's files, environment, Secrets or token.");
    }
    if !options.process_access {
        let name = &pod.service_account;
        description
            .say(format!("A cloud's metadata service may give the shell the identity of the ServiceAccount {name}."));
    }
    if let Some(configured) = extras.download_bytes.filter(|_| options.download) {
        description.download(configured);
    }
    if let Some(name) = extras.toolbox {
        description.say(format!("The shell runs in the toolbox {name}: more tools, and the same restrictions."));
    }
    if extras.signed {
        description.say("No log can be read through Tower, since approvals are signed in this namespace.");
    } else {
        description.logs();
    }
    description.statements
}

/// Collects the statements about one request.
struct Description<'a> {
    pod: &'a PodFacts,
    target: &'a ContainerFacts,
    options: &'a Options,
    statements: Vec<Statement>,
}

impl Description<'_> {
    fn say(&mut self, text: impl Into<String>) {
        self.statements.push(Statement { warning: false, text: text.into() });
    }

    fn warn(&mut self, text: impl Into<String>) {
        self.statements.push(Statement { warning: true, text: text.into() });
    }

    fn held_copy(&mut self) {
        let contents = if self.options.process_access {
            format!("the shell and the container {}, which only waits", self.target.name)
        } else {
            "only the shell".to_owned()
        };
        self.say(format!(
            "A new pod holds {contents}, with the app's network settings. None of the app's code runs, and {} is not \
             touched.",
            self.pod.name
        ));
        if self.pod.meshed {
            self.say("The copy has no mesh proxy, so services that require the mesh will refuse it.");
        }
    }

    fn running_copy(&mut self) {
        let pod = self.pod;
        self.say(format!("The shell runs in a copy that no Service sends traffic to. {} is not touched.", pod.name));
        self.warn(format!(
            "The app's code runs again in the copy, as the ServiceAccount {}{}. It can take work from queues and \
             write to databases. The shell reaches its localhost ports and shares its /dev/shm.",
            pod.service_account,
            secrets(" and with", &pod.secrets)
        ));
        if let Some(name) = &pod.hostname {
            self.warn(format!(
                "The copy has the pod's host name, {name}, so the app may claim the pod's identity among its peers."
            ));
        }
        if let Some(init) = &pod.stuck_in_init {
            self.say(format!(
                "The pod is stuck at {init}, so the copy runs that beside the shell and nothing after it."
            ));
        }
        if !pod.privileges.is_empty() {
            self.warn(format!("The app has {}, and its copy may too.", listed(&pod.privileges)));
        }
        let named = |kinds: &[VolumeKind]| names_of(pod.volumes.iter().filter(|volume| kinds.contains(&volume.kind)));
        if let Some(volumes) = named(&[VolumeKind::Shared, VolumeKind::OneNode, VolumeKind::Host]) {
            self.say(format!("The copy cannot write to {volumes}, so an app that needs to may fail there."));
        }
        if let Some(volumes) = named(&[VolumeKind::Unshareable]) {
            self.say(format!("No second pod can mount {volumes}, so the copy gets empty space instead."));
        }
    }

    fn room_for_copy(&mut self) {
        let (held, running) = (&self.pod.no_room_for_held_copy, &self.pod.no_room_for_running_copy);
        if let Some(problem) = if self.options.hold { held } else { running } {
            let way_out =
                if held.is_none() { "Hold the app in the copy, or use live mode." } else { "Live mode needs no room." };
            self.warn(format!("As things stand the copy cannot start: {problem}. {way_out}"));
        }
    }

    fn network_of_copy(&mut self, tier: Tier) {
        if self.pod.host_network && tier == Tier::Flight {
            self.say("The pod uses its node's network. The copy does not.");
        } else if self.pod.host_network {
            self.warn("The copy uses its node's network, so the shell reaches the node's localhost ports.");
            if !self.options.hold {
                self.warn("On the pod's own node, the app's copy can take a port that is free, and its traffic.");
            }
        }
        let named = |kind| {
            let gaps = self.pod.policy_gaps.iter().filter(|gap| gap.kind == kind);
            Some(listed(gaps.map(|gap| &gap.policy))).filter(|policies| !policies.is_empty())
        };
        let [uncovered, unadmitted, extra] =
            [GapKind::NotCovered, GapKind::NotAdmitted, GapKind::OnlyTheCopy].map(named);
        if let Some(policies) = uncovered {
            self.warn(format!(
                "The copy is not covered by the NetworkPolicy {policies}, since it cannot safely have the labels \
                 for that. It may reach more than the app can, or less."
            ));
        }
        if let Some(policies) = unadmitted {
            self.say(format!("The NetworkPolicy {policies} lets the app through, and not the copy."));
        }
        if let Some(policies) = extra {
            self.warn(format!("The NetworkPolicy {policies} selects the copy, and not the app."));
        }
    }

    fn download(&mut self, configured: u64) {
        let mut text = format!(
            "Downloads: the requester can take out any file that the shell can read, up to {} each",
            size(download::limit(self.pod, self.options, configured))
        );
        if let Some(total) = download::total_limit(self.pod, self.options, configured) {
            text += &format!(" and {} in all, because of the pod's ephemeral-storage limit", size(total));
        }
        self.warn(text + ". Each file's path, size and SHA-256 are recorded, and its content is not.");
    }

    fn logs(&mut self) {
        let copy = if self.options.mode == Mode::Copy { " and of its copy" } else { "" };
        self.say(format!(
            "The requester can read the logs of every container of {}{copy}, unless this cluster has that turned \
             off. Reading them is audited, and their text is not recorded.",
            self.pod.name
        ));
    }
}

fn names_of<'a>(volumes: impl Iterator<Item = &'a VolumeFacts>) -> Option<String> {
    Some(listed(volumes.map(|volume| &volume.name))).filter(|names| !names.is_empty())
}

fn secrets(lead: &str, names: &[String]) -> String {
    match names {
        [] => String::new(),
        [name] => format!("{lead} the Secret {name}"),
        _ => format!("{lead} the Secrets {}", listed(names)),
    }
}
