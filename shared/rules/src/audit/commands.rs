//! The entries for reading commands without the player.
//!
//! None holds a search's text. It may be a leaked secret, and beside a session's id it would tell the log's readers
//! what is in a recording that they may not play.

use super::{Draft, Severity::Info};
use crate::{person::Person, session::Session};

/// So many ids fit into one detail.
const SESSIONS_PER_ENTRY: usize = 100;

impl Draft {
    pub fn commands_read(person: &Person, session: &Session) -> Self {
        let draft = Self::new("access.commands_read", Info, format!("{} read the list of commands", person.name));
        draft.by(person).on(session).detail("sensitive", session.is_sensitive())
    }

    /// A search showed lines of the sessions `shown`. Each sensitive one also gets an entry on its own timeline.
    pub fn commands_searched(person: &Person, shown: &[Session]) -> Vec<Self> {
        let searched = |sessions: &[Session]| {
            let ids: Vec<_> = sessions.iter().map(|session| session.id.as_str()).collect();
            let draft = Self::new("access.searched", Info, format!("{} searched the commands", person.name));
            draft.by(person).detail("sessions", ids.join(" "))
        };
        let found = |session| {
            let summary = format!("{} saw some of its commands in a search", person.name);
            Self::new("access.commands_read", Info, summary).by(person).on(session).detail("sensitive", true)
        };
        let pages = shown.chunks(SESSIONS_PER_ENTRY).chain(shown.is_empty().then_some(shown));
        pages.map(searched).chain(shown.iter().filter(|session| session.is_sensitive()).map(found)).collect()
    }
}
