//! Which channels get a notice.

use super::NoticeKind;
use crate::audit::wire_name;

/// What one channel takes. The default takes everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route {
    /// Only notices of sessions that one of these teams owns.
    pub teams: Option<Vec<String>>,
    pub kinds: Option<Vec<NoticeKind>>,
    /// Leaves out what a team's channel takes, unless that is meant to be heard more widely.
    pub fallback: bool,
}

impl Route {
    fn matches(&self, kind: NoticeKind, owners: &[&str]) -> bool {
        // A reminder goes wherever its request went.
        let covers = |listed: &NoticeKind| {
            *listed == kind || (*listed, kind) == (NoticeKind::ApprovalNeeded, NoticeKind::ApprovalReminded)
        };
        self.kinds.as_ref().is_none_or(|kinds| kinds.iter().any(covers))
            && self.teams.as_ref().is_none_or(|teams| teams.iter().any(|team| owners.contains(&team.as_str())))
    }

    /// Whether it hears of this kind for an app that no other channel is for, or whose owner is not known.
    pub fn takes_for_any_app(&self, kind: NoticeKind) -> bool {
        self.matches(kind, &[])
    }

    /// A sentence for the operator.
    pub fn describe(&self) -> String {
        let kinds = self.kinds.as_ref().map(|kinds| kinds.iter().map(wire_name).collect::<Vec<_>>().join(", "));
        let teams = self.teams.as_ref().map(|teams| format!("the apps of {}", teams.join(", ")));
        let (kinds, teams) = (kinds.as_deref().unwrap_or("every notice"), teams.as_deref().unwrap_or("every app"));
        format!("It takes {kinds} for {teams}{}.", if self.fallback { ", as a fallback" } else { "" })
    }
}

/// The kinds that say that the owners have not acted, or that more than the owners must know.
fn is_wide(kind: NoticeKind) -> bool {
    use NoticeKind::*;
    matches!(kind, ApprovalReminded | GlassBroken | ReviewEscalated | CleanupAlert)
}

/// Those of `channels` that get a notice about a session of these owners.
pub fn select<'a, T>(channels: &'a [T], route: fn(&T) -> &Route, kind: NoticeKind, owners: &[&str]) -> Vec<&'a T> {
    let mut selected: Vec<&T> = channels.iter().filter(|channel| route(channel).matches(kind, owners)).collect();
    if !is_wide(kind) && selected.iter().any(|channel| route(channel).teams.is_some()) {
        selected.retain(|channel| !route(channel).fallback);
    }
    selected
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{NoticeKind::*, *};
    use crate::fixtures::seeded;

    fn team(name: &str) -> Route {
        Route { teams: Some(vec![name.into()]), ..Route::default() }
    }

    #[test]
    fn a_notice_goes_to_its_teams_channels_and_to_the_fallback_only_when_it_is_wide_or_has_no_other() {
        let channels = [
            ("all", Route::default()),
            ("shop", team("shop-team")),
            ("ledger", Route { kinds: Some(vec![ApprovalNeeded]), ..team("ledger-team") }),
            ("security", Route { kinds: Some(vec![GlassBroken]), ..Route::default() }),
            ("platform", Route { fallback: true, ..Route::default() }),
        ];
        for (kind, owners, expected) in [
            (ApprovalNeeded, &["shop-team"][..], "all shop"),
            (ApprovalNeeded, &["ledger-team", "shop-team"], "all shop ledger"),
            (ApprovalNeeded, &["other-team"], "all platform"),
            (ApprovalNeeded, &[], "all platform"),
            (Approved, &["ledger-team"], "all platform"),
            (ApprovalReminded, &["ledger-team"], "all ledger platform"),
            (GlassBroken, &["shop-team"], "all shop security platform"),
            (GlassBroken, &[], "all security platform"),
        ] {
            let names: Vec<_> = select(&channels, |one| &one.1, kind, owners).iter().map(|one| one.0).collect();
            assert_eq!(names.join(" "), expected, "{kind:?} {owners:?}");
        }
    }

    fn any_route() -> impl Strategy<Value = Route> {
        let teams = prop::sample::subsequence(vec!["a".to_owned(), "b".to_owned()], 1..=2);
        let kinds = prop::sample::subsequence(vec![ApprovalNeeded, ApprovalReminded, Approved], 1..=3);
        (prop::option::of(teams), prop::option::of(kinds), any::<bool>()).prop_map(|(teams, kinds, fallback)| Route {
            fallback: fallback && teams.is_none(),
            teams,
            kinds,
        })
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_reminder_goes_at_least_where_its_request_went_and_never_to_another_team(
            routes in prop::collection::vec(any_route(), 0..6),
        ) {
            let [request, reminder] = [ApprovalNeeded, ApprovalReminded].map(|kind| select(&routes, |it| it, kind, &["a"]));
            prop_assert!(request.iter().all(|route| reminder.contains(route)));
            prop_assert!(reminder.iter().all(|route| route.teams != team("b").teams));
        }
    }
}
