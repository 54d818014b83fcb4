//! The names that release 0.1.0 had for items that were since renamed.
//!
//! An enum's alias is a re-export, because `use Alias::Variant` does not work through a type alias. The compiler does
//! not warn about the use of a re-export.

pub mod lifecycle {
    use tower_rules::{lifecycle, refusal::Refusal, session::Session, time::Time};

    #[deprecated = "renamed to `check_capacity`"]
    pub fn check_room(session: &Session, others: &[Session], per_person: u32, now: Time) -> Result<(), Refusal> {
        lifecycle::check_capacity(session, others, per_person, now)
    }

    #[deprecated = "renamed to `check_finalized`"]
    pub fn check_sealed(session: &Session) -> Result<(), Refusal> {
        lifecycle::check_finalized(session)
    }
}

#[cfg(feature = "kubernetes")]
pub mod plan {
    #[deprecated = "renamed to `NamespaceSnapshot`"]
    pub type Surroundings = tower_plan::NamespaceSnapshot;
}

pub mod pod {
    #[deprecated = "renamed to `SpecialPod`"]
    pub use tower_rules::pod::SpecialPod as Oddity;
}

pub mod recycle {
    #[deprecated = "renamed to `RecycleDecision`"]
    pub use tower_rules::recycle::RecycleDecision as Fate;
    use tower_rules::{pod::PodFacts, recycle, request::Options, tier::Tier};

    #[deprecated = "renamed to `decide`"]
    pub fn fate(pod: &PodFacts, options: &Options, tier: Tier, waived: bool) -> recycle::RecycleDecision {
        recycle::decide(pod, options, tier, waived)
    }
}

pub mod terminal {
    use tower_rules::terminal;

    #[deprecated = "renamed to `Viewers`"]
    pub type Audience = terminal::Viewers;
    #[deprecated = "renamed to `ReplayBuffer`"]
    pub type Tail = terminal::ReplayBuffer;
    #[deprecated = "renamed to `SessionLimits`"]
    pub type Vigil = terminal::SessionLimits;
}

#[cfg(feature = "sealing")]
pub mod wire {
    #[deprecated = "renamed to `Incoming`"]
    pub use tower_wire::Incoming as Heard;

    #[deprecated = "renamed to `GATEWAY_TIMEOUT_SECONDS`"]
    pub const PATIENCE_SECONDS: u32 = tower_wire::GATEWAY_TIMEOUT_SECONDS;
    #[deprecated = "renamed to `DesiredState`"]
    pub type Wishes = tower_wire::DesiredState;
}
