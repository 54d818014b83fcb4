use super::*;

fn commands(events: &[(&str, &str)]) -> Vec<String> {
    let outline = indexed(&cast(20, 5, &[&[("o", "~ $ ")], events].concat())).progress().outline;
    outline.into_iter().map(|item| item.text).collect()
}

const ENTER: (&str, &str) = ("i", "\r");
const DONE: (&str, &str) = ("o", "\r\nresult\r\n~ $ ");

#[test]
fn a_command_is_what_the_screen_showed() {
    let corrected = [("i", "lz"), ("o", "lz"), ("i", "\x7fs"), ("o", "\x08\x1b[Js"), ENTER, DONE];
    let recalled = [("i", "\x1b[A"), ("o", "\r~ $ ls\x1b[J"), ENTER, DONE];
    let listed = ("o", "\r\nhosts  hostname\r\n~ $ cat host");
    let completed =
        [("i", "cat h\t"), ("o", "cat host"), ("i", "\t"), listed, ("i", "n\t"), ("o", "name "), ENTER, DONE];
    assert_eq!(commands(&[&corrected[..], &recalled, &completed].concat()), ["ls", "ls", "cat hostname"]);
}

#[test]
fn what_was_not_echoed_or_not_run_is_left_out() {
    let asks = [("i", "psql\r"), ("o", "psql\r\nPassword: "), ("i", "hunter2\r"), ("o", "\r\ndb=> ")];
    let query = [("i", "select 1;\r"), ("o", "select 1;\r\n~ $ ")];
    let abandoned = [("i", "rm -r"), ("o", "rm -r"), ("i", "\x03"), ("o", "^C\r\n~ $ "), ENTER, ("o", "\r\n~ $ ")];
    assert_eq!(commands(&[&asks[..], &query, &abandoned].concat()), ["psql", "select 1;"]);
}

#[test]
fn each_line_of_a_paste_is_a_command_even_when_the_prompt_changes() {
    let output = "id\r\nuid=1\r\n~ $ cd /tmp\r\n/tmp $ ls\r\n~ $ not typed\r\n/tmp $ ";
    assert_eq!(commands(&[("i", "id\rcd /tmp\rls\r"), ("o", output)]), ["id", "cd /tmp", "ls"]);
}

#[test]
fn a_line_typed_ahead_counts_once() {
    let ahead = [("i", "sleep 1\r"), ("o", "sleep 1\r\n"), ("i", "id\r"), ("o", "id\r\n"), ("o", "~ $ id\r\n")];
    assert_eq!(commands(&ahead), ["sleep 1", "id"]);
}

#[test]
fn a_long_command_is_whole_however_the_shell_breaks_it() {
    let command = "echo 0123456789 abcdefghij klm";
    for echo in [command, "echo 0123456789 \r\nabcdefghij klm", "echo 0123456789  \rabcdefghij klm"] {
        assert_eq!(commands(&[("i", &format!("{command}\r")), ("o", echo), DONE]), [command]);
    }
    let to_the_edge = [("i", "echo 01234567890"), ("o", "echo 01234567890\r\n"), ENTER, ("o", "01234567890\r\n~ $ ")];
    assert_eq!(commands(&to_the_edge), ["echo 01234567890"]);
    let taller_than_the_screen = "x".repeat(200);
    assert!(commands(&[("i", "x\r"), ("o", &taller_than_the_screen), DONE])[0].starts_with("…xxx"));
}

#[test]
fn keys_in_a_full_screen_program_are_no_commands() {
    let less = [("i", "less\r"), ("o", "less\r\n\x1b[?1049h~ $ "), ("i", "/x\r"), ("o", "/x\r\n\x1b[?1049l")];
    assert_eq!(commands(&less), ["less"]);
}

#[test]
fn without_keystrokes_a_usual_prompt_marks_a_command() {
    let output = "ls\r\n# a comment\r\nit costs about $ 5\r\nroot@db:/# id\r\n";
    assert_eq!(commands(&[("o", output), ("m", "done")]), ["ls", "id", "done"]);
}
