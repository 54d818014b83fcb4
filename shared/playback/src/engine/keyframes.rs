//! Snapshots along the event buffer, spaced by work and not by time, so that every seek costs about the same.

use super::screen::{Screen, Snapshot};

const MAX_BYTES: usize = 64 << 20;
/// Taking and checking a snapshot should cost a small part of what lies between two.
const WORK_PER_CELL: u64 = 32;

pub struct Keyframes {
    frames: Vec<(u32, Snapshot)>,
    bytes: usize,
    /// Work for each cell of the screen, from one keyframe to the next.
    spacing: u64,
    due_at: u64,
}

impl Default for Keyframes {
    fn default() -> Self {
        Self::spaced(WORK_PER_CELL)
    }
}

impl Keyframes {
    pub fn spaced(spacing: u64) -> Self {
        Self { frames: Vec::new(), bytes: 0, spacing, due_at: 0 }
    }

    /// Takes one if it is due. `work` is all the work up to `position`.
    pub fn offer(&mut self, screen: &Screen, position: u32, work: u64) {
        if work < self.due_at {
            return;
        }
        let Some(snapshot) = screen.snapshot() else { return };
        let size = screen.size();
        self.due_at = work + u64::from(size.cols) * u64::from(size.rows) * self.spacing;
        // A dump loses a few odd states. Passing those over costs a longer seek, never a wrong screen.
        if !Screen::restore(&snapshot).is_like(screen) {
            return;
        }
        self.bytes += snapshot.bytes();
        self.frames.push((position, snapshot));
        if self.bytes > MAX_BYTES {
            self.thin_out();
        }
    }

    fn thin_out(&mut self) {
        self.frames = std::mem::take(&mut self.frames).into_iter().step_by(2).collect();
        self.bytes = self.frames.iter().map(|(_, snapshot)| snapshot.bytes()).sum();
        self.spacing *= 2;
    }

    /// The last one at or before `position`, or else the start of the event buffer.
    pub fn before(&self, position: u32) -> (u32, Option<&Snapshot>) {
        let earlier = &self.frames[..self.frames.partition_point(|(at, _)| *at <= position)];
        earlier.last().map_or((0, None), |(at, snapshot)| (*at, Some(snapshot)))
    }
}
