//! A request in words, for the person who sends it and the one who decides on it.

use tower_rules::{
    exposure::Statement,
    person::Person,
    request::{Mode, Options},
    session::Session,
};

use crate::output::say;

pub const GLASS_ANNOUNCED: &str = "Everyone has been told that you broke the glass, and this attempt needs a review. \
    Breaking it again tells everyone again";

pub fn place(session: &Session) -> String {
    let Session { container, target, namespace, cluster, tier, .. } = session;
    format!("{container} of {} in {namespace} on {cluster} ({})", target.name, tier.title())
}

pub fn mode(options: &Options) -> &'static str {
    match options.mode {
        Mode::Live => "live",
        Mode::Copy if options.hold => "held copy",
        Mode::Copy => "copy",
    }
}

pub fn person(Person { name, email, .. }: &Person) -> String {
    email.as_ref().map_or(name.clone(), |email| format!("{name} <{email}>"))
}

pub fn print(session: &Session, exposure: &[Statement]) {
    say(format!("Session {}: {}, {}, {} min", session.id, place(session), mode(&session.options), session.minutes));
    print_exposure(exposure);
}

pub fn print_exposure(statements: &[Statement]) {
    say("What this exposes:");
    for Statement { warning, text } in statements {
        say(format!("  {} {text}", if *warning { '!' } else { '-' }));
    }
}
