//! An in-memory stand-in for `tower-shell`. It speaks the real protocol; its shell prints a prompt and echoes.
//!
//! It ignores the gateway's allowance for output, since no test here prints much.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket};
use tokio::sync::{mpsc, watch};
use tower_shared::wire::{
    Command, DownloadError, DownloadEvent, Event, EventKind, Exit, Features, Incoming, Report, Settings, SupervisorEnd,
    Trace,
};
use tower_statement::SignedStatement;

/// Kubernetes puts the stream's number before each frame.
const STDOUT: u8 = 1;
/// How long the real one stays after SIGTERM, for a gateway to read its last report.
const LINGER: Duration = Duration::from_secs(5);
pub const DOWNLOAD_CHUNK: usize = 16 * 1024;

/// What a download finds at a path.
#[derive(Clone)]
pub enum File {
    Regular(Vec<u8>),
    /// A pipe that gives these bytes and then stays open.
    Pipe(Vec<u8>),
    Refused(DownloadError),
    /// As on a mount that hangs.
    NeverOpens,
}

#[derive(Clone)]
pub struct Supervisor {
    state: Arc<Mutex<State>>,
    /// The container's exit code, once the supervisor has left.
    exit_code: watch::Sender<Option<i32>>,
}

struct State {
    end: SupervisorEnd,
    stdout: Option<mpsc::UnboundedSender<Vec<u8>>>,
    /// While this is set, stdin piles up unread and nothing is written.
    silent: bool,
    stdin: Vec<u8>,
    started: bool,
    /// Output that the shell has written, and that is read only when it dies.
    unread: String,
    events: Vec<Event>,
    /// How many events have gone out on this link.
    sent: usize,
    /// The fields of the next report that are not about events.
    report: Report,
    released: bool,
    files: HashMap<String, File>,
    download: Option<Download>,
}

struct Download {
    id: u64,
    content: Vec<u8>,
    stays_open: bool,
    sent: usize,
    allowed: usize,
}

impl Supervisor {
    pub fn new(args: impl Iterator<Item = String>, features: Features) -> Self {
        let mut args: Vec<_> = args.collect();
        if SignedStatement::starts(&args) {
            let (signed, unsigned) = SignedStatement::from_args(&args).unwrap();
            signed.verify_signature().unwrap();
            args = [vec![format!("--gateway-key={}", signed.statement.gateway_key)], unsigned].concat();
        }
        let state = State {
            end: SupervisorEnd::with_features(Settings::from_args(args).unwrap().gateway_key, features).unwrap(),
            stdout: None,
            silent: false,
            stdin: Vec::new(),
            started: false,
            unread: String::new(),
            events: Vec::new(),
            sent: 0,
            report: Report::default(),
            released: false,
            files: HashMap::new(),
            download: None,
        };
        Self { state: Arc::new(Mutex::new(state)), exit_code: watch::Sender::default() }
    }

    pub fn is_shell_running(&self) -> bool {
        let state = self.state.lock().unwrap();
        state.started && state.report.exit.is_none() && !self.has_left()
    }

    pub fn has_left(&self) -> bool {
        self.exit_code.borrow().is_some()
    }

    /// Waits until it has left, and gives the container's exit code.
    pub async fn left(&self) -> i32 {
        self.exit_code.subscribe().wait_for(Option::is_some).await.unwrap().unwrap()
    }

    /// Prints as if an event before this one had been lost.
    pub fn print_after_gap(&self, output: &str) {
        self.change(|state| {
            state.print("lost");
            state.sent = state.events.len();
            state.print(output);
        });
    }

    /// Output that is still in the terminal's buffer when the shell is stopped.
    pub fn leave_unread(&self, output: &str) {
        self.change(|state| state.unread.push_str(output));
    }

    pub fn exit_shell(&self, status: u8, last_output: &str) {
        self.change(|state| {
            state.unread.push_str(last_output);
            state.end_shell(Exit::Shell(status));
        });
    }

    pub fn trace(&self, events: Vec<Trace>) {
        self.change(|state| events.into_iter().for_each(|event| state.record(EventKind::Trace(event))));
    }

    /// The id of the command line that runs, or `None` at the prompt.
    pub fn set_foreground(&self, command: Option<u64>) {
        self.change(|state| state.report.foreground = command);
    }

    pub fn set_silent(&self, silent: bool) {
        self.change(|state| state.silent = silent);
    }

