//! What a person asks for, and whether it is well formed.

use serde::{Deserialize, Serialize};
use tower_statement::SignedStatement;

use crate::{
    limits::{LENGTHS_IN_MINUTES, MAX_TEXT_CHARS},
    refusal::Refusal,
    tier::Tier,
};

/// The largest user or group id that Kubernetes accepts.
const MAX_ID: i64 = i32::MAX as i64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// A new pod made from the target.
    #[default]
    Copy,
    /// An ephemeral container in the target itself.
    Live,
}

impl Mode {
    pub fn as_str(self) -> &'static str {
        match self {
            Mode::Copy => "copy",
            Mode::Live => "live",
        }
    }
}

/// The choices that decide what a session exposes, with every default filled in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Options {
    pub mode: Mode,
    /// The copy runs none of the app's code.
    pub hold: bool,
    pub process_access: bool,
    pub volume_access: bool,
    /// On Ground, recycle the pod even if it is its workload's last ready one.
    pub recycle_last_pod: bool,
    /// The requester may download files from the debug container.
    #[serde(default)]
    pub download: bool,
    /// The requester asks that the pod is not recycled. On Flight the approver decides.
    #[serde(default)]
    pub keep_pod: bool,
    /// The app's user as the requester named it, for a pod that does not state it.
    #[serde(default)]
    pub user: Option<i64>,
    /// The app's group as the requester named it, for a pod that does not state it.
    #[serde(default)]
    pub group: Option<i64>,
}

impl Options {
    /// A copy with the app held and nothing else: the least access that a session can have.
    pub const HELD_COPY: Self = Self {
        mode: Mode::Copy,
        hold: true,
        process_access: false,
        volume_access: false,
        recycle_last_pod: false,
        download: false,
        keep_pod: false,
        user: None,
        group: None,
    };

    /// Whether the copy has the app's container, running a program of Tower's that only waits.
    pub fn has_held_container(&self) -> bool {
        self.hold && self.process_access
    }
}

/// The body of `POST /api/v1/sessions`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub cluster: String,
    pub namespace: String,
    pub pod: String,
    pub container: String,
    #[serde(default)]
    pub mode: Mode,
    /// 15, 30 or 60.
    pub minutes: u32,
    pub reason: String,
    #[serde(default)]
    pub ticket: Option<String>,
    /// Copies only. The default is true on Flight and false on Ground.
    #[serde(default)]
    pub hold: Option<bool>,
    #[serde(default)]
    pub process_access: bool,
    #[serde(default)]
    pub volume_access: bool,
    #[serde(default)]
    pub recycle_last_pod: bool,
    #[serde(default)]
    pub glass_broken: bool,
    /// Allows downloading files from the debug container.
    #[serde(default)]
    pub download: bool,
    /// Live mode only. Asks that the pod is not recycled: granted on Ground, the approver's choice on Flight.
    #[serde(default)]
    pub keep_pod: bool,
    /// With process access, the app's user where the pod does not state it. Never 0.
    #[serde(default)]
    pub user: Option<i64>,
    /// With process access, the app's group where the pod does not state it. Never 0.
    #[serde(default)]
    pub group: Option<i64>,
    /// The name of a configured toolbox, to run in place of the default debug image.
    #[serde(default)]
    pub toolbox: Option<String>,
    /// Breaks the glass where approvals are signed. Its statement names a session from `POST /api/v1/reservations`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<SignedStatement>,
}

impl Request {
    /// Checks everything that needs no knowledge of the cluster, and trims the texts.
    pub fn validated(mut self) -> Result<Self, Refusal> {
        check_name("cluster", &self.cluster)?;
        check_name("namespace", &self.namespace)?;
        check_name("pod", &self.pod)?;
        check_name("container", &self.container)?;
        if !LENGTHS_IN_MINUTES.contains(&self.minutes) {
            return Err(Refusal::invalid("minutes", "must be 15, 30 or 60"));
        }
        self.reason = text("reason", Some(&self.reason))?
            .ok_or_else(|| Refusal::invalid("reason", "say why you need this access"))?;
        self.ticket = text("ticket", self.ticket.as_deref())?;
        if self.ticket.as_deref().is_some_and(|ticket| !is_web_link(ticket)) {
            return Err(Refusal::invalid("ticket", "must be an http or https link"));
        }
        for (field, id) in [("user", self.user), ("group", self.group)] {
            if id.is_some_and(|id| !(1..=MAX_ID).contains(&id)) {
                return Err(Refusal::invalid(field, format!("must be 1 to {MAX_ID}; the shell never runs as root")));
            }
            if id.is_some() && !self.process_access {
                return Err(Refusal::invalid(field, "needs process access"));
            }
        }
        self.toolbox = text("toolbox", self.toolbox.as_deref())?;
        if self.signature.is_some() && !self.glass_broken {
            return Err(Refusal::invalid("signature", "needs glass_broken; otherwise it is the approver who signs"));
        }
        match self.mode {
            Mode::Live if self.hold == Some(true) => Err(Refusal::invalid("hold", "only a copy can hold the app")),
            Mode::Copy if self.keep_pod => {
                Err(Refusal::invalid("keep_pod", "needs live mode; a copy never recycles the app's pod"))
            }
            Mode::Copy if self.recycle_last_pod => Err(Refusal::invalid("recycle_last_pod", "needs live mode")),
            _ if self.keep_pod && self.recycle_last_pod => {
                Err(Refusal::invalid("keep_pod", "ask to keep the pod or to recycle it, not both"))
            }
            _ => Ok(self),
        }
    }

