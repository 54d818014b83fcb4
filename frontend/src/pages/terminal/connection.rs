//! Connects an xterm.js terminal to a session's WebSocket, and reconnects it.

use std::{cell::Cell, rc::Rc};

use futures::StreamExt;
use gloo_net::websocket::{Message, futures::WebSocket};
use leptos::prelude::*;
use tower_shared::terminal::{
    FromBrowser, FromGateway, MAX_FRAME_BYTES, PROTOCOL, PendingInput, Role, Size, Status, TICKET_PREFIX, Ticket,
    is_terminals_answer,
};
use tower_shared::{download, time::Time};

use crate::{
    api::{self, Failure},
    live, urls,
    xterm::Terminal,
};

/// While output is backed up, one ack covers about this much.
const ACK_BYTES: u64 = 16 * 1024;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Phase {
    #[default]
    Connecting,
    Open,
    Reconnecting,
    /// Trying again is the viewer's choice, for this reason.
    Stopped(String),
    Ended,
}

/// What the page shows of the connection.
#[derive(Clone, Copy, Default)]
pub struct ConnectionState {
    pub phase: RwSignal<Phase>,
    pub status: RwSignal<Status>,
    /// The last input was too large, and none of it was sent.
    pub paste_refused: RwSignal<bool>,
    /// What the gateway last refused while keeping the socket open.
    pub notice: RwSignal<Option<String>>,
    /// The path that `tower-send` last named, until it is fetched or dismissed.
    pub offered: RwSignal<Option<String>>,
    input: StoredValue<PendingInput>,
    /// Absent while disconnected.
    socket: StoredValue<Option<Rc<Socket>>, LocalStorage>,
}

impl ConnectionState {
    fn socket(self) -> Option<Rc<Socket>> {
        self.socket.try_get_value().flatten()
    }

    /// Changes what is waiting for the shell, and sends whatever may go now.
    fn update_input<T>(self, change: impl FnOnce(&mut PendingInput) -> T) -> Option<T> {
        let (result, unsent) = self.input.try_update_value(|input| (change(input), input.take_unsent()))?;
        self.socket().iter().for_each(|socket| socket.send_input(&unsent));
        Some(result)
    }

    /// Puts off the idle limit until the command that is running ends.
    pub fn postpone_idle(self) {
        self.notice.set(None);
        self.socket().iter().for_each(|socket| socket.send_control(FromBrowser::PostponeIdle));
    }
}

/// One socket. Output is counted from its opening, as acks are.
struct Socket {
    raw: web_sys::WebSocket,
    received: Cell<u64>,
    handled: Cell<u64>,
    acked: Cell<u64>,
    /// Output up to here is a replay. Queries in it were answered when it first arrived, and are not answered again.
    replay_ends: Cell<u64>,
}

impl Socket {
    // A send fails only on a socket that is closing, which the reader is about to notice.
    fn send_control(&self, message: FromBrowser) {
        let _ = self.raw.send_with_str(&api::json(&message));
    }

    fn is_replaying(&self) -> bool {
        self.handled.get() < self.replay_ends.get()
    }

    fn send_input(&self, bytes: &[u8]) {
        bytes.chunks(MAX_FRAME_BYTES).for_each(|frame| drop(self.raw.send_with_u8_array(frame)));
    }

    fn send_size(&self, (cols, rows): (u16, u16)) {
        self.send_control(FromBrowser::Resize { cols: cols.clamp(1, Size::MAX), rows: rows.clamp(1, Size::MAX) });
    }

    /// Acks only what xterm.js has drawn, so the shell never runs far ahead of the screen.
    fn acknowledge(&self, bytes: u64) {
        self.handled.set(bytes);
        if bytes == self.received.get() || bytes - self.acked.get() >= ACK_BYTES {
            self.acked.set(bytes);
            self.send_control(FromBrowser::Ack { bytes });
        }
    }
}

pub struct Connection {
    id: String,
    role: Role,
    terminal: Rc<Terminal>,
    state: ConnectionState,
}

impl Connection {
    pub fn new(id: String, role: Role, terminal: Rc<Terminal>, state: ConnectionState) -> Self {
        if role == Role::Requester {
            terminal.on_file_offer(move |path| {
                if state.socket().is_some_and(|socket| !socket.is_replaying()) && download::check_path(&path).is_ok() {
                    state.offered.try_set(Some(path));
                }
            });
            terminal.on_input(move |bytes| {
                let replies_to_replay =
                    is_terminals_answer(&bytes) && state.socket().is_some_and(|socket| socket.is_replaying());
                let refused = !replies_to_replay && state.update_input(|input| input.push(&bytes)) == Some(false);
                state.paste_refused.try_maybe_update(|was| (std::mem::replace(was, refused) != refused, ()));
            });
            terminal.fit_to_parent(move |cols, rows| {
                state.socket().iter().for_each(|socket| socket.send_size((cols, rows)))
            });
        } else {
            terminal.scale_to_parent();
        }
        Self { id, role, terminal, state }
    }

