//! A session's shell in this terminal.

mod device;
mod keys;
mod link;
mod screen;
mod warnings;

use std::{
    io::{self, IsTerminal, Stdout, Write},
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Result, bail, ensure};
use tokio::{sync::mpsc, task::JoinSet};
use tower_rules::{
    api::ActionBody,
    ending::Ending,
    session::Session,
    terminal::{FromBrowser, FromGateway, LinkState, PendingInput, Status},
    time::Time,
};

use self::{
    device::RawMode,
    keys::{Key, Keys},
    link::Sender,
    screen::Screen,
};
use crate::{
    api::{Api, Me},
    output::{duration, say},
    signals::{self, Signalled},
};

/// For this long after a redraw, the terminal's answers to queries are taken to be for the old ones in it.
const REPLAY_ANSWERS: Duration = Duration::from_secs(1);

pub enum Outcome {
    Ended(Ending),
    Detached,
}

/// What the terminal's loop waits for.
enum Event {
    Opened(Sender),
    Output(Vec<u8>),
    Control(FromGateway),
    Lost,
    Failed(anyhow::Error),
    /// Empty at the end of the input.
    Keys(Vec<u8>),
    Resized,
    Notice(String),
}

type Events = mpsc::UnboundedSender<Event>;

/// Runs until the session ends or the person detaches. Dropping it restores the terminal, also in a panic.
pub async fn run(api: &Api, session: &Session) -> Result<Outcome> {
    let (events, mut inbox) = mpsc::unbounded_channel();
    let mut tasks = JoinSet::new();
    tasks.spawn(link::keep_open(api.clone(), session.id.clone(), events.clone()));
    tasks.spawn(device::report_resizes(events.clone()));
    let mut terminal = Terminal {
        api,
        id: &session.id,
        events,
        tasks,
        screen: Screen::new(io::stdout(), io::stdout().is_terminal()),
        _raw_mode: None,
        is_open: false,
        sender: None,
        received: 0,
        keys: Keys::default(),
        input: PendingInput::default(),
        status: Status::default(),
        is_lost: false,
        redrawn_at: None,
        is_new: session.active_at.is_none(),
    };
    while let Some(event) = inbox.recv().await {
        if let Some(outcome) = terminal.handle(event)? {
            return Ok(outcome);
        }
        if let Some(sender) = &terminal.sender {
            sender.keys(&terminal.input.take_unsent());
        }
    }
    Ok(Outcome::Detached)
}

/// Extends the session, and says how long it has now.
pub async fn extend(api: &Api, id: &str) -> Result<String> {
    let deadline = api.step(id, "extend", ActionBody::default()).await?.session.deadline;
    let now = api.get::<Me>("me").await?.now;
    Ok(format!("Extended. The session ends in {}.", duration(now.seconds_until(deadline))))
}

struct Terminal<'a> {
    api: &'a Api,
    id: &'a str,
    events: Events,
    tasks: JoinSet<()>,
    /// Before the raw mode, so that it is dropped first: on Windows that mode is what makes escape sequences work.
    screen: Screen<Stdout>,
    _raw_mode: Option<RawMode>,
    /// Keys go to the shell. Until then Ctrl-C gives the start up.
    is_open: bool,
    /// Absent while disconnected.
    sender: Option<Sender>,
    /// Output bytes on this socket.
    received: u64,
    keys: Keys,
    input: PendingInput,
    status: Status,
    is_lost: bool,
    redrawn_at: Option<Instant>,
    /// No other terminal has shown its output, or answered the queries in it.
    is_new: bool,
}

