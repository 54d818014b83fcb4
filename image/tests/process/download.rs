//! Taking files out.

use std::fs;
use std::os::fd::AsRawFd;
use std::path::PathBuf;

use tempfile::TempDir;
use tower_wire::{DOWNLOAD_WINDOW, DownloadError, DownloadEvent, download_limit_for_log};

use crate::session::Session;

const LIMIT: u64 = 1 << 30;

/// Moves the shell into a new folder, which holds `file` with that many bytes.
fn enter_folder_with_file(session: &mut Session, length: u64) -> (TempDir, Vec<u8>) {
    let folder = tempfile::tempdir().unwrap();
    let pattern: Vec<u8> = (0..251).collect();
    let mut bytes = pattern.repeat(length as usize / pattern.len() + 1);
    bytes.truncate(length as usize);
    fs::write(folder.path().join("file"), &bytes).unwrap();
    session.run(&format!("cd {}", folder.path().display()));
    (folder, bytes)
}

/// Starts on `file`, and lets only the first window arrive.
fn start_and_stall(session: &mut Session) {
    session.download.clear();
    session.driver.start_download("file", LIMIT).unwrap();
    session.wait_until("the first window", |session| session.downloaded_bytes() >= DOWNLOAD_WINDOW);
}

fn readers(session: &Session) -> Vec<PathBuf> {
    let supervisor = session.process.child.id();
    let is_reader = |entry: &fs::DirEntry| {
        let read = |name| fs::read_to_string(entry.path().join(name)).unwrap_or_default();
        read("cmdline").contains("--read=") && read("status").contains(&format!("PPid:\t{supervisor}\n"))
    };
    fs::read_dir("/proc").unwrap().flatten().filter(is_reader).map(|entry| entry.path()).collect()
}

#[test]
fn a_file_arrives_whole_by_a_relative_or_an_absolute_path() {
    let mut session = Session::start(|_| {});
    let (folder, bytes) = enter_folder_with_file(&mut session, 5_000_001);
    for path in ["file", folder.path().join("file").to_str().unwrap()] {
        assert!(session.fetch(path, 5_000_001) == Ok((Some(5_000_001), bytes.clone())));
    }
    session.run(": > 'empty é'");
    assert_eq!(session.fetch("empty é", 0), Ok((Some(0), Vec::new())));
    assert!(session.output.len() < 1000, "the terminal must show none of it");
}

#[test]
fn a_download_waits_for_its_reader_while_the_terminal_goes_on() {
    let mut session = Session::start(|_| {});
    let (_folder, bytes) = enter_folder_with_file(&mut session, 3 * DOWNLOAD_WINDOW);
    start_and_stall(&mut session);
    assert_eq!(session.run("echo grown >> file; echo here"), "here");
    assert_eq!(session.downloaded_bytes(), DOWNLOAD_WINDOW);
    assert!(session.finish_download() == Ok((Some(3 * DOWNLOAD_WINDOW), bytes)));
}

#[test]
fn a_bad_path_gets_its_own_error_before_any_byte_and_the_session_goes_on() {
    let mut session = Session::start(|_| {});
    let _folder = enter_folder_with_file(&mut session, 101);
    session.run("mkfifo pipe; ln -s loop loop; ln -s /dev/zero zero");
    for (path, error) in [
        ("absent", DownloadError::Missing),
        ("file/below", DownloadError::Missing),
        (".", DownloadError::Folder),
        ("loop", DownloadError::Unreadable { errno: 40 }),
        // Nobody may read this, not even root.
        ("/proc/sys/vm/drop_caches", DownloadError::Unreadable { errno: 13 }),
        ("zero", DownloadError::Endless),
        ("pipe", DownloadError::NoWriter),
        ("file", DownloadError::OverLimit { limit: 100 }),
    ] {
        assert_eq!((session.fetch(path, 100), session.download.len()), (Err(error), 1), "{path}");
    }
    assert_eq!(session.run("echo on"), "on");
}

#[test]
fn proc_self_is_never_the_supervisor() {
    let mut session = Session::start(|_| {});
    let (size, command_line) = session.fetch("/proc/self/cmdline", LIMIT).unwrap();
    assert_eq!((size, &command_line[..]), (None, &b"/proc/self/exe\0--read=/proc/self/cmdline\0"[..]));
    for descriptor in 0..3 {
        assert_eq!(session.fetch(&format!("/proc/self/fd/{descriptor}"), LIMIT), Err(DownloadError::Endless));
    }

    let _folder = enter_folder_with_file(&mut session, 3 * DOWNLOAD_WINDOW);
    start_and_stall(&mut session);
    let link_to_gateway = fs::read_link(format!("/proc/self/fd/{}", session.process.stdin.as_raw_fd())).unwrap();
    let descriptors = fs::read_dir(readers(&session)[0].join("fd")).unwrap();
    let open: Vec<_> = descriptors.map(|entry| fs::read_link(entry.unwrap().path()).unwrap()).collect();
    assert!(open.iter().any(|path| path.ends_with("file")), "{open:?}");
    assert!(!open.iter().any(|path| *path == link_to_gateway || path.ends_with("ptmx")), "{open:?}");
}

