//! Stdin and stdout. Neither ever blocks, so the deadlines hold whatever the other side does.

use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::stdio::{stdin, stdout};
use tower_wire::{Incoming, Report, Settings, SupervisorEnd};

use crate::{Error, failed_to};

/// Offers that go out without delay. After these, a stranger's requests are answered at a bounded rate.
const OFFER_BURST: u32 = 16;
/// The runtime may open a closed stdin again.
const CLOSED_STDIN_PAUSE: Duration = Duration::from_millis(200);
/// The size of the pipes that a download passes through. It holds a few reports, so that writing one seldom waits.
pub const PIPE_BYTES: usize = 256 * 1024;

pub struct Link {
    end: SupervisorEnd,
    unwritten: Vec<u8>,
    log: LogBudget,
    offer_wanted: bool,
    offer_interval: Duration,
    /// When the allowance of offers will be whole again.
    offers_restored: Instant,
    reads_from: Instant,
}

impl Link {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        for stream in [stdin(), stdout()] {
            rustix::io::ioctl_fionbio(stream, true).map_err(failed_to("make stdin and stdout non-blocking"))?;
        }
        // Stdout need not be a pipe, and a smaller one is only slower.
        let _ = rustix::pipe::fcntl_setpipe_size(stdout(), PIPE_BYTES);
        let end = SupervisorEnd::new(settings.gateway_key)?;
        let log = LogBudget { cap: settings.log_bytes.unwrap_or(u64::MAX), used: 0, refused: false };
        // Requests from start to end then spend at most an eighth of the log.
        let affordable_offers = (log.cap / 8 / LogBudget::cost(&end.offer_line())).max(1);
        let offer_interval = Duration::from_secs((u64::from(settings.deadline_seconds) / affordable_offers) + 1);
        let now = Instant::now();
        Ok(Self {
            end,
            unwritten: Vec::new(),
            log,
            offer_wanted: false,
            offer_interval,
            offers_restored: now,
            reads_from: now,
        })
    }

    pub fn wants_to_read(&self) -> bool {
        self.reads_from <= Instant::now()
    }

    pub fn wants_to_write(&self) -> bool {
        !self.unwritten.is_empty()
    }

    pub fn can_report(&self) -> bool {
        self.end.is_linked() && !self.wants_to_write()
    }

    /// When it next has something to do by itself.
    pub fn next_timer(&self) -> Option<Instant> {
        let offer = (self.offer_wanted && !self.wants_to_write()).then(|| Instant::now() + self.wait_for_offer());
        offer.into_iter().chain((!self.wants_to_read()).then_some(self.reads_from)).min()
    }

    /// One read, so that a flood cannot keep the supervisor from the shell.
    pub fn read(&mut self) -> Result<Vec<Incoming>, Error> {
        let mut buffer = [0; 16 * 1024];
        match rustix::io::read(stdin(), &mut buffer) {
            Ok(count @ 1..) => return Ok(self.end.receive(&buffer[..count])?),
            Err(Errno::AGAIN | Errno::INTR) => {}
            Ok(0) | Err(_) => self.reads_from = Instant::now() + CLOSED_STDIN_PAUSE,
        }
        Ok(Vec::new())
    }

    pub fn set_offer_wanted(&mut self, offer_wanted: bool) {
        self.offer_wanted = offer_wanted;
    }

    /// Whether every refusal has been reported.
    pub fn is_up_to_date(&self) -> bool {
        !self.end.has_refusals()
    }

    /// Fills in the fields that are the link's own, and sends the report.
    pub fn report(&mut self, report: Report) -> Result<(), Error> {
        let line = self.end.report_line(&Report { heard: self.end.heard(), logged: self.log.used, ..report })?;
        self.send(&line)
    }

    /// Writes what is waiting, and the offer if one is due.
    pub fn write(&mut self) -> Result<(), Error> {
        self.flush()?;
        if self.offer_wanted && !self.wants_to_write() && self.wait_for_offer().is_zero() {
            self.offer_wanted = false;
            self.offers_restored = self.offers_restored.max(Instant::now()) + self.offer_interval;
            self.send(&self.end.offer_line())?;
        }
        Ok(())
    }

    pub fn log(&self) -> &LogBudget {
        &self.log
    }

    fn wait_for_offer(&self) -> Duration {
        self.offers_restored.saturating_duration_since(Instant::now()).saturating_sub(self.offer_interval * OFFER_BURST)
    }

    fn send(&mut self, line: &[u8]) -> Result<(), Error> {
        if self.log.charge(line) {
            self.unwritten.extend_from_slice(line);
        }
        self.flush()
    }

    fn flush(&mut self) -> Result<(), Error> {
        if self.wants_to_write() {
            match rustix::io::write(stdout(), &self.unwritten) {
                Ok(count) => drop(self.unwritten.drain(..count)),
                Err(Errno::AGAIN | Errno::INTR) => {}
                Err(error) => return Err(failed_to("write to stdout")(error)),
            }
        }
        Ok(())
    }
}

/// All of stdout lands in the container's log, which counts against the pod's ephemeral storage.
pub struct LogBudget {
    cap: u64,
    used: u64,
    refused: bool,
}

impl LogBudget {
    /// How many bytes of new events it can carry, keeping a reserve for the ending.
    pub fn room_for_events(&self) -> usize {
        let room = (self.cap - self.cap / 8).saturating_sub(self.used);
        usize::try_from(room / 3 * 2).unwrap_or(usize::MAX)
    }

    /// How many bytes of a download it can carry. The last quarter is kept, so that the session can go on.
    pub fn room_for_download(&self) -> u64 {
        (self.cap - self.cap / 4).saturating_sub(self.used) / 7 * 5
    }

    /// Even the reserve is gone, and nothing more can be said.
    pub fn is_exhausted(&self) -> bool {
        self.refused
    }

    fn charge(&mut self, line: &[u8]) -> bool {
        let cost = Self::cost(line);
        self.refused |= cost > self.cap - self.used;
        if !self.refused {
            self.used += cost;
        }
        !self.refused
    }

    /// A runtime splits long lines, and puts a timestamp and the stream's name before each piece.
    fn cost(line: &[u8]) -> u64 {
        (line.len() + line.len().div_ceil(4096) * 64) as u64
    }
}
