//! Gives a browser whose sign-in was refused the app's page, which shows the cause. A program still gets the problem.

use axum::{
    extract::Request,
    http::{HeaderMap, header},
    middleware::Next,
    response::Response,
};
use url::form_urlencoded;

use super::{assets, problem::Problem};

/// Where a refused sign-in was meant to lead, so that the next try leads there too.
#[derive(Clone)]
pub struct ReturnTo(pub String);

pub fn is_browser(headers: &HeaderMap) -> bool {
    headers.get(header::ACCEPT).is_some_and(|types| types.as_bytes().starts_with(b"text/html"))
}

/// The cause travels in the page and not in a URL, where any link could put words of its own.
pub async fn as_page(request: Request, next: Next) -> Response {
    let is_browser = is_browser(request.headers());
    let mut query = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    let asked_for = query.find(|(name, _)| name == "return_to").map(|(_, path)| path.into_owned());
    let response = next.run(request).await;
    let Some(problem) = response.extensions().get::<Problem>().filter(|_| is_browser) else { return response };
    let return_to = response.extensions().get::<ReturnTo>().map(|path| path.0.clone()).or(asked_for);
    let pairs = [("detail", problem.detail.as_str()), ("return_to", return_to.as_deref().unwrap_or("/"))];
    // The encoding leaves no quote or bracket.
    let content = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish().replace('&', "&amp;");
    let tag = format!(r#"<meta name="tower-refusal" content="{content}" />"#);
    assets::page_with(&tag, problem.status).unwrap_or(response)
}
