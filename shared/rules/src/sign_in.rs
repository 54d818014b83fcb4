//! What an identity provider's claims mean, and where a sign-in may return to.

use serde_json::{Map, Value};

use crate::{person::Person, refusal::Refusal};

const MAX_GROUPS: usize = 2000;
const MAX_CLAIM_BYTES: usize = 512;
const MAX_NAME_CHARS: usize = 100;
const MAX_PATH_BYTES: usize = 2000;
/// The standard's, and Entra's.
const VERIFIED_CLAIMS: [&str; 2] = ["email_verified", "xms_edov"];

/// The person and their groups, from claims that have been verified.
pub fn read_claims(claims: &Map<String, Value>, groups_claim: &str) -> Result<(Person, Vec<String>), Refusal> {
    let plain = |text: &&str| !text.is_empty() && text.len() <= MAX_CLAIM_BYTES && !text.contains(char::is_control);
    let text = |name: &str| claims.get(name).and_then(Value::as_str).filter(plain);
    let required = |name| text(name).ok_or_else(|| Refusal::forbidden(format!("The token has no usable `{name}`.")));
    let (issuer, subject) = (required("iss")?, required("sub")?);
    let verified = VERIFIED_CLAIMS.iter().any(|name| claims.get(*name).is_some_and(is_true));
    let name = ["name", "preferred_username", "email"].into_iter().find_map(text).unwrap_or(subject);
    let person = Person {
        issuer: issuer.to_owned(),
        subject: subject.to_owned(),
        name: name.chars().take(MAX_NAME_CHARS).collect(),
        email: text("email").filter(|_| verified).map(str::to_owned),
    };
    let left_out = claims.get("_claim_names").is_some_and(|names| names.get(groups_claim).is_some())
        || claims.contains_key("hasgroups");
    let groups = match claims.get(groups_claim) {
        Some(Value::String(group)) => vec![group.clone()],
        Some(Value::Array(groups)) if groups.len() <= MAX_GROUPS => {
            groups.iter().filter_map(Value::as_str).filter(plain).map(str::to_owned).collect()
        }
        None | Some(Value::Null) if left_out => {
            return Err(Refusal::forbidden(
                "You are in too many groups, so the identity provider left them out of the token. \
                 Ask its admin to send only the groups assigned to Tower, or to use app roles.",
            ));
        }
        None | Some(Value::Null) => Vec::new(),
        Some(_) => {
            let why = format!("The claim `{groups_claim}` must be a string or a list of at most {MAX_GROUPS}.");
            return Err(Refusal::forbidden(why));
        }
    };
    Ok((person, groups))
}

/// Cognito says it with `"true"`, and Entra with `"1"`.
fn is_true(claim: &Value) -> bool {
    *claim == true || *claim == 1 || claim.as_str().is_some_and(|text| text == "1" || text.eq_ignore_ascii_case("true"))
}

/// Whether the claims say, one way or the other, if their address is verified. Okta says it only in userinfo.
pub fn states_verification(claims: &Map<String, Value>) -> bool {
    VERIFIED_CLAIMS.iter().any(|name| claims.contains_key(*name))
}

/// Adds from userinfo what the token left out.
pub fn fill_in(claims: &mut Map<String, Value>, mut userinfo: Map<String, Value>) {
    // Each source vouches only for an address that it gives itself.
    if claims.get("email") != userinfo.get("email") {
        let other = if claims.contains_key("email") { &mut userinfo } else { &mut *claims };
        other.retain(|name, _| !VERIFIED_CLAIMS.contains(&name.as_str()));
    }
    for (name, value) in userinfo {
        claims.entry(name).or_insert(value);
    }
}

/// `wanted` if it is a path on this site, else `/`. Browsers read `//host` and `/\host` as other sites.
pub fn local_path(wanted: &str) -> String {
    let local = wanted.starts_with('/')
        && !wanted.starts_with("//")
        && wanted.len() <= MAX_PATH_BYTES
        && !wanted.contains(|c: char| c == '\\' || c.is_control());
    if !local {
        return "/".into();
    }
    let escaped = |byte: u8| if byte.is_ascii_graphic() { char::from(byte).into() } else { format!("%{byte:02X}") };
    wanted.bytes().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(more: Value) -> Result<(Person, Vec<String>), Refusal> {
        let mut claims = more.as_object().unwrap().clone();
        claims.extend([("iss".into(), json!("https://id.example.test")), ("sub".into(), json!("42"))]);
        read_claims(&claims, "groups")
    }

    #[test]
    fn groups_are_a_list_one_string_or_absent() {
        assert_eq!(read(json!({"groups": ["a", "b"]})).unwrap().1, ["a", "b"]);
        assert_eq!(read(json!({"groups": "a, b"})).unwrap().1, ["a, b"]);
        assert!(read(json!({})).unwrap().1.is_empty());
        assert!(read(json!({"groups": 7})).unwrap_err().to_string().contains("`groups` must be"));
    }

    #[test]
    fn groups_that_were_left_out_are_explained() {
        for overage in [json!({"_claim_names": {"groups": "src1"}}), json!({"hasgroups": true})] {
            assert!(read(overage).unwrap_err().to_string().starts_with("You are in too many groups"));
        }
    }

    #[test]
    fn only_a_verified_address_counts() {
        let email = |verified| read(json!({"email": "a@example.test", "email_verified": verified})).unwrap().0.email;
        assert_eq!(email(json!(true)).as_deref(), Some("a@example.test"));
        assert_eq!((email(json!(false)), email(json!("false")), email(Value::Null)), (None, None, None));
        assert!([json!("true"), json!("True"), json!("1"), json!(1)].into_iter().all(|yes| email(yes).is_some()));
        assert!([json!("0"), json!(0), json!("")].into_iter().all(|no| email(no).is_none()));
    }

    #[test]
    fn userinfo_does_not_verify_another_address() {
        let mut claims = json!({"email": "a@example.test"}).as_object().unwrap().clone();
        let userinfo = json!({"email": "b@example.test", "email_verified": true, "groups": ["g"]});
        fill_in(&mut claims, userinfo.as_object().unwrap().clone());
        assert_eq!(Value::Object(claims), json!({"email": "a@example.test", "groups": ["g"]}));
    }

    #[test]
    fn neither_the_token_nor_userinfo_verifies_the_others_address() {
        let email = |token: Value, userinfo: Value| {
            let mut claims = token.as_object().unwrap().clone();
            fill_in(&mut claims, userinfo.as_object().unwrap().clone());
            read(claims.into()).unwrap().0.email
        };
        for flag in VERIFIED_CLAIMS {
            assert_eq!(email(json!({"email": "a@example.test"}), json!({"email": "b@example.test", flag: true})), None);
            assert_eq!(email(json!({flag: true}), json!({"email": "b@example.test"})), None);
            assert!(email(json!({}), json!({"email": "b@example.test", flag: true})).is_some());
            assert!(
                email(json!({"email": "a@example.test"}), json!({"email": "a@example.test", flag: true})).is_some()
            );
        }
    }

    #[test]
    fn a_sign_in_returns_to_this_site_only() {
        assert_eq!(local_path("/history?app=é x#top"), "/history?app=%C3%A9%20x#top");
        for foreign in ["", "https://other.test", "//other.test", "/\\other.test", "/\t/other.test"] {
            assert_eq!(local_path(foreign), "/");
        }
    }
}
