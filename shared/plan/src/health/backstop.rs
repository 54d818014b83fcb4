//! Whether an expired grant would be removed with the gateway dead. A TTL label alone does nothing.

use k8s_openapi::{
    api::{apps::v1::Deployment, batch::v1::CronJob, core::v1::PodTemplateSpec, rbac::v1::RoleBinding},
    apimachinery::pkg::apis::meta::v1::{self as meta, ObjectMeta},
};

use super::{
    Diagnosis,
    rights::{self, Right},
    some_of,
};
use crate::ttl;
use tower_rules::time::Time;

pub const REAPER_SELECTOR: &str = "app.kubernetes.io/name=tower-breakglass-reaper";
pub const KYVERNO_SELECTOR: &str = "app.kubernetes.io/component=cleanup-controller";

/// How late a backstop may be before it counts as broken.
const GRACE_SECONDS: u32 = 10 * 60;

/// Something that is installed to act on the TTL label.
#[derive(Clone, Debug)]
pub struct Backstop {
    title: String,
    /// The user name of its ServiceAccount.
    pub user: String,
    pub groups: Vec<String>,
    pub needs: &'static [Right],
    /// Those of `needs` that it lacks, for the caller to fill in.
    pub lacks: Vec<Right>,
    activity: Activity,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Activity {
    Working,
    /// Too new to have run.
    Untried,
    Stopped(String),
}

impl Backstop {
    pub fn reaper(job: &CronJob, now: Time) -> Self {
        let time = |time: &meta::Time| Time::from_millis(time.0.as_millisecond());
        let recent = |time: Time| now < time.plus_seconds(GRACE_SECONDS);
        let spec = job.spec.as_ref();
        let activity = match job.status.as_ref().and_then(|status| status.last_successful_time.as_ref()).map(time) {
            _ if spec.is_some_and(|spec| spec.suspend == Some(true)) => Activity::Stopped("is suspended".into()),
            Some(succeeded) if recent(succeeded) => Activity::Working,
            Some(succeeded) => Activity::Stopped(format!("last succeeded at {succeeded}")),
            None if job.metadata.creation_timestamp.as_ref().map(time).is_some_and(recent) => Activity::Untried,
            None => Activity::Stopped("has never succeeded".into()),
        };
        let template = spec.and_then(|spec| spec.job_template.spec.as_ref()).map(|job| &job.template);
        Self::new("the CronJob", &job.metadata, template, rights::OF_THE_REAPER, activity)
    }

    pub fn kyverno(controller: &Deployment) -> Self {
        let ready = controller.status.as_ref().and_then(|status| status.ready_replicas).unwrap_or(0);
        let activity = if ready > 0 { Activity::Working } else { Activity::Stopped("has no ready replica".into()) };
        let template = controller.spec.as_ref().map(|spec| &spec.template);
        Self::new("Kyverno's controller", &controller.metadata, template, rights::OF_KYVERNO, activity)
    }

    fn new(
        kind: &str,
        object: &ObjectMeta,
        template: Option<&PodTemplateSpec>,
        needs: &'static [Right],
        activity: Activity,
    ) -> Self {
        let namespace = object.namespace.as_deref().unwrap_or_default();
        let account = template.and_then(|template| template.spec.as_ref()?.service_account_name.as_deref());
        Self {
            title: format!("{kind} {namespace}/{}", object.name.as_deref().unwrap_or_default()),
            user: format!("system:serviceaccount:{namespace}:{}", account.unwrap_or("default")),
            groups: vec!["system:serviceaccounts".into(), format!("system:serviceaccounts:{namespace}")],
            needs,
            lacks: Vec::new(),
            activity,
        }
    }

