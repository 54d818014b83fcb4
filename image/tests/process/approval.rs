//! A signed command line.

use std::process::Command as Program;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tower_statement::fixtures::{ORIGIN, SoftPasskey, statement};
use tower_statement::{REFUSED_EXIT_CODE, Statement};
use tower_wire::{Command, DownloadError, Settings};

use crate::gateway::{Gateway, SUPERVISOR};
use crate::session::Session;

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs().cast_signed()
}

fn signed_args(statement: Statement, settings: &Settings) -> Vec<String> {
    let statement = Statement { gateway_key: settings.gateway_key.to_hex(), ..statement };
    [SoftPasskey::new("approver", ORIGIN).sign(&statement).to_args(), settings.to_args().split_off(1)].concat()
}

fn spawn(statement: Statement) -> Gateway {
    Gateway::spawn_with_args(Program::new(SUPERVISOR).env("SHELL", "/bin/sh"), |settings| {
        signed_args(statement, settings)
    })
}

#[test]
fn a_signed_session_has_a_shell_and_downloads_only_if_that_was_signed() {
    for download in [true, false] {
        let mut session = Session::take_over(spawn(Statement { download, ..statement(now() + 600) }), 1);
        assert_eq!(session.run("echo $((6 * 7))"), "42");
        let refusal = (!download).then_some(DownloadError::Unreadable { errno: 1 });
        assert_eq!(session.fetch("/etc/passwd", 1 << 20).err(), refusal);
    }
}

#[test]
fn a_command_line_that_was_not_signed_is_refused_before_any_link() {
    let gateway_key = tower_wire::generate_keys().unwrap().1;
    let settings = Settings { gateway_key, deadline_seconds: 1, patience_seconds: 1, log_bytes: None };
    let honest = signed_args(statement(now() + 600), &settings);
    let other_key = format!("--gateway-key={}", "ab".repeat(32));
    let replacing = |name: &str, arg: &str| -> Vec<String> {
        honest.iter().map(|own| if own.starts_with(name) { arg.to_owned() } else { own.clone() }).collect()
    };
    for (args, why) in [
        (replacing("--gateway-key=", &other_key), "the signature is for another statement"),
        ([honest.clone(), vec![other_key.clone()]].concat(), "the arguments after the signature"),
        ([honest.clone(), vec!["--read=/etc/passwd".into()]].concat(), "the arguments after the signature"),
        (replacing("--signature=", "--wait"), "--signature is missing"),
        (replacing("--statement=", "--statement=2"), "version 2"),
        (signed_args(statement(now() - 1), &settings), "time to start has passed"),
        (signed_args(statement(now() + 86_400), &settings), "too far ahead"),
    ] {
        let output = Program::new(SUPERVISOR).args(args).output().unwrap();
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(REFUSED_EXIT_CODE.into()), &b""[..]), "{why}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(why), "{output:?}");
    }
    assert!(Program::new(SUPERVISOR).args(honest).output().unwrap().status.success());
}

#[test]
fn the_time_to_start_binds_only_the_first_start() {
    let start_by = now() + 8;
    let mut kept_waiting = spawn(statement(start_by));
    kept_waiting.attach(0);
    let mut running = spawn(statement(start_by));
    running.attach(0);
    running.send(Command::Start);
    running.settle();
    while now() <= start_by {
        std::thread::sleep(Duration::from_millis(100));
    }
    kept_waiting.send(Command::Start);
    assert_eq!(kept_waiting.wait_for_process().code(), Some(REFUSED_EXIT_CODE.into()));
    assert!(kept_waiting.events.is_empty());

    running.send(Command::Start);
    running.send(Command::Allow(u64::MAX));
    running.type_text("echo answer=$((6 * 7))\n");
    running.wait_for_text("answer=42");
}
