//! Finds the selectors that match a pod without trying each, so that a namespace costs its pods plus its selectors.

use std::collections::{BTreeMap, HashMap};

use kube_core::{Expression, Selector, SelectorExt};

type Labels = BTreeMap<String, String>;

/// Files each selector under one label that it requires: the one that the fewest others require too.
pub struct SelectorIndex {
    selectors: Vec<Selector>,
    /// Positions in `selectors`, by a label's key and then its value.
    filed: HashMap<String, HashMap<String, Vec<usize>>>,
    /// Of those that require no particular label.
    unfiled: Vec<usize>,
}

impl FromIterator<Selector> for SelectorIndex {
    fn from_iter<I: IntoIterator<Item = Selector>>(selectors: I) -> Self {
        let selectors: Vec<Selector> = selectors.into_iter().collect();
        let mut uses = HashMap::<_, usize>::new();
        for label in selectors.iter().flat_map(required_labels) {
            *uses.entry(label).or_default() += 1;
        }
        let (mut filed, mut unfiled) = (HashMap::<_, HashMap<_, Vec<_>>>::new(), Vec::new());
        for (position, selector) in selectors.iter().enumerate() {
            match required_labels(selector).min_by_key(|label| uses[label]) {
                Some((key, value)) => filed.entry(key).or_default().entry(value).or_default().push(position),
                None => unfiled.push(position),
            }
        }
        Self { selectors, filed, unfiled }
    }
}

impl SelectorIndex {
    /// The positions, in order, of the selectors that might match some of these labels.
    pub fn candidates<'a>(&self, labels: impl IntoIterator<Item = (&'a String, &'a String)>) -> Vec<usize> {
        let filed = labels.into_iter().filter_map(|(key, value)| self.filed.get(key)?.get(value)).flatten();
        let mut positions: Vec<usize> = filed.chain(&self.unfiled).copied().collect();
        positions.sort_unstable();
        positions.dedup();
        positions
    }

    /// The positions, in order, of the selectors that match.
    pub fn matching(&self, labels: &Labels) -> impl Iterator<Item = usize> {
        self.candidates(labels).into_iter().filter(move |&position| self.selectors[position].matches(labels))
    }

    /// For each selector, how many of these sets of labels it matches.
    pub fn count<'a>(&self, sets: impl Iterator<Item = &'a Labels>) -> Vec<usize> {
        let mut counts = vec![0; self.selectors.len()];
        sets.flat_map(|labels| self.matching(labels)).for_each(|position| counts[position] += 1);
        counts
    }
}

fn required_labels(selector: &Selector) -> impl Iterator<Item = (String, String)> + use<> {
    selector.clone().into_iter().filter_map(|expression| match expression {
        Expression::Equal(key, value) => Some((key, value)),
        Expression::In(key, mut values) if values.len() == 1 => Some((key, values.pop_first()?)),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::{collection, prelude::*};
    use tower_rules::fixtures::seeded;

    use super::*;

    fn expression() -> impl Strategy<Value = Expression> {
        prop_oneof![
            ("[a-c]", "[x-z]").prop_map(|(key, value)| Expression::Equal(key, value)),
            ("[a-c]", "[x-z]").prop_map(|(key, value)| Expression::NotEqual(key, value)),
            ("[a-c]", collection::btree_set("[x-z]", 1..3)).prop_map(|(key, values)| Expression::In(key, values)),
            "[a-c]".prop_map(Expression::Exists),
        ]
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn it_finds_what_trying_each_selector_finds(
            selectors in collection::vec(collection::vec(expression(), 0..3), 0..8),
            labels in collection::btree_map("[a-c]", "[x-z]", 0..4),
        ) {
            let selectors: Vec<Selector> = selectors.into_iter().map(Selector::from_iter).collect();
            let expected: Vec<usize> = (0..selectors.len()).filter(|&at| selectors[at].matches(&labels)).collect();
            prop_assert_eq!(SelectorIndex::from_iter(selectors).matching(&labels).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn among_a_thousand_services_of_one_release_a_pod_is_tried_against_one() {
        let labels = |n: usize| Labels::from([("instance".into(), "shop".into()), ("name".into(), format!("w{n}"))]);
        let index: SelectorIndex = (0..1000).map(|n| Selector::from_iter(labels(n))).collect();
        assert_eq!(index.candidates(&labels(7)), [7]);
    }
}
