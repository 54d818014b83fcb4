//! One `poll` loop over the link, the shell, what it runs, a download and signals.

mod session;
mod trace;

use std::collections::VecDeque;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::process::DumpableBehavior;
use signal_hook::consts::{SIGCHLD, SIGTERM};
use tower_wire::{Command, Event, EventKind, Exit, Incoming, Leftovers, MAX_REPORT_LOAD, Report, Settings, Size};

use crate::approval::Approval;
use crate::download::Downloads;
use crate::foreground::Foreground;
use crate::journal::Journal;
use crate::link::Link;
use crate::memory::MemoryGuard;
use crate::scratch::Scratch;
use crate::shell::Shell;
use crate::trace::Tracer;
use crate::{Error, descendants, failed_to, signals};

/// The most bytes in one event.
const CHUNK: usize = 32 * 1024;
/// With less room than this in the log, the session is over.
const LEAST_LOG_ROOM: usize = 1024;
/// A change other than output waits this long for some to travel with, so a keystroke and its echo make one report.
const REPORT_DELAY: Duration = Duration::from_millis(20);
/// Output that follows other output is gathered for this long, since every report is also a write to the log.
const GATHER: Duration = Duration::from_millis(2);
/// How long the last events are offered to a gateway when the supervisor itself has to go.
const LINGER: Duration = Duration::from_secs(5);

pub fn run(settings: &Settings, approval: Option<Approval>) -> Result<(), Error> {
    // The shell has the same user, and could otherwise read the keys or write to stdout through /proc.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable).map_err(failed_to("become undumpable"))?;
    descendants::adopt_orphans().map_err(failed_to("become a subreaper"))?;
    let mut supervisor = Supervisor::new(settings, approval)?;
    let mut result = Ok(());
    while result.is_ok() && !supervisor.is_done() {
        result = supervisor.turn();
    }
    supervisor.clean_up();
    result
}

struct Supervisor {
    /// Present where approvals are signed.
    approval: Option<Approval>,
    link: Link,
    journal: Journal,
    /// Absent before the start and after the exit.
    shell: Option<Shell>,
    tracer: Option<Tracer>,
    exit: Option<Exit>,
    downloads: Downloads,
    foreground: Foreground,
    memory: Option<MemoryGuard>,
    /// The memory guard killed the shell, so its death does not end the session.
    restart_shell: bool,
    scratch: Option<Scratch>,
    /// Nothing else in the pod runs as this user, says the gateway.
    user_is_ours: bool,
    leftovers: Leftovers,
    children: UnixStream,
    termination: UnixStream,
    gateway_timeout: Duration,
    last_message: Instant,
    deadline: Instant,
    leave_at: Option<Instant>,
    waiting_input: VecDeque<u8>,
    typed: u64,
    size: Size,
    wanted_size: Size,
    allowed_output: u64,
    reported_output: u64,
    report_due: Option<Instant>,
    /// When output was last read, if nothing has been typed since.
    last_output: Option<Instant>,
}

#[derive(Default)]
struct Ready {
    children: bool,
    termination: bool,
    stdin: bool,
    output: bool,
    download: bool,
    command: bool,
    program: bool,
}

impl Supervisor {
    fn new(settings: &Settings, approval: Option<Approval>) -> Result<Self, Error> {
        Ok(Self {
            approval,
            link: Link::new(settings)?,
            journal: Journal::default(),
            shell: None,
            tracer: None,
            exit: None,
            downloads: Downloads::default(),
            foreground: Foreground::new(),
            memory: MemoryGuard::new(),
            restart_shell: false,
            scratch: None,
            user_is_ours: false,
            leftovers: Leftovers::default(),
            children: signals::pipe(SIGCHLD).map_err(failed_to("handle SIGCHLD"))?,
            termination: signals::pipe(SIGTERM).map_err(failed_to("handle SIGTERM"))?,
            gateway_timeout: Duration::from_secs(settings.patience_seconds.into()),
            last_message: Instant::now(),
            deadline: Instant::now() + Duration::from_secs(settings.deadline_seconds.into()),
            leave_at: None,
            waiting_input: VecDeque::new(),
            typed: 0,
            size: Size::default(),
            wanted_size: Size::default(),
            allowed_output: 0,
            reported_output: 0,
            report_due: None,
            last_output: None,
        })
    }

