//! `tower-shell`: the first process of a debug container. It owns the shell's PTY and speaks the encrypted stream of
//! [`tower_wire`] on stdin and stdout.

mod approval;
mod descendants;
mod download;
mod foreground;
mod greeting;
mod hold;
mod journal;
mod link;
mod memory;
mod processes;
mod pty;
mod scratch;
mod shell;
mod signals;
mod supervisor;
mod trace;

use std::path::Path;
use std::process::ExitCode;

use tower_statement::SignedStatement;
use tower_wire::{Settings, WireError};

use crate::approval::{Approval, Refused};

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("could not {0}: {1}")]
    System(&'static str, std::io::Error),
    #[error(transparent)]
    Wire(#[from] WireError),
    #[error(transparent)]
    Refused(#[from] Refused),
}

/// Names the step that a system call was for.
fn failed_to<E: Into<std::io::Error>>(step: &'static str) -> impl FnOnce(E) -> Error {
    move |error| Error::System(step, error.into())
}

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into()).collect();
    let result = match args.first().map(|arg| arg.split_once('=').unwrap_or((arg, ""))) {
        Some(("--read", path)) => return download::reader::run(Path::new(path)),
        Some(("--install", path)) if !path.is_empty() => hold::install(Path::new(path)),
        Some(("--wait", "")) => hold::wait(),
        _ if SignedStatement::starts(&args) => match Approval::check(&args) {
            Ok((settings, approval)) => supervisor::run(&settings, Some(approval)),
            Err(refused) => Err(refused.into()),
        },
        _ => match Settings::from_args(args) {
            Ok(settings) => supervisor::run(&settings, None),
            Err(error) => {
                eprintln!(
                    "tower-shell: {error}\nusage: {}\n       tower-shell --install=PATH | --wait",
                    Settings::USAGE
                );
                return ExitCode::from(2);
            }
        },
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Refused(refused)) => refused.exit(),
        Err(error) => {
            eprintln!("tower-shell: {error}");
            ExitCode::FAILURE
        }
    }
}