/// Pipes `command` into `tower-send`, and gives the path that it announces to the page.
fn send(session: &mut Session, command: &str) -> String {
    let from = session.output.len();
    session.type_text(&format!("{command} | {}/files/tower-send out.bin\n", env!("CARGO_MANIFEST_DIR")));
    session.wait_until("the offer", |session| session.output[from..].contains('\x07'));
    session.output[from..].split_once("\x1b]7770;").unwrap().1.split_once('\x07').unwrap().0.to_owned()
}

#[test]
fn tower_send_streams_a_commands_output_and_removes_its_pipe() {
    let mut session = Session::start(|_| {});
    for (command, length) in [("(sleep 0.3; head -c 3000000 /dev/zero)", 3_000_000), ("true", 0)] {
        let pipe = send(&mut session, command);
        assert!(pipe.ends_with("/out.bin") && session.fetch(&pipe, LIMIT) == Ok((None, vec![0; length])));
        session.wait_until("the prompt", |session| session.output.ends_with("Sent out.bin\r\nready> "));
        assert_eq!(session.fetch(&pipe, LIMIT), Err(DownloadError::Missing));
    }
    let refusal = session.run(&format!("true | {}/files/tower-send ../x; echo $?", env!("CARGO_MANIFEST_DIR")));
    assert!(refusal.starts_with("tower-send: a name has letters") && refusal.ends_with('2'), "{refusal}");
}

#[test]
fn endless_output_stops_at_the_limit() {
    let mut session = Session::start(|_| {});
    let pipe = send(&mut session, "yes");
    assert_eq!(session.fetch(&pipe, 2_000_000), Err(DownloadError::OverLimit { limit: 2_000_000 }));
    assert!(session.downloaded_bytes() <= 2_000_000);
    session.wait_until("the prompt", |session| session.output.ends_with("the download broke off\r\nready> "));
}

#[test]
fn a_download_never_spends_the_log_that_the_terminal_needs() {
    const CAP: u64 = 2 << 20;
    let mut session = Session::start(|settings| settings.log_bytes = Some(CAP));
    let (folder, _) = enter_folder_with_file(&mut session, 0);
    session.run(&format!("head -c {} /dev/urandom > file", download_limit_for_log(CAP)));
    assert!(session.fetch("file", LIMIT).unwrap().1 == fs::read(folder.path().join("file")).unwrap());
    assert_eq!((session.fetch("file", LIMIT), session.download.len()), (Err(DownloadError::LogFull), 1));
    let pipe = send(&mut session, "yes");
    assert_eq!(session.fetch(&pipe, LIMIT), Err(DownloadError::LogFull));
    assert!(session.process.log.len() as u64 <= CAP / 4 * 3);
    assert_eq!((session.run("head -c 100000 /dev/zero | tr '\\0' x").len(), session.exit), (100_000, None));
}

#[test]
fn a_file_that_compresses_takes_less_of_the_log() {
    let mut session = Session::start(|_| {});
    let (_folder, bytes) = enter_folder_with_file(&mut session, 3_000_000);
    assert!(session.fetch("file", LIMIT).unwrap().1 == bytes);
    assert!(session.process.log.len() < 300_000, "{}", session.process.log.len());
}

#[test]
fn a_file_that_shrinks_is_not_taken_for_whole() {
    let mut session = Session::start(|_| {});
    let _folder = enter_folder_with_file(&mut session, 3 * DOWNLOAD_WINDOW);
    start_and_stall(&mut session);
    session.run(": > file");
    assert_eq!(session.finish_download(), Err(DownloadError::Changed));
}

#[test]
fn the_reader_dies_with_a_cancel_a_new_link_or_the_shell() {
    let mut session = Session::start(|_| {});
    let _folder = enter_folder_with_file(&mut session, 3 * DOWNLOAD_WINDOW);
    let mut break_off = |act: fn(&mut Session), error: Option<DownloadError>| {
        start_and_stall(&mut session);
        assert_eq!(readers(&session).len(), 1);
        session.download.clear();
        act(&mut session);
        session.wait_until("no reader", |session| readers(session).is_empty() && session.driver.is_linked());
        assert_eq!(session.download, Vec::from_iter(error.map(DownloadEvent::Failed)));
    };
    break_off(|session| session.driver.cancel_download(), None);
    break_off(|session| session.driver.attached(), Some(DownloadError::LinkLost));
    break_off(Session::stop, Some(DownloadError::ShellEnded));
}
