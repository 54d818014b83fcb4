//! Inclusion proofs, as RFC 9162 section 2.1.3.2 checks them.

use super::Digest;

pub fn leaf(entry: &[u8]) -> Digest {
    Digest::of_parts(&[&[0], entry])
}

fn node(left: Digest, right: Digest) -> Digest {
    Digest::of_parts(&[&[1], &left.0, &right.0])
}

/// The root that `path` leads to from the leaf at `index`, or `None` if no tree of `size` has such a path.
pub fn root_from_path(leaf: Digest, index: u64, size: u64, path: &[Digest]) -> Option<Digest> {
    if index >= size {
        return None;
    }
    let (mut index, mut last, mut root) = (index, size - 1, leaf);
    for &sibling in path {
        if last == 0 {
            return None;
        }
        if index % 2 == 1 || index == last {
            root = node(sibling, root);
            // A node on the right edge has no sibling on these levels.
            while index % 2 == 0 && index != 0 {
                (index, last) = (index / 2, last / 2);
            }
        } else {
            root = node(root, sibling);
        }
        (index, last) = (index / 2, last / 2);
    }
    (last == 0).then_some(root)
}

/// Trees built from the RFC's recursive definition, which shares no logic with the check above.
#[cfg(test)]
pub(super) mod tree {
    use super::{Digest, node};

    fn halves(leaves: &[Digest]) -> (&[Digest], &[Digest]) {
        leaves.split_at(leaves.len().next_power_of_two() / 2)
    }

    pub fn root(leaves: &[Digest]) -> Digest {
        if let [only] = leaves {
            return *only;
        }
        let (left, right) = halves(leaves);
        node(root(left), root(right))
    }

    pub fn path(leaves: &[Digest], index: usize) -> Vec<Digest> {
        if leaves.len() == 1 {
            return Vec::new();
        }
        let (left, right) = halves(leaves);
        match index.checked_sub(left.len()) {
            None => [path(left, index), vec![root(right)]].concat(),
            Some(index) => [path(right, index), vec![root(left)]].concat(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leaves(size: u64) -> Vec<Digest> {
        (0..size).map(|n| leaf(&n.to_be_bytes())).collect()
    }

    #[test]
    fn every_leaf_of_every_small_tree_is_proved() {
        for size in 1..=70 {
            let leaves = leaves(size);
            let root = tree::root(&leaves);
            for (index, &leaf) in leaves.iter().enumerate() {
                let path = tree::path(&leaves, index);
                assert_eq!(root_from_path(leaf, index as u64, size, &path), Some(root), "leaf {index} of {size}");
            }
        }
    }

    #[test]
    fn a_path_proves_nothing_once_it_or_its_index_is_changed() {
        for size in 1..=18 {
            let leaves = leaves(size);
            let root = Some(tree::root(&leaves));
            for (index, &leaf) in leaves.iter().enumerate() {
                let path = tree::path(&leaves, index);
                let index = index as u64;
                for other in (0..=size).filter(|&other| other != index) {
                    assert_ne!(root_from_path(leaf, other, size, &path), root);
                }
                for step in 0..path.len() {
                    let mut changed = path.clone();
                    changed[step].0[0] ^= 1;
                    assert_ne!(root_from_path(leaf, index, size, &changed), root);
                    assert_eq!(root_from_path(leaf, index, size, &path[..step]), None);
                }
                assert_eq!(root_from_path(leaf, index, size, &[&path[..], &[leaf]].concat()), None);
            }
        }
    }

    #[test]
    fn extreme_sizes_prove_nothing() {
        let leaf = leaf(b"");
        assert_eq!(root_from_path(leaf, 0, 0, &[]), None);
        assert_eq!(root_from_path(leaf, u64::MAX - 1, u64::MAX, &[leaf; 65]), None);
    }
}
