//! The WebSocket between a browser and the gateway.
//!
//! Binary frames are terminal bytes. Text frames are the JSON messages below. A client needs only input, resize and
//! ack; it may ignore everything that the gateway says.

mod pending_input;
mod replay_buffer;
mod session_limits;
mod viewers;

pub use pending_input::{KEYS_KEPT_SECONDS, PendingInput};
pub use replay_buffer::ReplayBuffer;
use serde::{Deserialize, Serialize};
pub use session_limits::{SessionLimits, is_terminals_answer};
pub use tower_wire::{MAX_WAITING_INPUT, Size};
pub use viewers::{Frame, Viewer, Viewers};

use crate::{session::EndReason, time::Time};

pub const PROTOCOL: &str = "tower.v1";
/// A second subprotocol carries the ticket, which keeps it out of URLs and logs.
pub const TICKET_PREFIX: &str = "ticket.";
pub const TICKET_SECONDS: u32 = 30;
/// The largest frame that a browser may send.
pub const MAX_FRAME_BYTES: usize = 64 * 1024;
/// The shell pauses while the requester has this much output unacknowledged. It is all that Ctrl-C has to wait for.
pub const OUTPUT_WINDOW: u64 = 256 * 1024;
/// A watcher who is this far behind misses output, and gets the screen afresh on catching up.
pub const WATCHER_WINDOW: u64 = 1024 * 1024;
pub const MAX_WATCHERS: usize = 16;

/// The answer to `POST /api/v1/sessions/{id}/ticket`, and to `/watch`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Ticket {
    pub ticket: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FromBrowser {
    /// Each from 1 to [`Size::MAX`]. A watcher's is ignored.
    Resize { cols: u16, rows: u16 },
    /// Output bytes handled so far on this socket, replayed ones included.
    Ack { bytes: u64 },
    /// Put off the idle limit until the command that is running has ended. The requester only, and audited.
    PostponeIdle,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FromGateway {
    /// The first message to a browser that has joined a running session.
    Hello {
        role: Role,
    },
    /// Reset the terminal. The next `bytes` of output redraw the screen, and the terminal's replies to any queries in
    /// them must not be sent as input. A watcher also takes this size.
    Restore {
        cols: u16,
        rows: u16,
        bytes: u64,
    },
    /// The shell's terminal changed size here in the output. A watcher follows it.
    Size {
        cols: u16,
        rows: u16,
    },
    Status(Status),
    /// For the requester: how many bytes of input the gateway has `accepted`, and how many the shell has had, since
    /// the shell started. The first one on a socket says where input goes on. See [`PendingInput`].
    Input {
        accepted: u64,
        typed: u64,
    },
    /// Why something that the requester asked for was not done. The socket stays open.
    Notice {
        message: String,
    },
    /// The last message: the session is over.
    Ended {
        reason: EndReason,
        detail: Option<String>,
    },
    /// The last message: the requester opened the terminal elsewhere. Reconnecting would take it from there.
    Replaced,
    /// The last message: the browser broke a rule of this protocol.
    Refused {
        message: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Requester,
    Watcher,
}

/// Sent on joining and whenever it changes. The session's deadline is on its record.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub link: LinkState,
    /// While the session starts: what holds the debug container up, in the scheduler's or the kubelet's words.
    #[serde(default)]
    pub waiting_for: Option<String>,
    /// The names of those who are watching.
    pub watchers: Vec<String>,
    pub checkpoint: Checkpoint,
    /// When the session ends for lack of input. Present only once that is near.
    pub idle_ends_at: Option<Time>,
    /// How much of its size limit the session has used. Present only from 80 on.
    pub size_percent: Option<u8>,
    /// The shell is running a command, and is not at its prompt.
    #[serde(default)]
    pub command_running: bool,
    /// The idle limit is put off until that command has ended.
    #[serde(default)]
    pub idle_postponed: bool,
    /// The gateway sends [`FromGateway::Input`]. An older one does not.
    #[serde(default)]
    pub counts_input: bool,
}

/// Between the gateway and the shell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkState {
    #[default]
    Starting,
    Connected,
    /// Input is kept, and delivered when the link is back.
    Reconnecting,
    Ending,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// When this gateway last wrote to the store.
    pub stored_at: Option<Time>,
    /// Something has happened since, and waits for the next checkpoint.
    pub pending: bool,
    /// The store is refusing, and the session ends at this time unless it recovers.
    pub failing_until: Option<Time>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_browser_speaks_the_documented_json() {
        let parse = |text| serde_json::from_str::<FromBrowser>(text).ok();
        assert_eq!(parse(r#"{"type":"resize","cols":90,"rows":30}"#), Some(FromBrowser::Resize { cols: 90, rows: 30 }));
        assert_eq!(parse(r#"{"type":"ack","bytes":5}"#), Some(FromBrowser::Ack { bytes: 5 }));
        assert_eq!(parse(r#"{"type":"ack","bytes":-1}"#), None);
    }
}
