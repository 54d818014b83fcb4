//! What the API and the screens say about passkeys: whose are listed, and the lines that list a new one.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::{
    api::Environment,
    approvers::{ALL_APPS, Approver, SignedApprovals},
    person::Person,
    refusal::Refusal,
    signing::Signing,
};

/// `GET /api/v1/me/passkeys`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct OwnPasskeys {
    pub listed: Vec<ListedPasskey>,
    /// Every environment whose approvals are signed.
    pub environments: Vec<Environment>,
    /// The clusters whose list could not be read.
    pub unread: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ListedPasskey {
    pub cluster: String,
    pub approver: Approver,
}

/// The passkeys that are listed for an environment whose approvals are signed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Signers {
    pub approvers: Vec<Approver>,
}

/// The answer to `POST /api/v1/reservations`: what the statement of broken glass needs before its session exists.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Reservation {
    /// The id that the session will have.
    pub id: String,
    pub signing: Signing,
}

impl Signers {
    /// `None` where approvals are not signed.
    pub fn of(list: &SignedApprovals, namespace: &str, app: &str) -> Option<Self> {
        list.is_signed(namespace).then(|| Self { approvers: list.approvers_of(app).cloned().collect() })
    }

    /// The names of the people who can sign a request of `requester`'s, sorted.
    pub fn names_for(&self, requester: &Person) -> Vec<String> {
        let email = requester.email_key();
        let others =
            self.approvers.iter().filter(|one| !one.belongs_to(requester) && Some(&one.email) != email.as_ref());
        let mut names: Vec<_> = people(others).into_iter().map(|one| one.name.clone()).collect();
        names.sort();
        names
    }
}

/// One entry for each person. Two passkeys of one account, or two accounts with one address, are one person.
pub(crate) fn people<'a>(approvers: impl Iterator<Item = &'a Approver>) -> Vec<&'a Approver> {
    let (mut accounts, mut emails) = (HashSet::new(), HashSet::new());
    approvers
        .filter(|one| accounts.insert(&one.account) & (one.email.is_empty() || emails.insert(&one.email)))
        .collect()
}

/// The apps in a text that a person has typed, between commas or spaces.
pub fn apps_in(text: &str) -> Result<Vec<String>, Refusal> {
    // An app's name is the value of a label.
    let is_name = |name: &str| name.len() <= 63 && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let apps: Vec<_> = text.split(|c: char| c == ',' || c.is_whitespace()).filter(|name| !name.is_empty()).collect();
    match apps.iter().find(|&&app| app != ALL_APPS && !is_name(app)) {
        Some(_) => Err(Refusal::invalid("apps", "a name has at most 63 letters, digits, '-', '_' or '.'")),
        None if apps.is_empty() => Err(Refusal::invalid("apps", "name at least one, or * for all")),
        None => Ok(apps.into_iter().map(str::to_owned).collect()),
    }
}

/// One item of `signedApprovals.approvers` in the policies chart's values.
pub fn chart_lines(approver: &Approver) -> String {
    let Approver { name, account, email, credential_id, public_key, origin, apps, break_glass } = approver;
    let apps: Vec<_> = apps.iter().map(|app| quoted(app)).collect();
    let lines = [
        Some(format!("- name: {}", quoted(name))),
        Some(format!("  account: {}", quoted(account))),
        (!email.is_empty()).then(|| format!("  email: {}", quoted(email))),
        Some(format!("  credentialId: {}", quoted(credential_id))),
        Some(format!("  publicKey: {}", quoted(public_key))),
        Some(format!("  origin: {}", quoted(origin))),
        Some(format!("  apps: [{}]", apps.join(", "))),
        Some(format!("  breakGlass: {break_glass}")),
    ];
    lines.into_iter().flatten().map(|line| line + "\n").collect()
}

/// A string that means the same in YAML and in JSON. Anyone may have any display name, and YAML knows more line breaks.
fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => format!("\\u{:04x}", c as u32),
        _ if crate::request::is_control(c) => format!("\\u{:04x}", c as u32),
        _ => c.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;
    use tower_statement::fixtures::{ORIGIN, SoftPasskey};

    use super::*;
    use crate::fixtures::{person, seeded};

    /// Listed for `shop`.
    pub fn approver(name: &str) -> Approver {
        Approver {
            name: name.into(),
            account: person(name).key(),
            email: person(name).email_key().unwrap(),
            credential_id: "AQID".into(),
            public_key: SoftPasskey::new(name, ORIGIN).passkey.public_key,
            origin: ORIGIN.into(),
            apps: vec!["shop".into()],
            break_glass: name == "admin",
        }
    }

    #[test]
    fn each_other_person_is_named_once() {
        let second_key = Approver { public_key: "other".into(), ..approver("teammate") };
        let own_alias = Approver { email: approver("owner").email, ..approver("alias") };
        let approvers = vec![approver("teammate"), second_key, approver("owner"), own_alias, approver("admin")];
        assert_eq!(Signers { approvers }.names_for(&person("owner")), ["admin", "teammate"]);
    }

    #[test]
    fn apps_are_read_as_people_type_them() {
        assert_eq!(apps_in(" ledger,shop , *,").unwrap(), ["ledger", "shop", "*"]);
        assert_eq!(apps_in(" , ").unwrap_err().to_string(), "apps: name at least one, or * for all");
        assert!(apps_in("ledger*").is_err() && apps_in(&"a".repeat(64)).is_err());
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_name_stays_one_value_on_one_line(name in "(\"|\\\\|\n|\u{85}|\u{2028}|\u{202e}|: |#|é|\\PC){0,8}") {
            let lines = chart_lines(&Approver { name: name.clone(), ..approver("owner") });
            let lines: Vec<_> = lines.split_terminator(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']).collect();
            prop_assert_eq!(lines.len(), 8);
            prop_assert_eq!(serde_json::from_str::<String>(lines[0].strip_prefix("- name: ").unwrap()).unwrap(), name);
        }
    }
}
