//! The one pass over the event buffer that takes keyframes, writes down the text and finds the commands.

use avt::parser::Function;

use super::event_buffer::{Event, EventBuffer};
use super::guess::Guesser;
use super::keyframes::Keyframes;
use super::screen::Screen;
use super::transcript::TranscriptBuilder;

/// The work between two chances to take a keyframe or to stop.
const STRIDE: u64 = 4096;
/// Output that stops for this long may be waiting for someone.
const PAUSE_MILLIS: u32 = 50;
/// Line editors turn on bracketed paste while they read a line.
const EDITOR_STARTS: &str = "[?2004h";
const EDITOR_ENDS: &str = "[?2004l";

#[derive(Default)]
pub struct Index {
    pub position: u32,
    pub keyframes: Keyframes,
    pub guesser: Guesser,
    pub transcript: TranscriptBuilder,
    pub screen: Screen,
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
            let taken = match event {
                Event::Output(text) => {
                    // Counted afterwards, or it could use up the stride before any output is taken, again and again.
                    let work = self.notice_pause(buffer, start, text);
                    let taken = self.output(buffer, start, text, stop_at);
                    self.work += work;
                    taken
                }
                Event::Input(keys) => {
                    self.input(start, buffer.time_at(start + 1), keys);
                    keys.len()
                }
                Event::Marker(label) => {
                    self.guesser.marker(start + label.len() as u32, label);
                    label.len()
                }
                Event::Resize(size) => {
                    self.work += self.screen.work_of_resize(size);
                    self.transcript.resize(&mut self.screen, &self.guesser, start, size);
                    1
                }
                Event::Trace => 1,
            };
            self.position = start + taken as u32;
            if self.work >= stop_at {
                return;
            }
        }
    }

    fn input(&mut self, position: u32, time: u32, keys: &str) {
        if self.screen.is_full_screen() {
            return;
        }
        let (before, after) = self.transcript.around_cursor(&self.screen);
        self.work += (before.len() + after.len() + keys.len()) as u64;
        self.guesser.input(position, time, keys, &before, after.trim());
        if keys == "\r" {
            self.transcript.enter_pressed(&self.screen, &mut self.guesser, position);
        }
    }

    /// Without keystrokes, a pause is the best sign of a prompt, and of an Enter that had no echo. Gives its work.
    fn notice_pause(&mut self, buffer: &EventBuffer, position: u32, output: &str) -> u64 {
        if self.guesser.has_input()
            || self.screen.is_full_screen()
            || buffer.time_at(position + 1) - buffer.time_at(position) < PAUSE_MILLIS
        {
            return 0;
        }
        if self.screen.cursor().col > 0 {
            let (before, _) = self.transcript.around_cursor(&self.screen);
            self.guesser.paused(&before);
            return before.len() as u64;
        }
        if self.guesser.is_result(output) {
            self.transcript.enter_pressed(&self.screen, &mut self.guesser, position);
        }
        0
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
                Some(Function::Print(character)) => {
                    self.transcript.print(&mut self.screen, &mut self.guesser, position, character);
                }
                Some(function) => {
                    if matches!(function, Function::Decset(_) | Function::Decrst(_)) {
                        self.notice_editor(buffer.before(position + 1), position);
                    }
                    self.work += self.screen.work_of(&function);
                    self.work += self.transcript.execute(&mut self.screen, &mut self.guesser, position, function);
                }
            }
        }
        text.len()
    }

    /// avt does not know this mode, so it is read from the output.
    fn notice_editor(&mut self, output: &str, position: u32) {
        if self.guesser.has_input() || self.screen.is_full_screen() {
            return;
        }
        if output.ends_with(EDITOR_STARTS) {
            self.guesser.set_editor(true);
        } else if output.ends_with(EDITOR_ENDS) {
            self.guesser.set_editor(false);
            self.transcript.editor_ended(&self.screen, &mut self.guesser, position);
        }
    }

    pub fn settle(&mut self) {
        self.transcript.settle(&self.screen, self.position);
    }

    pub fn limit(&self) -> Option<String> {
        let text = "The screen showed more text than the player can hold. The search and the transcript stop early.";
        self.transcript.is_full().then(|| text.to_owned())
    }
}