    /// Refuses what does not exist on this tier.
    pub fn check_tier(&self, tier: Tier) -> Result<(), Refusal> {
        match tier {
            Tier::Ground if self.glass_broken => {
                Err(Refusal::invalid("glass_broken", "Ground needs no approval, so there is no glass to break"))
            }
            Tier::Flight if self.recycle_last_pod => {
                Err(Refusal::invalid("recycle_last_pod", "the last ready pod is never recycled on Flight"))
            }
            Tier::Flight if self.keep_pod && self.glass_broken => Err(Refusal::invalid(
                "keep_pod",
                "on Flight the approver decides that, and with the glass broken there is none",
            )),
            _ => Ok(()),
        }
    }

    pub fn options(&self, tier: Tier) -> Options {
        Options {
            mode: self.mode,
            hold: self.mode == Mode::Copy && self.hold.unwrap_or(tier == Tier::Flight),
            process_access: self.process_access,
            volume_access: self.volume_access,
            recycle_last_pod: self.recycle_last_pod,
            download: self.download,
            keep_pod: self.keep_pod,
            user: self.user,
            group: self.group,
        }
    }

    /// This request, changed to ask for exactly these options.
    pub fn with_options(self, options: Options) -> Self {
        let Options { mode, hold, process_access, volume_access, recycle_last_pod, download, keep_pod, user, group } =
            options;
        let hold = (mode == Mode::Copy).then_some(hold);
        Self { mode, hold, process_access, volume_access, recycle_last_pod, download, keep_pod, user, group, ..self }
    }
}

/// Refuses what cannot be a Kubernetes name, and so could change the meaning of a URL that it is put in.
pub fn check_name(field: &'static str, name: &str) -> Result<(), Refusal> {
    let inner = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || matches!(c, '-' | '.');
    if name.len() <= 253 && name.starts_with(char::is_alphanumeric) && name.chars().all(inner) {
        return Ok(());
    }
    Err(Refusal::invalid(field, "must be 1 to 253 lower-case letters, digits, '-' or '.', and start with no sign"))
}

/// Trims a free text and holds it to its limit. A blank one is no text.
pub fn text(field: &'static str, text: Option<&str>) -> Result<Option<String>, Refusal> {
    let text = text.unwrap_or_default().trim();
    if text.chars().count() > MAX_TEXT_CHARS {
        return Err(Refusal::invalid(field, format!("must be at most {MAX_TEXT_CHARS} characters")));
    }
    match text.chars().find(|&c| is_control(c) && !matches!(c, '\n' | '\r' | '\t')) {
        Some(c) => Err(Refusal::invalid(field, format!("must not hold the control character U+{:04X}", c as u32))),
        None => Ok((!text.is_empty()).then(|| text.to_owned())),
    }
}

/// Whether a character could rewrite a terminal's screen, or show an approver the words in another order.
pub fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn is_web_link(link: &str) -> bool {
    link.split_once("://").is_some_and(|(scheme, rest)| {
        (scheme.eq_ignore_ascii_case("http") || scheme.eq_ignore_ascii_case("https"))
            && rest.starts_with(|c: char| c.is_alphanumeric() || c == '[')
            && !rest.contains(char::is_whitespace)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::request;

    #[test]
    fn a_bad_request_names_its_field() {
        let ticket = |link: &str| Request { ticket: Some(link.into()), ..request() };
        for (bad, message) in [
            (Request { minutes: 90, ..request() }, "minutes: must be 15, 30 or 60"),
            (Request { reason: " \n".into(), ..request() }, "reason: say why you need this access"),
            (Request { reason: "é".repeat(2001), ..request() }, "reason: must be at most 2000 characters"),
            (Request { reason: "a\0b".into(), ..request() }, "reason: must not hold the control character U+0000"),
            (Request { pod: "../secrets".into(), ..request() }, "pod: must be 1 to 253"),
            (Request { namespace: String::new(), ..request() }, "namespace: must be 1 to 253"),
            (ticket("javascript://%0aalert(1)"), "ticket: must be an http or https link"),
            (ticket("https://"), "ticket: must be an http or https link"),
            (Request { keep_pod: true, ..request() }, "keep_pod: needs live mode"),
            (
                Request { mode: Mode::Live, keep_pod: true, recycle_last_pod: true, ..request() },
                "keep_pod: ask to keep the pod or to recycle it",
            ),
            (Request { user: Some(1000), ..request() }, "user: needs process access"),
            (Request { process_access: true, user: Some(0), ..request() }, "user: must be 1 to 2147483647"),
            (Request { process_access: true, group: Some(-1), ..request() }, "group: must be 1 to 2147483647"),
            (Request { process_access: true, group: Some(1 << 32), ..request() }, "group: must be 1 to 2147483647"),
            (Request { mode: Mode::Live, hold: Some(true), ..request() }, "hold: only a copy can hold the app"),
        ] {
            let refusal = bad.validated().unwrap_err().to_string();
            assert!(refusal.starts_with(message), "{refusal}");
        }
    }

    #[test]
    fn texts_are_trimmed_and_counted_in_characters() {
        let reason = format!(" {} ", "é".repeat(2000));
        let valid = Request { reason, ticket: Some(" ".into()), ..request() }.validated().unwrap();
        assert_eq!((valid.reason.chars().count(), valid.ticket), (2000, None));
    }

    #[test]
    fn a_copy_is_held_by_default_on_flight_only() {
        assert!(request().options(Tier::Flight).hold);
        assert!(!request().options(Tier::Ground).hold);
        assert!(!Request { hold: Some(false), ..request() }.options(Tier::Flight).hold);
        assert!(!Request { mode: Mode::Live, ..request() }.options(Tier::Flight).hold);
    }
}
