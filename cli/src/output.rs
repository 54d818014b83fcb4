//! Everything that is printed, but for the shell's own output. Reasons, names, notes and logs are other people's text,
//! so whatever could act on a terminal is spelled out.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use tower_rules::request::is_control;
use unicode_width::UnicodeWidthStr;

/// C0, C1, and the characters that change the direction of text or break its line.
fn is_unsafe(c: char) -> bool {
    is_control(c) || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}' | '\u{2029}')
}

/// The text as one line, with `\n` or `\u{1b}` in place of each unsafe character.
pub fn escape(text: &str) -> String {
    escape_except(text, &[])
}

pub fn escape_except(text: &str, kept: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) && !kept.contains(&c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    escaped
}

/// Prints one line for the person, on standard error. Nothing can be done if that is closed.
pub fn say(line: impl AsRef<str>) {
    drop(io::stderr().write_all(format!("{}\n", escape(line.as_ref())).as_bytes()));
}

/// Prints one line of a command's result.
pub fn print(line: impl AsRef<str>) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", escape(line.as_ref()))?)
}

pub fn print_json(value: &serde_json::Value) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", json(value))?)
}

/// JSON itself escapes only C0. The rest can only occur inside a string, where an escape means the same.
fn json(value: &serde_json::Value) -> String {
    let spelled = |c: char| if is_unsafe(c) && c != '\n' { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    format!("{value:#}").chars().map(spelled).collect()
}

/// Lines in which each column is as wide as its widest cell.
pub fn table<const N: usize>(rows: Vec<[String; N]>) -> Vec<String> {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| escape(&cell))).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let pad = |(cell, width): (&String, usize)| format!("{cell}{}", " ".repeat(width - cell.width() + 3));
    rows.iter().map(|row| row.iter().zip(widths).map(pad).collect::<String>().trim_end().to_owned()).collect()
}

/// "45 s", "12 min" or "8 h", to the nearest.
pub fn duration(seconds: u64) -> String {
    match seconds {
        0..90 => format!("{seconds} s"),
        90..5400 => format!("{} min", (seconds + 30) / 60),
        _ => format!("{} h", (seconds + 1800) / 3600),
    }
}

/// Asks a yes-or-no question. `None` when there is no terminal to answer on.
pub fn ask(question: &str) -> Result<Option<bool>> {
    if !io::stdin().is_terminal() {
        return Ok(None);
    }
    write!(io::stderr(), "{} [y/N] ", escape(question))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(Some(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")))
}

/// Text from bytes that come in pieces. A character may span two, and what is not UTF-8 becomes U+FFFD.
pub struct Utf8Stream(encoding_rs::Decoder);

impl Default for Utf8Stream {
    fn default() -> Self {
        Self(encoding_rs::UTF_8.new_decoder_without_bom_handling())
    }
}

impl Utf8Stream {
    /// `None` is the end of the stream.
    pub fn decode(&mut self, piece: Option<&[u8]>) -> String {
        let bytes = piece.unwrap_or_default();
        let mut text = String::with_capacity(self.0.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let _all_fits = self.0.decode_to_string(bytes, &mut text, piece.is_none());
        text
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn control_and_direction_characters_are_spelled_out_and_other_text_is_kept() {
        assert_eq!(escape("a\x1b]52;c;x\x07\r\n\u{9b}2J\u{202e}b"), r"a\u{1b}]52;c;x\u{7}\r\n\u{9b}2J\u{202e}b");
        assert_eq!(escape(r"naïve 東京 שלום 🗼 C:\logs"), r"naïve 東京 שלום 🗼 C:\logs");
        assert_eq!(escape_except("a\tb\r\n", &['\n', '\t']), "a\tb\\r\n");
    }

    #[test]
    fn no_c0_c1_or_bidi_control_survives_as_text_or_as_json() {
        let bidi = "\u{61c}\u{200e}\u{200f}\u{202a}\u{202b}\u{202c}\u{202d}\u{202e}\u{2066}\u{2067}\u{2068}\u{2069}";
        let all: String = ('\0'..='\x1f').chain('\x7f'..='\u{9f}').chain(bidi.chars()).collect();
        assert!(escape(&all).chars().all(|c| c.is_ascii_graphic()));
        let value = json!({ all.clone(): [all] });
        assert!(json(&value).chars().all(|c| c.is_ascii_graphic() || c == ' ' || c == '\n'));
        assert_eq!(serde_json::from_str::<Value>(&json(&value)).unwrap(), value);
    }

    #[test]
    fn a_control_character_is_found_across_two_pieces_and_as_a_lone_byte() {
        let mut stream = Utf8Stream::default();
        let pieces = [Some(&b"a\xc2"[..]), Some(b"\x9b \x9b \xc2"), None];
        assert_eq!(pieces.map(|piece| escape(&stream.decode(piece))).concat(), "a\\u{9b} \u{fffd} \u{fffd}");
    }

    #[test]
    fn columns_line_up_after_wide_and_escaped_characters() {
        let rows = [["BY", "WHY"], ["東京", "x"], ["a\nb", ""], ["é", "y"]].map(|row| row.map(String::from));
        assert_eq!(table(rows.into()), ["BY     WHY", "東京   x", r"a\nb", "é      y"]);
    }
}
