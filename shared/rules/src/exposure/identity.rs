//! The user and group that the shell runs as.

use super::DEBUG_USER;
use crate::{pod::ContainerFacts, refusal::Refusal, request::Options};

/// The user and group of the debug container. Neither is ever 0.
///
/// Reading another process's files and environment takes both its user and its group, so beside a running app the
/// shell has both or neither. In a held copy the app's container runs as the shell does, so either one helps alone.
pub fn shell_identity(target: &ContainerFacts, options: &Options) -> (i64, i64) {
    match usable_ids(target, options) {
        _ if !options.process_access => (DEBUG_USER, DEBUG_USER),
        (Some(user), Some(group)) => (user, group),
        (user, group) if options.hold => (user.unwrap_or(DEBUG_USER), group.unwrap_or(DEBUG_USER)),
        _ => (DEBUG_USER, DEBUG_USER),
    }
}

/// The app's user and group, when each is stated by the pod or named in the request, and neither is 0.
pub(super) fn of_app(target: &ContainerFacts, options: &Options) -> Option<(i64, i64)> {
    let (user, group) = usable_ids(target, options);
    user.zip(group)
}

fn usable_ids(target: &ContainerFacts, options: &Options) -> (Option<i64>, Option<i64>) {
    let usable = |stated: Option<i64>, named| stated.or(named).filter(|&id| id > 0);
    (usable(target.user, options.user), usable(target.group, options.group))
}

/// Refuses a named user or group that contradicts the pod, or that the shell would not run as.
pub(super) fn check_named(target: &ContainerFacts, options: &Options) -> Result<(), Refusal> {
    let name = &target.name;
    let names_any = options.user.is_some() || options.group.is_some();
    for (field, stated, named) in [("user", target.user, options.user), ("group", target.group, options.group)] {
        let problem = match (stated, named) {
            (Some(stated), Some(named)) if stated != named => {
                format!("the pod states that {name} has the {field} {stated}; only an unknown one can be named")
            }
            _ if !names_any || options.hold => continue,
            (None, None) => format!("name the {field} too; the pod does not state it, and the shell needs both"),
            (Some(0), None) => format!("{name} has root's {field}, which the shell never gets; use a held copy"),
            _ => continue,
        };
        return Err(Refusal::invalid(field, problem));
    }
    Ok(())
}
