//! Command lines from a real bash with the image's hooks, and programs from the real kernel.

use std::process::Command as Process;
use std::sync::LazyLock;

use tempfile::TempDir;
use tower_wire::{
    Command, Event, EventKind, Exit, JOURNAL_CAPACITY, MAX_COMMAND_TEXT, MAX_INPUT_CHUNK, Program, Trace,
};

use crate::gateway::{Gateway, SUPERVISOR};

const BASH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/process/bash");

static UNUSUAL: LazyLock<&str> = LazyLock::new(|| {
    let program = concat!(env!("CARGO_TARGET_TMPDIR"), "/unusual");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/process/unusual.c");
    std::fs::create_dir_all(env!("CARGO_TARGET_TMPDIR")).unwrap();
    assert!(Process::new("cc").args([source, "-o", program]).status().unwrap().success());
    program
});

/// With the folder that it starts in.
struct Bash(Gateway, TempDir);

impl Bash {
    /// `way` is how `unusual.c` starts the supervisor.
    fn start(way: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let mut supervisor = Process::new(*UNUSUAL);
        supervisor.args([way, SUPERVISOR]).current_dir(&folder).env_remove("TMUX");
        supervisor.envs([("SHELL", BASH), ("PATH", "/no/such:/usr/local/bin:/usr/bin:/bin"), ("LC_ALL", "C.UTF-8")]);
        let mut gateway = Gateway::spawn_with(&mut supervisor, |_| {});
        gateway.attach(0);
        gateway.send(Command::Allow(u64::MAX));
        gateway.send(Command::Start);
        gateway.wait_until("the prompt", |gateway| gateway.text().ends_with(" # ") || gateway.text().ends_with(" $ "));
        Self(gateway, folder)
    }

    /// Pastes the text, and waits until the session has finished that many commands in all.
    fn paste(&mut self, text: &str, finished: usize) {
        text.as_bytes().chunks(MAX_INPUT_CHUNK).for_each(|chunk| self.0.send(Command::Input(chunk.into())));
        self.0.wait_until(&format!("{finished} commands"), |gateway| {
            trace(gateway).filter(|event| matches!(event, Trace::Finished { .. })).count() >= finished
        });
    }

    fn commands(&self) -> Vec<(&str, Option<u8>)> {
        let status = |id| {
            trace(&self.0).find_map(|event| match event {
                Trace::Finished { command, status } if *command == id => Some(*status),
                _ => None,
            })
        };
        let commands = trace(&self.0).filter_map(|event| match event {
            Trace::Command { id, text, .. } => Some((text.as_str(), status(*id))),
            _ => None,
        });
        commands.collect()
    }

    /// Sorted, since the programs of a pipeline start in any order.
    fn lines(&self, command: u32) -> Vec<String> {
        let mut lines: Vec<_> = programs(&self.0, command).map(Program::line).collect();
        lines.sort();
        lines
    }
}

fn trace(gateway: &Gateway) -> impl Iterator<Item = &Trace> {
    gateway.events.iter().filter_map(|event| if let EventKind::Trace(trace) = &event.kind { Some(trace) } else { None })
}

fn programs(gateway: &Gateway, command: u32) -> impl Iterator<Item = &Program> {
    trace(gateway).filter_map(move |event| match event {
        Trace::Program(program) if program.command == Some(command) => Some(program),
        _ => None,
    })
}

#[test]
fn pasted_commands_are_reported_whole_with_their_status() {
    let mut bash = Bash::start("unprivileged");
    let whole = [
        ("printf 'no newline\\n%s' é", Some(0)),
        (" (exit 7)", Some(7)),
        ("echo was=$?", Some(0)),
        ("cat <<EOF\none\n  two\nEOF", Some(0)),
        ("for n in 1 2\ndo\n  false\ndone", Some(1)),
        ("no-such-program", Some(127)),
        ("no-such-program", Some(127)),
    ];
    let text: String = whole.iter().map(|(text, _)| format!("{text}\n")).collect();
    bash.paste(&format!("{text}\n# a comment\n)\necho a \\\nb\nexit 3\n"), 8);
    assert_eq!(bash.0.wait_for_exit(), Exit::Shell(3));
    assert_eq!(bash.commands(), [&whole[..], &[("echo a b", Some(0)), ("exit 3", None)]].concat());
    assert_eq!(trace(&bash.0).next(), Some(&Trace::Start { version: 1, untraced: None }));
    assert!(bash.0.text().contains("was=7"));
}

#[test]
fn the_usual_settings_of_a_shell_neither_hide_a_command_nor_show_the_hooks() {
    let mut bash = Bash::start("unprivileged");
    let typed = [
        "HISTCONTROL=ignoreboth HISTIGNORE='*' HISTTIMEFORMAT='%F ' HISTSIZE=0 PROMPT_COMMAND=true PS0=",
        " echo one",
        "set -euxC",
        "echo two",
        "history -c",
        "echo three",
    ];
    bash.paste(&(typed.join("\n") + "\n"), 6);
    assert_eq!(bash.commands(), typed.map(|text| (text, Some(0))));
    assert!(!bash.0.text().contains("__tower"), "{}", bash.0.text());

    // Ctrl-V Ctrl-J puts a newline into the line that is being edited.
    bash.paste("! true\x16\necho five\n", 8);
    assert_eq!(bash.commands()[6..], [("! true", Some(1)), ("echo five", Some(0))]);

    bash.paste("set +o history\nuname -s\n", 10);
    assert_eq!(bash.commands()[9], ("# not reported: the shell's history is off", Some(0)));
    assert_eq!(bash.lines(10), ["uname -s"]);
}

