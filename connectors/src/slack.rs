//! A Slack incoming webhook.

use reqwest::Client;
use serde_json::{Value, json};
use tower_shared::notice::Notice;
use url::Url;

use crate::delivery::{self, Undelivered};

const MAX_SECTION_CHARS: usize = 3000;
const MAX_REPLY_BYTES: usize = 1 << 20;

/// Not `Debug`: the URL is the credential.
pub struct Slack {
    client: Client,
    url: Url,
}

impl Slack {
    pub fn new(client: Client, url: Url) -> Self {
        Self { client, url }
    }

    pub async fn send(&self, notice: &Notice, link: &Url) -> Result<(), Undelivered> {
        let message = message(&notice.title, &notice.body, notice.quote.as_deref(), link);
        delivery::post(self.client.post(self.url.clone()).json(&message), MAX_REPLY_BYTES).await.map(drop)
    }
}

/// Slack's markup has no escape for `*`, `_` or backticks, so the link is the only part that uses it.
fn message(title: &str, body: &str, quote: Option<&str>, link: &Url) -> Value {
    let texts = [title, body].into_iter().chain(quote).flat_map(escaped_sections);
    let mut blocks: Vec<Value> = texts
        .map(|text| json!({"type": "section", "text": {"type": "plain_text", "text": text, "emoji": false}}))
        .collect();
    let link = format!("<{}|Open in Tower>", escaped_sections(link.as_str()).concat());
    blocks.push(json!({"type": "section", "text": {"type": "mrkdwn", "text": link}}));
    json!({"text": escaped_sections(title).concat(), "mrkdwn": false, "unfurl_links": false, "blocks": blocks})
}

/// Escaping makes text up to five times longer, so a reason may need several sections. No escape is cut in two.
fn escaped_sections(text: &str) -> Vec<String> {
    let mut sections = Vec::new();
    let (mut section, mut length) = (String::new(), 0);
    for character in text.chars() {
        let mut buffer = [0; 4];
        let escaped = match character {
            '&' => "&amp;",
            '<' => "&lt;",
            '>' => "&gt;",
            other => other.encode_utf8(&mut buffer),
        };
        let added = escaped.encode_utf16().count();
        if length + added > MAX_SECTION_CHARS {
            sections.push(std::mem::take(&mut section));
            length = 0;
        }
        section.push_str(escaped);
        length += added;
    }
    sections.extend(Some(section).filter(|section| !section.is_empty()));
    sections
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_link_is_markup() {
        let link = "https://tower.example.com/sessions/a".parse().unwrap();
        let message = message("<@U1> asks", "*body*", Some("<!channel> &lt;"), &link);
        assert_eq!(message["text"], "&lt;@U1&gt; asks");
        assert_eq!(message["blocks"][2]["text"]["text"], "&lt;!channel&gt; &amp;lt;");
        let types: Vec<_> = message["blocks"].as_array().unwrap().iter().map(|block| &block["text"]["type"]).collect();
        assert_eq!(types, ["plain_text", "plain_text", "plain_text", "mrkdwn"]);
    }

    #[test]
    fn a_long_reason_is_split_between_escapes() {
        let sections = escaped_sections(&format!("é{}", "&".repeat(1999)));
        assert!(sections.iter().all(|text| text.chars().count() <= MAX_SECTION_CHARS && text.ends_with("&amp;")));
        assert_eq!(sections.concat(), format!("é{}", "&amp;".repeat(1999)));
    }
}
