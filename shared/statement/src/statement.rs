//! The facts that an approver signs, and their one spelling.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::arguments::{ParseError, Reader, argument};

pub const VERSION: u32 = 1;
/// A signature is not valid earlier than this before its `start_by`. That is the longest that an approval and then a
/// start may take, and 5 min for clocks that differ.
pub const MAX_SECONDS_TO_START: i64 = 25 * 60;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = ApprovalStatement))]
#[serde(deny_unknown_fields)]
pub struct Statement {
    pub version: u32,
    pub cluster: String,
    pub namespace: String,
    pub app: String,
    pub session: String,
    /// The requester's account, as `issuer#subject`.
    pub requester: String,
    /// Their verified address in lower case. Empty without one.
    pub requester_email: String,
    /// The requester signs it themselves.
    pub glass_broken: bool,
    /// `live`, or `copy` for a held copy.
    pub mode: String,
    pub pod: String,
    pub pod_uid: String,
    pub container: String,
    pub process_access: bool,
    pub download: bool,
    /// The user that the shell runs as.
    pub user: i64,
    pub group: i64,
    pub service_account: String,
    /// The debug image, pinned by digest.
    pub image: String,
    pub minutes: u32,
    /// The public key of the session's encrypted stream, in hex.
    pub gateway_key: String,
    /// The latest time at which the shell may start, in seconds since 1970.
    pub start_by: i64,
    /// The app's volumes that the shell can read.
    pub volumes: Vec<StatementVolume>,
    /// A copy's name, labels, network settings and choice of nodes, each as `name=value`. Empty in live mode.
    pub copy: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct StatementVolume {
    pub name: String,
    /// Such as `secret:db`, `configmap:settings`, `claim:data` or `empty`.
    pub source: String,
}

impl fmt::Display for StatementVolume {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}={}", self.name, self.source)
    }
}

impl FromStr for StatementVolume {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let (name, source) = text.split_once('=').ok_or(ParseError::Invalid("volume"))?;
        Ok(Self { name: name.to_owned(), source: source.to_owned() })
    }
}

impl Statement {
    /// The statement as the supervisor's first arguments. `policies/rules/signed-approvals.yaml` repeats their order.
    pub fn to_args(&self) -> Vec<String> {
        let single: [(&str, &dyn fmt::Display); 21] = [
            ("statement", &self.version),
            ("cluster", &self.cluster),
            ("namespace", &self.namespace),
            ("app", &self.app),
            ("session", &self.session),
            ("requester", &self.requester),
            ("requester-email", &self.requester_email),
            ("glass-broken", &self.glass_broken),
            ("mode", &self.mode),
            ("pod", &self.pod),
            ("pod-uid", &self.pod_uid),
            ("container", &self.container),
            ("process-access", &self.process_access),
            ("download", &self.download),
            ("user", &self.user),
            ("group", &self.group),
            ("service-account", &self.service_account),
            ("image", &self.image),
            ("minutes", &self.minutes),
            ("gateway-key", &self.gateway_key),
            ("start-by", &self.start_by),
        ];
        let single = single.into_iter().map(|(name, value)| argument(name, value));
        let volumes = self.volumes.iter().map(|volume| argument("volume", volume));
        single.chain(volumes).chain(self.copy.iter().map(|setting| argument("copy", setting))).collect()
    }

    /// The text that is signed: each argument on a line of its own.
    pub fn text(&self) -> String {
        self.to_args().join("\n") + "\n"
    }

    /// The WebAuthn challenge: the SHA-256 of [`Self::text`].
    pub fn challenge(&self) -> [u8; 32] {
        Sha256::digest(self.text()).into()
    }

    pub(crate) fn read(args: &mut Reader) -> Result<Self, ParseError> {
        let version = args.one("statement")?;
        if version != VERSION {
            return Err(ParseError::Version(version));
        }
        Ok(Self {
            version,
            cluster: args.one("cluster")?,
            namespace: args.one("namespace")?,
            app: args.one("app")?,
            session: args.one("session")?,
            requester: args.one("requester")?,
            requester_email: args.one("requester-email")?,
            glass_broken: args.one("glass-broken")?,
            mode: args.one("mode")?,
            pod: args.one("pod")?,
            pod_uid: args.one("pod-uid")?,
            container: args.one("container")?,
            process_access: args.one("process-access")?,
            download: args.one("download")?,
            user: args.one("user")?,
            group: args.one("group")?,
            service_account: args.one("service-account")?,
            image: args.one("image")?,
            minutes: args.one("minutes")?,
            gateway_key: args.one("gateway-key")?,
            start_by: args.one("start-by")?,
            volumes: args.many("volume")?,
            copy: args.many("copy")?,
        })
    }
}
