//! The URL of each page, and of the API's documents about a session.

pub fn encode(part: &str) -> String {
    js_sys::encode_uri_component(part).into()
}

pub fn app(name: &str) -> String {
    format!("/apps/{}", encode(name))
}

pub fn environment(cluster: &str, namespace: &str) -> String {
    format!("/env/{}/{}", encode(cluster), encode(namespace))
}

pub fn environment_api(cluster: &str, namespace: &str) -> String {
    format!("/api/v1/environments/{}/{}", encode(cluster), encode(namespace))
}

pub fn request(cluster: &str, namespace: &str, pod: &str) -> String {
    format!("{}?pod={}", environment(cluster, namespace), encode(pod))
}

/// Opens the request panel on the workload's most troubled pod.
pub fn workload(cluster: &str, namespace: &str, name: &str) -> String {
    format!("{}?workload={}", environment(cluster, namespace), encode(name))
}

/// Opens the request panel as the session `id` was asked for.
pub fn again(cluster: &str, namespace: &str, id: &str) -> String {
    format!("{}?again={}", environment(cluster, namespace), encode(id))
}

pub fn session(id: &str) -> String {
    format!("/sessions/{}", encode(id))
}

pub fn terminal(id: &str) -> String {
    format!("{}/terminal", session(id))
}

pub fn session_api(id: &str) -> String {
    format!("/api/v1{}", session(id))
}

pub fn session_action(id: &str, action: &str) -> String {
    format!("{}/{action}", session_api(id))
}

/// Signs in, and comes back to the page that is open now.
pub fn sign_in() -> String {
    let location = leptos::prelude::location();
    let here = [location.pathname(), location.search(), location.hash()].map(Result::unwrap_or_default).concat();
    sign_in_to(&here)
}

pub fn sign_in_to(path: &str) -> String {
    format!("/auth/login?return_to={}", encode(path))
}
