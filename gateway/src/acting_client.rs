//! The kind of client whose call is being served. Every audit entry that the call makes for a person names it.

use tower_shared::audit::ClientKind;

tokio::task_local! {
    static CLIENT: Option<ClientKind>;
}

/// Runs `work` on behalf of this client. A spawned task does not inherit that, so it needs a call of its own.
pub fn scope<F: Future>(client: Option<ClientKind>, work: F) -> impl Future<Output = F::Output> {
    CLIENT.scope(client, work)
}

/// `None` in Tower's own background work.
pub fn current() -> Option<ClientKind> {
    CLIENT.try_with(|client| *client).ok().flatten()
}
