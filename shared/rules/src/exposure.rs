//! What a request exposes, in plain words, and what may not be asked of a pod.

mod identity;
mod statements;

pub use identity::shell_identity;
use serde::{Deserialize, Serialize};
pub use statements::{Extras, describe, describe_session, describe_with};

use crate::{
    names,
    pod::{PodFacts, SpecialPod, Stage},
    refusal::Refusal,
    request::{Mode, Options},
    tier::Tier,
};

/// The user and the group of a debug container without process access.
pub const DEBUG_USER: i64 = 65532;
/// Below this a session could hardly show a screen.
const SMALLEST_OUTPUT_CAP: u64 = 64 * 1024;
/// Below this a shell could hardly run a command.
const SMALLEST_MEMORY_SHARE: u64 = 16 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Statement {
    /// Worth a second look before approving.
    pub warning: bool,
    pub text: String,
}

/// Refuses what this pod cannot give, and says what to ask for instead.
pub fn admit(pod: &PodFacts, container: &str, options: &Options, tier: Tier) -> Result<(), Refusal> {
    let Some(target) = pod.container(container) else {
        let names = listed(pod.all_containers().map(|container| &container.name));
        return Err(Refusal::invalid("container", format!("the pod has no such container; it has {names}")));
    };
    let refuse = |field, problem: &str| Err(Refusal::invalid(field, problem));
    identity::check_named(target, options)?;
    match (pod.oddity, options.mode, pod.stage) {
        (Some(SpecialPod::Copy), ..) => refuse("pod", "this is another session's copy; pick one of the app's own pods"),
        (Some(SpecialPod::Windows), ..) => {
            refuse("pod", "the debug image runs on Linux only, and this is a Windows pod")
        }
        (_, Mode::Copy, _) if tier == Tier::Flight && !options.hold && !pod.privileges.is_empty() => {
            let needs = listed(&pod.privileges);
            refuse("hold", &format!("on Flight this pod is only copied with the app held, because it has {needs}"))
        }
        (_, Mode::Copy, _) => admit_copy(pod, container, options),
        (Some(SpecialPod::Static), ..) => refuse("mode", "a static pod takes no debug container; use a copy"),
        (.., Stage::Waiting) => refuse("mode", "the pod has not started on a node yet; use a copy"),
        (.., Stage::Finished) => refuse("mode", "the pod has finished; use a copy"),
        (.., Stage::Terminating) => refuse("mode", "the pod is being deleted; use a copy"),
        _ if (pod.shares_processes || pod.host_processes) && !options.process_access => {
            let whose = if pod.host_processes { "its node's processes" } else { "processes between its containers" };
            refuse("process_access", &format!("the pod shares {whose}, so a live session needs process access"))
        }
        _ if options.process_access && target.stopped => refuse(
            "process_access",
            &format!("{container} is not running, so it has no processes to look at; use a held copy"),
        ),
        _ if output_cap(pod, options).is_some_and(|cap| cap < SMALLEST_OUTPUT_CAP) => {
            refuse("mode", "the pod's ephemeral-storage limit leaves no room for a session's output; use a copy")
        }
        _ => Ok(()),
    }
}

fn admit_copy(pod: &PodFacts, container: &str, options: &Options) -> Result<(), Refusal> {
    let has_app_parts = !options.hold || options.volume_access || options.process_access;
    if let Some(name) = reserved_name(pod, options).filter(|_| has_app_parts) {
        let problem = format!("Tower needs the name {name}; hold the app, without volume access or process access");
        return Err(Refusal::invalid("hold", problem));
    }
    let runs_beside_shell = match &pod.stuck_in_init {
        Some(init) => init == container,
        None => !pod.is_init_container(container),
    };
    if options.process_access && !options.hold && !runs_beside_shell {
        let problem =
            format!("{container} would not run beside the shell; hold the app to see its files and environment");
        return Err(Refusal::invalid("hold", problem));
    }
    Ok(())
}

/// The name of a container or volume of the app's that would clash with one that Tower adds to the copy.
fn reserved_name<'a>(pod: &'a PodFacts, options: &Options) -> Option<&'a String> {
    let for_held_container = |name: &str| [names::INSTALL_CONTAINER, names::BIN_VOLUME].contains(&name);
    let containers = pod.all_containers().map(|container| &container.name);
    let mut all = containers.chain(pod.volumes.iter().map(|volume| &volume.name));
    all.find(|name| names::is_reserved(name) || (options.has_held_container() && for_held_container(name)))
}

/// How many bytes a live session may add to the pod's log, framing and all, where that could get the pod evicted.
///
/// It is a quarter of the limit, halved for each debug container whose log is there already. So all sessions on one
/// pod together leave the app at least half.
pub fn output_cap(pod: &PodFacts, options: &Options) -> Option<u64> {
    let limit = pod.ephemeral_storage_limit.filter(|_| options.mode == Mode::Live)?;
    Some((limit / 4).checked_shr(pod.debug_containers).unwrap_or(0))
}

/// The most memory that a live session may hold, where the pod has a limit: a quarter of it.
///
/// At the pod's limit the kernel kills the largest process, and that is usually the app.
pub fn memory_share(pod: &PodFacts, options: &Options) -> Option<u64> {
    let limit = pod.memory_limit.filter(|_| options.mode == Mode::Live)?;
    Some((limit / 4).max(SMALLEST_MEMORY_SHARE))
}

/// "a", "a and b", "a, b and c".
pub(crate) fn listed(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// A number of bytes in KiB, MiB or GiB, rounded down.
pub fn size(bytes: u64) -> String {
    match bytes >> 20 {
        0 if bytes < 1024 => format!("{bytes} bytes"),
        mebibytes @ 1024.. if mebibytes.is_multiple_of(1024) => format!("{} GiB", mebibytes >> 10),
        0..4 => format!("{} KiB", bytes >> 10),
        mebibytes @ 4..4096 => format!("{mebibytes} MiB"),
        mebibytes => format!("{} GiB", mebibytes >> 10),
    }
}

#[cfg(test)]
mod tests;
