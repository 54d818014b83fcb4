//! Checks the approver's signature on the command line, where approvals are signed.
//!
//! The cluster's policy has proved that the statement is true of this container, and that the key is an approver's.

use std::fs::OpenOptions;
use std::io::Write;
use std::process::ExitCode;
use std::time::{SystemTime, UNIX_EPOCH};

use tower_statement::{ParseError, REFUSED_EXIT_CODE, SignedStatement, Statement, VerifyError};
use tower_wire::{GATEWAY_TIMEOUT_SECONDS, Settings};

/// The kubelet copies this file into the pod's status, which the gateway can read without a right to logs.
const TERMINATION_MESSAGE: &str = "/dev/termination-log";
/// A session may be extended by this much without another approval.
const EXTENSION_MINUTES: u32 = 15;

#[derive(Debug, thiserror::Error)]
pub enum Refused {
    #[error(transparent)]
    Statement(#[from] ParseError),
    #[error(transparent)]
    Signature(#[from] VerifyError),
    #[error("the arguments after the signature are not the ones that a session has")]
    Settings,
}

impl Refused {
    /// Says why, to the container's log and the pod's status.
    pub fn exit(&self) -> ExitCode {
        eprintln!("tower-shell: refused to start: {self}");
        // Outside a container there is no such file.
        let _ = OpenOptions::new().write(true).open(TERMINATION_MESSAGE).and_then(|mut file| write!(file, "{self}"));
        ExitCode::from(REFUSED_EXIT_CODE)
    }
}

/// A statement whose signature has been checked.
pub struct Approval(Statement);

impl Approval {
    /// Reads a signed command line. The settings that are not signed can only shorten the session.
    pub fn check(args: &[String]) -> Result<(Settings, Self), Refused> {
        let (signed, unsigned) = SignedStatement::from_args(args)?;
        signed.verify(now())?;
        let args = [vec![format!("--gateway-key={}", signed.statement.gateway_key)], unsigned].concat();
        // Written out again, since a repeated argument would replace the signed key.
        let settings = Settings::from_args(args.clone()).ok().filter(|settings| settings.to_args() == args);
        let mut settings = settings.ok_or(Refused::Settings)?;
        let longest = signed.statement.minutes.saturating_add(EXTENSION_MINUTES).saturating_mul(60);
        settings.deadline_seconds = settings.deadline_seconds.min(longest);
        settings.patience_seconds = settings.patience_seconds.min(GATEWAY_TIMEOUT_SECONDS);
        Ok((settings, Self(signed.statement)))
    }

    /// Asked again when the shell is to start, since a gateway can keep the supervisor waiting.
    pub fn check_time(&self) -> Result<(), Refused> {
        Ok(self.0.check_time(now())?)
    }

    pub fn allows_downloads(&self) -> bool {
        self.0.download
    }
}

/// Seconds since 1970, by the node's clock.
fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs().cast_signed())
}
