//! Writes and reads arguments of the form `--name=value`, in a fixed order.

use std::{fmt::Display, iter::Peekable, slice, str::FromStr};

/// The kubelet expands `$(NAME)` in an argument, and a line break separates arguments in the signed text.
/// `%` comes first, so that it is escaped first and restored last.
const ESCAPES: [(&str, &str); 3] = [("%", "%25"), ("$", "%24"), ("\n", "%0A")];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    #[error("the statement has version {0}, which this program does not know")]
    Version(u32),
    #[error("--{0} is missing or out of place")]
    Missing(&'static str),
    #[error("--{0} has a value that is not valid")]
    Invalid(&'static str),
}

pub(crate) fn argument(name: &str, value: &dyn Display) -> String {
    let value = ESCAPES.iter().fold(value.to_string(), |text, (plain, escaped)| text.replace(plain, escaped));
    format!("--{name}={value}")
}

pub(crate) struct Reader<'a>(Peekable<slice::Iter<'a, String>>);

impl<'a> Reader<'a> {
    pub fn new(args: &'a [String]) -> Self {
        Self(args.iter().peekable())
    }

    /// The next argument, which must have this name and be spelled as [`argument`] would spell it.
    pub fn one<T: FromStr + Display>(&mut self, name: &'static str) -> Result<T, ParseError> {
        self.next_if_named(name)?.ok_or(ParseError::Missing(name))
    }

    /// The next arguments, for as long as they have this name.
    pub fn many<T: FromStr + Display>(&mut self, name: &'static str) -> Result<Vec<T>, ParseError> {
        std::iter::from_fn(|| self.next_if_named(name).transpose()).collect()
    }

    pub fn rest(self) -> Vec<String> {
        self.0.cloned().collect()
    }

    fn next_if_named<T: FromStr + Display>(&mut self, name: &'static str) -> Result<Option<T>, ParseError> {
        let prefix = format!("--{name}=");
        let Some(arg) = self.0.next_if(|arg| arg.starts_with(&prefix)) else { return Ok(None) };
        let escaped = arg[prefix.len()..].to_owned();
        let text = ESCAPES.iter().rev().fold(escaped, |text, (plain, escaped)| text.replace(escaped, plain));
        // The policy compares spellings, so a value must not have two.
        let value = text.parse().ok().filter(|value: &T| argument(name, value) == *arg);
        value.map(Some).ok_or(ParseError::Invalid(name))
    }
}
