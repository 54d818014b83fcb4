//! What keeps an open page current: who hears of a change, and which documents of the API it puts out of date.
//!
//! A topic names a group of documents. It is all that an event says: the page fetches the rest with its own rights.

use serde::{Deserialize, Serialize};

use crate::{
    access::{self, Action},
    notice::Audience,
    person::Actor,
    session::Session,
};

/// The topic that stands for all the others.
pub const EVERYTHING: &str = "*";

/// A text frame of the WebSocket `/api/v1/events`. It extends [`crate::api::Changed`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Update {
    pub revision: i64,
    pub topics: Vec<String>,
}

/// How a cluster answered the gateway's latest call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum Reachability {
    /// The gateway has just started.
    #[default]
    Connecting,
    Reachable,
    Slow,
    /// It gave no answer, or refused Tower.
    Unreachable,
}

/// `GET /api/v1/clusters` lists these.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ClusterState {
    pub name: String,
    pub reachability: Reachability,
}

/// Something that has changed, with what it takes to say whom that concerns.
#[derive(Clone, Debug)]
pub enum Subject {
    Session(Box<Session>),
    /// The audit log has a new entry, about this session if about any.
    AuditEntry(Option<Box<Session>>),
    Notice(Box<Audience>),
    /// This session's notices may no longer say what they did.
    NoticesOf(Box<Session>),
    /// The person with this key has read a notice.
    Inbox(String),
    /// The person with this key has signed in or out.
    Person(String),
    Apps,
    Clusters,
    Everything,
}

impl Subject {
    /// The topics that it puts out of date for `actor`. None, if it does not concern them.
    pub fn topics(&self, actor: &Actor) -> Vec<String> {
        let sees = |session: &Session| access::may(actor, session, Action::See).is_ok();
        let only_if = |concerns: bool, topic: &str| Vec::from_iter(concerns.then(|| topic.to_owned()));
        match self {
            Self::Session(session) if sees(session) => vec![
                "queue".into(),
                "history".into(),
                format!("session/{}", session.id),
                format!("app/{}", session.app),
                format!("environment/{}/{}", session.cluster, session.namespace),
            ],
            // Everyone's queue holds the banner.
            Self::Session(session) => only_if(session.glass_broken, "queue"),
            Self::AuditEntry(session) => {
                let timeline = session.iter().filter(|session| sees(session)).map(|one| format!("session/{}", one.id));
                timeline.chain(only_if(access::sees_everything(actor), "audit")).collect()
            }
            Self::Notice(audience) => only_if(audience.includes(actor), "inbox"),
            Self::NoticesOf(session) => {
                // Notices go to those who can act on a session. Someone who only sees it has none.
                let acts = [Action::End, Action::Review].iter().any(|&act| access::may(actor, session, act).is_ok());
                only_if(session.glass_broken || acts, "inbox")
            }
            Self::Inbox(key) => only_if(*key == actor.person.key(), "inbox"),
            Self::Person(key) => only_if(*key == actor.person.key(), EVERYTHING),
            Self::Apps => vec!["apps".into()],
            Self::Clusters => vec!["clusters".into()],
            Self::Everything => vec![EVERYTHING.into()],
        }
    }
}

/// When a page fetches a document again.
#[derive(Debug, PartialEq, Eq)]
pub struct Refetch {
    on: Trigger,
    /// It also changes without an event, as pods do.
    polled: bool,
}

#[derive(Debug, PartialEq, Eq)]
enum Trigger {
    Topic(String),
    /// For a route that is not listed here.
    AnyEvent,
    /// Only its viewer asks again: each fetch is audited, or reads much.
    Nothing,
}

impl Refetch {
    /// `path` starts with `/api/v1/`, and may have a query.
    pub fn of(path: &str) -> Self {
        let (route, query) = path.split_once('?').unwrap_or((path, ""));
        let once = Self { on: Trigger::Nothing, polled: false };
        let (topic, polled) = match route.split('/').skip(3).collect::<Vec<_>>()[..] {
            ["sessions"] if query.split('&').any(|pair| pair.starts_with("command=")) => return once,
            ["audit", "search"] if !query.is_empty() => return once,
            ["history", "choices"] => return once,
            // Fixed at the seal. Asking again after a restriction would put a refusal into the audit log.
            ["sessions", _, "programs"] => return once,
            [topic @ ("queue" | "inbox" | "clusters")] | [topic @ "apps", _] | [topic @ "apps"] => {
                (topic.into(), false)
            }
            ["audit" | "people" | "tokens", ..] => ("audit".into(), false),
            ["me", "rights"] => ("apps".into(), false),
            ["sessions"] => ("history".into(), false),
            ["apps", app, _] => (format!("app/{app}"), false),
            ["sessions", id] | ["sessions", id, "timeline"] => (format!("session/{id}"), false),
            ["sessions", id, _] => (format!("session/{id}"), true),
            ["environments", cluster, namespace] => (format!("environment/{cluster}/{namespace}"), true),
            ["health" | "workloads"] | ["me", "passkeys"] => ("clusters".into(), true),
            _ => return Self { on: Trigger::AnyEvent, polled: true },
        };
        Self { on: Trigger::Topic(topic), polled }
    }

