//! What was typed, with the keys that print nothing spelled out, and without the terminal's own answers.

use super::event_buffer::{Event, EventBuffer};
use super::keys::{self, Key};
use crate::message::{Item, MAX_LISTED};

const LINE_BYTES: usize = 200;
/// A pause this long starts a new line.
const PAUSE_MILLIS: u32 = 5000;

const MOUSE: &str = "(mouse)";

const NAMED: [(&str, &str); 11] = [
    ("\r", "⏎"),
    ("\t", "⇥"),
    ("\x7f", "⌫"),
    ("\x1b[A", "↑"),
    ("\x1b[B", "↓"),
    ("\x1b[C", "→"),
    ("\x1b[D", "←"),
    ("\x1bOA", "↑"),
    ("\x1bOB", "↓"),
    ("\x1bOC", "→"),
    ("\x1bOD", "←"),
];

pub fn lines(buffer: &EventBuffer) -> Vec<Item> {
    let mut lines: Vec<Item> = Vec::new();
    let (mut last_time, mut line_ended) = (0, true);
    for (position, event) in buffer.events_between(0, buffer.end()) {
        let Event::Input(input) = event else { continue };
        let time = buffer.time_at(position + 1);
        for key in keys::parse(input) {
            let spelling = match key {
                Key::Report | Key::PasteStart | Key::PasteEnd => continue,
                Key::Mouse if lines.last().is_some_and(|line| line.text.ends_with(MOUSE)) => continue,
                Key::Mouse => MOUSE.to_owned(),
                Key::Other(sent) => spell(sent),
            };
            line_ended |= time - std::mem::replace(&mut last_time, time) >= PAUSE_MILLIS;
            if line_ended && lines.len() == MAX_LISTED {
                return lines;
            } else if line_ended {
                lines.push(Item { time, position, ..Item::default() });
            }
            if let Some(line) = lines.last_mut() {
                line.text.push_str(&spelling);
                line_ended = key == Key::Other("\r") || line.text.len() >= LINE_BYTES;
            }
        }
    }
    lines
}

fn spell(sent: &str) -> String {
    let caret = |character| match character {
        control @ '\0'..='\x1f' => format!("^{}", char::from(control as u8 + b'@')),
        other => other.to_string(),
    };
    let name = NAMED.iter().find(|(sequence, _)| *sequence == sent);
    name.map_or_else(|| sent.chars().map(caret).collect(), |(_, name)| (*name).to_owned())
}
