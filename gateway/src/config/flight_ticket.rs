//! The config's `[flight_ticket]` table.

use regex::Regex;
use serde::Deserialize;
use tower_shared::{refusal::Refusal, request::Request, required_ticket::RequiredTicket, tier::Tier};

#[derive(Deserialize)]
#[serde(try_from = "Table")]
pub struct FlightTicket {
    pub rule: RequiredTicket,
    pattern: Regex,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    pattern: String,
    example: String,
    #[serde(default)]
    except_glass_broken: bool,
}

impl TryFrom<Table> for FlightTicket {
    type Error = String;

    /// The example proves that some link can match, so a wrong pattern is found now and not during an incident.
    fn try_from(Table { pattern, example, except_glass_broken }: Table) -> Result<Self, String> {
        let invalid = |error| format!("`pattern` is not a regular expression: {error}");
        // Alone first, or `a)|(b` would escape from the anchors.
        Regex::new(&pattern).map_err(invalid)?;
        let pattern = Regex::new(&format!("^(?:{pattern})$")).map_err(invalid)?;
        if !["http://", "https://"].iter().any(|scheme| example.starts_with(scheme)) {
            return Err("`example` must be an http or https link, as every ticket is".into());
        }
        if !pattern.is_match(&example) {
            return Err("`pattern` must match the whole of `example`".into());
        }
        Ok(Self { rule: RequiredTicket { example, except_glass_broken }, pattern })
    }
}

impl FlightTicket {
    pub fn check(&self, request: &Request, tier: Tier) -> Result<(), Refusal> {
        self.rule.check(request, tier, |ticket| self.pattern.is_match(ticket))
    }
}
