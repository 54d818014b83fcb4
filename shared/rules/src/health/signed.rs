//! Judges a cluster's list of signed namespaces and their approvers.

use std::collections::BTreeSet;

use super::{Diagnosis, quoted, some_of};
use crate::{
    api::Environment,
    approvers::{Approver, SignedApprovals},
    passkeys::people,
    tier::Tier,
};

pub struct Facts<'a> {
    pub list: &'a SignedApprovals,
    /// The cluster's name in the gateway's config.
    pub cluster: &'a str,
    pub environments: &'a [Environment],
    /// The origin of the gateway's `public_url`.
    pub origin: &'a str,
    pub has_valid_key: fn(&Approver) -> bool,
}

/// Each check's name and result. A cluster with no signed namespace has none.
pub fn diagnose(facts: &Facts) -> Vec<(&'static str, Diagnosis)> {
    if facts.list.namespaces.is_empty() {
        return Vec::new();
    }
    let (signed, unsigned): (Vec<_>, Vec<_>) =
        facts.environments.iter().partition(|environment| facts.list.is_signed(&environment.namespace));
    vec![
        ("Signed approvals", namespaces(facts, &signed)),
        ("Passkeys", passkeys(facts)),
        ("Approvers", approvers(facts, &signed)),
        ("Unsigned namespaces", way_round(&unsigned)),
    ]
}

fn names<'a>(environments: impl IntoIterator<Item = &'a &'a Environment>) -> Vec<String> {
    environments.into_iter().map(|environment| environment.namespace.clone()).collect()
}

fn namespaces(Facts { list, cluster, .. }: &Facts, signed: &[&Environment]) -> Diagnosis {
    let (found, on_ground) = (names(signed), names(signed.iter().filter(|one| one.tier == Tier::Ground)));
    let unknown: Vec<_> = list.namespaces.iter().filter(|name| !found.contains(name)).cloned().collect();
    if list.cluster != *cluster {
        Diagnosis::failure(
            format!(
                "The chart names this cluster {}, so it takes no signature from this Tower.",
                quoted(&list.cluster)
            ),
            format!("Set `clusterName: {cluster}` in the policies chart."),
        )
    } else if !on_ground.is_empty() {
        Diagnosis::failure(
            format!("No session can start in {}: it is signed and Ground, where nobody approves.", some_of(&on_ground)),
            "Label the namespace as Flight, or take it out of `signedApprovals.namespaces`.",
        )
    } else if !unknown.is_empty() {
        let others = if found.is_empty() { "no namespace".into() } else { some_of(&found) };
        Diagnosis::warning(
            format!("Approvals are signed in {others}. The chart also names {}, which no app has.", some_of(&unknown)),
            "Check the spelling in `signedApprovals.namespaces`, and the namespace's labels.",
        )
    } else {
        Diagnosis::ok(format!("Approvals are signed in {}.", some_of(&found)))
    }
}

fn passkeys(Facts { list, origin, has_valid_key, .. }: &Facts) -> Diagnosis {
    let whose = |wanted: &dyn Fn(&Approver) -> bool| {
        let names: BTreeSet<_> = list.approvers.iter().filter(|one| wanted(one)).map(|one| quoted(&one.name)).collect();
        (!names.is_empty()).then(|| some_of(&Vec::from_iter(names)))
    };
    let is_shared = |one: &Approver| {
        list.approvers.iter().any(|other| other.public_key == one.public_key && other.account != one.account)
    };
    let make_again = "Have each make a passkey on Tower's Passkeys page, and replace their lines in the chart.";
    if let Some(names) = whose(&is_shared) {
        let detail =
            format!("One passkey is listed for several accounts, so it can approve its own requests: {names}.");
        Diagnosis::failure(detail, make_again)
    } else if let Some(names) = whose(&|one| !has_valid_key(one)) {
        Diagnosis::warning(format!("These have a `publicKey` that is not a P-256 key: {names}."), make_again)
    } else if let Some(names) = whose(&|one| one.origin != *origin) {
        Diagnosis::warning(format!("These have a passkey that was not made at {origin}: {names}."), make_again)
    } else {
        Diagnosis::ok(format!("Listed passkeys: {}.", list.approvers.len()))
    }
}

