//! The lines before the first prompt, which say where the app's files, its volumes and scratch space are.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::processes::{self, Process};
use crate::scratch::Scratch;

const VOLUMES: &str = "/pod-volumes";
const MAX_LISTED: usize = 3;
/// With the node's processes in view, looking at all of them would hold up the prompt.
const MAX_PROCESSES: usize = 2000;

pub fn text(scratch: &Scratch) -> String {
    format!("App files: {}\nVolumes:   {}\nScratch:   {}\n", app_files(), volumes(), scratch_space(scratch))
}

/// The first process of each other container whose root can be entered.
fn app_files() -> String {
    let identity = |path: &str| fs::metadata(path).ok().map(|root| (root.dev(), root.ino()));
    let mut seen = Vec::from_iter(identity("/"));
    let (mut roots, mut sees_others) = (Vec::new(), false);
    for pid in processes::ids().take(MAX_PROCESSES).filter(|&pid| pid != rustix::process::getpid()) {
        let path = format!("/proc/{pid}/root");
        sees_others = true;
        if let Some(root) = identity(&path).filter(|root| !seen.contains(root))
            && let Some(process) = Process::read(pid).filter(|process| process.name != "pause")
        {
            seen.push(root);
            // In a held copy, this program waits in the app's place.
            roots.push(if process.name == "tower-shell" { path } else { format!("{path} ({})", process.name) });
        }
    }
    match (roots.is_empty(), sees_others) {
        (false, _) => listed(roots),
        (true, true) => "/proc/PID/root, but no process in view lets this user in".into(),
        (true, false) => "not in view without process access".into(),
    }
}

fn volumes() -> String {
    let entries = fs::read_dir(VOLUMES).into_iter().flatten().flatten();
    let mut paths: Vec<_> =
        entries.map(|entry| entry.path().to_string_lossy().replace(char::is_control, "?")).collect();
    paths.sort();
    if paths.is_empty() { "none mounted".into() } else { format!("{} (read-only)", listed(paths)) }
}

fn scratch_space(scratch: &Scratch) -> String {
    match scratch.folder() {
        Some(_) if scratch.is_in_shared_memory() => "$TMPDIR, in the pod's memory and removed at the end".into(),
        Some(folder) => format!("$TMPDIR, which is {}", folder.display()),
        None => "none, since nothing is writable".into(),
    }
}

fn listed(mut items: Vec<String>) -> String {
    let more = items.len().saturating_sub(MAX_LISTED);
    items.truncate(MAX_LISTED);
    items.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}
