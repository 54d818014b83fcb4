//! Tells a prompt from other text: one that this recording has shown, or one that shells usually have.

const REMEMBERED: usize = 16;
/// A shorter one, such as `# `, also starts many lines of output.
const SHORTEST_REMEMBERED: usize = 4;
const LONGEST: usize = 200;
const SIGNS: [char; 7] = ['$', '#', '%', '>', '❯', '»', 'λ'];
const PROGRAMS: [&str; 5] = [">>", "mysql", "sqlite", "redis", "ftp"];
/// The first character of oh-my-zsh's prompt, which has no sign at its end.
const ARROW: &str = "➜  ";

#[derive(Default)]
pub struct Prompts {
    /// The latest is last.
    known: Vec<String>,
}

impl Prompts {
    pub fn remember(&mut self, prompt: &str) {
        if (SHORTEST_REMEMBERED..=LONGEST).contains(&prompt.len()) && ends_with_sign(prompt) {
            self.known.retain(|known| known != prompt);
            self.known.drain(..self.known.len().saturating_sub(REMEMBERED));
            self.known.push(prompt.to_owned());
        }
    }

    /// A line up to the end of its prompt. Output that lacked its last newline may come before a known one.
    pub fn find<'a>(&self, line: &'a str) -> Option<&'a str> {
        let bytes = line.as_bytes();
        if memchr::memchr3(b'$', b'#', b'%', bytes).or(memchr::memchr(b'>', bytes)).is_none() && line.is_ascii() {
            return None;
        }
        let inside = || self.known.iter().filter_map(|known| Some(line.find(known)? + known.len())).min();
        // Where the prompt is known to be another, a bare `$` is more likely part of some instructions.
        let usual = || usual(line).filter(|prompt| *prompt != "$ " || self.known.is_empty());
        self.find_known(line).or_else(usual).or_else(|| Some(&line[..inside()?]))
    }

    pub fn find_known<'a>(&self, line: &'a str) -> Option<&'a str> {
        self.known.iter().rev().find(|known| line.starts_with(*known)).map(|known| &line[..known.len()])
    }

    /// Whether this is a prompt with nothing after it.
    pub fn is_prompt(&self, text: &str) -> bool {
        self.find(text).is_some_and(|prompt| prompt.len() >= text.trim_end().len())
    }
}

/// Enough for a prompt where there is another sign that something waits.
pub fn ends_with_sign(text: &str) -> bool {
    let Some(before) = text.strip_suffix(' ').and_then(|text| text.strip_suffix(SIGNS)) else { return false };
    let last_word = before.split_whitespace().next_back().unwrap_or_default();
    let is_percentage = text.ends_with("% ") && last_word.parse::<f32>().is_ok();
    !is_percentage && !before.ends_with('#')
}

/// Enough for a prompt where someone began to type.
pub fn may_be_prompt(text: &str) -> bool {
    (text.ends_with([' ', ':']) || text.ends_with(SIGNS)) && !text.trim().is_empty()
}

/// The prompt with which a shell or a database client asks for the rest of a command, if the line starts with one.
pub fn continuation(line: &str) -> Option<&str> {
    const ZSH: [&str; 17] = [
        "for", "while", "until", "if", "then", "else", "elif", "case", "function", "heredoc", "quote", "dquote",
        "pipe", "cmdand", "cmdor", "cmdsubst", "cursh",
    ];
    if line.starts_with("... ") {
        return Some(&line[..4]);
    }
    let (before, sign, prompt) = signs(line).next()?;
    let is_shell = sign == ">" && before.split_whitespace().all(|word| word == "..." || ZSH.contains(&word));
    let is_client = sign != "$" && before.ends_with(['-', '(', '\'', '"']) && !before.trim().contains(' ');
    (is_shell || is_client).then_some(prompt)
}

fn usual(line: &str) -> Option<&str> {
    if let Some(rest) = line.strip_prefix(ARROW) {
        let mut words = rest.split_inclusive(' ');
        let folder = words.next()?.len();
        let git: usize =
            words.take_while(|word| word.starts_with("git:(") || word.starts_with('✗')).map(str::len).sum();
        return Some(&line[..ARROW.len() + folder + git]);
    }
    let (before, sign, prompt) = signs(line).next().filter(|_| !line.starts_with(' '))?;
    let words = before.split_whitespace().count();
    // Without a name of its own, a container's user is "I have no name!".
    let has_host = before.contains('@') && (words <= 4 || before.contains("no name!@"));
    let has_folder = words <= 2 && before.contains(['/', '~']);
    let is_usual = match sign {
        "$" => has_host || has_folder || (words <= 2 && !before.ends_with(' ')),
        "#" if before.is_empty() => false,
        "#" if before.ends_with(' ') => has_host || (has_folder && !before.trim().contains(' ')),
        "#" => has_host || has_folder || (words == 1 && (before.contains("sh-") || before.ends_with('='))),
        "%" => has_host && !before.ends_with(|last: char| last.is_ascii_digit()),
        ">" if before.contains('<') || before.ends_with(['-', ' ']) => false,
        ">" => has_host || before.starts_with("PS ") || PROGRAMS.contains(&before) || is_database(before),
        _ => words <= 3,
    };
    is_usual.then_some(prompt)
}

/// As psql and redis-cli name theirs: `shop=`, `shop=*` or `10.0.0.1:6379`.
fn is_database(text: &str) -> bool {
    let has_port = text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let name = text.trim_end_matches(['*', '!']).strip_suffix('=');
    !text.contains(' ') && (has_port || name.is_some_and(|name| name.ends_with(char::is_alphanumeric)))
}

/// Each sign that a space or the line's end follows: the text before it, the sign, and all up to that space.
fn signs(line: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    line[..line.floor_char_boundary(LONGEST)].match_indices(SIGNS).filter_map(|(at, sign)| {
        let end = at + sign.len();
        let space = usize::from(line[end..].starts_with(' '));
        (space > 0 || end == line.len()).then(|| (&line[..at], sign, &line[..end + space]))
    })
}
