//! From a request to Start. It only reads from the cluster: the conductor makes the grant and the container.

use std::time::Duration;

use axum::http::StatusCode;
use tower_shared::{
    access::{self, Action},
    api::Environment,
    audit::Draft,
    ending::Ending,
    lifecycle::{self, Opening, Step},
    names,
    person::Actor,
    pod::PodFacts,
    request::{Request, check_name},
    session::{EndReason, Session},
    tier::Tier,
};

use super::{steps, store};
use crate::{
    app::{App, new_id},
    cluster::Cluster,
    directory, doctor, notify,
    problem::Problem,
    recording,
};

/// How long a silent cluster may delay the news that the glass is broken.
const ANNOUNCE_PATIENCE: Duration = Duration::from_secs(2);

/// Opens a session, and starts it unless it needs approval.
pub async fn request(app: App, actor: Actor, request: Request) -> Result<Session, Problem> {
    let request = request.validated()?;
    let cluster = app.clusters.get(&request.cluster).map_err(|problem| about("cluster", problem))?;
    let (environment, target) = if request.glass_broken {
        (environment_to_announce(cluster, &request).await, None)
    } else {
        let (environment, pod) =
            tokio::join!(cluster.environment(&request.namespace), cluster.inspect(&request.namespace, &request.pod));
        (environment.map_err(Problem::from), Some(pod))
    };
    let environment = directory::with_owner(&app, environment.map_err(|problem| about("namespace", problem))?);
    // Before any error about the pod, which would tell a stranger which pods there are.
    if let Err(refusal) = access::may_request(&actor, environment.team.as_deref(), request.glass_broken) {
        let attempt = if request.glass_broken { "break_glass" } else { "request" };
        let draft = Draft::refusal(&actor.person, attempt, &refusal).in_app(&environment.app);
        let draft = draft.detail("cluster", &request.cluster).detail("namespace", &request.namespace);
        return Err(steps::audited(&app, refusal, draft).await);
    }
    let target = target.transpose().map_err(|error| about("pod", error.into()))?;
    let image = &app.config.debug.image;
    let opening = Opening { id: new_id(), request, by: &actor, environment, target: target.clone(), image };
    let session = steps::open(&app, opening).await?;
    if session.needs_approval() {
        return Ok(session);
    }
    let started = match target {
        Some(target) => start_on(&app, cluster, actor, &session, target, session.tier).await,
        None => {
            notify::attempt_now(&app, &session.id).await;
            read_target_and_start(&app, actor, session.clone(), None).await
        }
    };
    if let Err(problem) = &started {
        let failure = Step::Finish(Ending::new(EndReason::FailedToStart, &problem.detail));
        steps::advance(&app, &session.id, failure).await?;
    }
    started
}

/// Starts an approved session. After a failure it is still approved, so the requester can try again.
pub async fn start(app: App, actor: Actor, id: String, sibling: Option<String>) -> Result<Session, Problem> {
    let session = steps::visible(&app, &actor, &id, Action::Start).await?;
    sibling.as_deref().map(|pod| check_name("pod", pod)).transpose()?;
    read_target_and_start(&app, actor, session, sibling).await
}

/// Names the app without asking the cluster where it can, so that an attempt on a dead cluster is heard too.
async fn environment_to_announce(cluster: &Cluster, request: &Request) -> Result<Environment, Problem> {
    if let Some(known) = cluster.known_environment(&request.namespace).filter(|known| known.tier == Tier::Flight) {
        return Ok(known);
    }
    let read = tokio::time::timeout(ANNOUNCE_PATIENCE, cluster.environment(&request.namespace)).await;
    match read.map(|read| read.map_err(Problem::from)) {
        Ok(Ok(environment)) => Ok(environment),
        Ok(Err(problem)) if problem.status == StatusCode::NOT_FOUND => Err(problem),
        _ => Ok(Environment::unread(&request.cluster, &request.namespace)),
    }
}

async fn read_target_and_start(
    app: &App,
    actor: Actor,
    mut session: Session,
    sibling: Option<String>,
) -> Result<Session, Problem> {
    let cluster = app.clusters.get(&session.cluster)?;
    let namespace = &session.namespace.clone();
    let (environment, asked_for) =
        tokio::join!(cluster.environment(namespace), cluster.inspect(namespace, &session.target.name));
    let environment = directory::with_owner(app, environment?);
    if session.lacks_its_app() {
        session = store::update(app, &session.id, |session| session.follow(&environment)).await?;
    }
    let session = &session;
    if let Err(refusal) = access::may_request(&actor, environment.team.as_deref(), session.glass_broken) {
        return Err(steps::refused(app, &actor, Action::Start.as_str(), Some(session), refusal).await);
    }
    let asked_for = match asked_for.map_err(Problem::from) {
        Ok(pod) => Some(pod),
        Err(problem) if problem.status == StatusCode::NOT_FOUND && session.approval.is_some() => None,
        Err(problem) => return Err(about("pod", problem)),
    };
    let sibling = match sibling {
        Some(name) => Some(cluster.inspect(namespace, &name).await.map_err(|error| about("pod", error.into()))?),
        None => None,
    };
    let target = lifecycle::choose_target(session, asked_for, sibling)?;
    start_on(app, cluster, actor, session, target, environment.tier).await
}

async fn start_on(
    app: &App,
    cluster: &Cluster,
    by: Actor,
    session: &Session,
    target: PodFacts,
    tier: Tier,
) -> Result<Session, Problem> {
    lifecycle::check_target(session, &target, tier)?;
    recording::begin(app, session).await?;
    if tier == Tier::Flight {
        doctor::prove_policies(cluster, &session.namespace).await?;
    }
    let debug = names::debug_target(session, &target.name);
    steps::advance(app, &session.id, Step::Start { by, target: Box::new(target), tier, debug }).await
}

/// Names the field of the request whose value was not found.
fn about(field: &str, problem: Problem) -> Problem {
    if problem.status != StatusCode::NOT_FOUND {
        return problem;
    }
    Problem { detail: format!("{field}: {}", problem.detail), field: Some(field.to_owned()), ..problem }
}
