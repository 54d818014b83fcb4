//! From a request to Start. It only reads from the cluster: `launch` makes the grant and the container.

use std::time::Duration;

use tower_shared::{
    access::{self, Action},
    api::Environment,
    approvers::SignedApprovals,
    audit::Draft,
    ending::Ending,
    lifecycle::{self, OpenContext, Opening, Step},
    names,
    permit::{Permit, Start},
    person::Actor,
    pod::PodFacts,
    request::{Request, check_name},
    session::{EndReason, Session},
    statement::SignedStatement,
    tier::Tier,
};

use super::{
    Error, authorize, owners, signatures,
    steps::{StepTx, advance},
};
use crate::{
    app::App,
    apps,
    ids::new_id,
    kube::{self, Cluster},
};

/// How long a silent cluster may delay the news that the glass is broken.
const ANNOUNCE_TIMEOUT: Duration = Duration::from_secs(2);

/// Opens a session, and starts it unless it needs approval.
pub async fn request(app: App, actor: Actor, request: Request) -> Result<Session, Error> {
    let mut request = request.validated()?;
    let signature = request.signature.take();
    let cluster = app.clusters.get(&request.cluster).map_err(Error::about("cluster"))?;
    let (environment, target, list) = if request.glass_broken {
        (environment_to_announce(cluster, &request.namespace).await, None, Ok(SignedApprovals::default()))
    } else {
        let (environment, pod, list) = tokio::join!(
            cluster.environment(&request.namespace),
            cluster.inspect(&request.namespace, &request.pod),
            cluster.signed_approvals()
        );
        (environment.map(Some), Some(pod), list)
    };
    let environment = environment.map_err(Error::about("namespace"))?;
    let app_unknown = environment.is_none();
    let environment = environment.unwrap_or_else(|| Environment::unread(&request.cluster, &request.namespace));
    let environment = apps::with_owner(&app, environment);
    // With the glass broken the namespace has not been read yet.
    if !request.glass_broken {
        owners::follow(&app, &environment).await?;
    }
    // Before any error about the pod, which would tell a stranger which pods there are.
    let allowed = match &target {
        Some(Ok(pod)) => access::may_open(&actor, &environment.resource_of_pod(pod), request.glass_broken),
        _ => access::may_open_in(&actor, &environment, request.glass_broken),
    };
    if let Err(refusal) = allowed {
        let attempt = if request.glass_broken { "break_glass" } else { "request" };
        let draft = Draft::refusal(&actor.person, attempt, &refusal).in_app(&environment.app);
        let draft = draft.detail("cluster", &request.cluster).detail("namespace", &request.namespace);
        return Err(authorize::refuse_with(&app, refusal, draft).await);
    }
    let target = target.transpose().map_err(Error::about("pod"))?;
    app.config.flight_ticket.iter().try_for_each(|required| required.check(&request, environment.tier))?;
    let image = &app.config.debug.image;
    let opening = Opening { id: new_id(), request, by: &actor, environment, target: target.clone(), image };
    let context = OpenContext { settings: &app.config.debug_settings(), app_unknown };
    let (mut session, event) = lifecycle::open_with(opening, context, &app.config.times, app.clock.now())?;
    let (list, mut reserved) = (list?, signature.as_ref().map(|signed| signed.statement.session.clone()));
    if list.is_signed(&session.namespace) {
        let signing = signatures::reserve_for(&app, &session, &list).await?;
        lifecycle::require_signature(&mut session, signing);
        reserved = Some(session.id.clone());
    }
    let mut step = StepTx::begin(&app).await?;
    // Broken glass whose reservation does not hold is announced all the same, and then fails to start.
    if let Some(id) = reserved
        && step.tx.use_reservation(&id, &actor.person, app.clock.now()).await?
    {
        session.id = id;
    }
    step.open(&session, event).await?;
    if session.needs_approval() {
        return Ok(session);
    }
    let started = match target {
        Some(target) => start_on(&app, cluster, actor, &session, target, session.tier).await,
        None => {
            app.notifier.clone().announce_now(session.id.clone()).await;
            read_target_and_start(&app, actor, session.clone(), None, signature).await
        }
    };
    if let Err(error) = &started {
        advance(&app, &session.id, Step::Finish(Ending::new(EndReason::FailedToStart, error.to_string()))).await?;
    }
    started.map_err(|cause| Error::FailedToStart { session: session.id, cause: Box::new(cause) })
}

