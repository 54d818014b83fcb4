//! Which team owns an app.

use crate::api::Environment;

/// The config's word goes before the catalog's, and that before the namespace's label.
pub fn owner(configured: Option<String>, cataloged: Option<String>, labelled: Option<String>) -> Option<String> {
    configured.or(cataloged).or(labelled)
}

/// The team that owns every one of an app's environments, if one does.
pub fn owner_of_all(environments: &[Environment]) -> Option<&str> {
    let first = environments.first()?.team.as_deref()?;
    environments.iter().all(|environment| environment.team.as_deref() == Some(first)).then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_config_goes_before_the_catalog_and_the_catalog_before_the_label() {
        let team = |name: &str| Some(name.to_owned());
        assert_eq!(owner(team("config"), team("catalog"), team("label")), team("config"));
        assert_eq!(owner(None, team("catalog"), team("label")), team("catalog"));
        assert_eq!(owner(None, None, team("label")), team("label"));
        assert_eq!(owner(None, None, None), None);
    }

    #[test]
    fn an_app_has_an_owner_only_when_all_its_environments_agree() {
        let of =
            |team: Option<&str>| Environment { team: team.map(String::from), ..Environment::unread("dev", "shop") };
        assert_eq!(owner_of_all(&[of(Some("shop")), of(Some("shop"))]), Some("shop"));
        assert_eq!(owner_of_all(&[of(Some("shop")), of(Some("other"))]), None);
        assert_eq!(owner_of_all(&[of(Some("shop")), of(None)]), None);
        assert_eq!(owner_of_all(&[]), None);
    }
}
