//! What was typed, with the keys that print nothing spelled out.

use super::event_buffer::{Event, EventBuffer};
use crate::message::{Item, MAX_LISTED};

const LINE_BYTES: usize = 200;
/// A pause this long starts a new line.
const PAUSE_MILLIS: u32 = 5000;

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
        let Event::Input(mut keys) = event else { continue };
        let time = buffer.time_at(position + 1);
        line_ended |= time - std::mem::replace(&mut last_time, time) >= PAUSE_MILLIS;
        while let Some((spelling, rest)) = first_key(keys) {
            if line_ended && lines.len() == MAX_LISTED {
                return lines;
            } else if line_ended {
                lines.push(Item { time, position, text: String::new(), marker: false });
            }
            if let Some(line) = lines.last_mut() {
                line.text.push_str(&spelling);
                line_ended = keys.starts_with('\r') || line.text.len() >= LINE_BYTES;
            }
            keys = rest;
        }
    }
    lines
}

fn first_key(keys: &str) -> Option<(String, &str)> {
    let named = NAMED.iter().find_map(|(sent, name)| Some(((*name).to_owned(), keys.strip_prefix(sent)?)));
    let mut characters = keys.chars();
    let spelling = match characters.next()? {
        control @ '\0'..='\x1f' => format!("^{}", char::from(control as u8 + b'@')),
        other => other.to_string(),
    };
    named.or(Some((spelling, characters.as_str())))
}
