//! Whether people can sign in.
//!
//! The client is tried by trading a made-up code. A provider authenticates the client before it looks at the code
//! (RFC 6749, section 4.1.3), so the error that it answers with says which of the two it refused.

use super::{Diagnosis, quoted};

/// How the token endpoint answered a made-up code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TokenAnswer {
    /// Absent when no answer came.
    pub status: Option<u16>,
    /// OAuth's error code, if the answer had one.
    pub error: Option<String>,
    /// The answer, or why there was none, in words.
    pub words: String,
}

/// `outcome` is that of reading the provider's discovery document and keys.
pub fn diagnose_provider(issuer: &str, outcome: Result<(), String>) -> Diagnosis {
    match outcome {
        Ok(()) => Diagnosis::ok(format!("{issuer} serves its discovery document and its keys.")),
        Err(cause) => Diagnosis::failure(
            format!("Nobody can sign in: Tower could not read the discovery document of {issuer}: {}.", quoted(&cause)),
            "Check that the provider is up and that Tower can reach it. oidc.issuer must be spelled exactly as the \
             provider spells it, and a private authority needs oidc.ca_file.",
        ),
    }
}

pub fn diagnose_client(client_id: &str, answer: &TokenAnswer) -> Diagnosis {
    let words = quoted(&answer.words);
    match (answer.error.as_deref(), answer.status) {
        (Some("invalid_grant"), _) => {
            Diagnosis::ok(format!("The provider did not refuse the client {client_id}, only the made-up code."))
        }
        (Some("invalid_client" | "unauthorized_client"), _) | (_, Some(401)) => Diagnosis::failure(
            format!("Nobody can sign in: the provider refuses the client {client_id} or its secret: {words}."),
            "Correct oidc.client_id and oidc.client_secret, or renew the secret at the provider. The client needs \
             the code flow, and HTTP Basic authentication if it has a secret.",
        ),
        (_, None | Some(404 | 500..)) => Diagnosis::failure(
            format!("Nobody can sign in: the provider's token endpoint does not work: {words}."),
            "Check the provider, and that Tower can reach the token endpoint that its discovery document names.",
        ),
        _ => Diagnosis::warning(
            format!("The provider's answer does not show whether it accepts the client {client_id}: {words}."),
            "Sign in to find out.",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::health::Level;

    #[test]
    fn only_a_refusal_of_the_code_passes() {
        for (status, error, level, words) in [
            (Some(400), Some("invalid_grant"), Level::Ok, "only the made-up code"),
            (Some(400), Some("invalid_client"), Level::Failure, "refuses the client tower"),
            (Some(400), Some("unauthorized_client"), Level::Failure, "refuses the client tower"),
            (Some(401), None, Level::Failure, "refuses the client tower"),
            (Some(502), None, Level::Failure, "token endpoint does not work"),
            (None, None, Level::Failure, "token endpoint does not work"),
            (Some(400), Some("invalid_request"), Level::Warning, "does not show"),
            (Some(429), None, Level::Warning, "does not show"),
            (Some(200), None, Level::Warning, "does not show"),
        ] {
            let answer = TokenAnswer { status, error: error.map(String::from), words: String::new() };
            let diagnosis = diagnose_client("tower", &answer);
            assert!(diagnosis.level == level && diagnosis.detail.contains(words), "{answer:?}: {diagnosis:?}");
        }
    }

    #[test]
    fn a_providers_words_stay_one_short_line() {
        let detail = diagnose_provider("https://id.example.test", Err(format!("a\r\n\x1b{}", "b".repeat(9000)))).detail;
        assert!(detail.contains(": a   b") && detail.len() < 400, "{detail}");
    }
}
