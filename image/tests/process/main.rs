//! `tower-shell` as a real process with a real shell.

mod approval;
mod download;
mod gateway;
mod hold;
mod released;
mod session;
mod trace;
mod workplace;

use std::io::Write;
use std::path::Path;

use gateway::Gateway;
use rustix::process::{Pid, Signal};
use tower_wire::{Command, Event, EventKind, Exit, JOURNAL_CAPACITY, Line, MAX_DRAIN, MAX_INPUT_CHUNK, Size};

/// Starts processes that try to outlive the shell, and returns their ids with the shell's.
fn start_stubborn_processes(gateway: &mut Gateway) -> Vec<String> {
    gateway.type_text("echo pid=$$; setsid sh -c 'trap \"\" HUP TERM; sleep 600 & echo pid=$! pid=$$; wait' &\n");
    let pids = |gateway: &Gateway| -> Vec<String> {
        let text = gateway.text();
        let whole_lines = text.rsplit_once('\n').map_or("", |(lines, _)| lines);
        let words = whole_lines.split_whitespace().filter_map(|word| word.strip_prefix("pid="));
        words.filter(|pid| pid.parse::<u32>().is_ok()).map(String::from).collect()
    };
    gateway.wait_until("three process ids", |gateway| pids(gateway).len() == 3);
    pids(gateway)
}

fn assert_dead(pids: &[String]) {
    for pid in pids {
        assert!(!Path::new("/proc").join(pid).exists(), "process {pid} survived");
    }
}

#[test]
fn the_shell_starts_only_when_told_and_only_once() {
    let mut gateway = Gateway::spawn("/bin/sh", |_| {});
    gateway.attach(0);
    gateway.send(Command::Allow(u64::MAX));
    gateway.send(Command::Resize(Size { cols: 100, rows: 30 }));
    gateway.type_text("stty size; kept=yes\n");
    gateway.settle();
    assert_eq!((gateway.report.latest, gateway.report.typed), (0, 0));

    gateway.send(Command::Start);
    gateway.wait_for_text("30 100");
    assert_eq!(gateway.events[0].kind, EventKind::Resize(Size { cols: 100, rows: 30 }));
    assert_eq!(gateway.events[1].kind, EventKind::Input(b"stty size; kept=yes\n".to_vec()));
    gateway.send(Command::Start);
    gateway.type_text("echo same=$kept\n");
    gateway.wait_for_text("same=yes");
    assert!(gateway.events.is_sorted_by_key(|event| event.micros));
}

#[test]
fn an_exit_reports_its_status_after_the_last_output_and_waits_to_be_released() {
    let mut gateway = Gateway::at_prompt(|_| {});
    let pids = start_stubborn_processes(&mut gateway);
    gateway.type_text("printf 'last\\303'; exit 7\n");
    assert_eq!(gateway.wait_for_exit(), Exit::Shell(7));
    assert!(gateway.output.ends_with(b"last\xc3"));
    assert_dead(&pids);

    gateway.attach(0);
    assert_eq!(gateway.wait_for_exit(), Exit::Shell(7));
    gateway.send(Command::Release);
    assert!(gateway.wait_for_process().success());
}

#[test]
fn stop_kills_every_descendant() {
    let mut gateway = Gateway::at_prompt(|_| {});
    let pids = start_stubborn_processes(&mut gateway);
    gateway.send(Command::Stop { drain: MAX_DRAIN });
    assert_eq!(gateway.wait_for_exit(), Exit::Stopped);
    assert_dead(&pids);
}

#[test]
fn a_new_link_carries_on_from_any_unstored_event() {
    let mut gateway = Gateway::at_prompt(|_| {});
    gateway.type_text("seq 1 20000; echo done$((1+1))\n");
    gateway.wait_for_text("done2\r\nready> ");
    let whole = gateway.events.clone();
    gateway.send(Command::Stored(2));
    gateway.settle();
    gateway.attach(2);
    gateway.wait_until("the same events", |gateway| gateway.events.len() == whole.len());
    assert_eq!(gateway.events, whole);
}

#[test]
fn a_character_split_across_writes_is_one_event() {
    let mut gateway = Gateway::at_prompt(|_| {});
    gateway.type_text("printf '<\\342\\202'; read x; printf '\\254>'\n");
    gateway.wait_until("the first half", |gateway| gateway.output.ends_with(b"\n<"));
    gateway.type_text("\x04");
    gateway.wait_for_text("<€>");
    let is_text = |event: &Event| !matches!(&event.kind, EventKind::Output(bytes) if str::from_utf8(bytes).is_err());
    assert!(gateway.events.iter().all(is_text));
}

#[test]
fn output_stops_at_the_allowance_and_ctrl_c_still_gets_through() {
    let mut gateway = Gateway::at_prompt(|_| {});
    gateway.send(Command::Allow(100_000));
    gateway.type_text("yes\n");
    gateway.wait_until("the allowance", |gateway| gateway.output.len() >= 100_000);
    gateway.type_text("\x03");
    gateway.settle();
    assert_eq!((gateway.output.len(), gateway.report.typed), (100_000, 5));
    gateway.send(Command::Allow(u64::MAX));
    gateway.wait_for_text("ready> ");
}

