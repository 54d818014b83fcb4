//! The plain summary of a pod that screens show and approvals cover.

use serde::{Deserialize, Serialize};

use crate::time::Time;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct PodFacts {
    pub name: String,
    /// Empty until Tower has read the pod.
    pub uid: String,
    /// As `kubectl get pods` shows it: Running, CrashLoopBackOff, Init:0/1 and so on.
    pub status: String,
    pub ready: bool,
    pub restarts: u32,
    pub created_at: Option<Time>,
    /// The value of the version label.
    pub version: Option<String>,
    pub controller: Option<Controller>,
    pub containers: Vec<ContainerFacts>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct Controller {
    pub kind: String,
    pub name: String,
    pub uid: String,
    /// Names the template that the pod was made from.
    pub template: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default)]
pub struct ContainerFacts {
    pub name: String,
    pub image: String,
    /// Known once the node has pulled the image.
    pub digest: Option<String>,
}

impl PodFacts {
    /// A pod that has been asked for and not read yet.
    pub fn unread(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub fn container(&self, name: &str) -> Option<&ContainerFacts> {
        self.containers.iter().find(|container| container.name == name)
    }

    /// Whether it runs the images that `seen` did. A digest that was unknown then binds nothing.
    pub fn has_images_of(&self, seen: &PodFacts) -> bool {
        self.containers.len() == seen.containers.len()
            && self.containers.iter().zip(&seen.containers).all(|(now, then)| {
                now.name == then.name && now.image == then.image && (then.digest.is_none() || now.digest == then.digest)
            })
    }

    /// Another pod with the same controller, template and digests.
    pub fn is_sibling_of(&self, seen: &PodFacts) -> bool {
        self.uid != seen.uid
            && self.controller.is_some()
            && self.controller == seen.controller
            && self.has_images_of(seen)
    }
}