    fn is_done(&self) -> bool {
        let now = Instant::now();
        self.leave_at.is_some_and(|at| at <= now)
            || self.last_message + self.gateway_timeout <= now
            || self.link.log().is_exhausted()
    }

    fn turn(&mut self) -> Result<(), Error> {
        let ready = self.wait()?;
        if ready.stdin {
            for incoming in self.link.read()? {
                if incoming == Incoming::Command(Command::Start) {
                    self.check_time_to_start()?;
                }
                self.handle(incoming);
            }
        }
        self.feed_shell()?;
        if ready.output {
            self.read_shell();
        }
        self.trace(&ready);
        if ready.download {
            self.report_within(Duration::ZERO);
        }
        self.watch_shell();
        if ready.children {
            self.reap();
        }
        if ready.termination {
            signals::clear(&self.termination);
            self.end_and_leave(Exit::Terminated);
        }
        if self.deadline <= Instant::now() {
            self.end_and_leave(Exit::Deadline);
        }
        if self.link.log().room_for_events() < LEAST_LOG_ROOM {
            self.end(Exit::LogFull, 0);
        }
        self.link.write()?;
        self.report()
    }

    fn wait(&self) -> Result<Ready, Error> {
        let when = |wanted, flags| if wanted { flags } else { PollFlags::empty() };
        let shell_flags =
            when(self.readable_output() > 0, PollFlags::IN) | when(self.writable_input() > 0, PollFlags::OUT);
        // A descriptor that is of no interest is left out, or its hang-up would end every wait at once.
        let watch = |fd, flags: PollFlags| {
            PollFd::from_borrowed_fd(if flags.is_empty() { self.children.as_fd() } else { fd }, flags)
        };
        let readable = |fd: Option<_>| watch(fd.unwrap_or(self.children.as_fd()), when(fd.is_some(), PollFlags::IN));
        let mut fds = [
            watch(self.children.as_fd(), PollFlags::IN),
            watch(self.termination.as_fd(), PollFlags::IN),
            watch(rustix::stdio::stdin(), when(self.link.wants_to_read(), PollFlags::IN)),
            watch(self.shell.as_ref().map_or(self.children.as_fd(), Shell::as_fd), shell_flags),
            readable(self.downloads.source().filter(|_| self.link.can_report())),
            readable(self.open_tracer().and_then(Tracer::commands)),
            readable(self.open_tracer().and_then(Tracer::programs)),
            watch(rustix::stdio::stdout(), when(self.link.wants_to_write(), PollFlags::OUT)),
        ];
        let timeout = self.next_timer().saturating_duration_since(Instant::now()).try_into().ok();
        match rustix::event::poll(&mut fds, timeout.as_ref()) {
            Ok(_) => {}
            Err(Errno::INTR) => return Ok(Ready::default()),
            Err(error) => return Err(failed_to("poll")(error)),
        }
        let [children, termination, stdin, output, download, command, program, _] =
            fds.map(|fd| !(fd.revents() - PollFlags::OUT).is_empty());
        Ok(Ready { children, termination, stdin, output, download, command, program })
    }

    fn next_timer(&self) -> Instant {
        let timers = [
            Some(self.leave_at.unwrap_or(self.deadline)),
            self.report_due.filter(|_| self.link.can_report()),
            self.link.next_timer(),
            self.open_tracer().and_then(Tracer::next_count),
            self.shell.as_ref().map(|_| self.foreground.next_sample()),
            self.shell.as_ref().and(self.memory.as_ref()).map(MemoryGuard::next_check),
        ];
        timers.into_iter().flatten().fold(self.last_message + self.gateway_timeout, Instant::min)
    }

