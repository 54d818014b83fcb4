//! The supervisor's command line.

use super::PublicKey;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Settings {
    pub gateway_key: PublicKey,
    /// The shell dies this long after the supervisor started, whatever the gateway says.
    pub deadline_seconds: u32,
    /// The supervisor gives up after this long without a word from a gateway.
    pub patience_seconds: u32,
    /// The most that the supervisor may add to the container's log.
    pub log_bytes: Option<u64>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SettingsError {
    #[error("unknown argument {0:?}")]
    Unknown(String),
    #[error("{0} is required")]
    Missing(&'static str),
    #[error("{0} has a value that is not valid")]
    Invalid(String),
}

impl Settings {
    pub const USAGE: &str = "tower-shell --gateway-key=HEX --deadline=SECONDS --patience=SECONDS [--log-bytes=N]";

    pub fn to_args(&self) -> Vec<String> {
        let mut args = vec![
            format!("--gateway-key={}", self.gateway_key.to_hex()),
            format!("--deadline={}", self.deadline_seconds),
            format!("--patience={}", self.patience_seconds),
        ];
        args.extend(self.log_bytes.map(|bytes| format!("--log-bytes={bytes}")));
        args
    }

    pub fn from_args(args: impl IntoIterator<Item = String>) -> Result<Self, SettingsError> {
        let (mut key, mut deadline, mut patience, mut log_bytes) = (None, None, None, None);
        for arg in args {
            let (name, value) = arg.split_once('=').unwrap_or((&arg, ""));
            let invalid = || SettingsError::Invalid(name.to_owned());
            match name {
                "--gateway-key" => key = Some(PublicKey::from_hex(value).map_err(|_| invalid())?),
                "--deadline" => deadline = Some(value.parse().map_err(|_| invalid())?),
                "--patience" => patience = Some(value.parse().map_err(|_| invalid())?),
                "--log-bytes" => log_bytes = Some(value.parse().map_err(|_| invalid())?),
                _ => return Err(SettingsError::Unknown(name.to_owned())),
            }
        }
        Ok(Self {
            gateway_key: key.ok_or(SettingsError::Missing("--gateway-key"))?,
            deadline_seconds: deadline.ok_or(SettingsError::Missing("--deadline"))?,
            patience_seconds: patience.ok_or(SettingsError::Missing("--patience"))?,
            log_bytes,
        })
    }
}