#[test]
fn programs_are_tied_to_their_command_from_a_pipe_the_background_and_an_orphan() {
    let mut bash = Bash::start("unprivileged");
    // The script is `uname -s`.
    bash.paste("echo dW5hbWUgLXMK | base64 -d | sh\n", 1);
    assert_eq!(bash.lines(1), ["base64 -d", "sh", "uname -s"]);

    let wait = "until [ -e go ]; do :; done";
    bash.paste(&format!("({wait}; id -u; :) &\n( ({wait}; id -g) & )\n: > go; env true 'a b' $'\\xff'\n"), 4);
    bash.0.wait_until("both", |gateway| programs(gateway, 2).chain(programs(gateway, 3)).count() == 2);
    assert_eq!([bash.lines(2), bash.lines(3)], [["id -u"], ["id -g"]]);
    // `env` tried other folders first.
    assert_eq!(bash.lines(4), [r"env true 'a b' '\xff'", r"true 'a b' '\xff'"]);

    bash.0.type_text("exec -a innocent uname -m\n");
    bash.0.wait_for_exit();
    assert_eq!(bash.lines(5), ["uname -m"]);
}

#[test]
fn a_tmux_pane_reports_its_own_commands_and_programs() {
    let mut bash = Bash::start("unprivileged");
    bash.paste(&format!("tmux -S ./socket -f /dev/null new -d {BASH} \\; send 'uname -r; false' Enter\n"), 2);
    assert_eq!(bash.commands()[1], ("uname -r; false", Some(1)));
    assert_eq!(bash.lines(2), ["uname -r"]);
}

#[test]
fn no_way_to_run_a_program_goes_unlisted() {
    let mut bash = Bash::start("unprivileged");
    let mut ways = vec!["descriptor /usr/bin/uname", "folder uname"];
    ways.extend(cfg!(target_arch = "x86_64").then_some("i386 /usr/bin/uname"));
    for (way, command) in ways.iter().zip(1..) {
        bash.paste(&format!("{} {way} -s\n", *UNUSUAL), command as usize);
        let last = programs(&bash.0, command).last().unwrap();
        assert_eq!((&*last.path, &*last.line(), last.cut), ("/usr/bin/uname", "uname -s", false), "{way}");
    }
    let command = ways.len() + 1;
    bash.paste(&format!("{} undumpable /usr/bin/uname\n/proc/self/fd/7 7< /usr/bin/uname\n", *UNUSUAL), command + 1);
    let last = programs(&bash.0, command as u32).last().unwrap();
    assert_eq!((last.name(), last.args.len(), last.cut), ("(unreadable)", 0, true));
    assert_eq!(bash.lines(command as u32 + 1), ["uname"]);
    assert!(bash.commands().iter().all(|(_, status)| *status == Some(0)), "{:?}", bash.commands());
}

#[test]
fn what_is_too_long_or_too_many_is_bounded_and_says_so() {
    let mut bash = Bash::start("unprivileged");
    bash.paste(
        "printf -v x %0120000d 0\nenv true $x last\n/bin/true $x $x $x $x $x $x $x $x $x\n/bin/true {1..9000}\n",
        4,
    );
    let program = |command| programs(&bash.0, command).last().unwrap();
    assert_eq!(program(2).args[1..], ["0".repeat(2048) + "…", "last".into()]);
    assert_eq!((program(3).args.concat().len(), program(4).args.len()), (4096, 256));
    assert!(program(2).cut && program(3).cut && program(4).cut);

    bash.paste(&format!(": '{}'\n", format!("{}\n", "é".repeat(30)).repeat(300)), 5);
    let is_cut =
        |event: &Trace| matches!(event, Trace::Command { text, cut: true, .. } if text.len() >= MAX_COMMAND_TEXT - 1);
    assert_eq!(trace(&bash.0).filter(|event| is_cut(event)).count(), 1);

    bash.paste("for n in {1..2000}; do /bin/true; done; uname -s\n", 6);
    let omitted = trace(&bash.0).map(|event| match event {
        Trace::Omitted { command: Some(6), path: Some(path), count } if path == "/bin/true" => *count as usize,
        _ => 0,
    });
    let (omitted, listed) = (omitted.sum::<usize>(), bash.lines(6));
    assert_eq!((omitted + listed.len(), &**listed.last().unwrap()), (2001, "uname -s"));
    assert!(omitted > 0);
}

#[test]
fn a_program_waits_while_the_journal_is_full() {
    let mut bash = Bash::start("unprivileged");
    bash.paste("mkfifo go; (: < go; uname -s) &\n", 1);
    bash.0.type_text("head -c 5000000 /dev/zero\n");
    bash.0.wait_until("a full journal", |gateway| {
        gateway.events.iter().map(Event::weight).sum::<usize>() >= JOURNAL_CAPACITY
    });
    std::fs::write(bash.1.path().join("go"), "").unwrap();
    (0..10).for_each(|_| bash.0.settle());
    assert_eq!(programs(&bash.0, 1).count(), 1);

    bash.0.send(Command::Stored(bash.0.events.len() as u64));
    bash.0.wait_until("the program", |gateway| programs(gateway, 1).any(|program| program.name() == "uname"));
}

#[test]
fn where_the_filter_is_refused_the_shell_works_and_the_trace_says_so() {
    let mut bash = Bash::start("no-seccomp");
    bash.paste("uname -s\n", 1);
    bash.0.wait_for_text("Linux");
    let why = "the kernel or the runtime refused the seccomp filter: Operation not permitted (os error 1)";
    assert_eq!(trace(&bash.0).next(), Some(&Trace::Start { version: 1, untraced: Some(why.into()) }));
    assert_eq!((bash.commands(), bash.lines(1)), (vec![("uname -s", Some(0))], vec![]));
}
