//! One session in each of several real shells. `casts/record.py` recorded them, and has the keys.

use super::*;

const LONG: &str = "echo one two three four five six seven eight nine ten eleven";
const EDITED: &str = "echo one two three four five six sevenABC eight nine ten eleven";

macro_rules! casts {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../casts/", $name, ".cast")))),*] };
}
const CASTS: [(&str, &str); 7] = casts!("ash", "bash", "bash-debian", "dash", "fish", "mksh", "zsh");

fn without_keystrokes(cast: &str) -> String {
    cast.split_inclusive('\n').filter(|line| !line.contains(r#","i",""#)).collect()
}

/// The entries, without the indentation that fish adds.
fn listed(cast: &str) -> Vec<String> {
    let unindent = |text: &String| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    outline(&mut indexed(cast)).iter().map(unindent).collect()
}

fn commands(shell: &str, cast: &str) -> Vec<String> {
    // These take a paste as one piece.
    let paste = |lines: &'static str| match shell {
        "bash-debian" | "dash" | "fish" | "zsh" => vec![lines],
        _ => lines.lines().collect(),
    };
    let compound = match shell {
        "fish" => vec!["for n in 1 2\necho $n\nend"],
        _ => vec!["cat <<EOF\n$ not run\n\nEOF", "for n in 1 2; do\necho $n\ndone"],
    };
    let edited = match shell {
        "dash" => vec![],
        "mksh" => vec!["…five six sevenABC eight nine ten eleven", "cat reply"],
        _ => vec![EDITED, "cat reply"],
    };
    // As many as fill the row, after this shell's prompt.
    let exact_fit = format!("echo x{}", cast.split(r#""i","x"#).nth(1).unwrap().split('"').next().unwrap());
    let rest = vec!["sleep 1", "echo ahead", &exact_fit, "sqlite3", "select 6 *\n7;", ".quit", "clear", "echo last"];
    let [first, second] = ["curl -s $URL\nrm -v a.db\necho done", "cd logs\ncat ../reply\ncd .."].map(paste);
    [first, vec!["echo first \\\nsecond"], compound, second, vec![LONG], edited, rest]
        .concat()
        .into_iter()
        .map(str::to_owned)
        .collect()
}

#[test]
fn the_outline_has_each_command_whole_and_once() {
    for (shell, cast) in CASTS {
        assert_eq!(listed(cast), commands(shell, cast), "{shell}");
    }
}

#[test]
fn without_keystrokes_the_outline_is_nearly_the_same() {
    for (shell, cast) in CASTS.into_iter().filter(|(shell, _)| !["dash", "mksh"].contains(shell)) {
        let mut expected = commands(shell, cast);
        let next = expected.iter().position(|command| command == "sleep 1").unwrap();
        let listed = listed(&without_keystrokes(cast));
        // Only the keys tell that this line was given up, since zsh shows no ^C.
        if shell == "zsh" {
            expected.insert(next, "rm -r logs".into());
        }
        assert_eq!(listed, expected, "{shell}");
    }
}

#[test]
fn a_wrapped_command_is_one_line_to_the_search_and_to_the_transcript_however_it_was_edited() {
    for (shell, cast) in CASTS.into_iter().filter(|(shell, _)| !["dash", "mksh"].contains(shell)) {
        for cast in [cast.to_owned(), without_keystrokes(cast)] {
            let mut playback = indexed(&cast);
            let text = transcript(&mut playback);
            let lines: Vec<_> = text.lines().filter(|line| line.contains("seven") || line.contains("eleven")).collect();
            let ends = [LONG, &LONG[5..], EDITED, &EDITED[5..]];
            assert!(
                lines.len() == 4 && lines.iter().zip(ends).all(|(line, end)| line.ends_with(end)),
                "{shell}\n{text}"
            );
            assert_eq!(text.matches("rm -v a.db").count(), 1, "{shell}\n{text}");
            for command in [LONG, EDITED] {
                let hit = playback.search(command).into_iter().find(|hit| !hit.overwritten).expect(shell);
                assert!(playback.show(Place::Position(hit.position)).unwrap().found.is_some(), "{shell}");
            }
        }
    }
}

#[test]
fn the_keystrokes_are_those_that_were_typed() {
    let (_, ash) = CASTS[0];
    assert!(ash.contains(r#""i","\u001b[12;"#));
    let lines: Vec<_> = indexed(ash).keystrokes().into_iter().map(|line| line.text).collect();
    assert_eq!(lines[..3], ["curl -s $URL⏎", "rm -v a.db⏎", "echo done⏎"]);
    assert!(lines.iter().all(|line| !line.contains("^[")), "{lines:?}");
}
