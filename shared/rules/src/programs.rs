//! The programs that a session ran, in sum, as the audit log and the record page give them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    audit::{Draft, Entry, Severity},
    limits::MAX_TEXT_CHARS,
    session::Session,
};

/// Starts the action of each entry about programs. They tell of a recording's content, so no timeline shows them.
pub const AUDIT_AREA: &str = "programs.";
pub const RAN: &str = "programs.ran";

const MAX_NAMES: usize = 1000;
const MAX_NAME_CHARS: usize = 100;
const MAX_LINES: usize = 500;

/// `GET /api/v1/sessions/{id}/programs`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Programs {
    /// How many command lines its shells reported.
    pub commands: u64,
    /// How often each program ran, by its name.
    pub runs: BTreeMap<String, u64>,
    /// Runs of programs beyond the first 1,000 names, too many for the recording to name, or by a path such as `a/b`.
    pub unnamed: u64,
}

impl Programs {
    /// Reads back what [`Tally::audit_drafts`] wrote.
    pub fn from_audit(entries: &[Entry]) -> Self {
        let mut programs = Self::default();
        for entry in entries.iter().filter(|entry| entry.action == RAN) {
            let detail = |key| entry.details.get(key).map_or("", String::as_str);
            programs.commands = detail("commands").parse().unwrap_or(0);
            programs.unnamed = detail("unnamed").parse().unwrap_or(0);
            programs.runs.append(&mut serde_json::from_str(detail("programs")).unwrap_or_default());
        }
        programs
    }
}

/// Counts what a recording holds, in bounded memory.
#[derive(Debug, Default)]
pub struct Tally {
    programs: Programs,
    /// Each different line of a program and its arguments, in the order of their first runs, with its runs.
    lines: Vec<(String, u64)>,
}

impl Tally {
    pub fn add_command(&mut self) {
        self.programs.commands += 1;
    }

    pub fn add_runs(&mut self, name: Option<&str>, count: u64) {
        let Programs { runs, unnamed, .. } = &mut self.programs;
        let name = name.map(|name| name.chars().take(MAX_NAME_CHARS).collect::<String>());
        let total = match name.filter(|name| runs.len() < MAX_NAMES || runs.contains_key(name)) {
            Some(name) => runs.entry(name).or_default(),
            None => unnamed,
        };
        *total = total.saturating_add(count);
    }

    /// Adds the arguments of a run that [`Self::add_runs`] has counted.
    pub fn add_line(&mut self, line: String) {
        match self.lines.iter().position(|(known, _)| *known == line) {
            Some(at) => self.lines[at].1 += 1,
            None if self.lines.len() < MAX_LINES => self.lines.push((line, 1)),
            None => {}
        }
    }

    /// Auditors read the log and may not play a sensitive recording, so its arguments are never given.
    pub fn audit_drafts(&self, session: &Session, not_traced: Option<&str>, with_arguments: bool) -> Vec<Draft> {
        let Programs { commands, runs, unnamed } = &self.programs;
        let total = runs.values().fold(*unnamed, |total, count| total.saturating_add(*count));
        let lines = if with_arguments && !session.is_sensitive() { &self.lines[..] } else { &[] };
        let complete = session.recording.complete == Some(true);
        let draft = match not_traced {
            Some(why) => Draft::new(RAN, Severity::Warning, "The session's programs were not traced").note(Some(why)),
            None if !complete => {
                let summary = format!("The recording is incomplete, so more programs may have run than its {total}");
                Draft::new(RAN, Severity::Warning, summary)
            }
            None if total == 1 => Draft::new(RAN, Severity::Info, "The session ran 1 program"),
            None => Draft::new(RAN, Severity::Info, format!("The session ran {total} programs")),
        };
        let draft = (draft.on(session).detail("traced", not_traced.is_none()))
            .detail("complete", complete)
            .detail("commands", commands)
            .detail("runs", total)
            .detail("unnamed", unnamed)
            .detail("runs_with_arguments", lines.iter().map(|(_, runs)| runs).sum::<u64>());
        let arguments = lines.iter().map(|(line, runs)| {
            let draft = Draft::new("programs.arguments", Severity::Info, "The session ran a program").on(session);
            draft.detail("line", line).detail("runs", runs).detail("cut", line.chars().count() > MAX_TEXT_CHARS)
        });
        json_objects(runs).into_iter().map(|part| draft.clone().detail("programs", part)).chain(arguments).collect()
    }
}

/// The map as one or more JSON objects, each short enough for an audit entry to keep it whole.
fn json_objects(runs: &BTreeMap<String, u64>) -> Vec<String> {
    let mut parts = vec![String::new()];
    for (name, count) in runs {
        let member = format!("{}:{count}", serde_json::Value::from(name.as_str()));
        match parts.last_mut().filter(|part| part.len() + member.len() + "{,}".len() <= MAX_TEXT_CHARS) {
            Some(part) if part.is_empty() => *part = member,
            Some(part) => *part += &format!(",{member}"),
            None => parts.push(member),
        }
    }
    parts.into_iter().map(|part| format!("{{{part}}}")).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;
    use crate::{
        audit::Head,
        fixtures::{at, request, seeded, session},
        tier::Tier,
    };

    fn audited(tally: &Tally) -> Vec<Entry> {
        let drafts = tally.audit_drafts(&session("owner", Tier::Ground, request()), None, true);
        drafts.into_iter().map(|draft| Head::default().link(draft, at(0)).unwrap()).collect()
    }

    #[test]
    fn endless_programs_make_a_bounded_log_that_adds_up() {
        let mut tally = Tally::default();
        for run in 0..2000 {
            tally.add_runs(Some(&format!("p{run}")), 1);
            tally.add_line(format!("p{run} argument"));
        }
        let entries = audited(&tally);
        let Programs { runs, unnamed, .. } = Programs::from_audit(&entries);
        assert_eq!((runs.len(), unnamed, entries.len()), (1000, 1000, 5 + 500));
        assert_eq!((&*entries[0].details["runs"], &*entries[0].details["runs_with_arguments"]), ("2000", "500"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_names_come_back_from_the_log(runs in vec(("[a\"\\\\,é\\x01]{0,120}", any::<u64>()), 0..20)) {
            let mut tally = Tally::default();
            tally.add_command();
            runs.iter().for_each(|(name, count)| tally.add_runs(Some(name), *count));
            prop_assert_eq!(Programs::from_audit(&audited(&tally)), tally.programs);
        }
    }
}
