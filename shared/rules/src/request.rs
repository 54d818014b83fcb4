//! What a person asks for, and whether it is well formed.

use serde::{Deserialize, Serialize};

use crate::{
    limits::{LENGTHS_IN_MINUTES, MAX_TEXT_CHARS},
    refusal::Refusal,
    tier::Tier,
};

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
        match self.mode {
            Mode::Live if self.hold == Some(true) => Err(Refusal::invalid("hold", "only a copy can hold the app")),
            Mode::Copy if self.process_access => Err(Refusal::invalid("process_access", "needs live mode")),
            Mode::Copy if self.recycle_last_pod => Err(Refusal::invalid("recycle_last_pod", "needs live mode")),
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
        }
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
    // These could rewrite a terminal's screen, or show an approver the words in another order.
    let hidden = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    match text.chars().find(|&c| hidden(c) && !matches!(c, '\n' | '\r' | '\t')) {
        Some(c) => Err(Refusal::invalid(field, format!("must not hold the control character U+{:04X}", c as u32))),
        None => Ok((!text.is_empty()).then(|| text.to_owned())),
    }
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
            (Request { process_access: true, ..request() }, "process_access: needs live mode"),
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
