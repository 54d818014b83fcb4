//! Who sees a session's output. The requester sets the pace and misses nothing; a watcher never holds anything up.

use std::collections::BTreeSet;

use super::{FromGateway, MAX_WATCHERS, OUTPUT_WINDOW, ReplayBuffer, Role, Size, Status, WATCHER_WINDOW};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Frame {
    Output(Vec<u8>),
    Control(FromGateway),
}

/// One socket.
pub struct Viewer {
    pub id: u64,
    pub role: Role,
    pub name: String,
    /// Must not block. It is dropped when the socket is to be closed.
    pub deliver: Box<dyn Fn(Frame) + Send + Sync>,
}

struct ViewerState {
    viewer: Viewer,
    sent: u64,
    acknowledged: u64,
    /// It has missed output, and gets none until its screen has been restored.
    stale: bool,
}

#[derive(Default)]
pub struct Viewers {
    states: Vec<ViewerState>,
    buffer: ReplayBuffer,
    size: Size,
    status: Status,
    /// Output is only kept, since it is not yet the present.
    catching_up: bool,
}

impl Viewers {
    /// For a session that ran elsewhere before. Nobody sees anything until [`Self::caught_up`].
    pub fn resuming(earlier_output: &[u8]) -> Self {
        let mut viewers = Self { catching_up: true, ..Self::default() };
        viewers.buffer.push(earlier_output);
        viewers
    }

    pub fn caught_up(&mut self, size: Size) {
        if std::mem::take(&mut self.catching_up) {
            self.size = size;
            self.states.iter_mut().for_each(|state| state.restore(&self.buffer, size));
        }
    }

    pub fn join(&mut self, viewer: Viewer) {
        let mut state = ViewerState { viewer, sent: 0, acknowledged: 0, stale: true };
        let role = state.viewer.role;
        if role == Role::Watcher && self.watchers().count() >= MAX_WATCHERS {
            return state.say(FromGateway::Refused { message: format!("At most {MAX_WATCHERS} can watch at once.") });
        }
        if let (Role::Requester, Some(earlier)) = (role, self.requester()) {
            self.dismiss(earlier.viewer.id, FromGateway::Replaced);
        }
        state.say(FromGateway::Hello { role });
        state.say(FromGateway::Status(self.status.clone()));
        if !self.catching_up {
            state.restore(&self.buffer, self.size);
        }
        self.states.push(state);
    }

    pub fn leave(&mut self, id: u64) {
        self.states.retain(|state| state.viewer.id != id);
    }

    pub fn dismiss(&mut self, id: u64, last_message: FromGateway) {
        self.states.extract_if(.., |state| state.viewer.id == id).for_each(|state| state.say(last_message.clone()));
    }

    pub fn tell_requester(&self, message: FromGateway) {
        if let Some(requester) = self.requester() {
            (requester.viewer.deliver)(Frame::Control(message));
        }
    }

    /// Everyone gets the last screen, then the message.
    pub fn dismiss_all(&mut self, last_message: &FromGateway) {
        for mut state in self.states.drain(..) {
            if state.stale {
                state.restore(&self.buffer, self.size);
            }
            state.say(last_message.clone());
        }
    }

    /// The one socket whose keys and size count.
    pub fn requester_id(&self) -> Option<u64> {
        self.requester().map(|state| state.viewer.id)
    }

    pub fn watcher_names(&self) -> Vec<String> {
        Vec::from_iter(self.watchers().map(|state| state.viewer.name.clone()).collect::<BTreeSet<_>>())
    }

    /// How much more output the shell may write.
    pub fn room(&self) -> u64 {
        OUTPUT_WINDOW.saturating_sub(self.requester().map_or(0, ViewerState::behind))
    }

    pub fn acknowledge(&mut self, id: u64, bytes: u64) {
        let Some(state) = self.states.iter_mut().find(|state| state.viewer.id == id) else { return };
        state.acknowledged = bytes.clamp(state.acknowledged, state.sent);
        // Not only at zero, since a client may acknowledge in batches.
        if state.stale && !self.catching_up && state.behind() <= OUTPUT_WINDOW {
            state.restore(&self.buffer, self.size);
        }
    }

    pub fn show(&mut self, output: &[u8]) {
        self.buffer.push(output);
        for state in &mut self.states {
            state.stale |= state.viewer.role == Role::Watcher && state.behind() >= WATCHER_WINDOW;
            if !state.stale {
                state.show(output.to_vec());
            }
        }
    }

    pub fn resize(&mut self, size: Size) {
        self.size = size;
        let Size { cols, rows } = size;
        self.states.iter().filter(|state| !state.stale).for_each(|state| state.say(FromGateway::Size { cols, rows }));
    }

    pub fn set_status(&mut self, status: Status) {
        if status != self.status {
            self.states.iter().for_each(|state| state.say(FromGateway::Status(status.clone())));
            self.status = status;
        }
    }

    fn requester(&self) -> Option<&ViewerState> {
        self.states.iter().find(|state| state.viewer.role == Role::Requester)
    }

    fn watchers(&self) -> impl Iterator<Item = &ViewerState> {
        self.states.iter().filter(|state| state.viewer.role == Role::Watcher)
    }
}

impl ViewerState {
    fn behind(&self) -> u64 {
        self.sent - self.acknowledged
    }

    fn say(&self, message: FromGateway) {
        (self.viewer.deliver)(Frame::Control(message));
    }

    fn show(&mut self, output: Vec<u8>) {
        if !output.is_empty() {
            self.sent += output.len() as u64;
            (self.viewer.deliver)(Frame::Output(output));
        }
    }

    fn restore(&mut self, buffer: &ReplayBuffer, Size { cols, rows }: Size) {
        let replay = buffer.replay();
        self.say(FromGateway::Restore { cols, rows, bytes: replay.len() as u64 });
        self.show(replay);
        self.stale = false;
    }
}

#[cfg(test)]
mod tests;