    pub fn follows(&self, topics: &[String]) -> bool {
        match &self.on {
            Trigger::Topic(own) => topics.iter().any(|topic| topic == EVERYTHING || topic == own),
            Trigger::AnyEvent => !topics.is_empty(),
            Trigger::Nothing => false,
        }
    }

    /// Whether a poll fetches it, after a fetch that failed or one that did not.
    pub fn is_polled(&self, has_failed: bool) -> bool {
        self.polled || (has_failed && self.on != Trigger::Nothing)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::Changed,
        fixtures::{actor, request, session},
        request::Request,
        tier::Tier,
    };

    /// Those of a set of routes that `name`'s page fetches again.
    fn fetched(subject: &Subject, name: &str, session: &Session) -> Vec<&'static str> {
        let routes = [
            "queue",
            "inbox",
            "apps",
            "apps/APP",
            "apps/APP/releases",
            "apps/other/releases",
            "environments/PLACE",
            "environments/dev/other",
            "sessions?app=shop",
            "sessions/ID",
            "sessions/ID/timeline",
            "sessions/other",
            "audit?after=3",
            "health",
        ];
        let (topics, place) = (subject.topics(&actor(name)), format!("{}/{}", session.cluster, session.namespace));
        let path = |route: &str| route.replace("APP", &session.app).replace("PLACE", &place).replace("ID", &session.id);
        routes.into_iter().filter(|route| Refetch::of(&format!("/api/v1/{}", path(route))).follows(&topics)).collect()
    }

    #[test]
    fn a_session_puts_out_of_date_what_shows_it_for_those_who_may_see_it() {
        let asked = session("owner", Tier::Flight, request());
        let subject = Subject::Session(Box::new(asked.clone()));
        let shown_in = [
            "queue",
            "apps/APP/releases",
            "environments/PLACE",
            "sessions?app=shop",
            "sessions/ID",
            "sessions/ID/timeline",
        ];
        for name in ["owner", "teammate", "admin", "auditor"] {
            assert_eq!(fetched(&subject, name, &asked), shown_in, "{name}");
        }
        assert_eq!(subject.topics(&actor("outsider")), [""; 0]);
    }

    #[test]
    fn of_broken_glass_an_outsider_hears_only_that_the_queue_has_changed() {
        let broken = session("admin", Tier::Flight, Request { glass_broken: true, ..request() });
        assert_eq!(Subject::Session(Box::new(broken)).topics(&actor("outsider")), ["queue"]);
    }

    #[test]
    fn an_audit_entry_reaches_its_sessions_page_and_the_readers_of_the_log() {
        let asked = session("owner", Tier::Flight, request());
        let subject = Subject::AuditEntry(Some(Box::new(asked.clone())));
        assert_eq!(fetched(&subject, "owner", &asked), ["sessions/ID", "sessions/ID/timeline"]);
        assert_eq!(fetched(&Subject::AuditEntry(None), "auditor", &asked), ["audit?after=3"]);
        assert_eq!(subject.topics(&actor("outsider")), [""; 0]);
    }

    #[test]
    fn a_route_that_is_not_listed_follows_every_event_and_is_polled() {
        let refetch = Refetch::of("/api/v1/something/new");
        assert!(refetch.polled && refetch.follows(&["inbox".into()]) && !refetch.follows(&[]));
    }

    #[test]
    fn a_search_that_is_audited_or_costly_is_never_repeated_unasked() {
        for route in ["sessions?app=shop&command=curl", "audit/search?person=owner", "history/choices"] {
            let refetch = Refetch::of(&format!("/api/v1/{route}"));
            assert!(!refetch.follows(&[EVERYTHING.into()]) && !refetch.is_polled(true), "{route}");
        }
    }

    #[test]
    fn a_client_of_the_first_release_reads_an_update() {
        let frame = serde_json::to_string(&Update { revision: 7, topics: vec!["queue".into()] }).unwrap();
        assert_eq!(serde_json::from_str::<Changed>(&frame).unwrap(), Changed { revision: 7 });
    }
}
