use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use tower_rules::terminal::Size;

/// What shells and full-screen programs send.
pub fn control() -> impl Strategy<Value = String> {
    let plain =
        "\r \n \r\n \x08 \t \x1bM \x1b7 \x1b8 \x1bc \x1bH \x1b[!p \x1b[4h \x1b[4l \x1b[20h \x1b[r \x1b]0;title\x07";
    let modes = select(&[6, 7, 25, 1047, 1049, 1049][..]);
    let styles = select(&["0", "1", "4", "7", "31", "44", "38;5;200", "48;2;1;2;3"][..]);
    prop_oneof![
        3 => select(plain.split(' ').collect::<Vec<_>>()).prop_map(str::to_owned),
        3 => "\x1b\\[[0-4]?[@ABCDGJKLMPSTXbdg]",
        2 => "\x1b\\[[1-4];[1-9][Hr]",
        2 => (modes, "[hl]").prop_map(|(mode, set)| format!("\x1b[?{mode}{set}")),
        1 => styles.prop_map(|style| format!("\x1b[{style}m")),
    ]
}

/// Output is cut into events anywhere, also inside a sequence.
fn events() -> impl Strategy<Value = Vec<(&'static str, String)>> {
    let output = vec(prop_oneof![4 => control(), 3 => "[a-c é日\u{301}]{1,14}", 1 => "\x1b\\([0B]|\x0e|\x0f"], 1..8);
    let cut = (output, 0..20usize).prop_map(|(parts, cut)| {
        let text = parts.concat();
        let (first, second) = text.split_at(text.floor_char_boundary(cut));
        vec![("o", first.to_owned()), ("o", second.to_owned())]
    });
    let resize = (1..14, 1..7).prop_map(|(cols, rows)| vec![("r", format!("{cols}x{rows}"))]);
    vec(prop_oneof![4 => cut, 1 => resize, 1 => "[a\r]".prop_map(|key| vec![("i", key)])], 1..16)
        .prop_map(|groups| groups.concat())
}

/// With a keyframe wherever one can be taken.
pub fn densely_indexed(cast: &str) -> Playback {
    let mut playback = Playback::new(0);
    playback.index.keyframes = Keyframes::spaced(0);
    playback.push(cast.as_bytes()).unwrap();
    playback.finish().unwrap();
    while playback.index(12) {}
    playback
}

fn cells<'a>(lines: impl Iterator<Item = &'a avt::Line>) -> Vec<Vec<avt::Cell>> {
    lines.map(|line| line.cells().to_vec()).collect()
}

proptest! {
    #![proptest_config(tower_rules::fixtures::seeded())]

    #[test]
    fn seeking_to_any_moment_gives_the_screen_that_playing_to_it_gives(
        events in events(),
        moments in vec(any::<prop::sample::Index>(), 12),
    ) {
        let events: Vec<_> = [("o", "$ ")].into_iter().chain(events.iter().map(|(code, data)| (*code, &**data))).collect();
        let mut straight = Screen::default();
        straight.resize(Size { cols: 10, rows: 4 });
        let mut played = Vec::new();
        for (code, data) in &events {
            match (*code, data.split_once('x')) {
                ("o", _) => straight.feed(data),
                ("r", Some((cols, rows))) => {
                    straight.resize(Size { cols: cols.parse::<u16>().unwrap().max(2), rows: rows.parse().unwrap() });
                }
                _ => {}
            }
            let lines = (0..straight.size().rows.into()).map(|row| straight.line(row));
            played.push((cells(lines), straight.cursor()));
        }

        let mut playback = densely_indexed(&cast(10, 4, &events));
        for moment in moments.iter().map(|moment| moment.index(events.len())) {
            let frame = playback.show(Place::Time(1000 * (moment as u32 + 1))).unwrap();
            let lines = (0..frame.size.rows.into()).map(|row| playback.screen.line(row));
            prop_assert_eq!(&(cells(lines), playback.screen.cursor()), &played[moment]);
        }
    }

    #[test]
    fn a_link_opens_on_the_screen_that_it_was_made_from(events in events(), position in 0..200u32) {
        // Several events in one millisecond, as in a burst.
        let lines = events.iter().enumerate().map(|(n, (code, data))| serde_json::json!([n / 3, code, data]).to_string());
        let cast = cast(10, 4, &[]) + &lines.collect::<Vec<_>>().join("\n");
        let made = indexed(&cast).show(Place::Position(position)).unwrap();
        let place = Place::Within { time: made.time, byte: made.byte.unwrap_or(u32::MAX) };
        prop_assert_eq!(indexed(&cast).show(place).unwrap(), made);
    }

    #[test]
    fn frames_draw_the_screen_whichever_came_before(events in events(), times in vec(0..30_000u32, 6)) {
        // Here avt stands for the page's terminal, and it has no marks.
        let events: Vec<_> = events.iter().map(|(code, data)| (*code, data.replace('\u{301}', ""))).collect();
        let events: Vec<_> = events.iter().map(|(code, data)| (*code, &**data)).collect();
        let (mut playback, mut page) = (indexed(&cast(10, 4, &events)), Page::new());
        let visible = |line: &avt::Line| -> Vec<_> {
            line.cells().iter().filter(|cell| cell.width() > 0).map(|cell| (cell.char(), *cell.pen())).collect()
        };
        for time in times {
            page.show(&mut playback, Place::Time(time));
            for (row, line) in page.0.view().enumerate() {
                prop_assert_eq!(visible(line), visible(playback.screen.line(row)));
            }
        }
    }
}

#[test]
fn a_keyframe_inside_a_resized_full_screen_program_keeps_the_shell_behind_it() {
    let shell = "a line that wraps\r\n$ less";
    let events =
        [("o", shell), ("o", "\x1b[?1049h"), ("r", "30x6"), ("o", &"page\r\n".repeat(9)), ("o", "\x1b[?1049l")];
    let mut playback = densely_indexed(&cast(10, 4, &events));
    let in_program = playback.buffer.position_after(3000)..=playback.buffer.position_after(4000);
    assert!(in_program.contains(&playback.index.keyframes.before(*in_program.end()).0));
    let mut page = Page::new();
    page.show(&mut playback, Place::Time(4000));
    assert_eq!(page.show(&mut playback, Place::Time(5000)), shell.replace('\r', ""));
}
