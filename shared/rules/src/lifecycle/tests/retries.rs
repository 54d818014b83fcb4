use super::*;

/// Approved at second 0, started at 10, and cleaned up after `steps`.
fn started_and(steps: impl IntoIterator<Item = Step>) -> Session {
    let mut session = approved();
    take(&mut session, start("owner", pod("api-1"), Tier::Flight), 10);
    let clean_up = Step::CleanUp { notes: Vec::new(), done: true, critical: false, pod_left: false };
    steps.into_iter().chain([clean_up]).for_each(|step| drop(take(&mut session, step, 20)));
    session
}

fn fail() -> Step {
    Step::Finish(Ending::new(EndReason::FailedToStart, "ErrImagePull"))
}

fn try_again(failed: &mut Session, name: &str, second: u32) -> Result<Session, String> {
    let before = failed.clone();
    let outcome = retry(failed, "second".into(), &actor(name), &Times::default(), at(second));
    assert_eq!(outcome.is_err(), *failed == before);
    outcome.map(|(next, _)| next).map_err(|refusal| refusal.to_string())
}

#[test]
fn the_next_try_is_the_approved_request_as_it_was_and_there_is_one() {
    let mut failed = started_and([fail()]);
    let next = try_again(&mut failed, "owner", 30).unwrap();
    assert_eq!(next, Session { id: "second".into(), retry_of: Some(failed.id.clone()), ..approved() });
    let again = try_again(&mut failed, "owner", 31).unwrap_err();
    assert_eq!(again, "This start has been tried again already, as session second.");
}

#[test]
fn a_shell_or_someone_elses_end_spends_the_approval() {
    let end_as = |name| Step::End { by: actor(name), note: None };
    assert!(try_again(&mut started_and([end_as("owner")]), "owner", 30).is_ok());
    for steps in [
        vec![end_as("teammate")],
        vec![fail(), end_as("teammate")],
        vec![Step::Finish(Ending::new(EndReason::GrantGone, "The grant was deleted."))],
        vec![Step::Activate, end_as("owner")],
        // The status of a copy can say that its app failed to start after its shell has opened.
        vec![Step::Activate, fail()],
    ] {
        let mut spent = started_and(steps);
        assert_eq!(try_again(&mut spent, "owner", 30).unwrap_err(), "This session has ended.");
    }
}

#[test]
fn a_retry_waits_for_the_clean_up() {
    let mut failed = Session { cleanup: Default::default(), ..started_and([fail()]) };
    assert_eq!(try_again(&mut failed, "owner", 30).unwrap_err(), "Tower is still cleaning up after the failed start.");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn only_the_requester_retries_and_never_past_the_approvals_time(
        name in prop::sample::select(vec!["owner", "teammate", "admin", "outsider"]),
        second in 20u32..1200,
    ) {
        let deadline = try_again(&mut started_and([fail()]), name, second).ok().map(|next| next.deadline);
        prop_assert_eq!(deadline, (name == "owner" && second < 600).then_some(at(600)));
    }
}
