use proptest::prelude::*;

use super::*;
use crate::{
    fixtures::{at, pod, request, seeded, session},
    tier::Tier,
};

fn downloading(mode: Mode, ephemeral_storage_limit: Option<u64>, configured: u64) -> Session {
    let target = PodFacts { ephemeral_storage_limit, ..pod("api-1") };
    let options = Options { mode, download: true, ..Options::default() };
    let download_limit = Some(limit(&target, &options, configured));
    Session { target, options, download_limit, ..session("owner", Tier::Ground, request()) }
}

/// The refusal's words, having checked that it changed nothing.
fn refused(session: &Session, path: &str) -> String {
    let mut tried = session.clone();
    let refusal = begin(&mut tried, path, at(1)).unwrap_err();
    assert_eq!(&tried, session);
    refusal.to_string()
}

#[test]
fn a_path_is_short_and_has_no_control_character() {
    let session = downloading(Mode::Copy, None, 100);
    assert_eq!(refused(&session, ""), "path: must be 1 to 1024 bytes");
    assert_eq!(refused(&session, &"é".repeat(513)), "path: must be 1 to 1024 bytes");
    assert_eq!(refused(&session, "/tmp/a\nb"), "path: must not hold the control character U+000A");
    assert_eq!(refused(&session, "/tmp/\u{202e}txt.exe"), "path: must not hold the control character U+202E");
}

#[test]
fn downloads_run_one_at_a_time_and_are_counted() {
    let mut session = downloading(Mode::Copy, None, 100);
    for _ in 0..MAX_PER_SESSION {
        assert_eq!(begin(&mut session, "/tmp/heap", at(1)), Ok(100));
        assert!(refused(&session, "/tmp/other").starts_with("Another download is under way."));
        assert!(finish(&mut session, 100, "ab".into(), None, at(2)).unwrap().complete);
    }
    assert!(refused(&session, "/tmp/heap").starts_with("This session has made its 100 downloads."));
}

#[test]
fn a_transfer_that_broke_off_keeps_what_had_left() {
    let mut session = downloading(Mode::Live, Some(8 << 20), DEFAULT_BYTES);
    assert_eq!(begin(&mut session, "/tmp/heap", at(1)), Ok(1 << 20));
    progress(&mut session, 1 << 20, "ab".into());
    let broken = abandon(&mut session, at(2)).unwrap();
    assert_eq!((broken.bytes, &*broken.sha256, broken.complete, broken.ended_at), (1 << 20, "ab", false, Some(at(2))));
    assert_eq!(finish(&mut session, 5, "cd".into(), None, at(3)), None);
    assert_eq!(session.downloads, [broken]);
    assert!(refused(&session, "/tmp/heap").starts_with("This session has downloaded 1024 KiB"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_run_of_downloads_fills_the_log(
        live: bool,
        storage in (1u64 << 18)..(1 << 36),
        configured in 1u64..(1 << 34),
        sizes in prop::collection::vec(0u64..(1 << 33), 0..20),
    ) {
        let mut session = downloading(if live { Mode::Live } else { Mode::Copy }, Some(storage), configured);
        let mut sent = 0;
        for size in sizes {
            let Ok(room) = begin(&mut session, "/tmp/heap", at(1)) else { break };
            prop_assert!(room <= configured);
            sent += size.min(room);
            finish(&mut session, size.min(room), String::new(), None, at(2));
        }
        let cap = log_cap(&session).unwrap();
        // Base64 and framing make three bytes of log from two of a file, at most.
        prop_assert!(sent + sent / 2 <= cap);
        prop_assert!(cap < copy_storage_limit(&session).unwrap_or(storage / 2));
    }
}
