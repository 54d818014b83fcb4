//! The one pass over the event buffer that takes keyframes, writes down the text and finds the commands.

use avt::parser::Function;

use super::event_buffer::{Event, EventBuffer};
use super::keyframes::Keyframes;
use super::outline::Outline;
use super::screen::Screen;
use super::transcript::TranscriptBuilder;
use crate::message::MAX_LISTED;

/// The work between two chances to take a keyframe or to stop.
const STRIDE: u64 = 4096;

#[derive(Default)]
pub struct Index {
    pub position: u32,
    pub keyframes: Keyframes,
    pub outline: Outline,
    pub transcript: TranscriptBuilder,
    screen: Screen,
    work: u64,
}

impl Index {
    pub fn advance(&mut self, buffer: &EventBuffer, work: u64) {
        let stop_at = self.work.saturating_add(work);
        while self.position < buffer.end() && self.work < stop_at {
            self.stride(buffer, stop_at.min(self.work + STRIDE));
            self.keyframes.offer(&self.screen, self.position, self.work);
        }
    }

    fn stride(&mut self, buffer: &EventBuffer, stop_at: u64) {
        for (start, event) in buffer.events_between(self.position, buffer.end()) {
            let size = self.screen.size();
            let taken = match event {
                Event::Output(text) => self.output(buffer, start, text, stop_at),
                Event::Input(keys) => {
                    self.outline.input(&self.screen, buffer, start, keys);
                    self.work += u64::from(size.cols);
                    keys.len()
                }
                Event::Marker(label) => {
                    self.outline.marker(buffer, start + label.len() as u32, label);
                    label.len()
                }
                Event::Resize(new_size) => {
                    self.transcript.keep_for_search(&self.screen, start);
                    self.screen.resize(new_size);
                    self.work += u64::from(new_size.cols.max(size.cols)) * u64::from(new_size.rows.max(size.rows));
                    1
                }
            };
            self.position = start + taken as u32;
            if self.work >= stop_at {
                return;
            }
        }
    }

    /// Gives how many bytes it took before the work reached `stop_at`.
    fn output(&mut self, buffer: &EventBuffer, start: u32, text: &str, stop_at: u64) -> usize {
        for (offset, character) in text.char_indices() {
            if self.work >= stop_at {
                return offset;
            }
            self.work += 1;
            let position = start + offset as u32;
            match self.screen.parse(character) {
                None => {}
                Some(Function::Print(character)) => self.transcript.print(&mut self.screen, position, character),
                Some(function) => {
                    self.work += self.screen.work_of(&function);
                    self.outline.before(&self.screen, buffer, position, &function);
                    self.work += self.transcript.execute(&mut self.screen, position, function);
                }
            }
        }
        text.len()
    }

    pub fn settle(&mut self) {
        self.transcript.settle(&self.screen, self.position);
    }

    pub fn limits(&self) -> impl Iterator<Item = String> {
        let outline = self.outline.is_full().then(|| format!("The outline lists the first {MAX_LISTED} commands."));
        let text = "The screen showed more text than the player can hold. The search and the transcript stop early.";
        outline.into_iter().chain(self.transcript.is_full().then(|| text.to_owned()))
    }
}
