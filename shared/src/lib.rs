//! Tower's rules and formats, re-exported from the crates in the folders beside this one.
//!
//! Nothing here does I/O or reads a clock, so the gateway, the supervisor and the browser all run the same code.

mod deprecated;

pub use tower_evidence as evidence;
pub use tower_evidence::cast;
#[cfg(feature = "kubernetes")]
pub use tower_plan::ttl;
pub use tower_playback as playback;
// A module below takes the place of the one of its name in this glob.
pub use tower_rules::*;
pub use tower_statement as statement;

pub mod health {
    #[cfg(feature = "evidence")]
    pub use tower_evidence::health::*;
    #[cfg(feature = "kubernetes")]
    pub use tower_plan::health::*;
    pub use tower_rules::health::*;
}

pub mod lifecycle {
    pub use tower_rules::lifecycle::*;

    pub use crate::deprecated::lifecycle::*;
}

#[cfg(feature = "kubernetes")]
pub mod plan {
    pub use tower_plan::*;

    pub use crate::deprecated::plan::*;
}

pub mod pod {
    pub use tower_rules::pod::*;

    pub use crate::deprecated::pod::*;
}

pub mod recycle {
    pub use tower_rules::recycle::*;

    pub use crate::deprecated::recycle::*;
}

pub mod terminal {
    pub use tower_rules::terminal::*;

    pub use crate::deprecated::terminal::*;
}

#[cfg(feature = "sealing")]
pub mod wire {
    pub use tower_wire::*;

    pub use crate::deprecated::wire::*;
}
