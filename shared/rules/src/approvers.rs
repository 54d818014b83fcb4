//! The namespaces of a cluster whose approvals are signed, and who may sign there.
//!
//! The policies chart holds the list, and its policy judges by it. These rules repeat that judgement, so that a person
//! hears of a refusal before anything starts.

use serde::{Deserialize, Serialize};
use tower_statement::{Passkey, Statement};

use crate::{person::Person, refusal::Refusal};

/// In an approver's apps, it stands for every app.
pub const ALL_APPS: &str = "*";

/// The chart's value `signedApprovals`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SignedApprovals {
    /// The chart's `clusterName`, which must be the cluster's name in the gateway's config.
    pub cluster: String,
    pub namespaces: Vec<String>,
    pub approvers: Vec<Approver>,
}

/// One passkey of one person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Approver {
    /// For display only.
    pub name: String,
    /// As [`Person::key`] gives it.
    pub account: String,
    /// In lower case. Empty without one.
    pub email: String,
    /// The passkey's credential id, in base64url.
    pub credential_id: String,
    pub public_key: String,
    pub origin: String,
    pub apps: Vec<String>,
    pub break_glass: bool,
}

impl SignedApprovals {
    pub fn is_signed(&self, namespace: &str) -> bool {
        self.namespaces.iter().any(|signed| signed == namespace)
    }

    pub fn approvers_of<'a>(&'a self, app: &'a str) -> impl Iterator<Item = &'a Approver> {
        self.approvers.iter().filter(move |approver| approver.covers(app))
    }
}

impl Approver {
    pub fn passkey(&self) -> Passkey {
        Passkey { public_key: self.public_key.clone(), origin: self.origin.clone() }
    }

    pub fn belongs_to(&self, person: &Person) -> bool {
        self.account == person.key()
    }

    pub fn covers(&self, app: &str) -> bool {
        self.apps.iter().any(|own| own == app || own == ALL_APPS)
    }

    /// Whether the cluster's policy takes this passkey's signature of the statement.
    pub fn may_sign(&self, statement: &Statement) -> Result<(), Refusal> {
        let is_requester = self.account == statement.requester;
        let same_address = !self.email.is_empty() && self.email == statement.requester_email;
        let why_not = match statement.glass_broken {
            _ if !self.covers(&statement.app) => format!("This passkey is not listed for the app {}.", statement.app),
            true if !self.break_glass => "This passkey is not listed as one that may break the glass.".into(),
            true if !is_requester => "Only the person who breaks the glass can sign for it.".into(),
            false if is_requester || same_address => "You can't sign your own request.".into(),
            _ => return Ok(()),
        };
        Err(Refusal::forbidden(why_not))
    }
}
