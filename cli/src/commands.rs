//! One module for each subcommand, or for a few that belong together.

mod attach;
mod complete;
mod cp;
mod debug;
mod decide;
mod login;
mod logs;
mod queue;
mod summary;

use anyhow::{Result, ensure};
use tower_rules::api::ActionBody;

use crate::{
    api::{Api, Me},
    args::{Args, Command},
    output::say,
    signals::Signals,
    terminal,
};

/// Gives the status to exit with.
pub async fn run(Args { command }: Args) -> Result<u8> {
    let api = Api::signed_in;
    match command {
        Command::Debug(args) => return debug::run(&api()?, &args).await,
        Command::Attach { session, pod } => {
            let api = api()?;
            let id = queue::own_session(&api, session.session).await?;
            let (view, Me { actor, .. }) = tokio::try_join!(api.session(&id), api.get("me"))?;
            // Ctrl-C while waiting would end it, which any owner may do.
            ensure!(
                actor.person.is(&view.session.requester),
                "This session is {}'s, and only they can attach. Its page: {}",
                view.session.requester.name,
                api.page(&format!("/sessions/{id}"))
            );
            say(format!("Session {}: {}", view.session.id, summary::place(&view.session)));
            let sibling = pod.map_or(attach::Sibling::None, attach::Sibling::Named);
            return attach::run(&api, view, sibling, &mut Signals::catch()?).await;
        }
        Command::Extend(session) => {
            let api = api()?;
            say(terminal::extend(&api, &queue::own_session(&api, session.session).await?).await?);
        }
        Command::End { session, note } => {
            let api = api()?;
            let id = queue::own_session(&api, session.session).await?;
            let ended = api.step(&id, "end", ActionBody { note, ..ActionBody::default() }).await?.session;
            say(format!("Session {id} has ended: {}", summary::place(&ended)));
        }
        Command::Login(args) => login::login(args).await?,
        Command::Logout => login::logout().await?,
        Command::Queue { output } => queue::run(&api()?, output).await?,
        Command::Approve { decision, keep_pod, yes } => decide::approve(&api()?, decision, keep_pod, yes).await?,
        Command::Deny(decision) => decide::deny(&api()?, decision).await?,
        Command::Logs(args) => logs::run(&api()?, args).await?,
        Command::Cp { source: (session, path), file } => cp::run(&api()?, session, &path, &file).await?,
        Command::Completions { shell } => complete::print_script(shell)?,
        Command::Complete { words } => complete::answer_kubectl(&words).await?,
    }
    Ok(0)
}
