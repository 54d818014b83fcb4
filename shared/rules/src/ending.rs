//! Why Tower ends a session, as the clock, the cluster or the supervisor has it.

mod words;

use tower_wire::Exit;
pub use words::in_words;

use crate::{
    limits::Times,
    session::{EndReason, Session},
    time::Time,
};

pub(crate) const TIME_IS_UP: &str = "The session's time is up.";
/// Stored records and the terminal's protocol give the status in these words, so they never change.
const SHELL_EXITED: &str = "The shell exited with status ";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub reason: EndReason,
    pub detail: Option<String>,
}

impl Ending {
    pub fn new(reason: EndReason, detail: impl Into<String>) -> Self {
        Self { reason, detail: Some(detail.into()) }
    }

    /// Present when the shell ended the session by exiting.
    pub fn exit_status(&self) -> Option<u8> {
        let detail = self.detail.as_deref().filter(|_| self.reason == EndReason::ShellExited)?;
        detail.strip_prefix(SHELL_EXITED)?.split_once('.')?.0.parse().ok()
    }

    pub fn time_is_up() -> Self {
        Self::new(EndReason::Expired, TIME_IS_UP)
    }

    pub(crate) fn start_timed_out(times: &Times) -> Self {
        Self::new(EndReason::FailedToStart, format!("The shell had not started after {} seconds.", times.start_timeout))
    }

    /// Present once it is too late to add anything to the cluster for a session that is starting.
    pub fn of_late_start(session: &Session, times: &Times, now: Time) -> Option<Self> {
        if now >= session.started_at?.plus_seconds(times.start_timeout) {
            return Some(Self::start_timed_out(times));
        }
        (now >= session.deadline).then(Self::time_is_up)
    }

    /// From the supervisor's last report, which can't tell who sent it SIGTERM.
    pub fn of_exit(exit: Exit, pod_is_going: bool) -> Self {
        match exit {
            Exit::Shell(status) => Self::new(EndReason::ShellExited, format!("{SHELL_EXITED}{status}.")),
            Exit::NoShell(errno) => {
                let cause = std::io::Error::from_raw_os_error(errno.into());
                Self::new(EndReason::FailedToStart, format!("The debug image's shell could not be run: {cause}."))
            }
            Exit::Deadline => Self::time_is_up(),
            Exit::LogFull => {
                Self::new(EndReason::SizeLimit, "More output would have put the pod's ephemeral storage at risk.")
            }
            Exit::Stopped => {
                Self::new(EndReason::RecordingFailed, "A gateway stopped it while the database was unreachable.")
            }
            Exit::Terminated if pod_is_going => Self::new(EndReason::PodGone, "The pod was deleted."),
            Exit::Terminated => Self::new(EndReason::SupervisorLost, "The debug container was told to terminate."),
        }
    }
}

/// Everything that has been seen of a running session's end. One cause often shows in several of these.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signals {
    /// From the supervisor's last report.
    pub exit: Option<Exit>,
    /// What the pod's status or the grant shows.
    pub cluster: Option<Ending>,
    /// A limit of Tower's own: the time, idleness, the size, a recording that fails.
    pub limit: Option<Ending>,
    /// The supervisor is silent or out of reach.
    pub link: Option<Ending>,
}

impl Signals {
    /// The ending that wins. A cause goes before a symptom, and the nearer witness before the farther.
    pub fn ending(&self) -> Option<Ending> {
        let exit = self.exit.map(|exit| Ending::of_exit(exit, false));
        let by_nearness = [&exit, &self.cluster, &self.limit, &self.link].into_iter().flatten();
        by_nearness.min_by_key(|ending| is_symptom(ending)).cloned()
    }

    /// Whether all that is known is that the debug container has died, or was told to.
    ///
    /// The cause may then still come: in the supervisor's last report, or in the next change of the pod's status.
    pub fn lacks_cause(&self) -> bool {
        self.link.is_none() && self.ending().as_ref().is_some_and(is_symptom)
    }
}

fn is_symptom(ending: &Ending) -> bool {
    ending.reason == EndReason::SupervisorLost
}

/// What a gateway knows of a session's stream when it closes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StreamFacts {
    /// The session became active. A shell never starts before that.
    pub shell_started: bool,
    /// The supervisor has reported the shell's exit, which it does after its last event.
    pub exit_reported: bool,
    /// The supervisor skipped events, which only a database that went back in time can cause.
    pub has_gap: bool,
    /// An earlier gateway recorded everything up to the exit.
    pub was_complete: bool,
}

impl StreamFacts {
    /// Whether the recording holds everything up to the shell's end.
    pub fn is_recording_complete(self) -> bool {
        self.was_complete || !self.shell_started || (self.exit_reported && !self.has_gap)
    }
}

#[cfg(test)]
mod tests;
