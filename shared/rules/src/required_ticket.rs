//! The link to an incident or a change that the config can require of every request on Flight.

use serde::{Deserialize, Serialize};

use crate::{refusal::Refusal, request::Request, tier::Tier};

/// The pattern itself stays in the gateway, so that the browser needs no regular expressions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RequiredTicket {
    /// A link that matches the pattern.
    pub example: String,
    /// Broken glass needs none.
    pub except_glass_broken: bool,
}

impl RequiredTicket {
    pub fn applies(&self, tier: Tier, glass_broken: bool) -> bool {
        tier == Tier::Flight && !(glass_broken && self.except_glass_broken)
    }

    /// `request` has been validated, so its ticket is trimmed and not empty.
    pub fn check(&self, request: &Request, tier: Tier, matches: impl Fn(&str) -> bool) -> Result<(), Refusal> {
        let problem = match request.ticket.as_deref() {
            _ if !self.applies(tier, request.glass_broken) => return Ok(()),
            Some(ticket) if matches(ticket) => return Ok(()),
            Some(_) => "must be a link like",
            None => "Flight needs one, such as",
        };
        Err(Refusal::invalid("ticket", format!("{problem} {}", self.example)))
    }
}
