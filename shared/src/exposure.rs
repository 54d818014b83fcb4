//! What a request exposes, in plain words, and what may not be asked of a pod.

use serde::{Deserialize, Serialize};

use crate::{pod::PodFacts, refusal::Refusal, request::Options, tier::Tier};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Statement {
    /// Worth a second look before approving.
    pub warning: bool,
    pub text: String,
}

pub fn admit(pod: &PodFacts, container: &str, _options: &Options, _tier: Tier) -> Result<(), Refusal> {
    pod.container(container).map(drop).ok_or_else(|| Refusal::invalid("container", "the pod has no such container"))
}

pub fn describe(pod: &PodFacts, _container: &str, options: &Options, _tier: Tier) -> Vec<Statement> {
    vec![Statement { warning: false, text: format!("A {} session on {}.", options.mode.as_str(), pod.name) }]
}
