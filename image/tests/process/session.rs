//! Runs the real supervisor under the gateway's real [`Driver`].

use std::io::Write;
use std::process::Command;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Instant;

use tower_wire::{DOWNLOAD_WINDOW, DownloadError, DownloadEvent, Driver, EventKind, Exit, Resume, Settings};

use crate::gateway::{Gateway, SUPERVISOR, TIMEOUT};

pub struct Session {
    pub process: Gateway,
    pub driver: Driver,
    pub output: String,
    pub exit: Option<Exit>,
    pub download: Vec<DownloadEvent>,
    commands: u32,
}

impl Session {
    pub fn start(adjust: impl FnOnce(&mut Settings)) -> Self {
        Self::take_over(Gateway::spawn("/bin/sh", adjust), 1)
    }

    pub fn with_environment(variables: &[(&str, &str)]) -> Self {
        let mut supervisor = Command::new(SUPERVISOR);
        supervisor.env("SHELL", "/bin/sh").envs(variables.iter().copied());
        Self::take_over(Gateway::spawn_with(&mut supervisor, |_| {}), 1)
    }

    /// Links with the supervisor, starts its shell if need be, and waits for a prompt.
    pub fn take_over(process: Gateway, epoch: u64) -> Self {
        let mut driver = Driver::new(process.key.clone(), Resume { epoch, last_event: 0 });
        driver.wishes.start = true;
        driver.attached();
        let mut session =
            Self { process, driver, output: String::new(), exit: None, download: Vec::new(), commands: 0 };
        session.wait_until("the prompt", |session| session.output.contains("ready> "));
        session
    }

    pub fn type_text(&mut self, text: &str) {
        self.driver.type_in(text.as_bytes()).unwrap();
    }

    /// Gives what the command printed.
    pub fn run(&mut self, command: &str) -> String {
        self.commands += 1;
        let n = self.commands;
        // The quotes keep the echo of what is typed from matching.
        self.type_text(&format!("echo be''gin{n}; {command}; echo e''nd{n}\n"));
        let (begin, end) = (format!("begin{n}\r\n"), format!("end{n}\r\nready> "));
        self.wait_until(command, |session| session.output.contains(&end));
        self.output.split_once(&begin).unwrap().1.split_once(&end).unwrap().0.trim().to_owned()
    }

    pub fn downloaded_bytes(&self) -> u64 {
        self.download.iter().map(|event| data_of(event).len() as u64).sum()
    }

    /// Gives the size that was announced, and the bytes.
    pub fn fetch(&mut self, path: &str, limit: u64) -> Result<(Option<u64>, Vec<u8>), DownloadError> {
        self.download.clear();
        self.driver.start_download(path, limit)?;
        self.finish_download()
    }

    pub fn finish_download(&mut self) -> Result<(Option<u64>, Vec<u8>), DownloadError> {
        self.wait_until("the download's end", |session| {
            session.driver.allow_download(session.downloaded_bytes() + DOWNLOAD_WINDOW);
            !session.driver.is_downloading()
        });
        match &self.download[..] {
            [DownloadEvent::Opened { size }, data @ .., DownloadEvent::Finished] => {
                Ok((*size, data.iter().map(data_of).collect::<Vec<_>>().concat()))
            }
            [.., DownloadEvent::Failed(error)] => Err(*error),
            other => panic!("a download must not be {other:?}"),
        }
    }

    pub fn stop(&mut self) {
        self.driver.wishes.stop = Some(0);
        self.wait_until("the exit", |session| session.exit.is_some());
    }

    pub fn wait_until(&mut self, what: &str, mut done: impl FnMut(&mut Self) -> bool) {
        let give_up = Instant::now() + TIMEOUT;
        while !done(self) {
            assert!(Instant::now() < give_up, "timed out waiting for {what}, after {:?}", self.output);
            self.process.stdin.write_all(&self.driver.take_outgoing(1 << 20).unwrap().concat()).unwrap();
            let bytes = match self.process.stdout.recv_timeout(Driver::TICK) {
                Ok(bytes) => bytes,
                Err(RecvTimeoutError::Timeout) => continue,
                Err(RecvTimeoutError::Disconnected) => panic!("the supervisor left while waiting for {what}"),
            };
            for report in self.driver.receive(&bytes).unwrap() {
                self.exit = report.exit;
                for event in report.events {
                    if let EventKind::Output(bytes) = event.kind {
                        self.output += &String::from_utf8_lossy(&bytes);
                    }
                }
            }
            self.download.extend(self.driver.take_download_events());
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.driver.wishes.release = true;
        let _ = self.process.stdin.write_all(&self.driver.take_outgoing(0).unwrap_or_default().concat());
        while self.process.stdout.recv_timeout(50 * Driver::TICK).is_ok() {}
    }
}

fn data_of(event: &DownloadEvent) -> &[u8] {
    match event {
        DownloadEvent::Data(bytes) => bytes,
        _ => &[],
    }
}
