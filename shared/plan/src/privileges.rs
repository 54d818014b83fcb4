//! What a pod needs beyond baseline Pod Security, its sysctls and its SELinux user and role aside. The
//! `debug-container` policy refuses the same in a Flight copy.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{AppArmorProfile, PodSpec, SELinuxOptions, SeccompProfile};

use super::all_containers;

const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// Each in words that follow "it has". A host port is not among them: a copy does without it.
pub fn of(spec: &PodSpec) -> Vec<String> {
    let mut found = BTreeSet::new();
    let mut note = |has: bool, words: &str| {
        if has {
            found.insert(words.to_owned());
        }
    };
    note(spec.host_network == Some(true), "the node's network");
    note(spec.host_pid == Some(true), "the node's processes");
    note(spec.host_ipc == Some(true), "the node's IPC");
    note(spec.volumes.iter().flatten().any(|volume| volume.host_path.is_some()), "a hostPath volume");
    if let Some(pod) = &spec.security_context {
        note(
            is_unconfined(&pod.seccomp_profile, &pod.app_armor_profile, &pod.se_linux_options),
            "an unconfined profile",
        );
    }
    for own in all_containers(spec).filter_map(|container| container.security_context.as_ref()) {
        note(
            is_unconfined(&own.seccomp_profile, &own.app_armor_profile, &own.se_linux_options),
            "an unconfined profile",
        );
        note(own.privileged == Some(true), "a privileged container");
        note(own.proc_mount.as_deref().is_some_and(|mount| mount != "Default"), "an unmasked /proc");
        for capability in own.capabilities.iter().flat_map(|capabilities| capabilities.add.iter().flatten()) {
            note(!BASELINE_CAPABILITIES.contains(&capability.as_str()), &format!("the capability {capability}"));
        }
    }
    found.into_iter().collect()
}

fn is_unconfined(
    seccomp: &Option<SeccompProfile>,
    app_armor: &Option<AppArmorProfile>,
    se_linux: &Option<SELinuxOptions>,
) -> bool {
    seccomp.as_ref().is_some_and(|profile| profile.type_ == "Unconfined")
        || app_armor.as_ref().is_some_and(|profile| profile.type_ == "Unconfined")
        || se_linux.as_ref().is_some_and(|options| !is_confined(options))
}

pub fn is_confined(options: &SELinuxOptions) -> bool {
    let confined = ["", "container_t", "container_init_t", "container_kvm_t", "container_engine_t"];
    confined.contains(&options.type_.as_deref().unwrap_or_default())
}
