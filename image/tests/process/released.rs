//! This release with release 0.1.0, which `tests/released/build` compiles from the repository's history.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tower_wire::{DownloadError, Exit, Feature};

use crate::gateway::{Gateway, TIMEOUT};
use crate::session::Session;

fn released(program: &str) -> PathBuf {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/build");
    let output = Command::new(script).stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "release 0.1.0 could not be built");
    Path::new(str::from_utf8(&output.stdout).unwrap().trim()).join(program)
}

/// Has the released gateway hold the session until it has typed `input` and seen `expected`.
fn run_released_gateway(program: &Path, supervisor: &mut Gateway, epoch: u64, input: &str, expected: &str) {
    let mut command = Command::new(program);
    command.args([&supervisor.key.to_hex(), &epoch.to_string(), input, expected]);
    let mut gateway = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut to_gateway, mut from_gateway) = (gateway.stdin.take().unwrap(), gateway.stdout.take().unwrap());
    let (to_supervisor, from_supervisor) = (&mut supervisor.stdin, &supervisor.stdout);
    std::thread::scope(|scope| {
        let pump = scope.spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = from_gateway.read(&mut buffer) {
                to_supervisor.write_all(&buffer[..count]).unwrap();
            }
        });
        let give_up = Instant::now() + TIMEOUT;
        while !pump.is_finished() && Instant::now() < give_up {
            let _ = to_gateway.write_all(&from_supervisor.recv_timeout(Duration::from_millis(20)).unwrap_or_default());
        }
        drop(to_gateway);
    });
    assert!(gateway.wait().unwrap().success(), "the released gateway never saw {expected}");
}

#[test]
fn a_released_session_spans_the_upgrade_and_what_it_lacks_is_refused_by_name() {
    let mut supervisor = Gateway::spawn_with(Command::new(released("tower-shell")).env("SHELL", "/bin/sh"), |_| {});
    run_released_gateway(&released("released-gateway"), &mut supervisor, 1, "kept=4$((1+1)); echo $kept\n", "42");

    let mut session = Session::take_over(supervisor, 2);
    session.driver.claim_user();
    assert_eq!(session.driver.supports(Feature::Download), Some(false));
    assert_eq!(session.fetch("/etc/passwd", 1 << 20), Err(DownloadError::Unsupported));
    assert_eq!(session.run("echo $kept"), "42");
    session.stop();
    assert_eq!((session.exit, session.driver.leftovers()), (Some(Exit::Stopped), None));
}

#[test]
fn the_released_gateway_can_take_over_from_this_one_in_the_middle_of_a_command() {
    let gateway = released("released-gateway");
    let mut session = Session::start(|_| {});
    session.type_text("tr a b\n");
    session.wait_until("a command", |session| session.driver.foreground().is_some());
    session.driver.start_download("/proc/self/exe", u64::MAX).unwrap();
    session.wait_until("a download", |session| session.downloaded_bytes() > 0);
    run_released_gateway(&gateway, &mut session.process, 2, "aaaa\n", "bbbb");
    // The exit's report would have a field that it refuses.
    run_released_gateway(&gateway, &mut session.process, 3, "\x04exit 7\n", "Shell(7)");
    session.process.child.kill().unwrap();
}
