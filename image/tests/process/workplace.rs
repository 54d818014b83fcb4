//! The greeting, scratch space and the foreground command.
//!
//! These use the machine's own `/dev/shm`, so none may claim the user: that would remove other programs' new files.

use std::path::Path;

use crate::session::Session;

#[test]
fn a_writable_tmp_is_the_scratch_space_and_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    let mut session = Session::with_environment(&[("TMPDIR", path)]);
    assert!(session.output.starts_with("App files: "));
    assert!(
        session.output.ends_with(&format!("Volumes:   none mounted\r\nScratch:   $TMPDIR, which is {path}\r\nready> "))
    );
    session.run("touch $TMPDIR/kept");
    session.stop();
    assert!(folder.path().join("kept").exists());
}

#[test]
fn otherwise_it_is_a_folder_in_shared_memory_that_goes_with_the_session() {
    for is_stopped in [true, false] {
        let mut session = Session::with_environment(&[("TMPDIR", "/no/such/folder"), ("HOME", "/no/such/folder")]);
        let folder = session.run("touch ~/file && ls $TMPDIR/file").replace("/file", "");
        assert!(folder.starts_with("/dev/shm/tower-"), "{folder}");
        if is_stopped {
            session.stop();
            assert!(!Path::new(&folder).exists());
            assert!(!session.driver.leftovers().unwrap().to_string().contains(&folder));
        }
        drop(session);
        assert!(!Path::new(&folder).exists());
    }
}

#[test]
fn each_command_has_an_id_of_its_own_that_outlasts_a_link() {
    let mut session = Session::start(|_| {});
    assert_eq!(session.driver.foreground(), None);
    let ids = [0, 1].map(|_| {
        session.type_text("cat\n");
        session.wait_until("a command", |session| session.driver.foreground().is_some());
        let id = session.driver.foreground();
        session.driver.attached();
        session.wait_until("a new link", |session| session.driver.is_linked());
        assert_eq!(session.driver.foreground(), id);
        session.type_text("\x04");
        session.wait_until("the prompt", |session| session.driver.foreground().is_none());
        id
    });
    assert_ne!(ids[0], ids[1]);
}
