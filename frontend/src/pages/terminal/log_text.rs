//! Turns a log's bytes into plain lines, and keeps the latest of them in the page.

use std::collections::VecDeque;

use web_sys::HtmlElement;

/// The page keeps about this much of a log. More would slow the terminal beside it.
pub const KEPT_BYTES: usize = 256 * 1024;
/// A line that grows past this is shown before its end has come.
const LONGEST_WAITING_LINE: usize = 16 * 1024;
/// Old lines are dropped in parts of about this size.
const NODE_BYTES: usize = 8 * 1024;

/// Appends to an element, so that a selection and the scroll position survive new lines.
pub struct LogText {
    element: HtmlElement,
    unfinished_line: Vec<u8>,
    /// The length of each of the element's text nodes.
    lengths: VecDeque<usize>,
    /// Older lines have been dropped.
    pub shortened: bool,
}

impl LogText {
    pub fn new(element: HtmlElement) -> Self {
        element.set_text_content(None);
        Self { element, unfinished_line: Vec::new(), lengths: VecDeque::new(), shortened: false }
    }

    pub fn is_empty(&self) -> bool {
        self.lengths.is_empty()
    }

    /// Shows whole lines only, since a piece may end inside a character or a colour code.
    pub fn push(&mut self, piece: &[u8]) {
        self.unfinished_line.extend_from_slice(piece);
        let whole_lines = self.unfinished_line.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let too_long = self.unfinished_line.len() - whole_lines > LONGEST_WAITING_LINE;
        self.show(if too_long { self.unfinished_line.len() } else { whole_lines });
    }

    pub fn finish(&mut self) {
        self.show(self.unfinished_line.len());
    }

    fn show(&mut self, bytes: usize) {
        let start = bytes.saturating_sub(KEPT_BYTES);
        let text = plain(&String::from_utf8_lossy(&self.unfinished_line[start..bytes]));
        self.unfinished_line.drain(..bytes);
        self.shortened |= start > 0;
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let line_end = rest.bytes().skip(NODE_BYTES).position(|byte| byte == b'\n');
            let (part, later) = rest.split_at(line_end.map_or(rest.len(), |at| NODE_BYTES + at + 1));
            let _ = self.element.append_with_str_1(part);
            self.lengths.push_back(part.len());
            rest = later;
        }
        let mut kept: usize = self.lengths.iter().sum();
        while kept > KEPT_BYTES && self.lengths.len() > 1 {
            kept -= self.lengths.pop_front().unwrap_or_default();
            let _ = self.element.first_child().map(|oldest| self.element.remove_child(&oldest));
            self.shortened = true;
        }
    }
}

/// Removes colour codes and control characters.
fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(next) = chars.next() {
        if next == '\x1b' && chars.next_if_eq(&'[').is_some() {
            while chars.next_if(|parameter| matches!(parameter, ' '..='?')).is_some() {}
            chars.next_if(|last| matches!(last, '@'..='~'));
        } else if !next.is_control() || matches!(next, '\n' | '\t') {
            plain.push(next);
        }
    }
    plain
}
