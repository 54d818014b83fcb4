//! Why Tower ends a session, as the clock, the cluster or the supervisor has it.

use tower_wire::Exit;

use crate::session::EndReason;

pub(crate) const TIME_IS_UP: &str = "The session's time is up.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub reason: EndReason,
    pub detail: Option<String>,
}

impl Ending {
    pub fn new(reason: EndReason, detail: impl Into<String>) -> Self {
        Self { reason, detail: Some(detail.into()) }
    }

    pub fn time_is_up() -> Self {
        Self::new(EndReason::Expired, TIME_IS_UP)
    }

    /// From the supervisor's last report. It can't tell who sent it SIGTERM, so the caller asks the cluster.
    pub fn of_exit(exit: Exit, pod_is_going: bool) -> Self {
        match exit {
            Exit::Shell(status) => Self::new(EndReason::ShellExited, format!("The shell exited with status {status}.")),
            Exit::NoShell(errno) => {
                let cause = std::io::Error::from_raw_os_error(errno.into());
                Self::new(EndReason::FailedToStart, format!("The debug image's shell could not be run: {cause}."))
            }
            Exit::Deadline => Self::time_is_up(),
            Exit::LogFull => {
                Self::new(EndReason::SizeLimit, "More output would have put the pod's ephemeral storage at risk.")
            }
            Exit::Stopped => Self::new(EndReason::RecordingFailed, "A gateway stopped it while the database was away."),
            Exit::Terminated if pod_is_going => Self::new(EndReason::PodGone, "The pod was deleted."),
            Exit::Terminated => Self::new(EndReason::SupervisorLost, "The debug container was told to terminate."),
        }
    }
}