impl Terminal<'_> {
    fn handle(&mut self, event: Event) -> Result<Option<Outcome>> {
        match event {
            Event::Opened(sender) => {
                sender.control(device::size());
                (self.sender, self.received) = (Some(sender), 0);
            }
            Event::Output(bytes) => {
                self.open()?;
                if self.screen.show(&bytes)? && !self.is_new {
                    self.redrawn_at = Some(Instant::now());
                }
                // Only after the write, so that the shell never runs far ahead of the screen.
                self.received += bytes.len() as u64;
                self.send(FromBrowser::Ack { bytes: self.received });
            }
            Event::Control(message) => return self.handle_message(message),
            Event::Lost => {
                (self.sender, self.is_new) = (None, false);
                self.input.disconnected(now());
                if !std::mem::replace(&mut self.is_lost, true) {
                    self.notice("The connection is lost. Reconnecting; Ctrl-] d gives up.")?;
                }
            }
            Event::Failed(error) => return Err(error),
            Event::Keys(bytes) => return self.handle_keys(&bytes),
            Event::Resized => self.send(device::size()),
            Event::Notice(words) => self.notice(&words)?,
        }
        Ok(None)
    }

    fn open(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.is_open, true) {
            return Ok(());
        }
        if io::stdin().is_terminal() {
            say("This session is recorded. Ctrl-] then ? lists the keys.");
            self._raw_mode = Some(RawMode::enter()?);
            self.keys = Keys::with_commands();
        }
        device::read_keys(self.events.clone());
        self.tasks.spawn(warnings::before_deadline(self.api.clone(), self.id.to_owned(), self.events.clone()));
        Ok(())
    }

    fn handle_message(&mut self, message: FromGateway) -> Result<Option<Outcome>> {
        let id = self.id;
        match message {
            FromGateway::Hello { .. } if std::mem::take(&mut self.is_lost) => self.notice("Reconnected.")?,
            FromGateway::Restore { bytes, .. } => self.screen.expect_replay(bytes),
            FromGateway::Input { accepted, typed } => self.input.update(accepted, typed, now()),
            FromGateway::Status(status) => {
                if !status.counts_input {
                    self.input.assume_typed(now());
                }
                if status.link == LinkState::Connected {
                    self.open()?;
                }
                for words in warnings::of_change(&self.status, &status) {
                    self.notice(&words)?;
                }
                self.status = status;
            }
            FromGateway::Notice { message } => self.notice(&message)?,
            FromGateway::Ended { reason, detail } => return Ok(Some(Outcome::Ended(Ending { reason, detail }))),
            FromGateway::Replaced => {
                bail!("This shell is now open elsewhere. To take it back, run `kubectl tower attach {id}`.")
            }
            FromGateway::Refused { message } => {
                bail!("Tower hung up. {message} To go on, log in if need be, and run `kubectl tower attach {id}`.")
            }
            FromGateway::Hello { .. } | FromGateway::Size { .. } => {}
        }
        if self.input.take_dropped() {
            // A script would go on with a gap in it.
            ensure!(
                self.keys.has_commands(),
                "Input was dropped after a long break. Run `kubectl tower attach {id}` to see how far it got."
            );
            self.notice("What you typed during the break was dropped.")?;
        }
        Ok(None)
    }

    fn handle_keys(&mut self, bytes: &[u8]) -> Result<Option<Outcome>> {
        if bytes.is_empty() && self.keys.has_commands() {
            bail!(Signalled(signals::HANGUP));
        }
        let follows_redraw = self.redrawn_at.is_some_and(|at| at.elapsed() < REPLAY_ANSWERS);
        for key in self.keys.read(bytes, follows_redraw) {
            match key {
                Key::Input(bytes) if self.input.push(&bytes) => {}
                // What follows a gap could be another command than the one that was meant.
                Key::Input(_) => bail!(
                    "Over 8 MiB of input waited for the shell. Run `kubectl tower attach {}`, and send less at once.",
                    self.id
                ),
                Key::Detach => return Ok(Some(Outcome::Detached)),
                Key::PostponeIdle => self.send(FromBrowser::PostponeIdle),
                Key::Extend => {
                    let (api, id, events) = (self.api.clone(), self.id.to_owned(), self.events.clone());
                    self.tasks.spawn(async move {
                        let words = extend(&api, &id).await.unwrap_or_else(|error| error.to_string());
                        drop(events.send(Event::Notice(words)));
                    });
                }
                Key::Help => self.notice(keys::HELP)?,
            }
        }
        Ok(None)
    }

    fn send(&self, message: FromBrowser) {
        self.sender.iter().for_each(|sender| sender.control(message));
    }

    fn notice(&mut self, words: &str) -> io::Result<()> {
        if self.is_open && io::stdout().is_terminal() {
            return self.screen.notice(words);
        }
        say(words);
        // In raw mode a new line does not go back to the margin.
        if self.keys.has_commands() && io::stderr().is_terminal() {
            io::stderr().write_all(b"\r")?;
        }
        Ok(())
    }
}

/// This machine's clock, which is enough to measure a break.
fn now() -> Time {
    Time::from_millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64)
}
