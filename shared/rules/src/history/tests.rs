use proptest::prelude::*;

use super::{export::as_text, *};
use crate::{
    access::{self, Action},
    fixtures::{actor, at, person, request, seeded, session},
    person::Actor,
    request::Request,
    session::{Approval, Restriction, Review, ReviewOutcome, Verdict},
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
    fn a_search_finds_what_a_person_may_see_and_of_commands_what_they_may_play(
        (admin, auditor, fallback_reviewer) in (prop::bool::weighted(0.2), prop::bool::weighted(0.2), any::<bool>()),
        (due, volume_access, restricted, sealed) in any::<(bool, bool, bool, bool)>(),
        (requester, approver, reviewer) in ("me|other", prop::option::of("me|other"), prop::option::of("me|other")),
        owners in prop::collection::vec("one|two|three", 0..3),
        teams in prop::collection::vec("one|two|three", 0..3),
    ) {
        let me = Actor { teams, admin, auditor, fallback_reviewer, ..actor("me") };
        let mut session = session("admin", Tier::Flight, Request { volume_access, ..request() });
        (session.requester, session.team) = (person(&requester), owners.first().cloned());
        session.co_owners = owners.into_iter().skip(1).collect();
        session.approval = approver.map(|name| Approval { by: person(&name), at: at(1), note: None, keep_pod: false });
        let outcome = reviewer
            .map(|name| ReviewOutcome { by: person(&name), at: at(2), verdict: Verdict::Justified, note: "Fine".into() });
        session.review = (due || outcome.is_some()).then(|| Review { outcome, voluntary: !due, ..Review::default() });
        session.restriction = restricted.then(|| Restriction { by: person("admin"), at: at(3), reason: "A key".into() });
        session.recording.sha256 = sealed.then(String::new);

        let finds = |command: Option<&str>| {
            let search = Filter { command: command.map(String::from), ..Filter::default() }.search(&me).unwrap();
            meets(&session, &Condition::AnyOf(search.alternatives))
        };
        let may = |action| access::may(&me, &session, action).is_ok();
        prop_assert_eq!(finds(None), may(Action::See));
        prop_assert_eq!(finds(Some("psql")), may(Action::See) && may(Action::Play) && sealed);
    }
}

/// What the database is to make of the conditions that carry a right.
fn meets(session: &Session, condition: &Condition) -> bool {
    let required = session.required_review();
    match condition {
        Condition::AnyOf(alternatives) => alternatives.iter().any(|all| all.iter().all(|one| meets(session, one))),
        Condition::Team(team) => session.team.as_ref() == Some(team),
        Condition::CoOwner(team) => session.co_owners.contains(team),
        Condition::RequesterKey(key) => session.requester.key() == *key,
        Condition::RequesterOtherThan(person) => person.is_someone_else_than(&session.requester),
        Condition::ApproverKey(key) => session.approver().is_some_and(|approver| approver.key() == *key),
        Condition::ReviewerKey(key) => {
            required.and_then(|review| review.outcome.as_ref()).is_some_and(|outcome| outcome.by.key() == *key)
        }
        Condition::ReviewRequired => required.is_some(),
        Condition::ReviewDue => session.is_review_due(),
        Condition::Sealed { sensitive } => session.recording.sha256.is_some() && session.is_sensitive() == *sensitive,
        Condition::Ran(_) => true,
        other => panic!("no right needs {other:?}"),
    }
}

#[test]
fn a_search_of_commands_does_not_repeat_its_rule_for_each_of_many_teams() {
    let me = Actor { teams: (0..300).map(|number| format!("team-{number}")).collect(), ..actor("me") };
    let search = Filter { command: Some("psql".into()), ..Filter::default() }.search(&me).unwrap();
    assert_eq!(search.alternatives.len(), 1);
    let mut session = session("owner", Tier::Flight, request());
    session.recording.sha256 = Some(String::new());
    let any = Condition::AnyOf(search.alternatives);
    assert!(!meets(&session, &any));
    session.team = Some("team-299".into());
    assert!(meets(&session, &any));
}

#[test]
fn a_hit_shortens_a_long_line_around_its_match_and_says_when_there_are_more() {
    let command = |text: String| tower_wire::Trace::Command { id: 1, shell: 1, text, cut: false };
    let mut batcher = Batcher::default();
    for millis in 0..6 {
        assert_eq!(batcher.push(millis, command(format!("{} PSQL {}", "é".repeat(99), "ü".repeat(999)))), None);
    }
    let Hits { lines, more } = batcher.finish().unwrap().hits(&Phrase::new("psql").unwrap());
    let (before, after) = (format!("…{} ", "é".repeat(59)), format!(" {}…", "ü".repeat(159)));
    assert_eq!(lines[4], Hit { millis: 4, program: false, before, matched: "PSQL".into(), after });
    assert_eq!((lines.len(), more), (5, true));
}
