//! How much a session may download, and the list of its downloads.
//!
//! A file leaves the debug container encrypted on its standard output, so it also passes through the container's log.
//! That log counts against an ephemeral-storage limit, and the kubelet evicts a pod that exceeds it.

use serde::{Deserialize, Serialize};

use crate::{
    exposure::{self, size},
    pod::PodFacts,
    refusal::Refusal,
    request::{Mode, Options, is_control},
    session::Session,
    time::Time,
};

/// The largest file, unless the config says otherwise.
pub const DEFAULT_BYTES: u64 = 1 << 30;
/// Keeps the signed record small enough for every verifier to read.
pub const MAX_PER_SESSION: usize = 100;
pub const MAX_PATH_BYTES: usize = 1024;
const MAX_PROBLEM_CHARS: usize = 300;
/// The most log that one byte of a file makes: a third more for base64, and the rest for framing and reports.
const LOG_PER_BYTE: u64 = 2;
/// The log that a copy allows for the terminal. The largest recording fits in it.
pub const COPY_TERMINAL_LOG_BYTES: u64 = 1 << 30;
/// The SHA-256 of no bytes.
const EMPTY_SHA256: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

/// One transfer of a file to the requester.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Download {
    /// In the debug container, as the requester gave it.
    pub path: String,
    pub started_at: Time,
    /// Absent while it is under way.
    pub ended_at: Option<Time>,
    /// How much has left so far.
    pub bytes: u64,
    /// Of those bytes, in hex.
    pub sha256: String,
    /// The whole file was sent.
    pub complete: bool,
    /// Why it broke off.
    pub problem: Option<String>,
}

/// The largest file for a session on this pod: `configured`, or less where the log has less room.
pub fn limit(pod: &PodFacts, options: &Options, configured: u64) -> u64 {
    total_limit(pod, options, configured).map_or(configured, |total| total.min(configured))
}

/// The most that all of a session's downloads may add up to. Absent for a pod with no ephemeral-storage limit.
///
/// A live session has a share of the app's limit. A copy gets a limit of its own, with room for one largest file.
/// Where the namespace allows less, the terminal keeps half of that, or all that it would have had.
pub fn total_limit(pod: &PodFacts, options: &Options, per_file: u64) -> Option<u64> {
    match options.mode {
        Mode::Live => exposure::output_cap(pod, options).map(|cap| cap / LOG_PER_BYTE),
        Mode::Copy => {
            let share = |room: u64| (room - COPY_TERMINAL_LOG_BYTES.min(room / 2)) / LOG_PER_BYTE;
            pod.ephemeral_storage_limit.map(|_| pod.storage_room.map_or(per_file, |room| share(room).min(per_file)))
        }
    }
}

/// The ephemeral-storage limit for the debug container of a copy. Absent when the source pod has no such limit.
pub fn copy_storage_limit(session: &Session) -> Option<u64> {
    let downloads = session.download_limit.unwrap_or(0).saturating_mul(LOG_PER_BYTE);
    let limited = session.options.mode == Mode::Copy && session.target.ephemeral_storage_limit.is_some();
    limited
        .then(|| COPY_TERMINAL_LOG_BYTES.saturating_add(downloads).min(session.target.storage_room.unwrap_or(u64::MAX)))
}

/// The most that the supervisor may write to its log. It ends the session there, before the pod can be evicted.
pub fn log_cap(session: &Session) -> Option<u64> {
    match session.options.mode {
        Mode::Live => exposure::output_cap(&session.target, &session.options),
        Mode::Copy => copy_storage_limit(session).map(|limit| limit - limit / 16),
    }
}

/// The most bytes that the session's next file may have.
pub fn room(session: &Session) -> u64 {
    let Some(per_file) = session.download_limit else { return 0 };
    let used = session.downloads.iter().fold(0, |sum: u64, download| sum.saturating_add(download.bytes));
    let total = total_limit(&session.target, &session.options, per_file);
    total.map_or(per_file, |total| total.saturating_sub(used).min(per_file))
}

/// Refuses a path that is empty, too long, or could not be shown faithfully in the audit log.
pub fn check_path(path: &str) -> Result<(), Refusal> {
    if path.is_empty() || path.len() > MAX_PATH_BYTES {
        return Err(Refusal::invalid("path", format!("must be 1 to {MAX_PATH_BYTES} bytes")));
    }
    match path.chars().find(|&c| is_control(c)) {
        Some(c) => Err(Refusal::invalid("path", format!("must not hold the control character U+{:04X}", c as u32))),
        None => Ok(()),
    }
}

/// Adds a download that is under way, and returns the most bytes that it may have.
///
/// The caller has checked [`crate::access::Action::Download`].
pub fn begin(session: &mut Session, path: &str, now: Time) -> Result<u64, Refusal> {
    check_path(path)?;
    if under_way(session).is_some() {
        return Err(Refusal::conflict("Another download is under way. Wait for it, or cancel it."));
    }
    if session.downloads.len() >= MAX_PER_SESSION {
        return Err(Refusal::conflict(format!(
            "This session has made its {MAX_PER_SESSION} downloads. To take many files, send one tar archive."
        )));
    }
    let room = room(session);
    if room == 0 {
        let used = size(session.downloads.iter().map(|download| download.bytes).sum());
        return Err(Refusal::conflict(format!(
            "This session has downloaded {used}, and the pod's ephemeral-storage limit leaves no room for more."
        )));
    }
    session.downloads.push(Download {
        path: path.to_owned(),
        started_at: now,
        ended_at: None,
        bytes: 0,
        sha256: EMPTY_SHA256.into(),
        complete: false,
        problem: None,
    });
    Ok(room)
}

/// Records how far the download that is under way has got.
pub fn progress(session: &mut Session, bytes: u64, sha256: String) {
    if let Some(download) = under_way(session) {
        (download.bytes, download.sha256) = (bytes, sha256);
    }
}

/// Ends the download that is under way, and returns it. It is complete when there is no `problem`.
pub fn finish(
    session: &mut Session,
    bytes: u64,
    sha256: String,
    problem: Option<String>,
    now: Time,
) -> Option<Download> {
    progress(session, bytes, sha256);
    close(session, problem.as_deref(), now)
}

/// Ends a download that no gateway is carrying any more, and returns it.
pub fn abandon(session: &mut Session, now: Time) -> Option<Download> {
    let problem = "The transfer broke off. The size and hash are the last that were saved, and more may have left.";
    close(session, Some(problem), now)
}

fn close(session: &mut Session, problem: Option<&str>, now: Time) -> Option<Download> {
    let download = under_way(session)?;
    download.ended_at = Some(now);
    download.complete = problem.is_none();
    download.problem = problem.map(|problem| problem.chars().take(MAX_PROBLEM_CHARS).collect());
    Some(download.clone())
}

fn under_way(session: &mut Session) -> Option<&mut Download> {
    session.downloads.last_mut().filter(|download| download.ended_at.is_none())
}

#[cfg(test)]
mod tests;
