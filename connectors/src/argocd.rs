//! Argo CD, which recycles the pods that it manages.