    fn handle(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::HandshakeRequest => return self.link.set_offer_wanted(true),
            Incoming::Linked(resume) => {
                self.link.set_offer_wanted(false);
                self.journal.rewind(resume.last_event);
                // The gateway learns from `typed` what to send again.
                self.waiting_input.clear();
                self.downloads = Downloads::default();
                (self.allowed_output, self.reported_output) = (0, 0);
                self.report_within(Duration::ZERO);
            }
            Incoming::Command(command) => self.handle_command(command),
        }
        self.last_message = Instant::now();
        self.report_within(REPORT_DELAY);
    }

    fn handle_command(&mut self, command: Command) {
        match command {
            Command::Start => self.start(),
            Command::Input(bytes) => self.waiting_input.extend(bytes),
            Command::Resize(size) => self.wanted_size = size,
            Command::Allow(bytes) => self.allowed_output = bytes,
            Command::Stored(event) => self.journal.forget_through(event),
            Command::Ping | Command::Unknown(_) => {}
            Command::Stop { drain } => self.end(Exit::Stopped, drain),
            Command::Release => self.leave_at = Some(Instant::now()),
            Command::Download { id, .. } if self.approval.as_ref().is_some_and(|one| !one.allows_downloads()) => {
                self.downloads.forbid(id)
            }
            Command::Download { id, path, limit } => {
                self.downloads.start(id, &path, limit, self.shell.as_ref().map(|shell| shell.pid))
            }
            Command::AllowDownload { id, bytes } => self.downloads.allow(id, bytes),
            Command::CancelDownload { id } => self.downloads.cancel(id),
            Command::ClaimUser => self.user_is_ours = true,
        }
    }

    fn feed_shell(&mut self) -> Result<(), Error> {
        if let Some(shell) = &self.shell
            && self.wanted_size != self.size
            && self.journal.has_room_for_input()
        {
            shell.resize(self.wanted_size).map_err(failed_to("resize the terminal"))?;
            self.size = self.wanted_size;
            self.journal.resize(self.size);
            self.report_within(REPORT_DELAY);
        }
        self.write_input();
        Ok(())
    }

    fn write_input(&mut self) {
        let (Some(shell), count @ 1..) = (&self.shell, self.writable_input()) else { return };
        let bytes = &self.waiting_input.make_contiguous()[..count];
        let written = shell.write(bytes);
        self.journal.input(&bytes[..written]);
        self.waiting_input.drain(..written);
        self.typed += written as u64;
        self.last_output = None;
        self.foreground.note_input();
        if let Some(guard) = &mut self.memory {
            guard.note_input();
        }
        self.report_within(REPORT_DELAY);
    }

    fn read_shell(&mut self) {
        let (Some(shell), count @ 1..) = (&self.shell, self.readable_output()) else { return };
        let now = Instant::now();
        let gather_until = self.last_output.filter(|last| now < *last + GATHER).map(|_| now + GATHER);
        let mut buffer = [0; CHUNK];
        let read = shell.read(&mut buffer[..count], gather_until, self.open_tracer().and_then(Tracer::programs));
        self.journal.output(&buffer[..read]);
        self.last_output = Some(Instant::now());
        self.report_within(Duration::ZERO);
    }

    /// How many bytes the next event may have, for all that the log is concerned.
    fn log_room(&self) -> usize {
        self.link.log().room_for_events().saturating_sub(self.journal.unsent_weight()).min(CHUNK)
    }

    fn writable_input(&self) -> usize {
        let open = self.shell.is_some() && self.journal.has_room_for_input();
        if open { self.waiting_input.len().min(self.log_room()) } else { 0 }
    }

    fn readable_output(&self) -> usize {
        let keeping_up = self.link.can_report() && self.journal.unsent_weight() < CHUNK;
        let open = self.shell.is_some() && keeping_up && self.journal.has_room_for_output();
        let allowed = self.allowed_output.saturating_sub(self.reported_output);
        if open { allowed.min(self.log_room() as u64) as usize } else { 0 }
    }

    fn report_within(&mut self, delay: Duration) {
        let due = Instant::now() + delay;
        self.report_due = Some(self.report_due.map_or(due, |earlier| earlier.min(due)));
    }

    fn report(&mut self) -> Result<(), Error> {
        if !self.link.can_report() || self.report_due.is_none_or(|due| Instant::now() < due) {
            return Ok(());
        }
        let (after, events) = self.journal.take_unsent();
        for event in &events {
            if let EventKind::Output(bytes) = &event.kind {
                self.reported_output += bytes.len() as u64;
            }
        }
        let is_all = self.journal.unsent_weight() == 0;
        let room = MAX_REPORT_LOAD - events.iter().map(Event::weight).sum::<usize>();
        let download = self.downloads.take_events(room, self.link.log().room_for_download());
        let exit = self.exit.filter(|_| is_all);
        self.link.report(Report {
            typed: self.typed,
            size: self.size,
            latest: self.journal.latest(),
            after,
            exit,
            events,
            download,
            foreground: self.shell.as_ref().and(self.foreground.id()),
            leftovers: exit.map(|_| self.leftovers.clone()),
            ..Report::default()
        })?;
        self.report_due = (!is_all || !self.link.is_up_to_date()).then(Instant::now);
        Ok(())
    }
}
