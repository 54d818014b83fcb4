//! Checks the approver's signature that a record carries: that it holds, that it is over this record's session, and
//! that the verifier was given its key by someone other than the evidence.

use tower_rules::names;
use tower_statement::SignedStatement;

use super::{
    Check, CheckKind, Outcome, Record, TrustedApprover,
    record::{Mode, Person},
};

/// `None` for a record without a signed approval.
pub(super) fn check(record: &Record, trusted: &[TrustedApprover]) -> Option<Check> {
    let (outcome, detail) = judge(record, record.signed_approval.as_ref()?, trusted);
    Some(Check { kind: CheckKind::SignedBy, outcome, detail })
}

fn judge(record: &Record, signed: &SignedStatement, trusted: &[TrustedApprover]) -> (Outcome, String) {
    if let Err(why) = signed.verify_signature() {
        return (Outcome::Failed, why.to_string());
    }
    if let Some(what) = difference(record, signed) {
        return (Outcome::Failed, format!("the approver signed another {what} than the record states"));
    }
    if let Err(why) = signed.statement.check_time(record.started_at.millis().div_euclid(1000)) {
        return (Outcome::Failed, format!("when the session started, {why}"));
    }
    let signer = record.approval.as_ref().map_or(&record.requester, |approval| &approval.by);
    // Only the account is checked against the list. The name is the record's word.
    let (who, account, key) = (named(signer), signer.key(), &signed.passkey.public_key);
    let signed_this = |by: String| format!("{by} signed this session's target and access; the record names {who}");
    let with_key: Vec<_> = trusted.iter().filter(|one| one.public_key == *key).collect();
    if with_key.iter().any(|one| one.account.as_ref() == Some(&account)) {
        (Outcome::Passed, signed_this(format!("the passkey that a cluster lists for {account}")))
    } else if with_key.iter().any(|one| one.account.is_none()) {
        (Outcome::Passed, signed_this(format!("the given key {key}")))
    } else if with_key.is_empty() {
        (Outcome::Missing, format!("only the evidence itself says that the key which signed is that of {who}"))
    } else {
        (Outcome::Failed, format!("the record names {who}, but the passkey that signed is listed as someone else's"))
    }
}

/// Anyone may have any display name.
fn named(person: &Person) -> String {
    format!("{} ({})", person.name, person.email.as_ref().unwrap_or(&person.subject))
}

/// The first fact on which the statement and the record disagree.
fn difference(record: &Record, SignedStatement { statement, .. }: &SignedStatement) -> Option<&'static str> {
    let (target, options) = (&record.target, &record.options);
    let has_approver = record.approval.as_ref().is_some_and(|approval| approval.by.key() != record.requester.key());
    let shell_pod =
        if options.mode == Mode::Copy { names::copy(&target.pod, &record.session) } else { target.pod.clone() };
    [
        ("session", statement.session == record.session),
        ("cluster", statement.cluster == target.cluster),
        ("namespace", statement.namespace == target.namespace),
        ("app", statement.app == target.app),
        ("requester", statement.requester == record.requester.key()),
        ("kind of approval", statement.glass_broken == record.glass_broken && has_approver != record.glass_broken),
        ("mode", statement.mode == options.mode.as_str() && options.hold == (options.mode == Mode::Copy)),
        ("pod", statement.pod == target.pod && statement.pod_uid == target.pod_uid),
        ("container", statement.container == target.container),
        ("process access", statement.process_access == options.process_access),
        ("volume access", statement.volumes.is_empty() || options.volume_access),
        (
            "download option",
            statement.download == options.download && (options.download || record.downloads.is_empty()),
        ),
        (
            "debug container",
            record.debug.pod == shell_pod && record.debug.container == names::container(&record.session),
        ),
        ("debug image", statement.image == record.debug.image),
        ("length", statement.minutes == record.minutes),
    ]
    .into_iter()
    .find_map(|(what, same)| (!same).then_some(what))
}

