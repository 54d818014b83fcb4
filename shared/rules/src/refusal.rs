//! Why a rule said no, in words for the person who asked.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// A field of the request is wrong.
    #[error("{field}: {problem}")]
    Invalid { field: &'static str, problem: String },
    /// This person may not do it.
    #[error("{0}")]
    Forbidden(String),
    /// Nobody may do it, as things stand now.
    #[error("{0}")]
    Conflict(String),
}

impl Refusal {
    pub fn invalid(field: &'static str, problem: impl Into<String>) -> Self {
        Self::Invalid { field, problem: problem.into() }
    }

    pub fn forbidden(why: impl Into<String>) -> Self {
        Self::Forbidden(why.into())
    }

    pub fn conflict(why: impl Into<String>) -> Self {
        Self::Conflict(why.into())
    }
}
