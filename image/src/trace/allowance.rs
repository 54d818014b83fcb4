//! Bounds how many programs are listed one by one, and counts the rest by their path.

use std::collections::{BTreeMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use tower_wire::Trace;

/// Each command may list this many programs at once, and then one more for each [`REFILL`].
const BURST: u32 = 1000;
const REFILL: Duration = Duration::from_millis(200);
/// Beyond that, the first run of each path is still listed, so that a flood does not hide the one program in it.
const MAX_FIRST_RUNS: usize = 1000;
/// The commands whose allowance is remembered.
const MAX_COMMANDS: usize = 64;
const COUNT_INTERVAL: Duration = Duration::from_secs(5);
/// These keep one round of counts small enough for the log's reserve.
const MAX_COUNTS: usize = 32;
const MAX_COUNTED_PATH: usize = 128;

#[derive(Default)]
pub struct Allowances {
    by_command: BTreeMap<Option<u32>, Allowance>,
    hasher: RandomState,
    omitted: BTreeMap<(Option<u32>, Option<String>), u64>,
    next_count: Option<Instant>,
}

struct Allowance {
    /// When it will be whole again.
    restored: Instant,
    paths: HashSet<u64>,
}

impl Allowances {
    /// Whether to list this run. If not, it is counted.
    pub fn admit(&mut self, command: Option<u32>, path: &str, now: Instant) -> bool {
        if self.by_command.len() >= MAX_COMMANDS && !self.by_command.contains_key(&command) {
            let least_used = self.by_command.iter().min_by_key(|(_, allowance)| allowance.restored);
            least_used.map(|(&command, _)| command).and_then(|command| self.by_command.remove(&command));
        }
        let allowance = self.by_command.entry(command).or_insert(Allowance { restored: now, paths: HashSet::new() });
        let is_first = allowance.paths.len() < MAX_FIRST_RUNS && allowance.paths.insert(self.hasher.hash_one(path));
        let restored = allowance.restored.max(now) + REFILL;
        if restored <= now + REFILL * BURST {
            allowance.restored = restored;
            return true;
        }
        if !is_first {
            self.count(command, path);
            self.next_count.get_or_insert(now + COUNT_INTERVAL);
        }
        is_first
    }

    pub fn next_count(&self) -> Option<Instant> {
        self.next_count
    }

    pub fn take_omitted(&mut self) -> impl Iterator<Item = Trace> + use<> {
        self.next_count = None;
        let omitted = std::mem::take(&mut self.omitted).into_iter();
        omitted.map(|((command, path), count)| Trace::Omitted { command, path, count })
    }

    fn count(&mut self, command: Option<u32>, path: &str) {
        let key = (command, (path.len() <= MAX_COUNTED_PATH).then(|| path.to_owned()));
        let has_room = self.omitted.len() < MAX_COUNTS || self.omitted.contains_key(&key);
        *self.omitted.entry(if has_room { key } else { (command, None) }).or_default() += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs a program each millisecond. Gives how many were listed, how many counted, and in how many events.
    fn flood(allowances: &mut Allowances, start: Instant, path: impl Fn(u32) -> String) -> (u64, u64, u64) {
        let (mut listed, mut counts) = (0, Vec::new());
        for run in 0..100_000 {
            let now = start + Duration::from_millis(run.into());
            if allowances.next_count().is_some_and(|due| due <= now) {
                counts.extend(allowances.take_omitted());
            }
            listed += u64::from(allowances.admit(Some(1), &path(run), now));
        }
        counts.extend(allowances.take_omitted());
        let counted = counts.iter().map(|event| if let Trace::Omitted { count, .. } = event { *count } else { 0 });
        (listed, counted.sum(), counts.len() as u64)
    }

    #[test]
    fn a_loop_of_100_000_is_bounded_and_adds_up_and_hides_no_other_program() {
        let (mut allowances, start) = (Allowances::default(), Instant::now());
        assert_eq!(flood(&mut allowances, start, |_| "/bin/true".into()), (1499, 98_501, 20));
        let end = start + Duration::from_millis(99_999);
        let runs = [(1, "/bin/true"), (1, "/bin/psql"), (1, "/bin/psql"), (2, "/bin/true")];
        assert_eq!(runs.map(|(command, path)| allowances.admit(Some(command), path, end)), [false, true, false, true]);
    }

    #[test]
    fn so_is_a_loop_of_100_000_different_paths() {
        let (listed, counted, events) = flood(&mut Allowances::default(), Instant::now(), |run| format!("/tmp/{run}"));
        assert_eq!((listed, counted), (1499, 98_501));
        assert!(events <= 20 * (MAX_COUNTS as u64 + 1));
    }
}
