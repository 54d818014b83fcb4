//! What a session ran, as events of its cast: `[time, "t", "JSON"]`, which other players skip.

mod summary;

pub use summary::Summary;
pub use tower_wire::{Program, TRACE_VERSION, Trace, UNREADABLE_PROGRAM, program_name};

pub(super) const CODE: &str = "t";

/// `None` for an event of a later release, or of another program that uses the same code.
pub(super) fn parse(data: &str) -> Option<Trace> {
    serde_json::from_str(data).ok()
}

/// The trace in whole lines that [`super::writer`] wrote, with each event's milliseconds since the start.
///
/// It parses no other line, so it is cheap enough for every checkpoint.
pub fn events_in(lines: &[u8]) -> impl Iterator<Item = (u32, Trace)> {
    // A quote inside an event's data has a backslash before it, so this can only be a line's code.
    memchr::memmem::find_iter(lines, b",\"t\",\"").filter_map(move |at| {
        let start = memchr::memrchr(b'\n', &lines[..at]).map_or(0, |newline| newline + 1);
        let end = memchr::memchr(b'\n', &lines[at..]).map_or(lines.len(), |length| at + length);
        let (seconds, _, data): (f64, &str, String) = serde_json::from_slice(&lines[start..end]).ok()?;
        Some(((seconds * 1000.0).round() as u32, parse(&data)?))
    })
}

/// [`events_in`] for a cast that comes in pieces, cut anywhere.
#[derive(Debug, Default)]
pub struct Scanner {
    unfinished: Vec<u8>,
}

impl Scanner {
    pub fn push(&mut self, bytes: &[u8]) -> Vec<(u32, Trace)> {
        self.unfinished.extend_from_slice(bytes);
        let Some(last_newline) = memchr::memrchr(b'\n', bytes) else { return Vec::new() };
        let whole = self.unfinished.len() - bytes.len() + last_newline;
        let events = events_in(&self.unfinished[..whole]).collect();
        self.unfinished.drain(..=whole);
        events
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::cast::reader::{Entry, Fault, Listener, Reader};
    use crate::cast::writer;

    impl Listener for Vec<(u32, Trace)> {
        fn entry(&mut self, _: u64, _: u32, _: Entry<'_>) {}

        fn fault(&mut self, line: u64, fault: Fault) {
            panic!("line {line} {fault}");
        }

        fn trace(&mut self, _: u64, millis: u32, event: Trace) {
            self.push((millis, event));
        }
    }

    #[test]
    fn an_event_is_a_string_under_a_code_of_its_own() {
        let program =
            Program { pid: 9, path: "/bin/rm".into(), args: vec!["x".into(), "it's".into()], ..Program::default() };
        assert_eq!(program.line(), r"rm 'it'\''s'");
        let mut cast = Vec::new();
        writer::trace(&mut cast, 1_500_000, &Trace::Program(program));
        let line =
            r#"[1.500000,"t","{\"type\":\"program\",\"pid\":9,\"path\":\"/bin/rm\",\"args\":[\"x\",\"it's\"]}"]"#;
        assert_eq!(String::from_utf8(cast).unwrap(), format!("{line}\n"));
    }

    #[test]
    fn only_busybox_is_named_by_its_first_argument() {
        let line = |path: &str| {
            Program { path: path.into(), args: vec!["ls".into(), "-l".into()], ..Program::default() }.line()
        };
        assert_eq!([line("/bin/busybox"), line("/bin/psql")], ["ls -l", "psql -l"]);
    }

    proptest! {
        #![proptest_config(tower_rules::fixtures::seeded())]

        #[test]
        fn both_readers_find_the_events_and_no_printed_copy_of_one(text in any::<String>(), piece in 1..200usize) {
            let event = Trace::Command { id: 1, shell: 7, text, cut: false };
            let (mut cast, mut line) = (b"{\"version\":2,\"width\":80,\"height\":24}\n".to_vec(), Vec::new());
            writer::trace(&mut line, 2_000_000, &event);
            writer::output(&mut cast, 1, &[b"\n", &line[..]].concat());
            writer::output(&mut cast, 1, b"t");
            cast.extend(line);
            cast.extend(b"[3,\"t\",\"{\\\"type\\\":\\\"later\\\"}\"]\n[4,\"t\",{}]\n");

            let (mut scanner, mut read) = (Scanner::default(), Vec::<(u32, Trace)>::new());
            let scanned: Vec<_> = cast.chunks(piece).flat_map(|piece| scanner.push(piece)).collect();
            Reader::default().push(&cast, &mut read).unwrap();
            prop_assert_eq!(&scanned, &[(2000, event)]);
            prop_assert_eq!(read, scanned);
        }
    }
}
