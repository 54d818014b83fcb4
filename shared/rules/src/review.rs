//! Which sessions must be reviewed besides those with the glass broken.

use serde::Deserialize;

use crate::{session::Session, tier::Tier};

/// The config's `[review]` table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewPolicy {
    pub flight: bool,
    /// Sessions with process access or volume access.
    pub sensitive: bool,
}

impl ReviewPolicy {
    /// Makes a review due if the policy asks for one. Call it when the shell opens: before that nothing has run.
    ///
    /// A restriction never makes a review due, since that would open the recording to every eligible reviewer.
    pub fn apply(self, session: &mut Session) {
        let reads_secrets = session.options.process_access || session.options.volume_access;
        if (self.flight && session.tier == Tier::Flight) || (self.sensitive && reads_secrets) {
            session.review.get_or_insert_default();
        }
    }
}
