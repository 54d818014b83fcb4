//! What an engineer wants to look at, and the least access that serves it.

use crate::{
    api::DebugSettings,
    exposure,
    pod::{PodFacts, Stage, VolumeKind},
    request::{Mode, Options},
    signing,
    tier::Tier,
    workload::{self, Trouble},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Crash,
    Network,
    Files,
    Process,
}

impl Goal {
    pub const ALL: [Self; 4] = [Self::Crash, Self::Network, Self::Files, Self::Process];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Crash => "crash",
            Self::Network => "network",
            Self::Files => "files",
            Self::Process => "process",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Crash => "A crash",
            Self::Network => "The network",
            Self::Files => "Files",
            Self::Process => "The running process",
        }
    }

    pub fn summary(self) -> &'static str {
        match self {
            Self::Crash => "Logs, exit codes and events",
            Self::Network => "DNS, TLS and connections",
            Self::Files => "Config and data on its volumes",
            Self::Process => "Memory, environment and profiles",
        }
    }

    /// The goal to suggest for a container of this pod. A healthy pod gets the network, which needs the least access.
    pub fn fitting(pod: &PodFacts, container: &str) -> Self {
        let target = pod.container(container);
        let running = target.is_some_and(|target| !target.stopped);
        let ran_out_of_memory = target.is_some_and(|target| target.reason.as_deref() == Some("OOMKilled"));
        match workload::trouble(pod) {
            _ if running && ran_out_of_memory => Self::Process,
            Trouble::NotReady if running => Self::Process,
            Trouble::None if pod.stage == Stage::Started => Self::Network,
            _ => Self::Crash,
        }
    }

    /// The least options that serve this goal. [`exposure::admit`] accepts them for every container that can be a
    /// target at all: where the pod rules out the best choice, the next best is taken.
    pub fn options(self, pod: &PodFacts, container: &str, tier: Tier, settings: &DebugSettings) -> Options {
        let download = matches!(self, Self::Files | Self::Process) && settings.download_bytes.is_some();
        let mut choices = self.choices(pod, container, tier).into_iter().map(|choice| Options { download, ..choice });
        choices.find(|choice| exposure::admit(pod, container, choice, tier).is_ok()).unwrap_or(Options::HELD_COPY)
    }

    /// [`Self::options`] where approvals are signed. A copy has no process access there, so the pod itself is used.
    pub fn signed_options(self, pod: &PodFacts, container: &str, settings: &DebugSettings) -> Options {
        let usual = self.options(pod, container, Tier::Flight, settings);
        let live = Options { mode: Mode::Live, hold: false, ..usual };
        match signing::check_options(&usual) {
            Ok(()) => usual,
            Err(_) if exposure::admit(pod, container, &live, Tier::Flight).is_ok() => live,
            Err(_) => Options { process_access: false, ..usual },
        }
    }

    /// The options that would serve this goal, best first.
    fn choices(self, pod: &PodFacts, container: &str, tier: Tier) -> Vec<Options> {
        let held = Options::HELD_COPY;
        let live = Options { mode: Mode::Live, hold: false, ..held };
        let held_app = Options { process_access: true, ..held };
        match self {
            // Every session can read the pod's logs.
            Self::Crash => vec![held],
            Self::Network if copy_has_same_network(pod, tier) => vec![held],
            Self::Network => vec![live, held],
            Self::Files => {
                let volumes = pod.container(container).into_iter().flat_map(|target| pod.volumes_of(target));
                let kinds: Vec<_> = volumes.map(|volume| volume.kind).filter(|kind| kind.is_mountable()).collect();
                let [live, copy] = [live, held].map(|mode| Options { volume_access: true, ..mode });
                if kinds.is_empty() {
                    // All of its files are in its image.
                    vec![held_app, held]
                } else if kinds.iter().any(|kind| matches!(kind, VolumeKind::Scratch | VolumeKind::Unshareable)) {
                    // These would be empty in a copy.
                    vec![live, copy, held]
                } else {
                    vec![copy, held]
                }
            }
            Self::Process => vec![Options { process_access: true, ..live }, held_app, held],
        }
    }
}

