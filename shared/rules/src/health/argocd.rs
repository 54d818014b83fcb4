//! Whether Tower can recycle pods through Argo CD. Without that it deletes them itself, so each fault is a warning.

use super::{Diagnosis, quoted, some_of};

const MEANWHILE: &str = "Meanwhile Tower deletes pods itself.";

/// What Argo CD answered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// It could not be reached, or gave an answer that Argo CD does not give.
    Failed(String),
    TokenRefused(String),
    /// For each project that was tried, whether the token may delete its pods.
    Projects(Vec<(String, bool)>),
}

pub fn diagnose(answer: &Answer) -> Diagnosis {
    match answer {
        Answer::Failed(cause) => Diagnosis::warning(
            format!("{}. {MEANWHILE}", cause.trim_end_matches('.')),
            "Check this cluster's argocd.url, its ca_file, and that Argo CD's API server is up.",
        ),
        Answer::TokenRefused(words) => Diagnosis::warning(
            format!("Argo CD refuses Tower's token: {}. {MEANWHILE}", quoted(words)),
            "Make a new one with `argocd account generate-token`, and give it to this cluster's argocd.token.",
        ),
        Answer::Projects(projects) if projects.is_empty() => Diagnosis::warning(
            format!("Argo CD shows Tower no application: it has none, or the token may not read any. {MEANWHILE}"),
            "Add `p, role:tower, applications, get, PROJECT/*, allow` to Argo CD's policy.csv.",
        ),
        Answer::Projects(projects) => {
            let those = |allowed: bool| -> Vec<String> {
                projects.iter().filter(|project| project.1 == allowed).map(|project| project.0.clone()).collect()
            };
            match those(false).as_slice() {
                [] => Diagnosis::ok(format!("The token may delete pods in these projects: {}.", some_of(&those(true)))),
                refused @ [first, ..] => Diagnosis::warning(
                    format!("The token may not delete pods in these projects: {}. {MEANWHILE}", some_of(refused)),
                    format!(
                        "Add `p, role:tower, applications, delete/*/Pod/*/*, {first}/*, allow` to Argo CD's \
                         policy.csv, and the same for any other."
                    ),
                ),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::health::Level;

    #[test]
    fn one_project_without_the_right_is_named_with_its_line() {
        let projects = |retail| Answer::Projects(vec![("default".into(), true), ("retail".into(), retail)]);
        assert_eq!(diagnose(&projects(true)).level, Level::Ok);
        let Diagnosis { level, detail, fix } = diagnose(&projects(false));
        assert_eq!(level, Level::Warning);
        assert!(detail.contains("these projects: retail.") && fix.unwrap().contains("Pod/*/*, retail/*, allow"));
    }
}