/// Starts an approved session. After a refusal it is still approved, so the requester can try again.
///
/// For a session whose start gave no shell, it opens another under the same approval, and starts that.
pub async fn start(app: App, by: Actor, mut id: String, sibling: Option<String>) -> Result<Session, Error> {
    sibling.as_deref().map(|pod| check_name("pod", pod)).transpose()?;
    let session = app.db.session(&id).await?;
    if lifecycle::left_approval_unspent(&session) && access::may(&by, &session, Action::Start).is_ok() {
        id = StepTx::begin(&app).await?.retry(&id, new_id(), &by).await?.id;
    }
    let permit = authorize::session::<Start>(&app, &by, &id).await?;
    read_target_and_start(&app, by, permit.session().clone(), sibling, None).await
}

/// The pods that an approved session could start on now, in place of its own.
pub async fn siblings(app: &App, permit: &Permit<Start>) -> Result<Vec<PodFacts>, Error> {
    let mut pods = app.clusters.get(&permit.session().cluster)?.siblings(permit).await?;
    let others = app.db.sessions_in_progress().await?;
    pods.retain(|pod| lifecycle::holder_of(pod, permit.session(), &others).is_none());
    Ok(pods)
}

/// Names the app without asking the cluster where it can, so that an attempt on a dead cluster is heard too.
/// `None` when the cluster had to be asked, and did not answer.
async fn environment_to_announce(cluster: &Cluster, namespace: &str) -> Result<Option<Environment>, kube::Error> {
    if let Some(known) = cluster.known_environment(namespace).filter(|known| known.tier == Tier::Flight) {
        return Ok(Some(known));
    }
    match tokio::time::timeout(ANNOUNCE_TIMEOUT, cluster.environment(namespace)).await {
        Ok(Err(error @ kube::Error::NotFound(_))) => Err(error),
        read => Ok(read.ok().and_then(Result::ok)),
    }
}

async fn read_target_and_start(
    app: &App,
    actor: Actor,
    mut session: Session,
    sibling: Option<String>,
    signature: Option<SignedStatement>,
) -> Result<Session, Error> {
    let cluster = app.clusters.get(&session.cluster)?;
    let namespace = &session.namespace.clone();
    let (environment, asked_for, list) = tokio::join!(
        cluster.environment(namespace),
        cluster.inspect(namespace, &session.target.name),
        cluster.signed_approvals()
    );
    let environment = apps::with_owner(app, environment?);
    owners::follow(app, &environment).await?;
    // With the glass broken, this is the first sight of the pod, and so of the workload whose owners review it.
    let resource = environment.resource_of_pod(asked_for.as_ref().unwrap_or(&session.target));
    if session.app_unknown || (session.app == environment.app && session.teams() != resource.teams) {
        let take_owners = |session: &mut Session| {
            session.follow(&environment);
            session.set_teams(&resource.teams);
        };
        session = app.db.update_session(&session.id, take_owners).await?;
    }
    let session = &session;
    if let Err(refusal) = access::may_open(&actor, &resource, session.glass_broken) {
        return Err(authorize::refuse(app, &actor, Action::Start.as_str(), Some(session), refusal).await);
    }
    let asked_for = match asked_for {
        Err(kube::Error::NotFound(_)) if session.approval.is_some() => None,
        pod => Some(pod.map_err(Error::about("pod"))?),
    };
    let sibling = match sibling {
        Some(name) => Some(cluster.inspect(namespace, &name).await.map_err(Error::about("pod"))?),
        None => None,
    };
    let target = lifecycle::choose_target(session, asked_for, sibling)?;
    let (list, mut on_target) = (list?, Session { target: target.clone(), ..session.clone() });
    if session.glass_broken && list.is_signed(namespace) {
        on_target = signatures::sign_glass(app, on_target, signature, &list).await?;
    } else if signature.is_some() {
        return Err(lifecycle::not_signed_here().into());
    }
    lifecycle::check_signed_start(&on_target, &list)?;
    start_on(app, cluster, actor, session, target, environment.tier).await
}

async fn start_on(
    app: &App,
    cluster: &Cluster,
    by: Actor,
    session: &Session,
    target: PodFacts,
    tier: Tier,
) -> Result<Session, Error> {
    lifecycle::check_target(session, &target, tier)?;
    let on_target = Session { target: target.clone(), ..session.clone() };
    let header = app.recordings.upload_header(&on_target).await.map_err(Error::CannotRecord)?;
    if tier == Tier::Flight {
        let unproven = |why| Error::PoliciesUnproven { cluster: cluster.name.clone(), why };
        cluster.prove_policies(&session.namespace).await.map_err(unproven)?;
    }
    let debug = names::debug_target(session, &target.name);
    // The header is saved with the step, so the recording has the one of the Start that succeeded.
    let mut step = StepTx::begin(app).await?;
    step.tx.set_header_segment(&header).await?;
    step.advance(&session.id, Step::Start { by, target: Box::new(target), tier, debug }).await
}