/// Whether a held copy reaches what the pod reaches.
fn copy_has_same_network(pod: &PodFacts, tier: Tier) -> bool {
    !pod.meshed && pod.policy_gaps.is_empty() && (!pod.host_network || tier == Tier::Ground)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Goal::*, *};
    use crate::{
        fixtures::{any_pod, crashing, pod, request, seeded},
        pod::{Mount, VolumeFacts},
    };

    fn with_volume(kind: VolumeKind, mut pod: PodFacts) -> PodFacts {
        pod.volumes = vec![VolumeFacts { name: "data".into(), kind, secrets: Vec::new() }];
        pod.containers[0].mounts = vec![Mount { volume: "data".into(), ..Mount::default() }];
        pod
    }

    #[test]
    fn the_suggested_goal_follows_the_pods_state() {
        let mut leaking = PodFacts { restarts: 2, ..pod("api-1") };
        leaking.containers[0].reason = Some("OOMKilled".into());
        for (pod, goal) in [
            (pod("api-1"), Network),
            (crashing("api-1"), Crash),
            (PodFacts { restarts: 1, ..pod("api-1") }, Crash),
            (PodFacts { ready: false, ..pod("api-1") }, Process),
            (leaking, Process),
        ] {
            assert_eq!(Goal::fitting(&pod, "app"), goal, "{pod:?}");
        }
    }

    #[test]
    fn a_goal_touches_the_pod_only_where_a_copy_would_not_serve() {
        let sound = || pod("api-1");
        // Mode, process access, volume access.
        for (goal, pod, expected) in [
            (Crash, crashing("api-1"), (Mode::Copy, false, false)),
            (Network, sound(), (Mode::Copy, false, false)),
            (Network, PodFacts { meshed: true, ..sound() }, (Mode::Live, false, false)),
            (Network, PodFacts { meshed: true, shares_processes: true, ..sound() }, (Mode::Copy, false, false)),
            (Files, with_volume(VolumeKind::Config, sound()), (Mode::Copy, false, true)),
            (Files, with_volume(VolumeKind::Scratch, sound()), (Mode::Live, false, true)),
            (Files, with_volume(VolumeKind::Token, sound()), (Mode::Copy, true, false)),
            (Process, sound(), (Mode::Live, true, false)),
            (Process, crashing("api-1"), (Mode::Copy, true, false)),
        ] {
            let options = goal.options(&pod, "app", Tier::Flight, &DebugSettings::default());
            assert_eq!((options.mode, options.process_access, options.volume_access), expected, "{goal:?} {pod:?}");
            assert_eq!(options.hold, options.mode == Mode::Copy);
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_goals_options_are_always_admitted(pod in any_pod(), flight: bool, download_bytes: Option<u64>) {
            let tier = if flight { Tier::Flight } else { Tier::Ground };
            let settings = DebugSettings { download_bytes, ..DebugSettings::default() };
            for (goal, container) in Goal::ALL.into_iter().flat_map(|goal| pod.all_containers().map(move |one| (goal, one))) {
                let options = goal.options(&pod, &container.name, tier, &settings);
                let request = request().with_options(options).validated().unwrap();
                prop_assert_eq!((request.check_tier(tier), request.options(tier)), (Ok(()), options));
                prop_assert_eq!(exposure::admit(&pod, &container.name, &options, tier), Ok(()));
                prop_assert!(download_bytes.is_some() || !options.download);
                let signed = goal.signed_options(&pod, &container.name, &settings);
                prop_assert_eq!(signing::check_options(&signed), Ok(()));
                prop_assert_eq!(exposure::admit(&pod, &container.name, &signed, Tier::Flight), Ok(()));
            }
        }
    }
}
