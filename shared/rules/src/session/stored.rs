//! Reads a session from the database, in any format that a release has written.

use serde::Deserialize;

use super::{FORMAT, Session};

#[derive(Debug, thiserror::Error)]
pub enum StoredError {
    #[error("a stored session has format {0}, and this Tower reads formats 1 to {FORMAT}; upgrade it")]
    UnknownFormat(u32),
    #[error("a stored session is not valid: {0}")]
    Invalid(#[from] serde_json::Error),
}

impl Session {
    /// Parses a stored session and upgrades it to the current format.
    ///
    /// A newer format is refused, because writing it back would drop the fields that this Tower does not know.
    pub fn from_stored(json: &str) -> Result<Self, StoredError> {
        #[derive(Deserialize)]
        struct Heading {
            format: u32,
        }
        let parsed = serde_json::from_str::<Self>(json);
        // A newer format may not parse at all, and should still be refused by its number.
        let format = match &parsed {
            Ok(session) => session.format,
            Err(_) => serde_json::from_str::<Heading>(json)?.format,
        };
        match format {
            1 => Ok(upgrade_from_1(parsed?)),
            FORMAT => Ok(parsed?),
            other => Err(StoredError::UnknownFormat(other)),
        }
    }
}

/// Fills in the fields that format 1 held only in names and wording.
fn upgrade_from_1(mut session: Session) -> Session {
    session.format = FORMAT;
    session.app_unknown = session.glass_broken
        && session.team.is_none()
        && session.app == session.namespace
        && session.env == session.cluster;
    session.target.host_ipc = session.target.privileges.iter().any(|words| words == "the node's IPC");
    for container in session.target.containers.iter_mut().filter(|container| !container.stopped) {
        container.state = crate::pod::ContainerState::Running;
    }
    session
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        fixtures::{request, session},
        request::Request,
        tier::Tier,
    };

    /// A session as format 1 stored it, with `changes` on top.
    fn format_1(changes: Value) -> String {
        let mut stored = json!(session("admin", Tier::Flight, Request { glass_broken: true, ..request() }));
        for (object, added_since) in [
            ("", &["app_unknown", "toolbox", "download_limit", "downloads", "invited"][..]),
            ("/options", &["download", "keep_pod", "user", "group"]),
            ("/target", &["events", "pending_reason", "default_container", "init_containers", "host_ipc"]),
        ] {
            let object = stored.pointer_mut(object).unwrap().as_object_mut().unwrap();
            object.retain(|key, _| !added_since.contains(&key.as_str()));
        }
        stored["format"] = json!(1);
        for (pointer, value) in changes.as_object().unwrap() {
            *stored.pointer_mut(pointer).unwrap() = value.clone();
        }
        stored.to_string()
    }

    #[test]
    fn format_1_is_upgraded() {
        let plain = Session::from_stored(&format_1(json!({}))).unwrap();
        assert_eq!((plain.format, plain.app_unknown, plain.target.host_ipc), (FORMAT, false, false));
        let worded = json!({ "/app": "shop-prod", "/team": null, "/target/privileges": ["the node's IPC"] });
        let upgraded = Session::from_stored(&format_1(worded)).unwrap();
        assert!(upgraded.app_unknown && upgraded.target.host_ipc);
    }

    #[test]
    fn the_current_format_infers_nothing_from_names() {
        let glass_broken = session("admin", Tier::Flight, Request { glass_broken: true, ..request() });
        let namesake = Session { app: "shop-prod".into(), team: None, ..glass_broken };
        assert_eq!(Session::from_stored(&json!(namesake).to_string()).unwrap(), namesake);
    }

    #[test]
    fn a_newer_format_is_refused_by_its_number() {
        for stored in [format_1(json!({ "/format": 3 })), r#"{"format":3}"#.into()] {
            let refusal = Session::from_stored(&stored).unwrap_err().to_string();
            assert_eq!(refusal, "a stored session has format 3, and this Tower reads formats 1 to 2; upgrade it");
        }
        assert!(matches!(Session::from_stored(r#"{"format":2}"#), Err(StoredError::Invalid(_))));
    }
}
