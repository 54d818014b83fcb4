use proptest::collection::vec;
use proptest::prelude::*;

use super::*;

#[test]
fn a_hit_shows_its_text_although_the_same_event_removed_it() {
    let flood = "filler\r\n".repeat(40_000);
    for removal in ["\x1b[H\x1b[2J", "\rxxxxxxxxxxxx", "\x1b[2K", "\x1bc", "\x1b[?1049l", "\x08\x08\x1b[K", &flood] {
        let output = format!("{flood}\x1b[?1049ha \x1b[1mSéC\x1b[mret{removal}");
        let mut playback = indexed(&cast(20, 4, &[("o", "$ "), ("o", &output), ("o", "\r\n")]));
        let hits = playback.search("sÉcret");
        assert_eq!(hits.len(), 1);
        assert_eq!((hits[0].time, &*hits[0].before, &*hits[0].matched), (2000, "a ", "SéCret"));
        assert!(Page::new().show(&mut playback, Place::Position(hits[0].position)).contains("a SéCret"));
    }
}

#[test]
fn a_match_may_cross_a_wrap_and_is_highlighted_on_the_screen() {
    let mut playback = indexed(&cast(10, 4, &[("o", "0123456 token=日本語 end\r\nmy token")]));
    assert_eq!(playback.search("token=日本語").len(), 1);
    assert_eq!(playback.search("TOKEN").len(), 2);
    assert!(playback.show(Place::Time(1000)).unwrap().paint.contains("my \x1b[0;30;103mtoken"));
    assert_eq!(playback.search(""), []);
}

#[test]
fn a_match_across_an_edge_is_highlighted_on_both_rows_and_the_frame_says_where() {
    let mut playback = indexed(&cast(10, 4, &[("o", "0123456789012345token\r\n")]));
    playback.search("token");
    let frame = playback.show(Place::Time(1000)).unwrap();
    assert!(frame.paint.contains("012345\x1b[0;30;103mtoke"));
    assert!(frame.paint.contains("\x1b[2K\x1b[0;30;103mn"));
    assert_eq!(frame.found, Some((6, 1)));
}

#[test]
fn an_abandoned_draft_is_found_across_its_edge_but_not_transcribed() {
    for wrap in ["", "\r\r\n"] {
        let recalled = format!("cat /a{wrap}/secret");
        let events = [("o", "~ $ "), ("i", "\x1b[A"), ("o", &recalled), ("i", "\x1b[A"), ("o", "\x1b[A\r~ $ ls\x1b[J")];
        let mut playback = indexed(&cast(10, 4, &[&events[..], &[("i", "\r"), ("o", "\r\n")]].concat()));
        assert_eq!(transcript(&mut playback), "~ $ ls\n");
        let hits = playback.search("/a/secret");
        assert_eq!((hits.len(), hits[0].overwritten), (1, true));
        assert_eq!(Page::new().show(&mut playback, Place::Position(hits[0].position)), "~ $ cat /a\n/secret");
    }
}

#[test]
fn a_command_that_is_drawn_again_after_a_resize_is_transcribed_once() {
    let redrawn = ("o", "\r\x1b[K\x1b[A\r\x1b[K~ $ echo abcdef");
    let events = [("o", "~ $ "), ("i", "echo abcdef"), ("o", "echo abcdef"), ("r", "12x4"), redrawn];
    let mut playback = indexed(&cast(10, 4, &[&events[..], &[("i", "\r"), ("o", "\r\n")]].concat()));
    assert_eq!(transcript(&mut playback), "~ $ echo abcdef\n");
    assert_eq!(outline(&mut playback), ["echo abcdef"]);
}

#[test]
fn a_program_cannot_erase_a_finished_line_from_the_transcript() {
    let events = [("o", "~ $ "), ("i", "rm x\r"), ("o", "rm x\r\n\x1b[A\x1b[2K~ $ ls\r\n")];
    assert_eq!(transcript(&mut indexed(&cast(20, 4, &events))), "~ $ rm x\n~ $ ls\n");
}

#[test]
fn corrections_are_searched_but_not_transcribed() {
    let typed = "$ cat secrt\x08\x08\x1b[Jond\r\n\r\n 10%\r 50%\r100%\r\n\x1b[H\x1b[2J$ ";
    let mut playback = indexed(&cast(20, 4, &[("o", typed)]));
    assert_eq!(transcript(&mut playback), "$ cat second\n\n100%\n$\n");
    assert!(playback.search("secrt")[0].overwritten);
    assert_eq!(playback.search("50%").len(), 1);
    let hits = playback.search("cat");
    assert_eq!((hits.len(), hits[0].overwritten), (1, false));
}

#[test]
fn a_full_screen_program_is_transcribed_as_its_rows_change() {
    let draw = |load| format!("\x1b[Htop\x1b[2Hload {load}\x1b[3H");
    let mut playback =
        indexed(&cast(20, 4, &[("o", "\x1b[?1049h"), ("o", &draw(1)), ("o", &draw(1)), ("o", &draw(2))]));
    assert_eq!(transcript(&mut playback), "top\nload 1\nload 2\n");
}

#[test]
fn the_list_of_hits_is_bounded() {
    let mut playback = indexed(&cast(20, 4, &[("o", &"y\r\n".repeat(3000))]));
    assert_eq!(playback.search("y").len(), crate::message::MAX_LISTED);
}

proptest! {
    #![proptest_config(tower_rules::fixtures::seeded())]

    #[test]
    fn every_word_that_was_printed_is_found_and_its_hit_shows_it(between in vec(seeking::control(), 1..20)) {
        // Each word starts in a column from which it fits on the row.
        let words = between.iter().enumerate().map(|(n, control)| format!("\x1b[{}G<W{n}>{control}", 1 + n % 7));
        let mut playback = indexed(&cast(16, 5, &[("o", &words.collect::<String>())]));
        for word in (0..between.len()).map(|n| format!("<W{n}>")) {
            let hits = playback.search(&word);
            prop_assert!(!hits.is_empty(), "{word}");
            playback.renderer = Renderer::default();
            prop_assert!(Page::new().show(&mut playback, Place::Position(hits[0].position)).contains(&word), "{word}");
        }
    }
}
