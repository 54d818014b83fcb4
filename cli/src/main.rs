//! `kubectl tower`: a debug session from one's own terminal. It calls the gateway's API, and never a cluster.

mod api;
mod args;
mod browser;
mod commands;
mod kubeconfig;
mod output;
mod sign_in;
mod signals;
mod target;
mod terminal;

use std::{io, panic, process::ExitCode, sync::Mutex};

use clap::{Parser, error::ErrorKind};

use crate::{args::Args, output::say, signals::Signalled};

const USAGE_ERROR: u8 = 2;
const PANICKED: u8 = 101;

fn main() -> ExitCode {
    // A panic is reported after the unwinding, which is what restores the terminal.
    static PANIC: Mutex<String> = Mutex::new(String::new());
    panic::set_hook(Box::new(|info| drop(PANIC.lock().map(|mut message| *message = info.to_string()))));
    ExitCode::from(panic::catch_unwind(run).unwrap_or_else(|_| {
        let message = PANIC.lock().map(|message| message.replace('\n', " ")).unwrap_or_default();
        say(format!("error: kubectl tower {message}. Report this bug; `kubectl tower attach` goes back to a session."));
        PANICKED
    }))
}

fn run() -> u8 {
    let args = match Args::try_parse() {
        Ok(args) => args,
        Err(error) if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            error.exit()
        }
        Err(error) => {
            say(args::one_line(&error));
            return USAGE_ERROR;
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(commands::run(args));
        // A name lookup that hangs must not keep the process alive.
        runtime.shutdown_background();
        outcome
    });
    outcome.unwrap_or_else(|error| {
        if let Some(Signalled(number)) = error.downcast_ref() {
            return 128 + number;
        }
        // As when the output goes to `head`.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return 128 + signals::BROKEN_PIPE;
        }
        say(format!("error: {error:#}"));
        1
    })
}
