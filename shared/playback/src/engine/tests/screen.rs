use super::*;

/// What the cells hold, with their marks, which [`Page`] cannot show.
fn rows(playback: &mut Playback, time: u32) -> Vec<String> {
    let rows = playback.show(Place::Time(time)).unwrap().size.rows;
    let text = |row| {
        let mut text = String::new();
        playback.screen.push_text(&mut text, playback.screen.written(row));
        text
    };
    (0..rows.into()).map(text).collect()
}

#[test]
fn marks_of_no_width_take_no_cell() {
    for (output, shown) in [
        ("cafe\u{301} status 500\x1b[13G200", "cafe\u{301} status 200"),
        ("日\u{3099}\u{301}本x\x1b[5Gy", "日\u{3099}\u{301}本y"),
        ("a\u{200b}b\u{fe0f}c\u{200d}d\x08\x08x", "a\u{200b}b\u{fe0f}xd"),
        ("ที่นี่x\x1b[3Gy", "ที่นี่y"),
        ("\u{301}ab\rx", "xb"),
        ("e\u{301}\rx", "x"),
        ("xy\r\x1b[4he\u{301}z", "e\u{301}zxy"),
        ("0123456789012345678e\u{301}", "0123456789012345678e\u{301}"),
        ("e\u{301}\u{108000}\u{38000}x\x1b[5Gy", "e\u{301}\u{108000}\u{38000}y"),
    ] {
        assert_eq!(rows(&mut indexed(&cast(20, 2, &[("o", output)])), 1000), [shown, ""], "{output:?}");
    }
}

#[test]
fn marks_are_drawn_searched_and_transcribed_and_their_number_is_bounded() {
    let mut playback = indexed(&cast(20, 2, &[("o", "cafe"), ("o", "\u{301} 500\x1b[6G200")]));
    assert!(playback.show(Place::Time(2000)).unwrap().paint.contains("cafe\u{301}\x1b[5G 200"));
    assert_eq!(playback.search("CAFE\u{301} 2").len(), 1);
    assert_eq!(transcript(&mut playback), "cafe\u{301} 200\n");
    let heaped = format!("e{}x", "\u{301}".repeat(10_000));
    assert_eq!(rows(&mut indexed(&cast(20, 1, &[("o", &heaped)])), 1000), [format!("e{}x", "\u{301}".repeat(15))]);
}

#[test]
fn a_screen_that_shrinks_and_grows_again_has_its_rows_back() {
    let full = ["first of four rows", "second of four rows", "\x1b[1mthird\x1b[m", "$"].join("\r\n");
    let program = ("o", "\x1b[?1049hpage after page after page");
    for between in [
        &[("r", "6x4")][..],
        &[("r", "20x2")],
        &[("r", "12x3"), ("r", "5x2"), ("o", "\r\x1b[K$"), ("r", "9x4")],
        &[("r", "6x4"), program, ("o", "\x1b[?1049l")],
        &[program, ("r", "6x4"), ("o", "\x1b[?1049l")],
    ] {
        let cast = cast(20, 4, &[&[("o", &*full)], between, &[("r", "20x4")]].concat());
        for mut playback in [indexed(&cast), seeking::densely_indexed(&cast)] {
            let whole = rows(&mut playback, 1000);
            // From each moment in between, so also from a keyframe there.
            for time in (1..=between.len() as u32 + 1).map(|second| second * 1000) {
                playback.show(Place::Time(time));
                assert_eq!(rows(&mut playback, u32::MAX), whole, "{between:?} from {time}");
            }
        }
    }
}

#[test]
fn a_keyframe_holds_the_rows_above_the_screen() {
    let events =
        [("o", "first of two rows\r\nsecond of two rows"), ("r", "6x2"), ("o", &"\r".repeat(60)), ("r", "20x2")];
    let playback = seeking::densely_indexed(&cast(20, 2, &events));
    let (position, keyframe) = playback.index.keyframes.before(playback.buffer.position_after(3000) - 1);
    assert!(position > playback.buffer.position_after(2000));
    let mut screen = Screen::restore(keyframe.unwrap());
    screen.resize(tower_rules::terminal::Size { cols: 20, rows: 2 });
    assert_eq!(screen.line(0).text().trim_end(), "first of two rows");
}

#[test]
fn narrowing_uses_up_blank_rows_before_it_pushes_any_out() {
    let mut playback = indexed(&cast(10, 5, &[("o", "0123456789\r\n$"), ("r", "4x5")]));
    assert_eq!(rows(&mut playback, 2000), ["0123", "4567", "89", "$", ""]);
}

#[test]
fn a_link_to_a_hit_in_a_burst_opens_on_the_hit() {
    let burst: String = (1..=300).map(|number| format!("{number}\r\n")).collect();
    let cast = cast(20, 4, &[("o", "$ seq 1 300\r\n"), ("o", &burst)]);
    let mut playback = indexed(&cast);
    let position = playback.search("150")[0].position;
    let Frame { time, byte, .. } = playback.show(Place::Position(position)).unwrap();
    let place = Place::Within { time, byte: byte.unwrap() };
    assert_eq!(Page::new().show(&mut indexed(&cast), place), "147\n148\n149\n150");
    assert_eq!(playback.show(Place::Time(time)).unwrap().byte, None);
    assert!(Page::new().show(&mut indexed(&cast), Place::Within { time: u32::MAX, byte: u32::MAX }).ends_with("300"));
}

#[test]
fn the_first_frame_has_a_still_only_if_that_can_show_all_of_it() {
    let first = |output: &str| indexed(&cast(40, 30, &[("o", output)])).show(Place::Time(0)).unwrap().still;
    let still = first("a \x1b[1;32mb\x1b[m\r\n\r\n$ ").unwrap();
    let spans: Vec<Vec<_>> =
        still.rows.iter().map(|row| row.iter().map(|span| (&*span.text, span.colour, span.bold)).collect()).collect();
    assert_eq!(spans[..3], [vec![("a ", None, false), ("b", Some(2), true)], vec![], vec![("$", None, false)]]);
    assert_eq!((spans.len(), still.cursor), (30, (2, 2)));

    for style in ["2", "3", "4", "7", "9", "41", "38;5;16", "38;2;1;2;3"] {
        assert_eq!(first(&format!("a\x1b[{style}m ")), None, "{style}");
    }
    for output in ["\u{e9}", "e\u{301}", "\u{754c}", "\x1b(0q", &"\x1b[31ma\x1b[32mb".repeat(251)] {
        assert_eq!(first(output), None, "{output}");
    }

    let mut playback = indexed(&cast(40, 30, &[("o", "a")]));
    assert!(playback.show(Place::Time(0)).unwrap().still.is_some());
    assert_eq!(playback.show(Place::Time(0)).unwrap().still, None);
}
