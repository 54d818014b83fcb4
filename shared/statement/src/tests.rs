use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::{
    MAX_SECONDS_TO_START, ParseError, SignedStatement, Statement, StatementVolume, VerifyError,
    fixtures::{ORIGIN, SoftPasskey, statement},
};

const NOW: i64 = 1_800_000_000;

fn approver() -> SoftPasskey {
    SoftPasskey::new("approver", ORIGIN)
}

fn signed() -> SignedStatement {
    approver().sign(&statement(NOW))
}

/// Texts that are mostly made of what has a meaning in an argument.
fn text() -> impl Strategy<Value = String> {
    "(%|%25|%24|%0A|\\$|\\$\\(A\\)|\n|=|--copy=|é|a){0,5}"
}

fn any_statement() -> impl Strategy<Value = Statement> {
    let volume = ("[a-z]{1,3}", text()).prop_map(|(name, source)| StatementVolume { name, source });
    let lists = (prop::collection::vec(volume, 0..3), prop::collection::vec(text(), 0..3));
    (text(), text(), any::<bool>(), any::<i64>(), lists).prop_map(
        |(requester, requester_email, glass_broken, start_by, (volumes, copy))| Statement {
            requester,
            requester_email,
            glass_broken,
            volumes,
            copy,
            ..statement(start_by)
        },
    )
}

/// Released supervisors and stored evidence depend on these very bytes.
#[test]
fn version_1_has_this_text() {
    let statement = Statement { requester: "https://idp.example#100%$(A)".into(), ..statement(NOW) };
    let expected = format!(
        "--statement=1\n--cluster=prod\n--namespace=ledger-prod\n--app=ledger\n--session=abcdefghijkl\n\
         --requester=https://idp.example#100%25%24(A)\n--requester-email=owner@example.test\n--glass-broken=false\n\
         --mode=copy\n--pod=api-0\n--pod-uid=5f0c\n--container=app\n--process-access=false\n--download=false\n\
         --user=65532\n--group=65532\n--service-account=api\n--image=debug@sha256:01\n--minutes=15\n\
         --gateway-key={}\n--start-by=1800000000\n--volume=db=secret:db\n\
         --copy=name=api-0-debug-abcdefghijkl\n--copy=dns-policy=ClusterFirst\n",
        "ab".repeat(32)
    );
    assert_eq!(statement.text(), expected);
}

#[test]
fn a_signature_holds_only_in_its_time() {
    let signed = signed();
    assert_eq!(signed.verify(NOW), Ok(()));
    assert_eq!(signed.verify(NOW - MAX_SECONDS_TO_START), Ok(()));
    assert_eq!(signed.verify(NOW + 1), Err(VerifyError::Expired));
    assert_eq!(signed.verify(NOW - MAX_SECONDS_TO_START - 1), Err(VerifyError::TooEarly));
    assert_eq!(statement(i64::MAX).check_time(i64::MIN), Err(VerifyError::TooEarly));
}

#[test]
fn each_part_of_the_assertion_is_checked() {
    type Change = fn(&mut Value, &mut Vec<u8>);
    let cases: [(Change, _); 11] = [
        (|client, _| client["other_keys_can_be_added_here"] = json!("by Chromium"), Ok(())),
        (|_, authenticator| authenticator[32] |= 0b1_1000, Ok(())),
        (|client, _| client["type"] = json!("webauthn.create"), Err(VerifyError::Type)),
        (|client, _| client["challenge"] = json!("AAAA"), Err(VerifyError::Challenge)),
        (|client, _| client["origin"] = json!("https://other.tower.example"), Err(VerifyError::Origin)),
        (|client, _| client["crossOrigin"] = json!(true), Err(VerifyError::Origin)),
        (|client, _| *client = json!({}), Err(VerifyError::Malformed("client data"))),
        (|_, authenticator| authenticator[0] ^= 1, Err(VerifyError::RelyingParty)),
        (|_, authenticator| authenticator[32] = 0b001, Err(VerifyError::UserNotVerified)),
        (|_, authenticator| authenticator[32] = 0b100, Err(VerifyError::UserNotVerified)),
        (|_, authenticator| authenticator.truncate(36), Err(VerifyError::Malformed("authenticator data"))),
    ];
    for (at, (change, expected)) in cases.into_iter().enumerate() {
        assert_eq!(approver().sign_with(&statement(NOW), change).verify(NOW), expected, "case {at}");
    }
}

#[test]
fn another_key_or_none_is_refused() {
    let mut signed = SignedStatement { passkey: SoftPasskey::new("other", ORIGIN).passkey, ..signed() };
    assert_eq!(signed.verify(NOW), Err(VerifyError::Signature));
    signed.passkey.public_key = "AAAA".into();
    assert_eq!(signed.verify(NOW), Err(VerifyError::Key));
}

#[test]
fn the_relying_party_is_the_origins_host() {
    assert_eq!(approver().passkey.relying_party(), "tower.example");
    assert_eq!(SoftPasskey::new("approver", "http://localhost:8080").passkey.relying_party(), "localhost");
}

#[test]
fn a_change_to_any_argument_is_refused() {
    let args = signed().to_args();
    for at in 0..args.len() {
        let mut changed = args.clone();
        changed[at] = match args[at].strip_suffix("=false") {
            Some(name) => format!("{name}=true"),
            None => format!("{}1", args[at]),
        };
        let accepted = SignedStatement::from_args(&changed).is_ok_and(|(signed, _)| signed.verify_signature().is_ok());
        assert!(!accepted, "{}", changed[at]);
    }
}

#[test]
fn a_second_spelling_and_a_later_version_are_refused() {
    for (at, arg, error) in [
        (0, "--statement=2", ParseError::Version(2)),
        (5, "--requester=%41", ParseError::Invalid("requester")),
        (5, "--requester=$(A)", ParseError::Invalid("requester")),
        (14, "--user=+65532", ParseError::Invalid("user")),
        (14, "--group=65532", ParseError::Missing("user")),
    ] {
        let mut args = signed().to_args();
        args[at] = arg.into();
        assert_eq!(SignedStatement::from_args(&args), Err(error));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

    /// So two statements never share a text.
    #[test]
    fn a_statement_is_read_back_from_its_text(statement in any_statement()) {
        prop_assert!(!statement.text().contains('$'));
        let whole = SignedStatement { statement, ..signed() };
        let mut args: Vec<_> = whole.statement.text().lines().map(str::to_owned).collect();
        args.extend(whole.to_args().split_off(whole.statement.to_args().len()));
        args.push("--deadline=1".into());
        prop_assert_eq!(SignedStatement::from_args(&args), Ok((whole, vec!["--deadline=1".to_owned()])));
    }

    #[test]
    fn an_argument_that_is_repeated_or_moved_is_refused(from in 0..29usize, to in 0..28usize, repeat: bool) {
        let honest = signed().to_args();
        let mut args = honest.clone();
        let arg = if repeat { args[from].clone() } else { args.remove(from) };
        args.insert(to, arg);
        let accepted = SignedStatement::from_args(&args).is_ok_and(|(signed, _)| signed.verify(NOW).is_ok());
        prop_assert_eq!(accepted, args == honest);
    }
}