    /// Connects, and reconnects, until the session ends or the gateway says to stop.
    pub async fn run(&self) {
        self.state.phase.set(Phase::Connecting);
        // What was typed while another tab had the terminal was not meant for this screen.
        self.state.input.set_value(PendingInput::default());
        let mut failures = 0;
        loop {
            let last = match self.open().await {
                Ok(socket) => self.serve(socket).await,
                Err(failure) => failure.is_refusal().then_some(Phase::Stopped(failure.detail)),
            };
            failures = if self.state.socket.write_value().take().is_some() { 0 } else { failures + 1 };
            self.state.update_input(|input| input.disconnected(now()));
            if let Some(last) = last {
                self.state.phase.set(last);
                return live::refresh();
            }
            self.state.phase.set(Phase::Reconnecting);
            live::backoff(failures).await;
        }
    }

    async fn open(&self) -> Result<web_sys::WebSocket, Failure> {
        let issuer = urls::session_action(&self.id, if self.role == Role::Requester { "ticket" } else { "watch" });
        let Ticket { ticket } = api::parse(&api::post(&issuer, "{}".into()).await?)?;
        let protocols = js_sys::Array::of2(&PROTOCOL.into(), &format!("{TICKET_PREFIX}{ticket}").into());
        let url = api::socket_url(&urls::session_action(&self.id, "terminal"));
        web_sys::WebSocket::new_with_str_sequence(&url, &protocols).map_err(|_| Failure::unreachable())
    }

    /// Gives the phase to stay in, or nothing if the socket was merely lost.
    async fn serve(&self, raw: web_sys::WebSocket) -> Option<Phase> {
        let mut messages = WebSocket::try_from(raw.clone()).ok()?;
        let counter = Cell::default;
        let socket =
            Rc::new(Socket { raw, received: counter(), handled: counter(), acked: counter(), replay_ends: counter() });
        while let Some(Ok(message)) = messages.next().await {
            match message {
                Message::Bytes(output) => self.show(&socket, &output),
                // A newer gateway may say things that this page does not know.
                Message::Text(json) => {
                    if let Some(last) =
                        serde_json::from_str(&json).ok().and_then(|message| self.handle_message(&socket, message))
                    {
                        return Some(last);
                    }
                }
            }
        }
        None
    }

    fn show(&self, socket: &Rc<Socket>, output: &[u8]) {
        let (socket, total) = (socket.clone(), socket.received.get() + output.len() as u64);
        socket.received.set(total);
        self.terminal.write(output, move || socket.acknowledge(total));
    }

    fn handle_message(&self, socket: &Rc<Socket>, message: FromGateway) -> Option<Phase> {
        match message {
            FromGateway::Hello { .. } => {
                socket.send_size(self.terminal.size());
                self.state.socket.set_value(Some(socket.clone()));
                self.state.phase.set(Phase::Open);
            }
            FromGateway::Restore { cols, rows, bytes } => {
                socket.replay_ends.set(socket.received.get() + bytes);
                self.terminal.reset();
                self.follow_size(cols, rows);
            }
            FromGateway::Size { cols, rows } => self.follow_size(cols, rows),
            FromGateway::Input { accepted, typed } => {
                self.state.update_input(|input| input.update(accepted, typed, now()));
            }
            FromGateway::Status(status) => {
                if !status.counts_input {
                    self.state.update_input(|input| input.assume_typed(now()));
                }
                self.state.status.set(status);
            }
            FromGateway::Notice { message } => self.state.notice.set(Some(message)),
            FromGateway::Ended { .. } => return Some(Phase::Ended),
            FromGateway::Replaced => return Some(Phase::Stopped("This terminal is now open in another tab.".into())),
            FromGateway::Refused { message } => {
                return Some(Phase::Stopped(format!("Tower closed the connection: {message}")));
            }
        }
        None
    }

    /// A watcher takes the shell's size at the point of the output where it changed.
    fn follow_size(&self, cols: u16, rows: u16) {
        if self.role == Role::Watcher {
            let terminal = Rc::downgrade(&self.terminal);
            self.terminal
                .write(&[], move || terminal.upgrade().iter().for_each(|terminal| terminal.resize(cols, rows)));
        }
    }
}

/// The browser's own clock, which is enough to measure a break.
fn now() -> Time {
    Time::from_millis(js_sys::Date::now() as i64)
}
