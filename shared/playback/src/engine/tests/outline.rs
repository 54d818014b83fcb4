use super::*;
use crate::message::Source;

fn commands(events: &[(&str, &str)]) -> Vec<String> {
    outline(&mut indexed(&cast(20, 5, &[&[("o", "~ $ ")], events].concat())))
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
    assert_eq!(commands(&[("i", "\x1b[A\r"), ("o", &taller_than_the_screen), DONE]), [taller_than_the_screen]);
    let endless = &commands(&[("i", "\x1b[A\r"), ("o", &format!("echo {}", "x".repeat(20_000))), DONE])[0];
    assert!(endless.starts_with("echo xxx") && endless.ends_with("x…"));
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

#[test]
fn the_prompts_of_real_shells_are_known_and_ordinary_output_is_not_taken_for_one() {
    let found = |line: &str| outline(&mut indexed(&cast(80, 5, &[("o", &format!("{line}\r\n"))])));
    for prompt in [
        "$ ",
        "/ # ",
        "/var/log $ ",
        "bash-5.2$ ",
        "sh-4.4# ",
        "dev@web-1:~/src$ ",
        "[root@web-1 tmp]# ",
        "(venv) dev@web-1:~$ ",
        "I have no name!@web-1:/$ ",
        "web-1:src dev$ ",
        "dev@web-1 src % ",
        "dev@web-1 ~/s/app (main)> ",
        "❯ ",
        "➜  app git:(main) ✗ ",
        "└─$ ",
        r"PS C:\Users\dev> ",
        "shop=# ",
        "shop=> ",
        "mysql> ",
        ">>> ",
        "127.0.0.1:6379> ",
    ] {
        assert_eq!(found(&format!("{prompt}echo $ > a # b")), ["echo $ > a # b"], "{prompt}");
    }
    for output in [
        "# a comment",
        "## a heading",
        "Total: $ 5",
        "  $ indented example",
        "50% done",
        "> quoted",
        "From: Dev <dev@example.com> today",
        "lib -> /usr/lib",
        "dev@example.com -> admin",
        "key => value",
        "<b> bold",
        "path /etc # a comment",
    ] {
        assert_eq!(found(output), [""; 0], "{output}");
    }
}

#[test]
fn a_pasted_command_is_found_after_long_output_that_lacks_its_newline() {
    let reply = format!("curl\r\n{}~ $ rm a\r\n~ $ ", "one two ".repeat(30));
    assert_eq!(commands(&[("i", "curl\rrm a\r"), ("o", &reply)]), ["curl", "rm a"]);
    assert_eq!(commands(&[("o", &reply)]), ["curl", "rm a"]);
}

#[test]
fn a_paste_that_arrives_in_pieces_loses_nothing() {
    let pieces = [("i", "a1\ra2\rr"), ("o", "a1\r\n~ $ a2\r\n~ $ r"), ("i", "m b\r"), ("o", "m b\r\n~ $ ")];
    assert_eq!(commands(&pieces), ["a1", "a2", "rm b"]);
}

#[test]
fn a_key_that_a_program_took_is_no_part_of_the_next_command() {
    let top = [("i", "top\r"), ("o", "top\r\nload: "), ("i", "q"), ("o", "\r\n~ $ ")];
    let paste = [("i", "id\rls\r"), ("o", "id\r\n~ $ ls\r\n~ $ ")];
    assert_eq!(commands(&[&top[..], &paste].concat()), ["top", "id", "ls"]);
}

#[test]
fn lines_that_a_program_read_are_listed_as_input_and_an_interrupted_command_says_so() {
    let cat =
        [("i", "cat >f\r"), ("o", "cat >f\r\n"), ("i", "text\r"), ("o", "text\r\n"), ("i", "\x04"), ("o", "~ $ ")];
    let quote = [("i", "rm 'a\r"), ("o", "rm 'a\r\n> "), ("i", "\x03"), ("o", "^C\r\n~ $ ")];
    let progress = indexed(&cast(20, 5, &[&[("o", "~ $ ")][..], &cat, &quote].concat())).progress();
    let listed: Vec<_> = progress.outline.iter().map(|item| (&*item.text, item.source)).collect();
    assert_eq!(listed, [("cat >f", Source::Screen), ("text", Source::Input), ("rm 'a\n^C", Source::Screen)]);
    assert!(progress.caveats[0].starts_with("Guessed from the screen"));
}

#[test]
fn a_prompt_on_the_right_is_no_part_of_a_command() {
    assert_eq!(commands(&[("o", "\x1b[15G12:00\x1b[5G"), ("i", "ls"), ("o", "ls"), ENTER, DONE]), ["ls"]);
}
