//! Runs the real supervisor on pipes, and plays the gateway.

use std::io::{Read, Write};
use std::process::{Child, ChildStdin, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use tower_wire::{Command, Event, EventKind, Exit, GatewayEnd, PrivateKey, Report, Resume, Settings};

pub const SUPERVISOR: &str = env!("CARGO_BIN_EXE_tower-shell");
pub const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Gateway {
    pub child: Child,
    pub stdin: ChildStdin,
    pub stdout: Receiver<Vec<u8>>,
    pub key: PrivateKey,
    pub end: GatewayEnd,
    /// All that a container's log would hold.
    pub log: Vec<u8>,
    pub events: Vec<Event>,
    pub output: Vec<u8>,
    pub report: Report,
}

impl Gateway {
    pub fn spawn(shell: &str, adjust: impl FnOnce(&mut Settings)) -> Self {
        Self::spawn_with(std::process::Command::new(SUPERVISOR).env("SHELL", shell), adjust)
    }

    pub fn spawn_with(supervisor: &mut std::process::Command, adjust: impl FnOnce(&mut Settings)) -> Self {
        Self::spawn_with_args(supervisor, |settings| {
            adjust(settings);
            settings.to_args()
        })
    }

    pub fn spawn_with_args(
        supervisor: &mut std::process::Command,
        args: impl FnOnce(&mut Settings) -> Vec<String>,
    ) -> Self {
        let (key, gateway_key) = tower_wire::generate_keys().unwrap();
        let mut settings = Settings { gateway_key, deadline_seconds: 300, patience_seconds: 120, log_bytes: None };
        let mut child = supervisor
            .args(args(&mut settings))
            .envs([("PS1", "ready> "), ("ENV", "")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (stdin, mut pipe) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        let (sender, stdout) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 65536];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                let _ = sender.send(buffer[..count].to_vec());
            }
        });
        let end = GatewayEnd::new(key.clone(), Resume { epoch: 1, last_event: 0 });
        let (log, events, output, report) = Default::default();
        Self { child, stdin, stdout, key, end, log, events, output, report }
    }

    /// Linked, started and at the prompt.
    pub fn at_prompt(adjust: impl FnOnce(&mut Settings)) -> Self {
        let mut gateway = Self::spawn("/bin/sh", adjust);
        gateway.attach(0);
        gateway.send(Command::Allow(u64::MAX));
        gateway.send(Command::Start);
        gateway.wait_for_text("ready> ");
        gateway
    }

    /// Makes a new link as a gateway that has kept only the first `kept` events.
    pub fn attach(&mut self, kept: usize) {
        self.events.truncate(kept);
        self.output = self.events.iter().flat_map(output_of).copied().collect();
        self.end = GatewayEnd::new(self.key.clone(), Resume { epoch: 1, last_event: kept as u64 });
        self.wait_until("a link", |gateway| gateway.end.is_linked());
    }

    pub fn send(&mut self, command: Command) {
        self.end.send(&command).unwrap();
        self.write();
    }

    pub fn type_text(&mut self, text: &str) {
        self.send(Command::Input(text.into()));
    }

    /// Returns once the supervisor has acted on everything sent so far.
    pub fn settle(&mut self) {
        self.send(Command::Ping);
        self.wait_until("a confirmation", |gateway| gateway.end.unconfirmed() == 0);
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.output).into_owned()
    }

    pub fn wait_for_text(&mut self, text: &str) {
        self.wait_until(text, |gateway| {
            String::from_utf8_lossy(&gateway.output[gateway.output.len().saturating_sub(4096)..]).contains(text)
        });
    }

    pub fn wait_for_exit(&mut self) -> Exit {
        self.wait_until("the shell's exit", |gateway| gateway.report.exit.is_some());
        self.report.exit.unwrap()
    }

    pub fn wait_until(&mut self, what: &str, done: impl Fn(&Self) -> bool) {
        let give_up = Instant::now() + TIMEOUT;
        while !done(self) {
            assert!(Instant::now() < give_up, "timed out waiting for {what}");
            self.write();
            match self.stdout.recv_timeout(Duration::from_millis(300)) {
                Ok(bytes) => self.receive(&bytes),
                Err(RecvTimeoutError::Timeout) => self.end.repeat(),
                Err(RecvTimeoutError::Disconnected) => panic!("the supervisor left while waiting for {what}"),
            }
        }
    }

    /// Says nothing more, and waits for the supervisor to leave.
    pub fn wait_for_process(&mut self) -> ExitStatus {
        loop {
            match self.stdout.recv_timeout(TIMEOUT) {
                Ok(bytes) => self.receive(&bytes),
                Err(RecvTimeoutError::Timeout) => panic!("the supervisor did not leave"),
                Err(RecvTimeoutError::Disconnected) => return self.child.wait().unwrap(),
            }
        }
    }

    fn receive(&mut self, bytes: &[u8]) {
        self.log.extend_from_slice(bytes);
        for mut report in self.end.receive(bytes).unwrap() {
            assert_eq!(report.after, self.events.len() as u64, "events must have no gap and no repeat");
            self.output.extend(report.events.iter().flat_map(output_of));
            self.events.append(&mut report.events);
            self.report = report;
        }
    }

    fn write(&mut self) {
        for line in self.end.take_outgoing() {
            self.stdin.write_all(&line).unwrap();
        }
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        if self.end.send(&Command::Release).is_ok() {
            let _ = self.stdin.write_all(&self.end.take_outgoing().concat());
            while self.stdout.recv_timeout(Duration::from_secs(5)).is_ok() {}
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn output_of(event: &Event) -> &[u8] {
    match &event.kind {
        EventKind::Output(bytes) => bytes,
        _ => &[],
    }
}
