//! How a search's text is compared with a command.
//!
//! Both are folded here, and the databases only compare the results. So SQLite and PostgreSQL find the same, whatever
//! their locales and tokenizers would make of the text.

use std::{collections::BTreeSet, ops::Range};

/// Stands before each word of a folded text, so that `rm` is not found in `terraform`.
const WORD_START: char = '\u{1}';
/// The text index keeps this much of a word.
const INDEXED_WORD_CHARS: usize = 32;
/// So many words begin with a shorter prefix that looking them all up would cost more than it saves.
const SELECTIVE_PREFIX_CHARS: usize = 3;
/// Scripts from here on put no spaces between words, so each of their characters counts as a word.
const FIRST_IDEOGRAPH: char = '\u{2e80}';

/// Text to look for. It is found where it begins at the start of a word, whatever the case, spacing and quotes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Phrase {
    folded: String,
}

impl Phrase {
    /// `None` for text without a word, which no text index could look up.
    pub fn new(text: &str) -> Option<Self> {
        let folded = fold(text);
        folded.contains(WORD_START).then_some(Self { folded })
    }

    /// A line matches if its folded form contains this.
    pub fn folded(&self) -> &str {
        &self.folded
    }

    /// What to ask a text index for: whole words, and the start of one more. Every line that matches has them.
    pub fn words(&self) -> (Vec<&str>, Option<&str>) {
        let mut whole: Vec<_> = words(&self.folded).collect();
        let prefix = whole.pop().filter(|last| whole.is_empty() || last.chars().count() >= SELECTIVE_PREFIX_CHARS);
        (whole, prefix)
    }

    /// The bytes of `line` that match first.
    pub fn find_in(&self, line: &str) -> Option<Range<usize>> {
        let start = fold(line).find(&self.folded)?;
        let (end, mut length, mut found) = (start + self.folded.len(), 0, 0..0);
        fold_each(line, |source, character| {
            if length == start {
                found.start = source.start;
            }
            length += character.len_utf8();
            if length == end {
                found.end = source.end;
            }
        });
        Some(found)
    }
}

/// In lower case, with one space for each run of white space, no quotes, and a mark before each word.
pub(super) fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len() * 5 / 4);
    fold_each(text, |_, character| folded.push(character));
    folded
}

/// Gives each folded character, with the bytes of `text` that it came from.
fn fold_each(text: &str, mut emit: impl FnMut(Range<usize>, char)) {
    let (mut begun, mut space_due, mut in_word) = (false, false, false);
    for (at, character) in text.char_indices() {
        let source = || at..at + character.len_utf8();
        let (is_letter, stands_alone) = (character.is_alphanumeric(), character >= FIRST_IDEOGRAPH);
        let starts_word = is_letter && (!in_word || stands_alone);
        in_word = is_letter && !stands_alone;
        if character.is_whitespace() || character.is_control() {
            space_due = begun;
        } else if !matches!(character, '\'' | '"') {
            if std::mem::take(&mut space_due) {
                emit(source(), ' ');
            }
            if starts_word {
                emit(source(), WORD_START);
            }
            character.to_lowercase().for_each(|lower| emit(source(), lower));
            begun = true;
        }
    }
}

/// The words of a folded text for the text index, each once, with spaces between them.
pub(super) fn distinct_words(folded: &str) -> String {
    Vec::from_iter(words(folded).collect::<BTreeSet<_>>()).join(" ")
}

fn words(folded: &str) -> impl Iterator<Item = &str> {
    folded.split(WORD_START).skip(1).map(|rest| {
        let letters = rest.chars().take_while(|character| character.is_alphanumeric()).take(INDEXED_WORD_CHARS);
        &rest[..letters.map(char::len_utf8).sum()]
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::seeded;

    #[test]
    fn text_is_found_from_the_start_of_a_word_whatever_its_case_spacing_and_quotes() {
        for (text, line, found) in [
            ("psql", "PGUSER=app /usr/bin/psql -l", Some("psql")),
            ("rm  -RF", "sudo rm\t-rf /tmp", Some("rm\t-rf")),
            ("-c \"drop tab", "psql -c 'DROP TABLE a'", Some("-c 'DROP TAB")),
            ("drop", "mysql -e'drop table a'", Some("drop")),
            ("étÉ", "cat ÉTÉ.log", Some("ÉTÉ")),
            ("日志", "grep 错误日志 app", Some("日志")),
            ("rm", "terraform plan", None),
            ("rm a", "rm -v a", None),
            ("a%", "ab", None),
        ] {
            assert_eq!(Phrase::new(text).unwrap().find_in(line).map(|bytes| &line[bytes]), found, "{text}");
        }
        assert_eq!(Phrase::new("| > \"\""), None);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_index_has_the_words_of_every_phrase_that_a_line_matches(
            parts in prop::array::uniform3("([abİΣß日1 '\"/_\\x00-\\x02\n]|a{31}){0,5}"),
        ) {
            let line = parts.concat();
            if let Some(phrase) = Phrase::new(&parts[1]) && let Some(bytes) = phrase.find_in(&line) {
                prop_assert!(fold(&line[bytes]).contains(phrase.folded().trim_start()));
                let (indexed, (whole, prefix)) = (distinct_words(&fold(&line)), phrase.words());
                let indexed: Vec<_> = indexed.split(' ').collect();
                prop_assert!(whole.iter().all(|word| !word.is_empty() && indexed.contains(word)));
                prop_assert!(prefix.is_none_or(|prefix| indexed.iter().any(|word| word.starts_with(prefix))));
            }
        }
    }
}
