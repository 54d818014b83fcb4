//! The statements about process access and volume access.

use super::{Description, names_of, secrets};
use crate::{
    exposure::{DEBUG_USER, identity, listed, shell_identity},
    names,
    pod::{VolumeFacts, VolumeKind},
    request::Mode,
};

impl Description<'_> {
    pub(super) fn process_access(&mut self) {
        let named = [("user", self.options.user), ("group", self.options.group)];
        let named = listed(named.into_iter().filter_map(|(what, id)| Some(format!("the {what} {}", id?))));
        if !named.is_empty() {
            let name = &self.target.name;
            self.warn(format!("The requester named {named} for {name}. Tower cannot check that against its image."));
        }
        if self.options.hold { self.held_container() } else { self.running_processes() }
    }

    fn held_container(&mut self) {
        let (pod, target) = (self.pod, self.target);
        let (name, (user, group)) = (&target.name, shell_identity(target, self.options));
        self.warn(format!(
            "Process access: the shell runs as {user}:{group}, and reads the image's files, the environment, the \
             mounts and the token of {name}{}. It cannot write to the app's volumes.",
            secrets(", with", &target.secrets)
        ));
        if identity::of_app(target, self.options).is_none() {
            self.say(format!(
                "That may not be the user and group of {name}, so files private to them may be unreadable."
            ));
        }
        let of_kind =
            |kinds: &[VolumeKind]| names_of(pod.volumes_of(target).filter(|volume| kinds.contains(&volume.kind)));
        if let Some(volumes) = of_kind(&[VolumeKind::Scratch, VolumeKind::Unshareable]) {
            self.say(format!("In the copy, {name} has empty space in place of {volumes}."));
        }
        if let Some(volumes) = of_kind(&[VolumeKind::Host]) {
            self.say(format!("Host volumes are left out of the copy: {volumes}."));
        }
    }

    fn running_processes(&mut self) {
        let (pod, target) = (self.pod, self.target);
        let in_copy = self.options.mode == Mode::Copy;
        let all = in_copy || pod.shares_processes || pod.host_processes;
        let powers = format!(
            "reads the app's environment, files and token{}, and can write to the app's writable files and signal it",
            secrets(", with", if all { &pod.secrets } else { &target.secrets })
        );
        let name = &target.name;
        let could_be_ours = |id: Option<i64>| id.is_none_or(|id| id == DEBUG_USER);
        if let Some((user, group)) = identity::of_app(target, self.options) {
            self.warn(format!(
                "Process access: the shell runs as the user and group of {name}, {user}:{group}. It {powers}."
            ));
        } else if could_be_ours(target.user) && could_be_ours(target.group) {
            self.warn(format!(
                "Process access: the pod does not state the user and group of {name}, so only the process list is \
                 visible, with command lines. But if its image runs as {DEBUG_USER}, as the shell does, the shell \
                 {powers}."
            ));
        } else {
            let why = if target.user == Some(0) || target.group == Some(0) {
                format!("{name} runs with root's user or group")
            } else {
                format!("the pod does not state both the user and the group of {name}")
            };
            let signals = if could_be_ours(target.user) { " The shell may also be able to signal it." } else { "" };
            self.warn(format!(
                "Process access: {why}, so only the process list is visible, with command lines.{signals}"
            ));
        }
        if all {
            let whose = match (in_copy, pod.host_processes) {
                (true, _) => "in the copy",
                (false, true) => "on its node",
                (false, false) => "in the pod",
            };
            self.warn(format!("The shell sees every process {whose}, and can read and signal those of its own user."));
        }
    }

    pub(super) fn volume_access(&mut self) {
        let (pod, target) = (self.pod, self.target);
        let (mounted, withheld): (Vec<_>, Vec<_>) =
            pod.volumes_of(target).partition(|volume| volume.kind.is_mountable());
        if mounted.is_empty() {
            self.say(format!("Volume access: {} has no volume that can be mounted.", target.name));
        }
        for volume in &mounted {
            self.volume(volume);
        }
        let app_user = target.user.or(self.options.user);
        let as_the_app = app_user == Some(shell_identity(target, self.options).0);
        if !mounted.is_empty() && !as_the_app {
            let way = if target.user == Some(0) {
                "The app runs as root, and no option does."
            } else if target.group == Some(0) {
                "Process access in a held copy can, since it runs as the app's user."
            } else if target.has_unknown_identity() {
                "Process access can, if you name the app's user and group."
            } else {
                "Process access can, since it runs as the app's user."
            };
            self.say(format!("Volume access cannot read files that are private to the app's user. {way}"));
        }
        if let Some(volumes) = names_of(withheld.into_iter()) {
            self.say(format!("Token and host volumes are never mounted: {volumes}."));
        }
    }

    fn volume(&mut self, volume: &VolumeFacts) {
        let mounts: Vec<_> = self.target.mounts.iter().filter(|mount| mount.volume == volume.name).collect();
        let mut text = format!(
            "Volume access: {} is read-only at {}{}. The app has it at {}.",
            volume.name,
            names::volume_path(&volume.name),
            secrets(", with", &volume.secrets),
            listed(mounts.iter().map(|mount| &mount.path))
        );
        let parts: Option<Vec<_>> = mounts.iter().map(|mount| mount.sub_path.as_ref()).collect();
        if let Some(parts) = parts {
            text += &format!(" The app sees only the subPath {}; the session sees the whole volume.", listed(parts));
        }
        if self.options.mode == Mode::Copy && matches!(volume.kind, VolumeKind::Scratch | VolumeKind::Unshareable) {
            self.say(text + " In a copy it starts empty; a live session sees the pod's own.");
        } else {
            self.warn(text);
        }
    }
}
