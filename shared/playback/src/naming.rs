//! Which programs a command line names.

/// Each word of a command, without its folder. A program whose name is not among them was started by something else.
///
/// Any word counts and not only the first, since `xargs`, `timeout` and `sh -c` run their arguments.
pub fn named_programs(command: &str) -> impl Iterator<Item = &str> {
    let words = command.split(|character: char| character.is_whitespace() || ";|&()<>{}`'\"\\=".contains(character));
    words.filter_map(|word| word.rsplit('/').next()).filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_named_by_a_whole_word() {
        let command = r#"A=$(id)&&/usr/bin/env\ls|xargs sh -c 'rm -f "x"';./run.sh `jq` psql.log /psql/bin $psql"#;
        for name in ["id", "env", "ls", "xargs", "sh", "rm", "run.sh", "jq"] {
            assert!(named_programs(command).any(|named| named == name), "{name}");
        }
        for name in ["psql", "usr", "run", "x.", ""] {
            assert!(named_programs(command).all(|named| named != name), "{name}");
        }
    }
}
