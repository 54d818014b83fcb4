//! The few facts that Tower reads from a catalog entity, as a file or the API gives it.

use serde_json::Value;

use super::reference::{BadReference, DEFAULT_NAMESPACE, EntityRef};

const KUBERNETES_ID: &str = "backstage.io/kubernetes-id";
const KUBERNETES_NAMESPACE: &str = "backstage.io/kubernetes-namespace";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entity {
    Component(Component),
    Group { reference: EntityRef, members: Vec<EntityRef> },
    User { user: User, groups: Vec<EntityRef> },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Component {
    pub reference: EntityRef,
    pub owner: EntityRef,
    pub kubernetes_id: Option<String>,
    pub kubernetes_namespace: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub reference: EntityRef,
    pub name: String,
    /// In lower case.
    pub email: Option<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadEntity {
    #[error("{0} is missing")]
    Missing(&'static str),
    #[error("{0} must be text; put it in quotes")]
    NotText(&'static str),
    #[error("{0} must be a list")]
    NotAList(&'static str),
    #[error("kind must be ASCII letters and digits, and is {0:?}")]
    Kind(String),
    #[error("{0}: {1}")]
    Reference(&'static str, BadReference),
}

impl Entity {
    /// `None` for the kinds that say nothing of ownership, such as API and Location.
    pub fn read(document: &Value) -> Result<Option<Self>, BadEntity> {
        let fields = Fields(document);
        let kind = fields.required("kind")?;
        // Otherwise a mistyped `Component.` would be passed over like any other kind, and its app lose its owner.
        if !kind.chars().all(|character| character.is_ascii_alphanumeric()) {
            return Err(BadEntity::Kind(kind.into()));
        }
        let kind = kind.to_lowercase();
        if !["component", "group", "user"].contains(&kind.as_str()) {
            return Ok(None);
        }
        let namespace = fields.text("metadata.namespace")?.unwrap_or(DEFAULT_NAMESPACE);
        let reference = EntityRef::new(&kind, namespace, fields.required("metadata.name")?)
            .map_err(|error| BadEntity::Reference("metadata.name", error))?;
        Ok(Some(match kind.as_str() {
            "component" => Self::Component(Component {
                reference,
                owner: fields.owner(namespace)?,
                kubernetes_id: fields.annotation(KUBERNETES_ID)?,
                kubernetes_namespace: fields.annotation(KUBERNETES_NAMESPACE)?,
            }),
            "group" => {
                Self::Group { reference, members: fields.related("spec.members", "hasMember", "user", namespace)? }
            }
            _ => Self::User {
                groups: fields.related("spec.memberOf", "memberOf", "group", namespace)?,
                user: User {
                    name: fields.text("spec.profile.displayName")?.unwrap_or(reference.name()).into(),
                    email: fields.text("spec.profile.email")?.map(str::to_lowercase),
                    reference,
                },
            },
        }))
    }
}

struct Fields<'a>(&'a Value);

impl<'a> Fields<'a> {
    fn get(&self, path: &str) -> &'a Value {
        path.split('.').fold(self.0, |value, key| &value[key])
    }

    fn text(&self, path: &'static str) -> Result<Option<&'a str>, BadEntity> {
        text(self.get(path), path)
    }

    fn required(&self, path: &'static str) -> Result<&'a str, BadEntity> {
        self.text(path)?.ok_or(BadEntity::Missing(path))
    }

    fn annotation(&self, key: &'static str) -> Result<Option<String>, BadEntity> {
        Ok(text(&self.get("metadata.annotations")[key], key)?.map(str::to_lowercase))
    }

    fn list(&self, path: &'static str) -> Result<&'a [Value], BadEntity> {
        match self.get(path) {
            Value::Null => Ok(&[]),
            Value::Array(items) => Ok(items),
            _ => Err(BadEntity::NotAList(path)),
        }
    }

    /// The API's `ownedBy` relation comes first: Backstage may have worked it out from more than `spec.owner`.
    fn owner(&self, namespace: &str) -> Result<EntityRef, BadEntity> {
        match self.relations("ownedBy")?.first() {
            Some(target) => reference(target, "relations", "group", namespace),
            None => reference(self.get("spec.owner"), "spec.owner", "group", namespace),
        }
    }

    fn related(
        &self,
        path: &'static str,
        relation: &str,
        kind: &str,
        namespace: &str,
    ) -> Result<Vec<EntityRef>, BadEntity> {
        let declared = self.list(path)?.iter().map(|item| reference(item, path, kind, namespace));
        let derived = self.relations(relation)?.into_iter().map(|item| reference(item, "relations", kind, namespace));
        declared.chain(derived).collect()
    }

    fn relations(&self, relation: &str) -> Result<Vec<&'a Value>, BadEntity> {
        let wanted = |item: &&Value| item["type"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case(relation));
        Ok(self.list("relations")?.iter().filter(wanted).map(|item| &item["targetRef"]).collect())
    }
}

fn text<'a>(value: &'a Value, path: &'static str) -> Result<Option<&'a str>, BadEntity> {
    match value {
        Value::Null => Ok(None),
        Value::String(text) => Ok(Some(text.trim()).filter(|text| !text.is_empty())),
        _ => Err(BadEntity::NotText(path)),
    }
}

fn reference(value: &Value, path: &'static str, kind: &str, namespace: &str) -> Result<EntityRef, BadEntity> {
    let text = text(value, path)?.ok_or(BadEntity::Missing(path))?;
    EntityRef::parse(text, kind, namespace).map_err(|error| BadEntity::Reference(path, error))
}
