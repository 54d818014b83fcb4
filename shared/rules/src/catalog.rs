//! Who owns an app and who is in a team, according to Backstage's catalog.
//!
//! Being in a team grants access to production, so every doubt is settled against it: only direct members count, a
//! person is recognised by a verified e-mail address alone, and components that disagree name no owner.

mod entity;
mod reference;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use entity::{BadEntity, Component, Entity, User};
pub use reference::{BadReference, EntityRef};

use crate::ownership::Cataloged;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Directory {
    /// By the app that each one describes.
    components: BTreeMap<String, Vec<Component>>,
    users: BTreeMap<EntityRef, User>,
    users_by_email: BTreeMap<String, BTreeSet<EntityRef>>,
    members_by_group: BTreeMap<EntityRef, BTreeSet<EntityRef>>,
    groups_by_member: BTreeMap<EntityRef, BTreeSet<EntityRef>>,
}

impl FromIterator<Entity> for Directory {
    fn from_iter<I: IntoIterator<Item = Entity>>(entities: I) -> Self {
        let mut directory = Self::default();
        entities.into_iter().for_each(|entity| directory.add(entity));
        directory
    }
}

impl Directory {
    /// The team that owns `app` in `namespace`, if [`Self::lookup`] finds exactly one.
    pub fn owner_of(&self, app: &str, namespace: &str) -> Option<String> {
        if let Cataloged::Owner(team) = self.lookup(app, namespace) { Some(team) } else { None }
    }

    /// A component that names the namespace wins over those that name none, and one that names another has no say.
    pub fn lookup(&self, app: &str, namespace: &str) -> Cataloged {
        let components = self.components.get(&app.to_lowercase()).map_or(&[][..], Vec::as_slice);
        let candidates = [Some(namespace), None].map(|namespace| owners(components, namespace));
        let closest = candidates.into_iter().find(|owners| !owners.is_empty()).unwrap_or_default();
        match closest.first() {
            None => Cataloged::Unlisted,
            Some(owner) if closest.len() == 1 => Cataloged::Owner(owner.team()),
            Some(_) => Cataloged::Conflict,
        }
    }

    /// The teams of whoever has this verified address. A user who owns a component is a team of one.
    pub fn teams_of(&self, email: &str) -> Vec<String> {
        let groups = self.users_with(email).filter_map(|user| self.groups_by_member.get(user)).flatten();
        let teams: BTreeSet<String> = groups.chain(self.users_with(email)).map(EntityRef::team).collect();
        teams.into_iter().collect()
    }

    pub fn members_of(&self, team: &str) -> Vec<&User> {
        let Ok(team) = EntityRef::of_team(team) else { return Vec::new() };
        let members = self.members_by_group.get(&team).into_iter().flatten();
        members.chain([&team]).filter_map(|member| self.users.get(member)).collect()
    }

    pub fn users_with(&self, email: &str) -> impl Iterator<Item = &EntityRef> + use<'_> {
        self.users_by_email.get(&email.to_lowercase()).into_iter().flatten()
    }

    /// One sentence for each app whose components name different owners.
    pub fn conflicts(&self) -> Vec<String> {
        let mut conflicts = BTreeSet::new();
        for (app, components) in &self.components {
            for component in components {
                let owners = owners(components, component.kubernetes_namespace.as_deref());
                if owners.len() > 1 {
                    let teams: Vec<String> = owners.into_iter().map(EntityRef::team).collect();
                    conflicts.insert(format!("the components of {app} name different owners: {}", teams.join(", ")));
                }
            }
        }
        conflicts.into_iter().collect()
    }

    fn add(&mut self, entity: Entity) {
        match entity {
            Entity::Component(component) => {
                let app = component.kubernetes_id.as_deref().unwrap_or(component.reference.name());
                self.components.entry(app.into()).or_default().push(component);
            }
            Entity::Group { reference, members } => members.iter().for_each(|member| self.join(member, &reference)),
            Entity::User { user, groups } => {
                groups.iter().for_each(|group| self.join(&user.reference, group));
                if let Some(email) = &user.email {
                    self.users_by_email.entry(email.clone()).or_default().insert(user.reference.clone());
                }
                self.users.insert(user.reference.clone(), user);
            }
        }
    }

    fn join(&mut self, user: &EntityRef, group: &EntityRef) {
        // Otherwise `memberOf: [user:other]` would take over everything that this other user owns.
        if group.kind() == "group" {
            self.members_by_group.entry(group.clone()).or_default().insert(user.clone());
            self.groups_by_member.entry(user.clone()).or_default().insert(group.clone());
        }
    }
}

fn owners<'a>(components: &'a [Component], namespace: Option<&str>) -> BTreeSet<&'a EntityRef> {
    components.iter().filter(|c| c.kubernetes_namespace.as_deref() == namespace).map(|c| &c.owner).collect()
}
