//! Who sees a session's output. The requester sets the pace and misses nothing; a watcher never holds anything up.

use std::collections::BTreeSet;

use super::{FromGateway, MAX_WATCHERS, OUTPUT_WINDOW, Role, Size, Status, Tail, WATCHER_WINDOW};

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

struct Seat {
    viewer: Viewer,
    sent: u64,
    acknowledged: u64,
    /// It has missed output, and gets none until its screen has been restored.
    stale: bool,
}

#[derive(Default)]
pub struct Audience {
    seats: Vec<Seat>,
    tail: Tail,
    size: Size,
    status: Status,
    /// Output is only kept, since it is not yet the present.
    catching_up: bool,
}

impl Audience {
    /// For a session that ran elsewhere before. Nobody sees anything until [`Self::caught_up`].
    pub fn resuming(earlier_output: &[u8]) -> Self {
        let mut audience = Self { catching_up: true, ..Self::default() };
        audience.tail.push(earlier_output);
        audience
    }

    pub fn caught_up(&mut self, size: Size) {
        if std::mem::take(&mut self.catching_up) {
            self.size = size;
            self.seats.iter_mut().for_each(|seat| seat.restore(&self.tail, size));
        }
    }

    pub fn join(&mut self, viewer: Viewer) {
        let mut seat = Seat { viewer, sent: 0, acknowledged: 0, stale: true };
        let role = seat.viewer.role;
        if role == Role::Watcher && self.watchers().count() >= MAX_WATCHERS {
            return seat.say(FromGateway::Refused { message: format!("At most {MAX_WATCHERS} can watch at once.") });
        }
        if let (Role::Requester, Some(earlier)) = (role, self.requester()) {
            self.dismiss(earlier.viewer.id, FromGateway::Replaced);
        }
        seat.say(FromGateway::Hello { role });
        seat.say(FromGateway::Status(self.status.clone()));
        if !self.catching_up {
            seat.restore(&self.tail, self.size);
        }
        self.seats.push(seat);
    }

    pub fn leave(&mut self, id: u64) {
        self.seats.retain(|seat| seat.viewer.id != id);
    }

    pub fn dismiss(&mut self, id: u64, last_message: FromGateway) {
        self.seats.extract_if(.., |seat| seat.viewer.id == id).for_each(|seat| seat.say(last_message.clone()));
    }

    /// Everyone gets the last screen, then the message.
    pub fn dismiss_all(&mut self, last_message: &FromGateway) {
        for mut seat in self.seats.drain(..) {
            if seat.stale {
                seat.restore(&self.tail, self.size);
            }
            seat.say(last_message.clone());
        }
    }

    /// The one socket whose keys and size count.
    pub fn requester_id(&self) -> Option<u64> {
        self.requester().map(|seat| seat.viewer.id)
    }

    pub fn watcher_names(&self) -> Vec<String> {
        Vec::from_iter(self.watchers().map(|seat| seat.viewer.name.clone()).collect::<BTreeSet<_>>())
    }

    /// How much more output the shell may write.
    pub fn room(&self) -> u64 {
        OUTPUT_WINDOW.saturating_sub(self.requester().map_or(0, Seat::behind))
    }

    pub fn acknowledge(&mut self, id: u64, bytes: u64) {
        let Some(seat) = self.seats.iter_mut().find(|seat| seat.viewer.id == id) else { return };
        seat.acknowledged = bytes.clamp(seat.acknowledged, seat.sent);
        // Not only at zero, since a client may acknowledge in batches.
        if seat.stale && !self.catching_up && seat.behind() <= OUTPUT_WINDOW {
            seat.restore(&self.tail, self.size);
        }
    }

    pub fn show(&mut self, output: &[u8]) {
        self.tail.push(output);
        for seat in &mut self.seats {
            seat.stale |= seat.viewer.role == Role::Watcher && seat.behind() >= WATCHER_WINDOW;
            if !seat.stale {
                seat.show(output.to_vec());
            }
        }
    }

    pub fn resize(&mut self, size: Size) {
        self.size = size;
        let Size { cols, rows } = size;
        self.seats.iter().filter(|seat| !seat.stale).for_each(|seat| seat.say(FromGateway::Size { cols, rows }));
    }

    pub fn set_status(&mut self, status: Status) {
        if status != self.status {
            self.seats.iter().for_each(|seat| seat.say(FromGateway::Status(status.clone())));
            self.status = status;
        }
    }

    fn requester(&self) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.viewer.role == Role::Requester)
    }

    fn watchers(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| seat.viewer.role == Role::Watcher)
    }
}

impl Seat {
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

    fn restore(&mut self, tail: &Tail, Size { cols, rows }: Size) {
        let replay = tail.replay();
        self.say(FromGateway::Restore { cols, rows, bytes: replay.len() as u64 });
        self.show(replay);
        self.stale = false;
    }
}

#[cfg(test)]
mod tests;