    fn fault(&self) -> Option<String> {
        match &self.activity {
            _ if !self.lacks.is_empty() => Some(format!("{} cannot {}", self.title, rights::listed(&self.lacks))),
            Activity::Stopped(why) => Some(format!("{} {why}", self.title)),
            Activity::Working | Activity::Untried => None,
        }
    }
}

/// `bindings` are those with a TTL label. One that has outlived it outweighs any sign of health.
pub fn diagnose(backstops: &[Backstop], bindings: &[RoleBinding], now: Time) -> Diagnosis {
    let sound = |activity| backstops.iter().find(|it| it.lacks.is_empty() && it.activity == activity);
    let Some(backstop) = sound(Activity::Working).or_else(|| sound(Activity::Untried)) else {
        let faults: Vec<String> = backstops.iter().filter_map(Backstop::fault).collect();
        let why =
            if faults.is_empty() { "neither the reaper nor Kyverno is installed".into() } else { faults.join("; ") };
        return Diagnosis::failure(
            format!("No backstop works, so a grant would outlive a dead gateway: {why}."),
            "Upgrade the policies chart with reaper.enabled, or with kyverno.cleanup where Kyverno runs. If the \
             CronJob is there, resume it or read its last pod's log.",
        );
    };
    let overdue: Vec<String> = bindings
        .iter()
        .filter(|binding| ttl::grant_expiry(binding).is_some_and(|expiry| expiry.plus_seconds(GRACE_SECONDS) <= now))
        .filter_map(|binding| {
            Some(format!("{}/{}", binding.metadata.namespace.as_ref()?, binding.metadata.name.as_ref()?))
        })
        .collect();
    if !overdue.is_empty() {
        Diagnosis::failure(
            format!("These grants are still there 10 minutes after their TTL: {}.", some_of(&overdue)),
            format!("Delete them, and read the log of {} to see why it did not.", backstop.title),
        )
    } else if backstop.activity == Activity::Untried {
        Diagnosis::warning(
            format!("Expired grants are left to {}, which has not completed a run yet.", backstop.title),
            "Check again in two minutes. If this stays, look at the CronJob's pods.",
        )
    } else {
        Diagnosis::ok(format!("Expired grants and copies are removed by {}.", backstop.title))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use tower_rules::{health::Level, names};

    fn minute(minute: u32) -> Time {
        Time::default().plus_seconds(minute * 60)
    }

    fn reaper(suspend: bool, succeeded: Option<u32>, now: u32) -> Backstop {
        let template = json!({"spec": {"containers": [], "serviceAccountName": "reap"}});
        let job = json!({
            "metadata": {"namespace": "tower", "name": "reaper", "creationTimestamp": minute(0)},
            "spec": {"schedule": "* * * * *", "suspend": suspend, "jobTemplate": {"spec": {"template": template}}},
            "status": {"lastSuccessfulTime": succeeded.map(minute)},
        });
        Backstop::reaper(&from_value(job).unwrap(), minute(now))
    }

    fn kyverno(ready: u8) -> Backstop {
        let controller = json!({"metadata": {"namespace": "kyverno", "name": "c"}, "status": {"readyReplicas": ready}});
        Backstop::kyverno(&from_value(controller).unwrap())
    }

    #[test]
    fn a_backstop_counts_only_when_it_runs_and_has_its_rights() {
        let powerless = Backstop { lacks: rights::OF_KYVERNO[5..].into(), ..kyverno(1) };
        for (backstops, level, words) in [
            (vec![], Level::Failure, "neither the reaper nor Kyverno is installed"),
            (vec![reaper(false, Some(21), 30)], Level::Ok, "the CronJob tower/reaper"),
            (vec![reaper(false, Some(20), 30)], Level::Failure, "last succeeded at 1970-01-01T00:20"),
            (vec![reaper(true, Some(30), 30)], Level::Failure, "is suspended"),
            (vec![reaper(false, None, 9)], Level::Warning, "has not completed a run yet"),
            (vec![reaper(false, None, 10)], Level::Failure, "has never succeeded"),
            (vec![kyverno(0)], Level::Failure, "has no ready replica"),
            (vec![powerless], Level::Failure, "kyverno/c cannot delete rolebindings"),
            (vec![reaper(false, None, 9), kyverno(1)], Level::Ok, "Kyverno's controller"),
        ] {
            let diagnosis = diagnose(&backstops, &[], minute(30));
            assert!(diagnosis.level == level && diagnosis.detail.contains(words), "{words}: {diagnosis:?}");
        }
        assert_eq!(reaper(false, None, 0).user, "system:serviceaccount:tower:reap");
    }

    #[test]
    fn a_grant_long_past_its_ttl_shows_that_the_backstop_is_broken() {
        let grant: RoleBinding = from_value(json!({
            "metadata": {
                "namespace": "shop",
                "name": "tower-breakglass-a",
                "creationTimestamp": minute(0),
                "labels": {names::TTL_LABEL: "5m"},
            },
            "roleRef": {"apiGroup": "", "kind": "ClusterRole", "name": names::COPY_ROLE},
        }))
        .unwrap();
        let at = |now| diagnose(&[kyverno(1)], std::slice::from_ref(&grant), minute(now));
        assert_eq!(at(14).level, Level::Ok);
        assert_eq!(at(15).level, Level::Failure);
        assert!(at(15).detail.contains("shop/tower-breakglass-a"));
    }
}
