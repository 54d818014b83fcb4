use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::*;
use crate::{
    api::Environment,
    fixtures::{actor, person},
    person::RoleGroups,
};

fn rule(changes: Value) -> Rule {
    let mut rule = json!({ "groups": ["on-call"], "may": ["request", "break_glass"], "apps": ["*"] });
    rule.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    serde_json::from_value(rule).unwrap()
}

#[test]
fn a_rule_that_would_give_nothing_is_refused() {
    assert_eq!(rule(json!({})).validate(), Ok(()));
    for (changes, refusal) in [
        (json!({ "groups": [] }), "groups: list at least one"),
        (json!({ "groups": [" "] }), "groups: a group's name is empty"),
        (json!({ "may": [] }), "may: list at least one"),
        (json!({ "apps": [] }), "apps: list at least one"),
        (json!({ "apps": ["shop-*"] }), "apps: `shop-*` is not an app's name"),
        (json!({ "apps": ["shop", "*"] }), "apps: `*` is not an app's name"),
        (json!({ "tiers": [] }), "tiers: list at least one"),
        (json!({ "tiers": ["ground"] }), "tiers: the glass is broken on Flight only"),
    ] {
        let found = rule(changes).validate().unwrap_err().to_string();
        assert!(found.starts_with(refusal), "{found}");
    }
}

#[test]
fn a_right_covers_its_apps_on_its_tiers_for_its_groups() {
    let covered = |changes| {
        let held = rule(changes).held_by(&["staff".into(), "on-call".into()]);
        let places = [("shop", Tier::Ground), ("shop", Tier::Flight), ("shop-2", Tier::Flight)];
        places.map(|(app, tier)| held.iter().any(|one| one.covers(app, tier)))
    };
    assert_eq!(covered(json!({})), [true, true, true]);
    assert_eq!(covered(json!({ "apps": ["shop"] })), [true, true, false]);
    assert_eq!(covered(json!({ "tiers": ["flight", "flight"] })), [false, true, true]);
    assert_eq!(covered(json!({ "groups": ["On-Call"] })), [false, false, false]);
}

#[test]
fn an_explanation_names_each_source_its_reach_and_its_reason() {
    let groups = ["/eng/shop", "cache-team", "auditors", "on-call"].map(String::from);
    let roles = RoleGroups { auditor: vec!["auditors".into()], ..RoleGroups::default() };
    let teams = BTreeMap::from([("shop-team".to_owned(), vec!["/eng/shop".to_owned()])]);
    let mut me = roles.actor(person("me"), &groups, &teams);
    me.teams.push("listed-team".into());
    me.rights = rule(json!({ "apps": ["ledger"], "tiers": ["flight"] })).held_by(&groups);
    let environments = [Environment {
        team: Some("shop-team".into()),
        co_owners: vec!["listed-team".into()],
        workload_owners: [("cache".into(), vec!["cache-team".into(), "listed-team".into()])].into(),
        ..Environment::unread("prod", "shop")
    }];
    let memberships = Memberships { groups: &groups, roles: &roles, teams: &teams };

    let explanation = Explanation::of(&me, memberships, &environments);

    let line = |source: &Source| format!("{} | {} | {}", source.title, source.over.join("; "), source.because);
    assert_eq!(
        explanation.sources.iter().map(line).collect::<Vec<_>>(),
        [
            "Auditor | Every app | Tower's config gives this role to your group auditors.",
            "Team cache-team | shop / prod, only cache | You are in the group cache-team, which is an owner.",
            "Team listed-team | shop / prod | The catalog lists your e-mail address in this team, which is an owner.",
            "Team shop-team | shop / prod, except cache | Tower's config puts your group /eng/shop in this team, which is an owner.",
            "Group on-call | ledger on Flight | Tower's config gives these rights to your group on-call.",
        ]
    );
    assert_eq!(explanation.sources[4].may, ["request access", "break the glass", "see pods"]);
    assert_eq!(explanation.lacking, ["play sensitive recordings"]);
    let nothing = Explanation::of(&actor("outsider"), Memberships { groups: &[], ..memberships }, &environments);
    assert_eq!((nothing.sources.len(), nothing.lacking.len()), (0, Right::ALL.len()));
}
