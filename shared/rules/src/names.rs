//! The names, labels and paths that Tower uses in a cluster. The chart in `policies/` repeats them.

use crate::{
    request::Mode,
    session::{DebugTarget, Session},
};

/// Starts every label and annotation key of Tower's.
pub const KEY_PREFIX: &str = "tower-breakglass/";
pub const SESSION_LABEL: &str = "tower-breakglass/session";
pub const INSTALLATION_LABEL: &str = "tower-breakglass/installation";
pub const COPY_LABEL: &str = "tower-breakglass/copy";
pub const TTL_LABEL: &str = "cleanup.kyverno.io/ttl";
pub const PROCESS_ACCESS_ANNOTATION: &str = "tower-breakglass/process-access";
/// A readiness gate that nothing ever meets.
pub const NEVER_READY_CONDITION: &str = "tower-breakglass/serves-traffic";

pub const RBAC_GROUP: &str = "rbac.authorization.k8s.io";
pub const GRANT_PREFIX: &str = "tower-breakglass-";
pub const COPY_ROLE: &str = "tower-breakglass-debug-copy";
pub const LIVE_ROLE: &str = "tower-breakglass-debug-live";
/// For either mode where approvals are signed. It reads no log.
pub const SIGNED_ROLE: &str = "tower-breakglass-debug-signed";
const CONTAINER_PREFIX: &str = "debug-";
pub const SHELL_COMMAND: &str = "/usr/local/bin/tower-shell";

pub const NO_TOKEN_VOLUME: &str = "tower-no-token";
pub const TMP_VOLUME: &str = "tower-tmp";
/// In a held copy with process access, this init container copies `tower-shell` into [`BIN_VOLUME`].
pub const INSTALL_CONTAINER: &str = "tower-install";
pub const BIN_VOLUME: &str = "tower-bin";
/// Where that init container and the app's container mount [`BIN_VOLUME`].
pub const BIN_FOLDER: &str = "/.tower";
pub const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// A pod's name is its host name, which is a DNS label.
const MAX_COPY_NAME: usize = 63;
const ID_LENGTH: usize = 12;

pub fn grant(id: &str) -> String {
    format!("{GRANT_PREFIX}{id}")
}

pub fn role(mode: Mode) -> String {
    match mode {
        Mode::Copy => COPY_ROLE.into(),
        Mode::Live => LIVE_ROLE.into(),
    }
}

pub fn container(id: &str) -> String {
    format!("{CONTAINER_PREFIX}{id}")
}

/// Whether Tower gives this name to a container or a volume, for some session.
pub fn is_reserved(name: &str) -> bool {
    let is_id = |id: &str| id.len() == ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    name.strip_prefix(CONTAINER_PREFIX).is_some_and(is_id) || [NO_TOKEN_VOLUME, TMP_VOLUME].contains(&name)
}

pub fn copy(pod: &str, id: &str) -> String {
    let suffix = container(id);
    let room = MAX_COPY_NAME.saturating_sub(suffix.len() + 1);
    let stem: String = pod.chars().take(room).map(|c| if c == '.' { '-' } else { c }).collect();
    format!("{}-{suffix}", stem.trim_end_matches('-'))
}

pub fn volume_path(volume: &str) -> String {
    format!("/pod-volumes/{volume}")
}

/// Where this session's shell runs when it starts on `pod`.
pub fn debug_target(session: &Session, pod: &str) -> DebugTarget {
    let pod = match session.options.mode {
        Mode::Copy => copy(pod, &session.id),
        Mode::Live => pod.to_owned(),
    };
    DebugTarget { pod, container: container(&session.id) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::fixtures::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_copy_is_named_with_a_dns_label(pod in "[a-z0-9][a-z0-9.-]{0,252}") {
            let name = super::copy(&pod, "abcdefghijkl");
            prop_assert!(name.len() <= 63 && name.ends_with("-debug-abcdefghijkl"));
            prop_assert!(!name.starts_with('-') && !name.contains('.'));
        }
    }
}
