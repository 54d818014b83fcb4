//! Which logs a session may read, and how much of them.

use serde::Deserialize;

use crate::{
    names,
    pod::PodFacts,
    refusal::Refusal,
    request::{Mode, check_name},
    session::Session,
};

pub const NO_LOGS_WHERE_SIGNED: &str = "Tower has no right to logs in a namespace whose approvals are signed.";
pub const DEFAULT_LOG_LINES: u32 = 1000;
pub const MAX_LOG_LINES: u32 = 10_000;
/// One answer ends here, also when it follows the log.
pub const MAX_LOG_BYTES: i64 = 64 << 20;

/// The query of `GET /api/v1/sessions/{id}/logs`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::IntoParams), into_params(parameter_in = Query))]
#[serde(default, deny_unknown_fields)]
pub struct LogQuery {
    /// The session's own container if it is left out.
    pub container: Option<String>,
    /// The log of the run before the last restart.
    pub previous: bool,
    /// Go on sending new lines.
    pub follow: bool,
    /// Read the session's copy in place of the target.
    pub copy: bool,
    /// How many of the last lines: 1 to 10,000. The default is 1,000.
    pub lines: Option<u32>,
}

impl LogQuery {
    pub fn lines(&self) -> u32 {
        self.lines.unwrap_or(DEFAULT_LOG_LINES)
    }

    /// Checks everything that needs no knowledge of the cluster.
    pub fn check(&self, session: &Session) -> Result<(), Refusal> {
        if session.signing.is_some() {
            return Err(Refusal::forbidden(NO_LOGS_WHERE_SIGNED));
        }
        self.named_container().map(|name| check_name("container", name)).transpose()?;
        if !(1..=MAX_LOG_LINES).contains(&self.lines()) {
            return Err(Refusal::invalid("lines", format!("must be 1 to {MAX_LOG_LINES}")));
        }
        if self.copy && session.options.mode != Mode::Copy {
            return Err(Refusal::invalid("copy", "a live session has no copy"));
        }
        Ok(())
    }

    fn named_container(&self) -> Option<&str> {
        self.container.as_deref().filter(|name| !name.is_empty())
    }
}

/// The container of `pod` that the query means, or why there is none. It is never a debug container.
pub fn container(session: &Session, pod: &PodFacts, query: &LogQuery) -> Result<String, String> {
    let name = query.named_container().unwrap_or(&session.container);
    match pod.container(name).filter(|_| name != names::container(&session.id)) {
        Some(container) => Ok(container.name.clone()),
        None => Err(format!("{} has no container {name} of the app's.", pod.name)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        fixtures::{pod, request, session},
        pod::ContainerFacts,
        tier::Tier,
    };

    #[test]
    fn a_query_names_one_of_the_apps_containers_and_never_the_shells() {
        let (session, mut copy) = (session("owner", Tier::Ground, request()), pod("api-1"));
        let shell = names::container(&session.id);
        copy.containers.push(ContainerFacts { name: shell.clone(), ..ContainerFacts::default() });
        let named =
            |name: &str| container(&session, &copy, &LogQuery { container: Some(name.into()), ..LogQuery::default() });
        assert_eq!([named(""), named("app")], [Ok("app".into()), Ok("app".into())]);
        assert!(named(&shell).is_err() && named("other").is_err());
    }

    #[test]
    fn a_query_past_its_limits_is_refused_by_field() {
        let mut live = session("owner", Tier::Ground, request());
        live.options.mode = Mode::Live;
        let plain = LogQuery::default;
        assert_eq!(LogQuery { lines: Some(MAX_LOG_LINES), ..plain() }.check(&live), Ok(()));
        for (query, expected) in [
            (LogQuery { lines: Some(0), ..plain() }, "lines"),
            (LogQuery { lines: Some(MAX_LOG_LINES + 1), ..plain() }, "lines"),
            (LogQuery { container: Some("a&b".into()), ..plain() }, "container"),
            (LogQuery { copy: true, ..plain() }, "copy"),
        ] {
            assert!(
                matches!(query.check(&live), Err(Refusal::Invalid { field, .. }) if field == expected),
                "{query:?}"
            );
        }
    }
}
