//! The OpenAPI document. tests/api/openapi.spec.js gives it to a validator as well.

use std::collections::BTreeSet;

use crate::support::{TestApp, text};

#[tokio::test]
async fn every_operation_declares_exactly_the_parameters_in_its_path() {
    let document = TestApp::start().await.anonymous().read("openapi.json").await;
    let paths = document["paths"].as_object().unwrap();
    assert!(paths.contains_key("/api/v1/sessions/{id}/approve"));
    for (path, operations) in paths {
        let in_path: BTreeSet<_> =
            path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}')).collect();
        for (method, operation) in operations.as_object().unwrap() {
            let parameters = operation["parameters"].as_array().into_iter().flatten();
            let declared = parameters.filter(|one| one["in"] == "path" && one["required"] == true);
            assert_eq!(declared.map(|one| text(&one["name"])).collect::<BTreeSet<_>>(), in_path, "{method} {path}");
        }
    }
}
