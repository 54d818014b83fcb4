use tower_evidence::cast::trace::{Program, Trace};

use super::*;
use crate::message::{Counts, Source};

type Event = (&'static str, String);

fn event(trace: Trace) -> Event {
    ("t", serde_json::to_string(&trace).unwrap())
}

fn start(untraced: Option<&str>) -> Event {
    event(Trace::Start { version: 1, untraced: untraced.map(str::to_owned) })
}

fn command(id: u32, text: &str) -> Event {
    event(Trace::Command { id, shell: 7, text: text.into(), cut: false })
}

fn finished(command: u32, status: u8) -> Event {
    event(Trace::Finished { command, status })
}

fn program(command: Option<u32>, line: &str) -> Event {
    let args: Vec<_> = line.split(' ').map(str::to_owned).collect();
    event(Trace::Program(Program { command, pid: 9, path: format!("/bin/{}", args[0]), args, cut: false }))
}

/// A line that is typed after a prompt, and echoed.
fn typed(prompt: &str, line: &str) -> Vec<Event> {
    vec![("o", prompt.into()), ("i", format!("{line}\r")), ("o", format!("{line}\r\n"))]
}

fn traced(events: &[Vec<Event>]) -> String {
    let events: Vec<_> = events.iter().flatten().map(|(code, data)| (*code, &**data)).collect();
    cast(60, 5, &events)
}

/// Each entry with its status, and its programs with a "!" where no command names them.
fn describe(outline: &[Item]) -> Vec<String> {
    let describe = |Item { source, text, status, programs, .. }: &Item| {
        let programs = programs.iter().map(|run| format!(" [{}{}]", if run.unnamed { "!" } else { "" }, run.line));
        format!("{source:?} {text} {status:?}{}", programs.collect::<String>())
    };
    outline.iter().map(describe).collect()
}

fn session() -> String {
    let hidden = "echo cHNxbA== | base64 -d | sh";
    traced(&[
        vec![start(None)],
        typed("~ $ ", hidden),
        vec![command(1, hidden), program(Some(1), "base64 -d"), program(Some(1), "sh"), finished(1, 0)],
        typed("~ $ ", "sqlite3"),
        vec![command(2, "sqlite3"), program(Some(2), "sqlite3"), program(Some(1), "psql -c drop")],
        typed("sqlite> ", "select 1;"),
        vec![program(None, "crond"), finished(2, 3), command(3, "in a \x1b[8mpane"), finished(99, 1)],
    ])
}

#[test]
fn each_command_has_its_status_and_its_programs_and_hidden_ones_are_marked() {
    let progress = indexed(&session()).progress();
    assert_eq!(
        describe(&progress.outline),
        [
            "Shell echo cHNxbA== | base64 -d | sh Some(0) [base64 -d] [sh] [!psql -c drop]",
            "Shell sqlite3 Some(3) [sqlite3]",
            "Screen select 1; None",
            "NoCommand Programs of no known command None [!crond]",
            r"Shell in a \x1b[8mpane None",
        ]
    );
    assert_eq!(progress.caveats, [""; 0]);
}

#[test]
fn a_reported_command_accounts_for_its_own_echo_and_for_no_other_line() {
    for (first, inner) in [("ls", "delete from emails;"), (":", "drop table a;"), ("id", "id")] {
        let reported = |id, text| vec![command(id, text)];
        let events = [
            vec![start(None)],
            typed("~ $ ", first),
            reported(1, first),
            typed("~ $ ", "for a in b"),
            typed("> ", "do sh; done"),
            reported(2, "for a in b; do sh; done"),
            typed("db=> ", inner),
        ];
        // All within a moment, as in a paste.
        let lines = events.iter().flatten().map(|(code, data)| serde_json::json!([1, code, data]).to_string() + "\n");
        let listed = outline(&mut indexed(&(cast(60, 5, &[]) + &lines.collect::<String>())));
        assert_eq!(listed, [first, "for a in b; do sh; done", inner]);
    }
}

#[test]
fn an_outline_that_is_sent_in_parts_ends_up_the_same() {
    let (mut playback, mut outline) = (Playback::new(0), Vec::new());
    let mut follow = |playback: &mut Playback| {
        playback.index(u64::MAX);
        let progress = playback.progress();
        outline.truncate(progress.outline_kept as usize);
        outline.extend(progress.outline);
    };
    for line in session().split_inclusive('\n') {
        playback.push(line.as_bytes()).unwrap();
        follow(&mut playback);
    }
    playback.finish().unwrap();
    follow(&mut playback);
    assert_eq!(outline, indexed(&session()).progress().outline);
}

#[test]
fn a_program_is_found_by_a_search_and_by_its_time() {
    let mut playback = indexed(&session());
    playback.progress();
    let hits = playback.search("PSQL -c");
    assert_eq!((hits.len(), hits[0].program, hits[0].time), (1, true, 14_000));
    assert_eq!(playback.show(Place::Position(hits[0].position)).unwrap().time, 14_000);
    assert_eq!(playback.programs_at(14_001).map(|page| (page.entry, page.programs.len())), Some((0, 3)));
    assert_eq!(playback.programs_at(14_002), None);
}

#[test]
fn with_a_shell_that_reports_nothing_programs_go_under_the_guesses() {
    let events = [vec![start(None)], typed("/ # ", "sh x.sh"), vec![program(None, "sh x.sh"), program(None, "rm a")]];
    let progress = indexed(&traced(&events)).progress();
    assert_eq!(describe(&progress.outline), ["Screen sh x.sh None [sh x.sh] [!rm a]"]);
    assert_eq!(progress.caveats, ["The commands are guessed from the screen, since the shell did not report them."]);
}

#[test]
fn it_says_when_programs_were_not_traced_or_text_was_cut() {
    let cut = event(Trace::Command { id: 1, shell: 7, text: "echo".into(), cut: true });
    let progress = indexed(&traced(&[vec![start(Some("the runtime refused")), cut]])).progress();
    assert_eq!(progress.caveats, ["Programs were not traced: the runtime refused"]);
    assert_eq!(progress.outline[0].text, "echo…");
}

#[test]
fn one_program_shows_among_a_hundred_thousand_and_all_can_be_paged_through() {
    let mut programs = vec![program(Some(1), "true"); 100_000];
    programs[54_321] = program(Some(1), "psql");
    let omitted = |count| event(Trace::Omitted { command: Some(1), path: Some("/bin/true".into()), count });
    let mut playback =
        indexed(&traced(&[vec![start(None), command(1, "xargs true")], programs, vec![omitted(5), omitted(7)]]));
    let outline = playback.progress().outline;
    assert_eq!(describe(&outline), ["Shell xargs true None [true] [!psql] [true]"]);
    assert_eq!(outline[0].programs[2].omitted, 12);
    assert_eq!(outline[0].counts, Counts { ran: 100_012, unnamed: 1, omitted: 12, rows: 100_001 });

    let page = playback.programs_at(outline[0].programs[1].time).unwrap();
    assert_eq!((page.page, page.programs.len(), &*page.programs[21].line), (543, 100, "psql"));
    assert_eq!(playback.programs(0, 1000).unwrap().programs.len(), 1);
    assert_eq!(playback.programs(0, u32::MAX).unwrap().programs, []);
    assert_eq!(playback.programs(1, 0), None);
}

#[test]
fn an_outline_that_is_too_long_says_so_and_the_search_goes_on() {
    let commands = (1..=2500).flat_map(|id| [command(id, "id"), program(Some(id), &format!("id u{id}"))]).collect();
    let mut playback = indexed(&traced(&[vec![start(None)], commands]));
    let progress = playback.progress();
    assert!(progress.outline.len() == MAX_LISTED && progress.outline.iter().all(|item| item.source == Source::Shell));
    assert_eq!(progress.limits, ["The outline lists only the first 2000 commands. Search finds the rest."]);
    assert_eq!(playback.search("id u2500").len(), 1);
}
