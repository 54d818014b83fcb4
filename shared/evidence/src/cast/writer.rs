//! Writes the event lines of an asciicast v2 recording, keeping every byte.
//!
//! A cast holds text. Where an event's bytes are not UTF-8, its line has U+FFFD in their place and is followed by a
//! line with the code `b`, which other players skip: `o:` or `i:`, then all of that event's bytes in base64.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use tower_wire::Size;
pub use tower_wire::WholeCharacters;

use super::trace::{self, Trace};

pub fn output(cast: &mut Vec<u8>, micros: u64, bytes: &[u8]) {
    data(cast, micros, "o", bytes);
}

pub fn input(cast: &mut Vec<u8>, micros: u64, bytes: &[u8]) {
    data(cast, micros, "i", bytes);
}

pub fn resize(cast: &mut Vec<u8>, micros: u64, size: Size) {
    line(cast, micros, "r", &format!("{}x{}", size.cols, size.rows));
}

pub fn trace(cast: &mut Vec<u8>, micros: u64, event: &Trace) {
    line(cast, micros, trace::CODE, &serde_json::to_string(event).expect("an event has only string keys"));
}

/// The exact output in lines that this module wrote. Any other line is skipped.
pub fn output_of(cast: &[u8]) -> Vec<u8> {
    let mut output = Vec::new();
    let mut last_event_start = 0;
    for line in cast.split(|&byte| byte == b'\n') {
        let Ok((_, code, data)) = serde_json::from_slice::<(f64, &str, String)>(line) else { continue };
        if code == "o" {
            last_event_start = output.len();
            output.extend_from_slice(data.as_bytes());
        } else if let ("b", Some(Ok(exact))) = (code, data.strip_prefix("o:").map(|text| BASE64.decode(text))) {
            output.truncate(last_event_start);
            output.extend_from_slice(&exact);
        }
    }
    output
}

fn data(cast: &mut Vec<u8>, micros: u64, code: &str, bytes: &[u8]) {
    // Checking first is several times faster than the lossy conversion alone.
    let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
    line(cast, micros, code, &text);
    if matches!(text, Cow::Owned(_)) {
        line(cast, micros, "b", &format!("{code}:{}", BASE64.encode(bytes)));
    }
}

fn line(cast: &mut Vec<u8>, micros: u64, code: &str, text: &str) {
    cast.extend_from_slice(format!("[{}.{:06},\"{code}\",", micros / 1_000_000, micros % 1_000_000).as_bytes());
    serde_json::to_writer(&mut *cast, text).expect("writing a string into memory cannot fail");
    cast.extend_from_slice(b"]\n");
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn record(bytes: &[u8], read_size: usize) -> Vec<u8> {
        let (mut cast, mut characters) = (Vec::new(), WholeCharacters::default());
        for read in bytes.chunks(read_size) {
            output(&mut cast, 1, &characters.push(read));
            input(&mut cast, 1, b"k");
        }
        output(&mut cast, 2, &characters.finish());
        cast
    }

    #[test]
    fn lines_are_asciicast_v2() {
        let mut cast = Vec::new();
        output(&mut cast, 1_500_000, "\x1b[1m\"é\"\r\n".as_bytes());
        resize(&mut cast, 2_000_001, Size { cols: 100, rows: 30 });
        input(&mut cast, 61_000_000, b"a\xff");
        let expected = concat!(
            "[1.500000,\"o\",\"\\u001b[1m\\\"é\\\"\\r\\n\"]\n",
            "[2.000001,\"r\",\"100x30\"]\n",
            "[61.000000,\"i\",\"a\u{fffd}\"]\n",
            "[61.000000,\"b\",\"i:Yf8=\"]\n",
        );
        assert_eq!(String::from_utf8(cast).unwrap(), expected);
    }

    proptest! {
        #![proptest_config(tower_rules::fixtures::seeded())]

        #[test]
        fn every_byte_is_kept(bytes in vec(any::<u8>(), 0..100), read_size in 1..9usize) {
            prop_assert_eq!(output_of(&record(&bytes, read_size)), bytes);
        }

        #[test]
        fn text_stays_text_however_it_is_split(text in "\\PC{0,40}", read_size in 1..9usize) {
            let cast = String::from_utf8(record(text.as_bytes(), read_size)).unwrap();
            prop_assert!(!cast.contains(",\"b\","));
            prop_assert_eq!(output_of(cast.as_bytes()), text.as_bytes());
        }
    }
}
