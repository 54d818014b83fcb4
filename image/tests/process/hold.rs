//! The program that waits in the app's place in a held copy.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal};

use crate::gateway::{SUPERVISOR, TIMEOUT};

#[test]
fn it_installs_itself_and_waits_in_view_until_sigterm() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("tower-shell");
    let install =
        || Command::new(SUPERVISOR).arg(format!("--install={}", program.display())).status().unwrap().success();
    assert!(install());
    assert_eq!(program.metadata().unwrap().permissions().mode() & 0o777, 0o755);

    let mut waiting = Command::new(&program).arg("--wait").env_clear().env("OF_THE_APP", "1").spawn().unwrap();
    let read = |name| fs::read_to_string(format!("/proc/{}/{name}", waiting.id())).unwrap();
    let catches_sigterm = || {
        let caught =
            read("status").lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigCgt:\t")?, 16).ok());
        caught.unwrap() >> (Signal::TERM.as_raw() - 1) & 1 == 1
    };
    let give_up = Instant::now() + TIMEOUT;
    while !catches_sigterm() {
        assert!(Instant::now() < give_up);
        std::thread::sleep(Duration::from_millis(5));
    }
    assert_eq!(read("environ"), "OF_THE_APP=1\0");
    assert!(install(), "an init container may run again");
    rustix::process::kill_process(Pid::from_child(&waiting), Signal::TERM).unwrap();
    assert!(waiting.wait().unwrap().success());
}

#[test]
fn an_install_that_fails_says_why() {
    let output = Command::new(SUPERVISOR).arg("--install=/no/such/folder/tower-shell").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("could not install the program: No such file"));
}
