//! Why something could not be done to a session, in words for the person who asked.

use tower_shared::{refusal::Refusal, wire::DownloadError};

use crate::{db, kube, recording::BucketError, terminal::LeaseLost};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Cluster(#[from] kube::Error),
    #[error(transparent)]
    Download(#[from] DownloadError),
    /// A field of the request names something that does not exist.
    #[error("{field}: {problem}")]
    NotFound { field: &'static str, problem: String },
    /// The request opened this session, which has ended without starting.
    #[error("{cause}")]
    FailedToStart { session: String, cause: Box<Error> },
    #[error("There is no such session.")]
    NoSuchSession,
    #[error("Nothing starts unless it can be recorded, and {0}.")]
    CannotRecord(BucketError),
    #[error(
        "A Flight session needs proof that the policies are on in {cluster}, but {why}. The Health page has the fix."
    )]
    PoliciesUnproven { cluster: String, why: String },
    #[error("Tower's database failed. Try again; the gateway's log has the cause.")]
    Database(#[source] db::Error),
    #[error("Another replica has taken this session.")]
    LeaseLost,
}

impl Error {
    /// Names the field of the request whose value the cluster does not have.
    pub(super) fn about(field: &'static str) -> impl Fn(kube::Error) -> Self {
        move |error| match error {
            kube::Error::NotFound(problem) => Self::NotFound { field, problem },
            other => other.into(),
        }
    }

    pub(super) fn is_database_failure(&self) -> bool {
        matches!(self, Self::Database(_))
    }
}

impl From<db::Error> for Error {
    fn from(error: db::Error) -> Self {
        match error {
            db::Error::NoSuchSession => Self::NoSuchSession,
            db::Error::LeaseLost => Self::LeaseLost,
            db::Error::Revoked => Refusal::forbidden(error.to_string()).into(),
            db::Error::Failed(_) => Self::Database(error),
        }
    }
}

impl From<LeaseLost> for Error {
    fn from(_: LeaseLost) -> Self {
        Self::LeaseLost
    }
}
