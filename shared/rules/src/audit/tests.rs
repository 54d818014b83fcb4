use proptest::prelude::*;
use serde_json::Value;

use super::*;
use crate::fixtures::{person, seeded};

fn entries(notes: &[String]) -> Vec<Entry> {
    let mut head = Head::default();
    let link = |note: &String| {
        let entry = head.link(Draft::refusal(&person("outsider"), "see", note), Time::from_millis(1000)).unwrap();
        head = Head { seq: entry.seq, hash: entry.hash.clone() };
        entry
    };
    notes.iter().map(link).collect()
}

fn lines(entries: &[Entry]) -> Vec<String> {
    entries.iter().map(|entry| serde_json::to_string(entry).unwrap()).collect()
}

fn head_of(entry: &Entry) -> Head {
    Head { seq: entry.seq, hash: entry.hash.clone() }
}

fn verify(lines: &[String], known: &[Head]) -> Result<Head, Break> {
    let mut verifier = Verifier::new(known.to_vec());
    lines.iter().try_for_each(|line| verifier.push(line).map(drop))?;
    verifier.finish()
}

/// Logs that are already written must go on verifying. The hash is from `jq -cjS 'del(.hash)' | sha256sum`.
#[test]
fn format_1_does_not_drift() {
    let by =
        Person { issuer: "https://id.example.com".into(), subject: "1".into(), name: "Öwner".into(), email: None };
    let draft = Draft::new("session.active", Severity::Info, "a\n\"b\"").by(&by).in_app("shop").detail("k", 1);
    let entry = Head::default().link(draft, Time::from_millis(0)).unwrap();
    assert_eq!(entry.hash, "b8b1060a5a910b527e13787a6f0481c9b4901bf60b4dc42be2841e8ae349a310");
}

#[test]
fn an_added_field_or_a_later_format_is_not_accepted() {
    let line = &lines(&entries(&["a".into()]))[0];
    assert_eq!(verify(&[line.replacen('{', r#"{"approved":true,"#, 1)], &[]), Err(Break::Changed(1)));
    let later = line.replace(r#""format":1"#, r#""format":2"#);
    assert_eq!(verify(&[later], &[]), Err(Break::UnknownFormat { seq: 1, format: 2 }));
    let doubled = line.replacen('{', r#"{"summary":"other","#, 1);
    assert!(matches!(verify(&[doubled], &[]), Err(Break::Unreadable { seq: 1, .. })));
}

#[test]
fn a_head_is_read_as_it_is_written() {
    let head = head_of(&entries(&["a".into()])[0]);
    assert_eq!(head.to_string().to_uppercase().parse(), Ok(head.clone()));
    for text in ["", "1", "1:abc", &format!("-1:{}", head.hash)] {
        assert_eq!(text.parse::<Head>(), Err(BadHead));
    }
}

#[test]
fn a_caller_cannot_make_an_entry_large() {
    let long = "\0x".repeat(100_000);
    let draft = Draft::refusal(&person("outsider"), "see_app", &long).in_app(&long).detail("pod", &long);
    let entry = Head::default().link(draft, Time::default()).unwrap();
    assert_eq!(entry.app, Some("x".repeat(253)));
    assert!(serde_json::to_string(&entry).unwrap().len() < 16_000);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

    #[test]
    fn every_kind_of_tampering_is_found_where_it_happened(
        notes in prop::collection::vec(".{0,12}", 2..8),
        place in any::<prop::sample::Index>(),
    ) {
        let written = entries(&notes);
        let (log, head) = (lines(&written), head_of(written.last().unwrap()));
        let known = std::slice::from_ref(&head);
        let index = place.index(log.len() - 1);
        let seq = written[index].seq;
        prop_assert_eq!(verify(&log, known), Ok(head.clone()));

        let edits = [
            ("note", Value::from("changed afterwards")),
            ("severity", Value::from("info")),
            ("by", Value::Null),
            ("seq", Value::from(99)),
        ];
        for (field, value) in edits {
            let mut entry: Value = serde_json::from_str(&log[index]).unwrap();
            entry[field] = value;
            let mut changed = log.clone();
            changed[index] = entry.to_string();
            prop_assert_eq!(verify(&changed, &[]), Err(Break::Changed(seq)));
        }

        let mut removed = log.clone();
        removed.remove(index);
        prop_assert_eq!(verify(&removed, &[]), Err(Break::OutOfPlace { expected: seq, found: seq + 1 }));

        let mut reordered = log.clone();
        reordered.swap(index, index + 1);
        prop_assert_eq!(verify(&reordered, &[]), Err(Break::OutOfPlace { expected: seq, found: seq + 1 }));

        prop_assert_eq!(verify(&log[..=index], known), Err(Break::CutShort { last: seq, known: head.seq }));

        let mut other_notes = notes.clone();
        other_notes[index] = "changed afterwards".into();
        let rewritten = lines(&entries(&other_notes));
        prop_assert_eq!(verify(&rewritten, known), Err(Break::Rewritten(head.seq)));

        let mut replaced = log.clone();
        replaced[index] = rewritten[index].clone();
        prop_assert_eq!(verify(&replaced, &[]), Err(Break::Replaced(seq)));
    }
}
