use serde_json::{Value, json};

use super::*;

fn directory(documents: &[Value]) -> Directory {
    documents.iter().filter_map(|document| Entity::read(document).unwrap()).collect()
}

fn component(name: &str, owner: &str, annotations: Value) -> Value {
    json!({"kind": "Component", "metadata": {"name": name, "annotations": annotations}, "spec": {"owner": owner}})
}

fn user(name: &str, groups: &[&str]) -> Value {
    let profile = json!({"email": format!("{name}@Example.com")});
    json!({"kind": "User", "metadata": {"name": name}, "spec": {"profile": profile, "memberOf": groups}})
}

#[test]
fn an_app_is_found_by_kubernetes_id_or_else_by_name() {
    let directory = directory(&[
        component("Shop", "Group:Default/Shop-Team", json!({})),
        component("billing-api", "ops/payments", json!({"backstage.io/kubernetes-id": "billing"})),
    ]);
    assert_eq!(directory.owner_of("shop", "shop-dev").as_deref(), Some("shop-team"));
    assert_eq!(directory.owner_of("billing", "billing-dev").as_deref(), Some("ops/payments"));
    assert_eq!(directory.owner_of("billing-api", "billing-dev"), None);
}

#[test]
fn the_component_that_names_the_namespace_wins() {
    let in_prod = json!({"backstage.io/kubernetes-id": "shop", "backstage.io/kubernetes-namespace": "shop-prod"});
    let directory = directory(&[component("shop", "shop-team", json!({})), component("live", "sre", in_prod)]);
    assert_eq!(directory.owner_of("shop", "shop-prod").as_deref(), Some("sre"));
    assert_eq!(directory.owner_of("shop", "shop-dev").as_deref(), Some("shop-team"));
    assert!(directory.conflicts().is_empty());
}

#[test]
fn a_component_for_one_namespace_owns_no_other() {
    let directory =
        directory(&[component("shop", "interns", json!({"backstage.io/kubernetes-namespace": "shop-dev"}))]);
    assert_eq!(directory.owner_of("shop", "shop-dev").as_deref(), Some("interns"));
    assert_eq!(directory.owner_of("shop", "shop-prod"), None);
}

#[test]
fn components_that_disagree_name_no_owner() {
    let claim = component("other", "other-team", json!({"backstage.io/kubernetes-id": "shop"}));
    let directory = directory(&[component("shop", "shop-team", json!({})), claim]);
    assert_eq!(directory.owner_of("shop", "shop-prod"), None);
    assert_eq!(directory.conflicts(), ["the components of shop name different owners: other-team, shop-team"]);
}

#[test]
fn membership_is_the_union_of_both_sides_and_of_relations() {
    let mut related = user("third", &[]);
    related["relations"] = json!([{"type": "memberOf", "targetRef": "group:default/shop-team"}]);
    let group = json!({"kind": "Group", "metadata": {"name": "shop-team"}, "spec": {"members": ["First"]}});
    let directory = directory(&[group, user("first", &[]), user("second", &["shop-team"]), related]);
    let names: Vec<&str> = directory.members_of("shop-team").iter().map(|user| user.name.as_str()).collect();
    assert_eq!(names, ["first", "second", "third"]);
    assert_eq!(directory.teams_of("FIRST@example.COM"), ["shop-team", "user:first"]);
}

#[test]
fn only_direct_members_in_the_same_namespace_count() {
    let parent = json!({"kind": "Group", "metadata": {"name": "shop-team"}, "spec": {"children": ["interns"]}});
    let mut elsewhere = user("second", &["shop-team"]);
    elsewhere["metadata"]["namespace"] = json!("ops");
    let directory = directory(&[parent, user("first", &["interns"]), elsewhere]);
    assert!(directory.members_of("shop-team").is_empty());
    assert_eq!(directory.teams_of("second@example.com"), ["ops/shop-team", "user:ops/second"]);
}

#[test]
fn a_user_who_owns_a_component_is_a_team_of_one() {
    let documents = [component("shop", "user:first", json!({})), user("first", &[]), user("second", &["user:first"])];
    let directory = directory(&documents);
    assert_eq!(directory.owner_of("shop", "shop-dev").as_deref(), Some("user:first"));
    assert_eq!(directory.members_of("user:first").len(), 1);
    assert_eq!(directory.teams_of("second@example.com"), ["user:second"]);
}

#[test]
fn a_bad_entity_names_its_field() {
    for (document, message) in [
        (json!("text"), "kind is missing"),
        (json!({"kind": "Component."}), r#"kind must be ASCII letters and digits, and is "Component.""#),
        (json!({"kind": "User"}), "metadata.name is missing"),
        (json!({"kind": "User", "metadata": {"name": 7}}), "metadata.name must be text; put it in quotes"),
        (json!({"kind": "Component", "metadata": {"name": "a"}}), "spec.owner is missing"),
        (json!({"kind": "User", "metadata": {"name": "a"}, "spec": {"memberOf": "b"}}), "spec.memberOf must be a list"),
    ] {
        assert_eq!(Entity::read(&document).unwrap_err().to_string(), message);
    }
    assert_eq!(Entity::read(&json!({"kind": "Location"})), Ok(None));
}
