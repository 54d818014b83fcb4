//! Whether ended sessions get their recordings sealed.

use super::{Diagnosis, some_of};
use crate::{session::Session, time::Time};

/// Longer than the largest recording takes. A database that refuses writes cannot note a seal's problem, only this shows it.
const LATE_AFTER_SECONDS: u32 = 5 * 60;

pub fn diagnose(in_progress: &[Session], now: Time) -> Diagnosis {
    let unsealed = |session: &&Session| session.started_at.is_some() && session.recording.sha256.is_none();
    let stuck = in_progress.iter().filter(unsealed).filter_map(|session| {
        let late = now >= session.ended_at?.plus_seconds(LATE_AFTER_SECONDS);
        let problem = session.recording.problem.as_deref().or(late.then_some("No cause could be noted."))?;
        Some(format!("{} ({problem})", session.id))
    });
    match stuck.collect::<Vec<_>>() {
        stuck if stuck.is_empty() => Diagnosis::ok("No recording is waiting to be sealed after a failure."),
        stuck => Diagnosis::warning(
            format!("These sessions have ended, and their recordings are not sealed: {}.", some_of(&stuck)),
            "Mend what the cause or the gateway's log names. Tower tries again within an hour, and when it restarts.",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        fixtures::{at, request, session},
        health::Level,
        tier::Tier,
    };

    #[test]
    fn a_seal_that_has_failed_or_is_late_is_a_warning_that_names_its_session() {
        let mut ended = [session("owner", Tier::Ground, request())];
        (ended[0].started_at, ended[0].ended_at) = (Some(at(0)), Some(at(10)));
        assert_eq!(diagnose(&ended, at(309)).level, Level::Ok);
        assert_eq!(diagnose(&ended, at(310)).level, Level::Warning);
        ended[0].recording.problem = Some("Segment 2 was changed.".into());
        assert!(diagnose(&ended, at(11)).detail.contains("abcdefghijkl (Segment 2 was changed.)"));
        ended[0].recording.sha256 = Some("0".into());
        assert_eq!(diagnose(&ended, at(310)).level, Level::Ok);
    }
}