fn approvers(Facts { list, origin, has_valid_key, .. }: &Facts, signed: &[&Environment]) -> Diagnosis {
    let apps: BTreeSet<_> = signed.iter().map(|environment| environment.app.as_str()).collect();
    let usable: Vec<_> = list.approvers.iter().filter(|one| one.origin == *origin && has_valid_key(one)).collect();
    let (mut too_few, mut no_glass) = (Vec::new(), Vec::new());
    for app in apps {
        let of_app = || usable.iter().copied().filter(|one| one.covers(app));
        match people(of_app()).len() {
            0 => too_few.push(format!("{app} (none)")),
            1 => too_few.push(format!("{app} (one)")),
            _ if of_app().any(|one| one.break_glass) => {}
            _ => no_glass.push(app.to_owned()),
        }
    }
    if !too_few.is_empty() {
        let apps = some_of(&too_few);
        Diagnosis::warning(
            format!("Fewer than two people can sign for {apps}, so a request may find nobody to approve it."),
            "Have more people make a passkey on Tower's Passkeys page, and add their lines to the policies chart.",
        )
    } else if !no_glass.is_empty() {
        Diagnosis::ok(format!("Each app has two or more. Nobody can break the glass for {}.", some_of(&no_glass)))
    } else {
        Diagnosis::ok("Each app has two or more, and someone who can break the glass.")
    }
}

fn way_round(unsigned: &[&Environment]) -> Diagnosis {
    if unsigned.is_empty() {
        return Diagnosis::ok("Every app namespace on this cluster is signed.");
    }
    Diagnosis::warning(
        format!(
            "Approvals are not signed in {}. A stolen gateway credential can use the ServiceAccounts there, which is a \
             way round the signed namespaces if one has wide rights.",
            some_of(&names(unsigned))
        ),
        "Add them to `signedApprovals.namespaces`, or make sure that none of their ServiceAccounts has rights elsewhere.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{health::Level, passkeys::tests::approver};

    fn judge(check: &str, change: impl FnOnce(&mut SignedApprovals, &mut Vec<Environment>)) -> (Level, String) {
        let approvers = vec![approver("teammate"), approver("admin")];
        let mut list = SignedApprovals { cluster: "prod".into(), namespaces: vec!["shop-prod".into()], approvers };
        let mut environments = vec![Environment { app: "shop".into(), ..Environment::unread("prod", "shop-prod") }];
        change(&mut list, &mut environments);
        let has_valid_key = |one: &Approver| one.public_key != "bad";
        let origin = &approver("admin").origin;
        let found =
            diagnose(&Facts { list: &list, cluster: "prod", environments: &environments, origin, has_valid_key });
        found.into_iter().find(|(name, _)| *name == check).map(|(_, one)| (one.level, one.detail)).unwrap()
    }

    #[test]
    fn each_fault_of_the_list_is_named() {
        type Change = fn(&mut SignedApprovals, &mut Vec<Environment>);
        let cases: [(&str, Change, Level, &str); 14] = [
            ("Signed approvals", |_, _| {}, Level::Ok, "signed in shop-prod."),
            ("Signed approvals", |list, _| list.cluster = "live".into(), Level::Failure, "names this cluster live"),
            ("Signed approvals", |_, all| all[0].tier = Tier::Ground, Level::Failure, "start in shop-prod"),
            ("Signed approvals", |list, _| list.namespaces.push("typo".into()), Level::Warning, "also names typo"),
            ("Passkeys", |_, _| {}, Level::Ok, "passkeys: 2"),
            ("Passkeys", |list, _| list.approvers[0].public_key = "bad".into(), Level::Warning, "key: teammate"),
            ("Passkeys", |list, _| list.approvers[1].origin = "https://old".into(), Level::Warning, "example: admin"),
            (
                "Passkeys",
                |list, _| list.approvers[0].public_key = list.approvers[1].public_key.clone(),
                Level::Failure,
                "own requests: admin, teammate",
            ),
            ("Approvers", |_, _| {}, Level::Ok, "someone who can break the glass"),
            ("Approvers", |list, _| list.approvers[1].break_glass = false, Level::Ok, "break the glass for shop"),
            ("Approvers", |list, _| list.approvers[1].apps = vec!["other".into()], Level::Warning, "shop (one)"),
            ("Approvers", |list, _| list.approvers[1].email = approver("teammate").email, Level::Warning, "shop (one)"),
            ("Unsigned namespaces", |_, _| {}, Level::Ok, "Every app namespace"),
            (
                "Unsigned namespaces",
                |_, all| all.push(Environment::unread("prod", "ingress")),
                Level::Warning,
                "not signed in ingress",
            ),
        ];
        for (check, change, level, words) in cases {
            let found = judge(check, change);
            assert!(found.0 == level && found.1.contains(words), "{words}: {found:?}");
        }
    }
}
