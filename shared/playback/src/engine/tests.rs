mod outline;
mod reported;
mod screen;
mod search;
mod seeking;
mod shells;

use super::keyframes::Keyframes;
use super::*;

/// A cast with one event each second, from the first.
fn cast(cols: u64, rows: u64, events: &[(&str, &str)]) -> String {
    let lines =
        events.iter().zip(1..).map(|((code, data), second)| serde_json::json!([second, code, data]).to_string());
    let header = format!(r#"{{"version":2,"width":{cols},"height":{rows}}}"#);
    [header].into_iter().chain(lines).map(|line| line + "\n").collect()
}

fn indexed(cast: &str) -> Playback {
    let mut playback = Playback::new(0);
    playback.push(cast.as_bytes()).unwrap();
    playback.finish().unwrap();
    playback.index(u64::MAX);
    playback
}

fn outline(playback: &mut Playback) -> Vec<String> {
    playback.progress().outline.into_iter().map(|item| item.text).collect()
}

fn transcript(playback: &mut Playback) -> String {
    playback.transcript().collect()
}

/// Stands for the page's terminal: it knows only what the frames tell it.
struct Page(avt::Vt);

impl Page {
    fn new() -> Self {
        Self(avt::Vt::builder().scrollback_limit(0).build())
    }

    fn show(&mut self, playback: &mut Playback, place: Place) -> String {
        let frame = playback.show(place).unwrap();
        self.0.resize(frame.size.cols.into(), frame.size.rows.into());
        self.0.feed_str(&frame.paint);
        self.0.view().map(|line| line.text().trim_end().to_owned() + "\n").collect::<String>().trim_end().to_owned()
    }
}

#[test]
fn it_plays_what_has_arrived_and_waits_for_the_rest() {
    let cast = cast(20, 4, &[("o", "one "), ("i", "k"), ("o", "two")]);
    let (arrived, rest) = cast.split_at(cast.len() - 5);
    let (mut playback, mut page) = (Playback::new(0), Page::new());
    assert_eq!(playback.show(Place::Time(0)), None);
    playback.push(arrived.as_bytes()).unwrap();
    playback.index(u64::MAX);
    assert_eq!(page.show(&mut playback, Place::Time(0)), "one");
    assert_eq!(playback.show(Place::Time(3000)), None);
    assert!(!playback.progress().loaded);

    playback.push(rest.as_bytes()).unwrap();
    playback.finish().unwrap();
    playback.index(u64::MAX);
    assert_eq!(playback.show(Place::Time(1000)).unwrap().next_change, Some(3000));
    assert_eq!(page.show(&mut playback, Place::Time(u32::MAX)), "one two");
    let last = playback.show(Place::Time(u32::MAX)).unwrap();
    assert_eq!((last.time, last.previous_change, last.next_change), (3000, Some(1000), None));
    assert!(playback.progress().indexed);
}

#[test]
fn a_damaged_file_plays_its_valid_lines_and_names_the_first_bad_one() {
    let mut playback = indexed(&(cast(20, 4, &[("o", "one ")]) + "oops\n[2,\"o\",\"two\"]\n[3,\"o\",\"thr"));
    assert_eq!(Page::new().show(&mut playback, Place::Time(9000)), "one two");
    let damage = "Line 3 is not an event of the form [time, code, data], and one more line is bad.";
    assert_eq!(playback.progress().damage.as_deref(), Some(damage));

    let mut header_alone = indexed(&cast(20, 4, &[]));
    assert_eq!(Page::new().show(&mut header_alone, Place::Time(0)), "");
    assert_eq!(header_alone.progress().damage.as_deref(), Some("Line 1 is a header that no event follows."));
}

#[test]
fn a_huge_terminal_is_drawn_smaller_and_says_so() {
    let mut playback = indexed(&cast(4_000_000_000, 4_000_000_000, &[("o", "hello")]));
    assert_eq!(Page::new().show(&mut playback, Place::Time(0)), "hello");
    assert_eq!(playback.progress().limits, ["Line 1 asks for a larger terminal than the player draws, 512x200."]);
}

#[test]
fn costly_output_is_indexed_in_short_turns() {
    let mut playback = Playback::new(0);
    playback.push(cast(512, 200, &[("o", &"\x1b[2J".repeat(100_000))]).as_bytes()).unwrap();
    assert!(playback.index(200_000) && playback.index(200_000));
    assert!(playback.index.position < 200);
}

#[test]
fn every_turn_of_indexing_gets_further() {
    let mut playback = Playback::new(0);
    playback.push(cast(80, 24, &[("o", &"x".repeat(9000)), ("o", "after a pause")]).as_bytes()).unwrap();
    let mut reached = 0;
    while playback.index(100) {
        assert!(std::mem::replace(&mut reached, playback.index.position) < reached);
    }
}

#[test]
fn a_frame_holds_no_sequence_of_the_recording() {
    let hostile =
        "\x1b]52;c;aGk=\x07\x1b]8;;https://example.com\x07link\x1b]8;;\x07\x1b]0;title\x07\x1b[6n\x1b[3;0;0t\x07";
    let frame = indexed(&cast(20, 1, &[("o", hostile)])).show(Place::Time(0)).unwrap();
    assert_eq!(frame.paint, "\x1b[?7l\x1b[1H\x1b[m\x1b[2Klink\x1b[1;5H\x1b[?25h");
}

#[test]
fn activity_is_where_the_events_are() {
    let mut events = vec![("x", ""); 160];
    (events[9], events[99]) = (("o", "a"), ("o", "a good deal more than one letter"));
    let activity = indexed(&cast(20, 4, &events)).progress().activity;
    let busy: Vec<_> = activity.into_iter().enumerate().filter(|&(_, level)| level > 0).collect();
    assert_eq!(busy, [(9, 20), (99, 100)]);
}

#[test]
fn keystrokes_are_spelled_out_line_by_line() {
    let playback = indexed(&cast(20, 4, &[("i", "lz\x7fs"), ("o", "ls"), ("i", "\t\r\x1b[A\x03")]));
    let lines: Vec<_> = playback.keystrokes().into_iter().map(|line| (line.time, line.text)).collect();
    assert_eq!(lines, [(1000, "lz⌫s⇥⏎".to_owned()), (3000, "↑^C".to_owned())]);
}

#[test]
fn keystrokes_leave_out_what_the_terminal_said_by_itself() {
    let answers = "\x1b[12;5R\x1b[?1;2c\x1b[>0;276;0c\x1b[0n\x1b[I\x1b[O\x1b[?2026;2$y\x1b[8;24;80t\x1b[?0u\
        \x1b]11;rgb:0b0b/0e0e/1313\x1b\\\x1b]4;1;rgb:ff/00/00\x07\x1bP>|xterm.js(6.0.0)\x1b\\\x1bP1$r0m\x1b\\";
    let keys = |inputs: &[&str]| -> Vec<_> {
        let events: Vec<_> = inputs.iter().map(|input| ("i", *input)).collect();
        indexed(&cast(20, 4, &events)).keystrokes().into_iter().map(|line| (line.time, line.text)).collect()
    };
    assert_eq!(keys(&[answers]), []);
    assert_eq!(keys(&[answers, &format!("l{answers}s\r"), answers]), [(2000, "ls⏎".to_owned())]);
    assert_eq!(keys(&["\x1b[200~id\x1b[201~\x1b[<0;1;1M\x1b[<0;1;1m\x1b[3~\x1b"])[0].1, "id(mouse)^[[3~^[");
    // What only poses as an answer stays.
    assert_eq!(keys(&["\x1b]11;rgb:0;rm x\x07\x1bP>|;rm y\x1b\\\x1b[é"])[0].1, r"^[]11;rgb:0;rm x^G^[P>|;rm y^[\^[[é");
}
