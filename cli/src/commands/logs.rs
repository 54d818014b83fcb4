//! `logs`.

use std::io::{self, Write};

use anyhow::{Result, anyhow};

use super::queue::own_session;
use crate::{
    api::Api,
    args::Logs,
    output::{Utf8Stream, escape_except},
};

pub async fn run(api: &Api, Logs { session, container, previous, follow, tail, copy, raw }: Logs) -> Result<()> {
    let id = own_session(api, session.session).await?;
    let mut query = vec![("lines", tail.to_string())];
    query.extend([("previous", previous), ("follow", follow), ("copy", copy)].map(|(name, on)| (name, on.to_string())));
    query.extend(container.map(|name| ("container", name)));
    let mut log = api.stream(&format!("sessions/{id}/logs"), &query).await?;
    let (mut text, mut stdout) = (Utf8Stream::default(), io::stdout());
    loop {
        let piece = log.chunk().await.map_err(|_| anyhow!("The log broke off. Run the command again."))?;
        match &piece {
            Some(bytes) if raw => stdout.write_all(bytes)?,
            _ => {
                let lines = text.decode(piece.as_deref()).replace("\r\n", "\n");
                stdout.write_all(escape_except(&lines, &['\n', '\t']).as_bytes())?;
            }
        }
        stdout.flush()?;
        if piece.is_none() {
            return Ok(());
        }
    }
}
