//! `debug`: makes the request. `attach` takes it from there.

use std::{pin::pin, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokio::time::timeout;
use tower_rules::{
    api::{EnvironmentDetail, SessionView},
    exposure::{self, Extras},
    pod::PodFacts,
    refusal::Refusal,
    request::{Options, Request},
    signing,
    tier::Tier,
    workload,
};

use super::{
    attach::{self, Sibling},
    summary,
};
use crate::{
    api::{Api, Failure, Me},
    args::Debug,
    browser,
    output::{print, say},
    signals::{self, Signals},
    target::{self, Target},
};

const GLASS_LOOKUP_TIMEOUT: Duration = Duration::from_secs(3);

pub async fn run(api: &Api, args: &Debug) -> Result<u8> {
    let target = Target::parse(&args.target)?;
    let (cluster, namespace) = target::locate(api, &args.place).await?;
    if let Some(confirmation) = &args.break_glass {
        ensure!(confirmation.trim() == namespace, "To confirm, give the namespace: --break-glass {namespace}");
    }
    let container = args.container.clone().unwrap_or_default();
    let mut request = Request { cluster, namespace, pod: target.name.clone(), container, ..args.request() };
    let path = format!("environments/{}/{}", request.cluster, request.namespace);
    let is_named_in_full = target.may_be_a_pod() && args.container.is_some() && args.access.goal.is_none();
    let environment = if request.glass_broken && is_named_in_full && !args.dry_run {
        // Broken glass is announced even when the cluster is down. The names are then sent as they were typed.
        let answer = timeout(GLASS_LOOKUP_TIMEOUT, api.get(&path)).await.ok();
        answer.filter(|answer| !answer.as_ref().is_err_and(Failure::is_transient))
    } else {
        Some(api.get(&path).await)
    };
    if let Some(environment) = environment.transpose()? {
        let (pod, tier, signed) = fill_in(api, args, &target, environment, &mut request).await?;
        if args.dry_run {
            return preview(api, request.validated().map_err(refused)?, &pod, tier, signed).await.map(|()| 0);
        }
        // An attempt without a signature would be announced, and need a review of its own.
        if signed && request.glass_broken {
            return Err(break_glass_in_browser(api, &request));
        }
    }
    let request = request.validated().map_err(refused)?;

    let mut signals = Signals::catch()?;
    let mut sending = pin!(async { Ok(api.post::<SessionView>("sessions", &request).await) });
    let answer = signals.race(&mut sending).await;
    if signals::is_interrupt(&answer) {
        say(" Waiting for Tower's answer, to take the request back. Another Ctrl-C leaves it.");
        if let Ok(view) = signals.race(sending).await? {
            say(signals.race(attach::withdraw(api, &view.session.id)).await?);
        }
    }
    let view = match answer? {
        Err(failure) if failure.needs_signature() => return Err(break_glass_in_browser(api, &request)),
        Err(Failure { session: Some(id), message, .. }) => {
            let advice = if request.glass_broken { summary::GLASS_ANNOUNCED } else { "Mend that, and request again" };
            let record = api.page(&format!("/sessions/{id}"));
            bail!("The session failed to start. {message} {advice}. The record: {record}");
        }
        Err(failure) if request.glass_broken && failure.is_transient() => {
            bail!("{failure} The glass may be broken all the same. Run `kubectl tower queue` before you try again.");
        }
        answer => answer.map_err(|failure| naming_flag(failure.field.as_deref(), &failure.message))?,
    };
    summary::print(&view.session, &view.session.exposure);
    if args.detach {
        return print(&view.session.id).map(|()| 0);
    }
    let sibling = if request.pod == target.name { Sibling::None } else { Sibling::Any };
    attach::run(api, view, sibling, &mut signals).await
}

/// Chooses the pod, the container and the options of a goal. It also says whether approvals are signed there.
async fn fill_in(
    api: &Api,
    args: &Debug,
    target: &Target,
    EnvironmentDetail { environment, pods, signing, .. }: EnvironmentDetail,
    request: &mut Request,
) -> Result<(PodFacts, Tier, bool)> {
    let pod = target.pick(pods, &request.namespace)?;
    request.pod.clone_from(&pod.name);
    if args.container.is_none() {
        let first = workload::first_container(&pod).context("The pod has no container. Choose another pod.")?;
        request.container.clone_from(&first.name);
    }
    if let Some(goal) = args.access.goal {
        let settings = api.get::<Me>("me").await?.debug;
        let needed = match signing {
            Some(_) => goal.signed_options(&pod, &request.container, &settings),
            None => goal.options(&pod, &request.container, environment.tier, &settings),
        };
        let Options { mode, hold, process_access, volume_access, download, .. } = needed;
        let (download, asked) = (download || request.download, request.options(environment.tier));
        *request =
            request.clone().with_options(Options { mode, hold, process_access, volume_access, download, ..asked });
    }
    Ok((pod, environment.tier, signing.is_some()))
}

async fn preview(api: &Api, request: Request, pod: &PodFacts, tier: Tier, signed: bool) -> Result<()> {
    let (Request { container, namespace, cluster, minutes, .. }, options) = (&request, request.options(tier));
    request.check_tier(tier).and_then(|()| exposure::admit(pod, container, &options, tier)).map_err(refused)?;
    if signed {
        signing::check_options(&options).map_err(refused)?;
    }
    let download_bytes = api.get::<Me>("me").await?.debug.download_bytes;
    let (name, title, mode) = (&pod.name, tier.title(), summary::mode(&options));
    say(format!("Would request {container} of {name} in {namespace} on {cluster} ({title}), {mode}, {minutes} min"));
    let extras = Extras { download_bytes, toolbox: request.toolbox.as_deref(), signed };
    summary::print_exposure(&exposure::describe_with(pod, container, &options, tier, extras));
    Ok(())
}

fn break_glass_in_browser(api: &Api, request: &Request) -> anyhow::Error {
    let mut page = api.page(&format!("/env/{}/{}", request.cluster, request.namespace));
    page.query_pairs_mut().append_pair("pod", &request.pod);
    browser::open(&page);
    anyhow!("Breaking the glass here needs your passkey. Do it at {page} and then run `kubectl tower attach`.")
}

fn refused(refusal: Refusal) -> anyhow::Error {
    let field = if let Refusal::Invalid { field, .. } = &refusal { Some(*field) } else { None };
    naming_flag(field, &refusal.to_string())
}

/// Turns "keep_pod: needs live mode" into "--keep-pod: needs live mode".
fn naming_flag(field: Option<&str>, message: &str) -> anyhow::Error {
    let Some((field, problem)) = field.and_then(|field| Some((field, message.strip_prefix(field)?))) else {
        return anyhow!("{message}");
    };
    match field {
        "pod" => anyhow!("{message}"),
        "mode" => anyhow!("--live{problem}"),
        "glass_broken" => anyhow!("--break-glass{problem}"),
        "user" | "group" => anyhow!("--run-as-{field}{problem}"),
        _ => anyhow!("--{}{problem}", field.replace('_', "-")),
    }
}
