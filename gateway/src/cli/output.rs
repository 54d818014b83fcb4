//! Standard output and standard error. A thread of its own writes each, so a reader that stalls holds up no request.

use std::io::{IsTerminal, Write};

use tracing_appender::non_blocking::{NonBlocking, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::EnvFilter;

use crate::db::Db;

/// How many lines may wait for the reader. Later ones are dropped.
const WAITING_LINES: usize = 10_000;

fn in_background(stream: impl Write + Send + 'static) -> (NonBlocking, WorkerGuard) {
    NonBlockingBuilder::default().lossy(true).buffered_lines_limit(WAITING_LINES).finish(stream)
}

/// Sends logs to standard error: as text for a person, and as JSON lines for anything else. Dropping the guard flushes.
pub fn start_logging(default_filter: &str) -> WorkerGuard {
    let (stderr, guard) = in_background(std::io::stderr());
    let filter = EnvFilter::try_from_env("TOWER_LOG").unwrap_or_else(|_| EnvFilter::new(default_filter));
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr);
    if std::io::stderr().is_terminal() {
        logger.init();
    } else {
        logger.json().flatten_event(true).init();
    }
    guard
}

/// Sends each audit entry to standard output, which carries nothing else. Dropping the guard flushes.
pub fn print_audit_entries(db: &Db) -> WorkerGuard {
    let (stdout, guard) = in_background(std::io::stdout());
    db.on_audit_entry(move |seq, json| {
        let dropped = stdout.error_counter().dropped_lines();
        let written = stdout.clone().write_all(format!("{json}\n").as_bytes());
        if written.is_err() || stdout.error_counter().dropped_lines() > dropped {
            tracing::warn!(seq, "standard output is not being read, so this audit entry is only in the database");
        }
    });
    guard
}
