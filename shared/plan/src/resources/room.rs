//! What a namespace's ResourceQuotas and LimitRanges allow one more copy.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::{LimitRange, LimitRangeItem, ResourceQuota},
    apimachinery::pkg::api::resource::Quantity,
};
use kube_core::ResourceExt;

use super::{Resource, Share};
use crate::quantity;

#[derive(Clone, Debug, Default)]
pub struct Room {
    pub quotas: Vec<ResourceQuota>,
    pub limit_ranges: Vec<LimitRange>,
}

/// The most that there can be of something, and the object that says so.
type Cap = (i64, String);

impl Room {
    /// Why a quota allows no further pod.
    pub(super) fn pod_shortage(&self) -> Option<String> {
        let count = |quantity: &Quantity| quantity::value(quantity).map(|count| count as i64);
        let (_, source) = self.left(&["pods", "count/pods"], count).find(|&(left, _)| left < 1)?;
        Some(format!("{source} allows no more pods"))
    }

    /// The share nearest to `wanted` that one container can have beside `others`, or why there is none.
    pub(super) fn fit(&self, resource: Resource, wanted: Share, others: Share) -> Result<Share, String> {
        let name = resource.name();
        let amount = |quantity: &Quantity| resource.amount(quantity);
        let beside = |used: i64| move |(most, source): Cap| (most - used, source);
        let max =
            |kind| self.stated(kind, name, |item| &item.max).filter_map(|(most, source)| Some((amount(most)?, source)));
        let (limits_key, requests_key) = ([&*format!("limits.{name}")], [name, &*format!("requests.{name}")]);
        let limit_caps =
            self.left(&limits_key, amount).chain(max("Pod")).map(beside(others.limit)).chain(max("Container"));
        let request_caps = self.left(&requests_key, amount).map(beside(others.request));
        let least =
            self.stated("Container", name, |item| &item.min).filter_map(|(least, _)| amount(least)).fold(1, i64::max);
        let ratios = self.stated("Container", name, |item| &item.max_limit_request_ratio);
        let ratio = ratios.filter_map(|(ratio, _)| quantity::value(ratio)).fold(f64::INFINITY, f64::min);

        let least_limit = least.max(resource.least_limit());
        let (mut limit, mut request) = (wanted.limit.max(least_limit), i64::MAX);
        let too_little = |source| format!("{source} leaves too little {name}");
        for (most, source) in limit_caps {
            limit = Some(limit.min(most)).filter(|&limit| limit >= least_limit).ok_or_else(|| too_little(source))?;
        }
        for (most, source) in request_caps {
            request = request.min(most);
            // Storage is requested in full, and the others as far as a limit range's ratio demands.
            limit = limit.min(if resource == Resource::Storage { most } else { (most as f64 * ratio) as i64 });
            if request < least || limit < least_limit {
                return Err(too_little(source));
            }
        }
        let needed = least.max((limit as f64 / ratio).ceil() as i64);
        Ok(Share { request: wanted.request.max(needed).min(request).min(limit), limit })
    }

    /// What is left under these keys of each quota that counts a copy.
    fn left<'a>(
        &'a self,
        keys: &'a [&str],
        amount: impl Fn(&Quantity) -> Option<i64> + Copy + 'a,
    ) -> impl Iterator<Item = Cap> + 'a {
        self.quotas.iter().filter(|quota| counts_a_copy(quota)).flat_map(move |quota| {
            keys.iter().filter_map(move |&key| {
                let status = quota.status.as_ref()?;
                let used = status.used.as_ref().and_then(|used| amount(used.get(key)?)).unwrap_or(0);
                Some((
                    amount(status.hard.as_ref()?.get(key)?)? - used,
                    format!("the ResourceQuota {}", quota.name_any()),
                ))
            })
        })
    }

    /// One figure of each limit range's items for containers or for pods.
    fn stated<'a>(
        &'a self,
        kind: &'a str,
        resource: &'a str,
        figures: fn(&LimitRangeItem) -> &Option<BTreeMap<String, Quantity>>,
    ) -> impl Iterator<Item = (&'a Quantity, String)> {
        self.limit_ranges.iter().flat_map(move |range| {
            let items = range.spec.iter().flat_map(|spec| &spec.limits).filter(move |item| item.type_ == kind);
            let stated = items.filter_map(move |item| figures(item).as_ref()?.get(resource));
            stated.map(|figure| (figure, format!("the LimitRange {}", range.name_any())))
        })
    }
}

/// Whether a quota's scopes take in a copy, which has a deadline and resources, and no priority class.
fn counts_a_copy(quota: &ResourceQuota) -> bool {
    let Some(spec) = &quota.spec else { return true };
    let plain = spec.scopes.iter().flatten().map(|scope| (scope.as_str(), "Exists"));
    let selected = spec.scope_selector.iter().flat_map(|selector| selector.match_expressions.iter().flatten());
    plain.chain(selected.map(|one| (one.scope_name.as_str(), one.operator.as_str()))).all(|scope| {
        matches!(scope, ("Terminating" | "NotBestEffort", _) | ("PriorityClass", "NotIn" | "DoesNotExist"))
    })
}