#[cfg(test)]
mod tests {
    use tower_rules::{
        fixtures::{at, person, request, session},
        session::Approval,
        signing::{self, Signing},
        tier::Tier,
    };
    use tower_statement::fixtures::{ORIGIN, SoftPasskey};

    use super::*;
    use crate::record::Download;

    fn signed_record() -> Record {
        let mut session = session("owner", Tier::Flight, request());
        session.approval = Some(Approval { by: person("teammate"), at: at(0), note: None, keep_pod: false });
        session.signing = Some(Signing::default());
        let signed = SoftPasskey::new("teammate", ORIGIN).sign(&signing::statement(&session, at(720)).unwrap());
        session.signing = Some(Signing { signed: Some(signed), ..Signing::default() });
        let debug = names::debug_target(&session, &session.target.name);
        let mut record = Record::parse(crate::tests::record_of(session).to_json().as_bytes()).unwrap();
        (record.debug.pod, record.debug.container) = (debug.pod, debug.container);
        record
    }

    fn download() -> Download {
        let (path, sha256) = ("/tmp/heap".into(), String::new());
        Download { path, started_at: at(2), ended_at: None, bytes: 0, sha256, complete: false, problem: None }
    }

    fn key_of(name: &str, account: Option<&str>) -> TrustedApprover {
        let public_key = SoftPasskey::new(name, ORIGIN).passkey.public_key;
        TrustedApprover { public_key, account: account.map(|name| person(name).key()) }
    }

    #[test]
    fn a_key_is_trusted_only_if_it_comes_from_outside_the_evidence() {
        for (trusted, outcome) in [
            (vec![], Outcome::Missing),
            (vec![key_of("admin", None)], Outcome::Missing),
            (vec![key_of("admin", Some("teammate"))], Outcome::Missing),
            (vec![key_of("teammate", None)], Outcome::Passed),
            (vec![key_of("teammate", Some("teammate"))], Outcome::Passed),
            (vec![key_of("teammate", Some("admin"))], Outcome::Failed),
        ] {
            assert_eq!(check(&signed_record(), &trusted).unwrap().outcome, outcome, "{trusted:?}");
        }
    }

    #[test]
    fn the_listed_account_is_shown_whatever_name_the_record_gives() {
        let mut record = signed_record();
        record.approval.as_mut().unwrap().by.name = "admin".into();
        let found = check(&record, &[key_of("teammate", Some("teammate"))]).unwrap();
        let listed = format!("the passkey that a cluster lists for {} signed", person("teammate").key());
        assert!(found.detail.starts_with(&listed), "{found:?}");
    }

    #[test]
    fn a_record_that_says_more_than_was_signed_fails() {
        type Change = fn(&mut Record);
        let cases: [(Change, &str); 15] = [
            (|record| record.session = "another".into(), "another session"),
            (|record| record.target.namespace = "other".into(), "another namespace"),
            (|record| record.target.pod_uid = "other".into(), "another pod"),
            (|record| record.requester.subject = "other".into(), "another requester"),
            (|record| record.approval = None, "another kind of approval"),
            (|record| record.options.hold = false, "another mode"),
            (|record| record.options.process_access = true, "another process access"),
            (|record| record.options.download = true, "another download option"),
            (|record| record.downloads.push(download()), "another download option"),
            (|record| record.debug.pod = "other".into(), "another debug container"),
            (|record| record.debug.container = "other".into(), "another debug container"),
            (|record| record.debug.image = "other".into(), "another debug image"),
            (|record| record.minutes = 60, "another length"),
            (|record| record.started_at = at(721), "time to start has passed"),
            (|record| record.signed_approval.as_mut().unwrap().statement.user = 1, "for another statement"),
        ];
        for (change, words) in cases {
            let mut record = signed_record();
            change(&mut record);
            let found = check(&record, &[key_of("teammate", None)]).unwrap();
            assert!(found.outcome == Outcome::Failed && found.detail.contains(words), "{words}: {found:?}");
        }
    }
}
