use proptest::prelude::*;

use super::{export::as_text, *};
use crate::{
    access::{self, Action},
    fixtures::{actor, person, request, seeded, session},
    person::Actor,
    request::Request,
    tier::Tier,
    time::Time,
};

fn between(from: &str, to: &str) -> Filter {
    Filter { from: Some(from.into()), to: Some(to.into()), ..Filter::default() }
}

#[test]
fn both_ends_of_a_period_are_inside_it() {
    let bounds = |filter: Filter| {
        let search = filter.search(&actor("admin")).unwrap();
        format!("{} {}", search.from, search.before.requested_at)
    };
    assert_eq!(bounds(between("2030-01-31", "2030-01-31")), "2030-01-31T00:00:00.000Z 2030-02-01T00:00:00.000Z");
    let moment = "2030-01-31T13:00:00+01:00";
    assert_eq!(bounds(between(moment, moment)), "2030-01-31T12:00:00.000Z 2030-01-31T12:00:00.001Z");
}

#[test]
fn a_cursor_never_reaches_past_the_period() {
    let before = |cursor: &str| {
        let filter = Filter { cursor: Some(cursor.into()), ..between("", "1970-01-01") };
        filter.search(&actor("admin")).unwrap().before
    };
    assert_eq!(before("5.abc"), Cursor { requested_at: Time::from_millis(5), id: "abc".into() });
    assert_eq!(before("99999999.abc").to_string(), "86400000.");
}

#[test]
fn a_bad_filter_names_its_field() {
    for (filter, start) in [
        (between("31/01/2030", ""), "from: must be a day"),
        (between("", "2030-02-30"), "to: must be a day"),
        (between("2030-01-31T12:00:00", ""), "from: must be a day"),
        (between("2030-01-31", "2030-01-30"), "to: must not be before from"),
        (Filter { limit: Some(0), ..Filter::default() }, "limit: must be 1 to 200"),
        (Filter { limit: Some(201), ..Filter::default() }, "limit: must be 1 to 200"),
        (Filter { cursor: Some("page-2".into()), ..Filter::default() }, "cursor: must be"),
        (Filter { app: Some("a\0b".into()), ..Filter::default() }, "app: must be one line"),
        (Filter { person: Some("x".repeat(321)), ..Filter::default() }, "person: must be one line"),
    ] {
        let refusal = filter.search(&actor("admin")).unwrap_err().to_string();
        assert!(refusal.starts_with(start), "{refusal}");
    }
}

#[test]
fn a_release_is_a_version_with_a_digest() {
    let sessions =
        [("1", "sha256:a"), ("1", "sha256:b"), ("2", "sha256:a"), ("1", "sha256:a")].map(|(version, digest)| {
            let mut session = session("owner", Tier::Flight, request());
            session.target.version = Some(version.into());
            session.target.containers[0].digest = Some(digest.into());
            session
        });
    let releases = Releases::from(HistoryPage { sessions: sessions.into(), next_cursor: None }).releases;
    assert_eq!(releases.iter().map(|release| release.sessions.len()).collect::<Vec<_>>(), [2, 1, 1]);
}

#[test]
fn only_signs_that_could_open_a_formula_are_marked() {
    for (value, cell) in [
        ("=1+1", "'=1+1"),
        (" \t@SUM(A1)", " \t'@SUM(A1)"),
        ("＝1", "'＝1"),
        ("steps:\n- one;\"=1", "steps:\n'- one;\"'=1"),
        ("a-b = c, owner@example.test", "a-b = c, owner@example.test"),
    ] {
        assert_eq!(as_text(value), cell);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_cell_is_a_formula_however_the_row_is_split(text in "[=+@;\"' \t\r\na1-]{0,12}") {
        let mut session = session("owner", Tier::Flight, request());
        (session.reason, session.requester.name, session.app) = (text.clone(), text.clone(), text);
        for cell in csv_cells(&session) {
            for part in cell.split([';', '\t', '\r', '\n']) {
                prop_assert!(!part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']), "{cell:?}");
            }
        }
    }

    #[test]
    fn the_search_finds_what_access_lets_a_person_see(
        (admin, auditor, fallback_reviewer, glass_broken) in any::<(bool, bool, bool, bool)>(),
        requester in "me|other",
        team in prop::option::of("one|two"),
        teams in prop::collection::vec("one|two|three", 0..3),
    ) {
        let me = Actor { teams, admin, auditor, fallback_reviewer, ..Actor::without_roles(person("me")) };
        let opened = session("admin", Tier::Flight, Request { glass_broken, ..request() });
        let session = Session { requester: person(&requester), team, ..opened };
        let found = filter::visible_to(&me).into_iter().any(|right| match right {
            None => true,
            Some(Condition::RequesterKey(key)) => session.requester.key() == key,
            Some(Condition::Team(team)) => session.team == Some(team),
            Some(other) => other == Condition::GlassBroken(session.glass_broken),
        });
        prop_assert_eq!(found, access::may(&me, &session, Action::See).is_ok());
    }
}
