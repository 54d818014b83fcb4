//! The one place where an error gets its status, and becomes an RFC 9457 problem.

use axum::{
    Extension, Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use tower_shared::{api::ProblemDetails, refusal::Refusal, wire::DownloadError};

use crate::{
    auth::{SignInError, cli_logins::LoginError},
    db, kube,
    rate_limit::TooManyRequests,
    recording, sessions,
    terminal::tickets::TicketError,
};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    pub status: StatusCode,
    pub detail: String,
    pub field: Option<String>,
    /// The session that the call opened before it failed.
    pub session: Option<String>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into(), field: None, session: None }
    }

    pub fn invalid(field: &str, problem: impl std::fmt::Display) -> Self {
        Self {
            field: Some(field.to_owned()),
            ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, format!("{field}: {problem}"))
        }
    }

    pub fn bad_request(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, detail)
    }

    pub fn not_found(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }

    pub fn conflict(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, detail)
    }

    /// A service that Tower needs is unreachable. Trying again may work.
    pub fn unavailable(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, detail)
    }

    /// The cause goes to the log, and not to the caller.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "internal error");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "Tower failed. Its log has the cause.")
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Invalid { field, problem } => Self::invalid(field, problem),
            Refusal::Forbidden(why) => Self::forbidden(why),
            Refusal::Conflict(why) => Self::conflict(why),
        }
    }
}

impl From<sessions::Error> for Problem {
    fn from(error: sessions::Error) -> Self {
        use sessions::Error::*;
        let detail = error.to_string();
        match error {
            Refused(refusal) => refusal.into(),
            Cluster(error) => error.into(),
            Download(error) => error.into(),
            NotFound { field, .. } => Self { field: Some(field.into()), ..Self::not_found(detail) },
            FailedToStart { session, cause } => Self { session: Some(session), ..Self::from(*cause) },
            NoSuchSession => Self::not_found(detail),
            CannotRecord(_) | PoliciesUnproven { .. } => Self::unavailable(detail),
            LeaseLost => Self::conflict(detail),
            Database(error) => {
                tracing::warn!(%error, "a request failed");
                Self::unavailable(detail)
            }
        }
    }
}

impl From<db::Error> for Problem {
    fn from(error: db::Error) -> Self {
        sessions::Error::from(error).into()
    }
}

impl From<kube::Error> for Problem {
    fn from(error: kube::Error) -> Self {
        let status = match error {
            kube::Error::NotFound(_) => StatusCode::NOT_FOUND,
            kube::Error::LogsOff => StatusCode::FORBIDDEN,
            kube::Error::Unsuitable(_) => StatusCode::CONFLICT,
            _ if error.is_transient() => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::BAD_GATEWAY,
        };
        Self::new(status, error.to_string())
    }
}

impl From<recording::Error> for Problem {
    fn from(error: recording::Error) -> Self {
        match error {
            recording::Error::Database(error) => error.into(),
            other => Self::unavailable(format!("The recording is not available: {other}.")),
        }
    }
}

impl From<DownloadError> for Problem {
    fn from(error: DownloadError) -> Self {
        use DownloadError::*;
        let status = match error {
            Missing => StatusCode::NOT_FOUND,
            Unreadable { .. } => StatusCode::FORBIDDEN,
            Folder | Endless | NoWriter | InvalidPath => StatusCode::UNPROCESSABLE_ENTITY,
            OverLimit { .. } | LogFull => StatusCode::PAYLOAD_TOO_LARGE,
            Unsupported | Busy | Changed | Interrupted | ShellEnded | LinkLost => StatusCode::CONFLICT,
        };
        Self::new(status, error.to_string())
    }
}

impl From<SignInError> for Problem {
    fn from(error: SignInError) -> Self {
        match error {
            SignInError::Refused(refusal) => refusal.into(),
            SignInError::Unreachable(_) => Self::unavailable(error.to_string()),
        }
    }
}

impl From<LoginError> for Problem {
    fn from(error: LoginError) -> Self {
        match error {
            LoginError::NotFound => Self::not_found(error.to_string()),
            LoginError::TooMany => Self::new(StatusCode::TOO_MANY_REQUESTS, error.to_string()),
            LoginError::NotABrowser => Self::forbidden(error.to_string()),
            LoginError::Refused(refusal) => refusal.into(),
            LoginError::Database(error) => error.into(),
        }
    }
}

impl From<TicketError> for Problem {
    fn from(error: TicketError) -> Self {
        match error {
            TicketError::Database(error) => error.into(),
            TicketError::NotValid => Self::new(StatusCode::UNAUTHORIZED, error.to_string()),
        }
    }
}

impl From<TooManyRequests> for Problem {
    fn from(error: TooManyRequests) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, error.to_string())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let details = ProblemDetails {
            kind: "about:blank".into(),
            title: self.status.canonical_reason().unwrap_or_default().into(),
            status: self.status.as_u16(),
            detail: self.detail.clone(),
            field: self.field.clone(),
            session: self.session.clone(),
        };
        // The extension lets a layer show it as a page.
        (self.status, Extension(self), [(header::CONTENT_TYPE, "application/problem+json")], Json(details))
            .into_response()
    }
}