#[test]
fn ctrl_c_works_although_the_supervisor_was_started_with_it_ignored() {
    let mut supervisor = std::process::Command::new("/bin/sh");
    supervisor.args(["-c", r#"trap '' INT QUIT HUP; exec "$0" "$@""#, gateway::SUPERVISOR]).env("SHELL", "/bin/sh");
    let mut session = session::Session::take_over(Gateway::spawn_with(&mut supervisor, |_| {}), 1);
    session.type_text("sh -c 'echo sleep$((1+1)); exec sleep 600'\n");
    session.wait_until("the command", |session| session.output.contains("sleep2"));
    session.type_text("\x03");
    session.wait_until("the prompt", |session| session.output.ends_with("ready> "));
}

#[test]
fn a_full_journal_pauses_the_shell_until_events_are_stored() {
    let mut gateway = Gateway::at_prompt(|_| {});
    let weight = |gateway: &Gateway| gateway.events.iter().map(Event::weight).sum::<usize>();
    gateway.type_text("head -c 5000000 /dev/zero; echo done$((1+1))\n");
    gateway.wait_until("a full journal", |gateway| weight(gateway) >= JOURNAL_CAPACITY);
    gateway.settle();
    gateway.settle();
    assert!(weight(&gateway) < JOURNAL_CAPACITY + 64 * 1024);

    gateway.send(Command::Stored(gateway.events.len() as u64));
    gateway.wait_for_text("done2");
    assert_eq!(gateway.output.iter().filter(|&&byte| byte == 0).count(), 5_000_000);
}

#[test]
fn input_that_the_shell_is_slow_to_read_is_not_lost() {
    let mut gateway = Gateway::at_prompt(|_| {});
    gateway.type_text("stty raw -echo; echo go$((1+1)); sleep 0.2; head -c 61440 | wc -c\n");
    gateway.wait_for_text("go2");
    for _ in 0..30 {
        gateway.send(Command::Input(vec![b'x'; MAX_INPUT_CHUNK]));
    }
    gateway.wait_for_text("\n61440");
}

#[test]
fn the_log_is_unreadable_and_a_stranger_changes_nothing() {
    let mut gateway = Gateway::at_prompt(|_| {});
    let forged =
        [Line::Answer(vec![7; 50]), Line::Data(vec![7; 50]), Line::HandshakeRequest].map(|line| line.to_bytes());
    for _ in 0..200 {
        gateway.stdin.write_all(&[&forged.concat()[..], b"exit\n\x03\x04\xff", &[b'x'; 5000]].concat()).unwrap();
    }
    gateway.type_text("echo marker-$((6*7))\n");
    gateway.wait_for_text("marker-42");
    assert_eq!(gateway.report.typed, 21);

    let lines: Vec<_> = gateway.log.split_inclusive(|&byte| byte == b'\n').map(|line| line.trim_ascii_end()).collect();
    let mut offers = 0;
    for line in &lines[..lines.len() - 1] {
        match Line::parse(line) {
            Some(Line::Offer(_)) => offers += 1,
            Some(Line::Data(encrypted)) => assert!(!String::from_utf8_lossy(&encrypted).contains("marker")),
            other => panic!("the log holds {other:?}"),
        }
    }
    assert!(offers < 80, "requests for the offer must not fill the log, and got {offers} offers");
    gateway.attach(0);
    gateway.wait_for_text("marker-42");
}

#[test]
fn the_log_stays_under_its_cap_with_the_ending_in_it() {
    const CAP: usize = 64 * 1024;
    for flood in ["yes\n", "cat /dev/urandom\n"] {
        let mut gateway = Gateway::at_prompt(|settings| settings.log_bytes = Some(CAP as u64));
        gateway.type_text(flood);
        assert_eq!(gateway.wait_for_exit(), Exit::LogFull);
        let runtime_prefixes = 45 * gateway.log.iter().filter(|&&byte| byte == b'\n').count();
        assert!((CAP / 2..=CAP).contains(&(gateway.log.len() + runtime_prefixes)));
    }
}

#[test]
fn it_leaves_when_no_gateway_speaks() {
    let mut never_attached = Gateway::spawn("/bin/sh", |settings| settings.patience_seconds = 1);
    let mut abandoned = Gateway::at_prompt(|settings| settings.patience_seconds = 4);
    let pids = start_stubborn_processes(&mut abandoned);
    assert!(never_attached.wait_for_process().success() && abandoned.wait_for_process().success());
    assert_dead(&pids);
}

#[test]
fn the_deadline_holds_against_a_gateway_that_wants_more() {
    let mut gateway = Gateway::at_prompt(|settings| settings.deadline_seconds = 4);
    let at_prompt = gateway.text();
    assert_eq!(gateway.wait_for_exit(), Exit::Deadline);
    gateway.send(Command::Start);
    assert!(gateway.wait_for_process().success());
    assert_eq!(gateway.text(), at_prompt);
}

#[test]
fn sigterm_ends_the_shell_and_says_so() {
    let mut gateway = Gateway::at_prompt(|_| {});
    rustix::process::kill_process(Pid::from_child(&gateway.child), Signal::TERM).unwrap();
    assert_eq!(gateway.wait_for_exit(), Exit::Terminated);
}

#[test]
fn an_unknown_command_is_refused_and_the_shell_goes_on() {
    let mut gateway = Gateway::at_prompt(|_| {});
    gateway.settle();
    let confirmed = gateway.end.confirmed();
    gateway.send(Command::Unknown(99));
    gateway.wait_until("the refusal", |gateway| gateway.end.unconfirmed() == 0);
    assert_eq!((gateway.end.confirmed(), gateway.end.take_refused()), (confirmed, vec![Command::Unknown(99)]));
    gateway.type_text("echo on$((1+1))\n");
    gateway.wait_for_text("on2");
}

#[test]
fn a_missing_shell_is_reported() {
    let mut gateway = Gateway::spawn("/no/such/shell", |_| {});
    gateway.attach(0);
    gateway.send(Command::Start);
    assert_eq!(gateway.wait_for_exit(), Exit::NoShell(2));
}
