//! How a request becomes a session.

use crate::{
    access,
    api::{DebugSettings, Environment},
    download,
    event::{Event, EventKind},
    exposure::{self, Extras},
    limits::Times,
    ownership,
    person::Actor,
    pod::PodFacts,
    refusal::Refusal,
    request::{Mode, Request},
    session::{Cleanup, FORMAT, Recording, Review, Session, State},
    tier::Tier,
    time::Time,
};

pub struct Opening<'a> {
    pub id: String,
    pub request: Request,
    pub by: &'a Actor,
    pub environment: Environment,
    /// Absent when the glass is broken, which is announced before the cluster is asked anything.
    pub target: Option<PodFacts>,
    /// The debug image for a request that names no toolbox.
    pub image: &'a str,
}

/// What the gateway knows besides the request.
#[derive(Clone, Copy, Debug)]
pub struct OpenContext<'a> {
    pub settings: &'a DebugSettings,
    /// The cluster did not answer, so the environment is [`Environment::unread`].
    pub app_unknown: bool,
}

/// [`open_with`] for a gateway that has no toolboxes and no downloads.
pub fn open(opening: Opening<'_>, times: &Times, now: Time) -> Result<(Session, Event), Refusal> {
    let Opening { environment, target, .. } = &opening;
    let app_unknown =
        target.is_none() && *environment == Environment::unread(&environment.cluster, &environment.namespace);
    open_with(opening, OpenContext { settings: &DebugSettings::default(), app_unknown }, times, now)
}

/// Checks a request and makes its session.
pub fn open_with(
    opening: Opening<'_>,
    context: OpenContext<'_>,
    times: &Times,
    now: Time,
) -> Result<(Session, Event), Refusal> {
    let Opening { id, request, by, environment, target, image } = opening;
    let request = request.validated()?;
    let tier = environment.tier;
    let resource = target.as_ref().map_or_else(|| environment.resource(), |pod| environment.resource_of_pod(pod));
    access::may_open(by, &resource, request.glass_broken)?;
    let (team, co_owners) = ownership::split(&resource.teams);
    request.check_tier(tier)?;
    let options = request.options(tier);
    let image = request.toolbox.as_deref().map_or(Ok(image), |name| toolbox_image(context.settings, name))?;
    let turned_off = || Refusal::invalid("download", "the operator has turned downloads off");
    let download_bytes =
        options.download.then(|| context.settings.download_bytes.ok_or_else(turned_off)).transpose()?;
    let exposure = match &target {
        Some(pod) => {
            exposure::admit(pod, &request.container, &options, tier)?;
            let extras = Extras { download_bytes, toolbox: request.toolbox.as_deref(), signed: false };
            exposure::describe_with(pod, &request.container, &options, tier, extras)
        }
        None => Vec::new(),
    };
    let (kind, state, wait) = match tier {
        Tier::Ground => (EventKind::Opened, State::Approved, times.approval_expiry),
        Tier::Flight if request.glass_broken => (EventKind::GlassBroken, State::Approved, times.approval_expiry),
        Tier::Flight => (EventKind::ApprovalNeeded, State::Requested, times.request_expiry),
    };
    let target = target.map_or_else(|| PodFacts::unread(&request.pod), PodFacts::for_record);
    let session = Session {
        format: FORMAT,
        id,
        state,
        tier,
        app: environment.app,
        env: environment.env,
        app_unknown: context.app_unknown,
        team,
        co_owners,
        cluster: environment.cluster,
        namespace: environment.namespace,
        download_limit: download_bytes.map(|bytes| download::limit(&target, &options, bytes)),
        target,
        container: request.container,
        replaced_pod: None,
        options,
        minutes: request.minutes,
        reason: request.reason,
        ticket: request.ticket,
        glass_broken: request.glass_broken,
        image: image.to_owned(),
        toolbox: request.toolbox,
        downloads: Vec::new(),
        invited: Vec::new(),
        exposure,
        requester: by.person.clone(),
        requested_at: now,
        request_reminded_at: None,
        approval: None,
        signing: None,
        retry_of: None,
        retried_as: None,
        retry_cancelled: false,
        deadline: now.plus_seconds(wait),
        started_at: None,
        active_at: None,
        extended: false,
        ttl_seconds: times.ttl_seconds(request.minutes),
        hard_deadline: None,
        debug: None,
        start_note: None,
        ended_at: None,
        end_reason: None,
        end_detail: None,
        ended_by: None,
        cleanup: Cleanup::default(),
        recording: Recording::default(),
        review: request.glass_broken.then(Review::default),
        restriction: None,
    };
    Ok((session, Event { kind, by: Some(by.person.clone()), at: now }))
}

fn toolbox_image<'a>(settings: &'a DebugSettings, name: &str) -> Result<&'a str, Refusal> {
    let found = settings.toolboxes.iter().find(|toolbox| toolbox.name == name);
    found.map(|toolbox| toolbox.image.as_str()).ok_or_else(|| {
        let names = exposure::listed(settings.toolboxes.iter().map(|toolbox| &toolbox.name));
        let configured = if names.is_empty() { "none" } else { &names };
        Refusal::invalid("toolbox", format!("there is no such toolbox; this Tower has {configured}"))
    })
}

/// Whether `session` fits beside the `others` that are open or still being cleaned up.
///
/// It is asked at the request, and again at Start.
pub fn check_capacity(session: &Session, others: &[Session], per_person: u32, now: Time) -> Result<(), Refusal> {
    let is_open = |other: &Session| other.id != session.id && other.state != State::Ended && now < other.deadline;
    let own = others.iter().filter(|other| is_open(other) && !other.requester.is_someone_else_than(&session.requester));
    if own.count() >= per_person as usize {
        return Err(Refusal::conflict(format!("You have {per_person} open sessions or requests. End one first.")));
    }
    match holder_of(&session.target, session, others) {
        Some(other) => Err(Refusal::conflict(format!(
            "{} has a live session on this pod. Pick another pod, or use a copy.",
            other.requester.name
        ))),
        None => Ok(()),
    }
}

/// The one among `others` that keeps `session` from starting on `pod`: a pod takes one live session at a time.
pub fn holder_of<'a>(pod: &PodFacts, session: &Session, others: &'a [Session]) -> Option<&'a Session> {
    // A request holds no pod, or one that is never answered would lock everyone out, even with the glass broken.
    others.iter().find(|other| {
        other.id != session.id
            && (other.options.mode, session.options.mode) == (Mode::Live, Mode::Live)
            && other.started_at.is_some()
            && !other.cleanup.done
            && (&other.cluster, &other.target.uid) == (&session.cluster, &pod.uid)
    })
}