    /// SIGTERM.
    pub fn terminate(&self) {
        self.change(|state| state.end_shell(Exit::Terminated));
        let supervisor = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(LINGER).await;
            supervisor.leave(0);
        });
    }

    /// SIGKILL.
    pub fn kill(&self) {
        self.leave(137);
    }

    pub fn put_file(&self, path: &str, file: File) {
        self.change(|state| drop(state.files.insert(path.into(), file)));
    }

    pub fn is_downloading(&self) -> bool {
        self.state.lock().unwrap().download.is_some()
    }

    pub fn fail_download(&self, error: DownloadError) {
        self.change(|state| {
            let id = state.download.take().expect("no download is under way").id;
            state.report.download.push((id, DownloadEvent::Failed(error)));
        });
    }

    /// Carries one attach, until either side closes it or a newer one takes its place.
    pub async fn attach(self, mut socket: WebSocket) {
        let (stdout, mut lines) = mpsc::unbounded_channel();
        self.state.lock().unwrap().stdout = (!self.has_left()).then_some(stdout);
        loop {
            tokio::select! {
                line = lines.recv() => match line {
                    Some(line) => drop(socket.send(Message::binary([&[STDOUT], &line[..]].concat())).await),
                    None => return drop(socket.send(Message::Close(None)).await),
                },
                frame = socket.recv() => match frame {
                    Some(Ok(Message::Binary(frame))) => self.change(|state| state.stdin.extend(&frame[1..])),
                    Some(Ok(_)) => {}
                    _ => return,
                },
            }
        }
    }

    /// Makes a change, then handles what has come in and reports.
    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock().unwrap();
        change(&mut state);
        if !state.silent {
            state.read_stdin();
            state.send_reports();
        }
        if state.released {
            drop(state);
            self.leave(0);
        }
    }

    fn leave(&self, code: i32) {
        self.exit_code.send_modify(|exit_code| *exit_code = exit_code.or(Some(code)));
        self.state.lock().unwrap().stdout = None;
    }
}

impl State {
    fn read_stdin(&mut self) {
        for incoming in self.end.receive(&std::mem::take(&mut self.stdin)).unwrap() {
            match incoming {
                Incoming::HandshakeRequest => self.write(self.end.offer_line()),
                Incoming::Linked(resume) => (self.sent, self.download) = (resume.last_event as usize, None),
                Incoming::Command(command) => self.handle_command(command),
            }
        }
    }

    fn handle_command(&mut self, command: Command) {
        match command {
            Command::Start if !self.started && self.report.exit.is_none() => {
                self.started = true;
                self.print("$ ");
            }
            Command::Input(keys) => {
                self.report.typed += keys.len() as u64;
                self.record(EventKind::Input(keys.clone()));
                self.record(EventKind::Output(keys));
            }
            Command::Stop { drain } => {
                self.unread.truncate(drain as usize);
                self.end_shell(Exit::Stopped);
            }
            Command::Release => self.released = true,
            Command::Download { id, path, limit } => self.open_download(id, &path, limit),
            Command::AllowDownload { id, bytes } => {
                if let Some(download) = self.download.as_mut().filter(|download| download.id == id) {
                    download.allowed = bytes as usize;
                }
            }
            Command::CancelDownload { id } => drop(self.download.take_if(|download| download.id == id)),
            _ => {}
        }
    }

    fn open_download(&mut self, id: u64, path: &str, limit: u64) {
        let opened = match self.files.get(path).cloned().unwrap_or(File::Refused(DownloadError::Missing)) {
            File::Regular(content) if content.len() as u64 > limit => Err(DownloadError::OverLimit { limit }),
            File::Regular(content) => Ok((Some(content.len() as u64), content)),
            File::Pipe(content) => Ok((None, content)),
            File::Refused(error) => Err(error),
            File::NeverOpens => {
                return self.download =
                    Some(Download { id, content: Vec::new(), stays_open: true, sent: 0, allowed: 0 });
            }
        };
        let event = opened.map_or_else(DownloadEvent::Failed, |(size, content)| {
            self.download = Some(Download { id, content, stays_open: size.is_none(), sent: 0, allowed: 0 });
            DownloadEvent::Opened { size }
        });
        self.report.download.push((id, event));
    }

    fn next_download_event(&mut self) -> Option<(u64, DownloadEvent)> {
        let download = self.download.as_mut()?;
        let (id, from) = (download.id, download.sent);
        download.sent = download.content.len().min(download.allowed).min(from + DOWNLOAD_CHUNK);
        if download.sent > from {
            return Some((id, DownloadEvent::Data(download.content[from..download.sent].to_vec())));
        }
        self.download.take_if(|download| from == download.content.len() && !download.stays_open)?;
        Some((id, DownloadEvent::Finished))
    }

    /// The first ending is the one that is reported.
    fn end_shell(&mut self, exit: Exit) {
        let last_output = std::mem::take(&mut self.unread);
        if !last_output.is_empty() {
            self.print(&last_output);
        }
        self.report.exit.get_or_insert(exit);
        let interrupted = self.download.take().map(|one| (one.id, DownloadEvent::Failed(DownloadError::ShellEnded)));
        self.report.download.extend(interrupted);
    }

    fn print(&mut self, output: &str) {
        self.record(EventKind::Output(output.into()));
    }

    fn record(&mut self, kind: EventKind) {
        self.events.push(Event { micros: self.events.len() as u64 * 1000, kind });
    }

    /// One report with all that is new, and one more for each piece of a download that is allowed.
    fn send_reports(&mut self) {
        while self.end.is_linked() {
            let report = Report {
                heard: self.end.heard(),
                latest: self.events.len() as u64,
                after: self.sent as u64,
                events: self.events[self.sent..].to_vec(),
                download: std::mem::take(&mut self.report.download),
                ..self.report.clone()
            };
            self.sent = self.events.len();
            let line = self.end.report_line(&report).unwrap();
            self.write(line);
            let Some(event) = self.next_download_event() else { return };
            self.report.download.push(event);
        }
    }

    /// As in a real container, what is written while nobody is attached is lost.
    fn write(&self, line: Vec<u8>) {
        if let Some(stdout) = &self.stdout {
            drop(stdout.send(line));
        }
    }
}
