use super::*;

fn parse(line: &str) -> Result<Command, String> {
    let words = ["kubectl-tower"].into_iter().chain(line.split(' '));
    Args::try_parse_from(words).map(|args| args.command).map_err(|error| one_line(&error))
}

fn debug(flags: &str) -> Box<Debug> {
    match parse(&format!("debug {flags} --reason why")) {
        Ok(Command::Debug(debug)) => debug,
        other => panic!("{:?}", other.err()),
    }
}

#[test]
fn flags_are_written_as_for_kubectl() {
    for flags in
        ["-it deploy/api -n shop -c app", "-nshop -c=app deploy api -ti", "deploy/api --namespace=shop --container app"]
    {
        let debug = debug(flags);
        assert_eq!(debug.target.join("/"), "deploy/api");
        assert_eq!((debug.place.namespace.as_deref(), debug.container.as_deref()), (Some("shop"), Some("app")));
    }
    let hold = |flags| debug(flags).request().hold;
    assert_eq!(["api", "--hold api", "--hold=false api"].map(hold), [None, Some(true), Some(false)]);
}

#[test]
fn no_access_is_asked_for_without_its_flag() {
    let plain = Request { minutes: 15, reason: "why".into(), ..Request::default() };
    assert_eq!(debug("api").request(), plain);
    let flags = "api --live --process-access --run-as-user 7 --download --minutes 60 --break-glass shop";
    let (mode, user) = (Mode::Live, Some(7));
    let more = Request { mode, user, process_access: true, download: true, minutes: 60, glass_broken: true, ..plain };
    assert_eq!(debug(flags).request(), more);
}

#[test]
fn a_session_is_its_id_or_its_link_and_never_another_path() {
    for text in [" K3V9 ", "https://tower.example.com/sessions/k3v9/terminal", "tower.example.com/sessions/k3v9?t=1"] {
        assert_eq!(session_id(text).as_deref(), Ok("k3v9"));
    }
    assert!(["", "..", "../people", "k3v9/approve", "k3v9?x"].into_iter().all(|text| session_id(text).is_err()));
    assert_eq!(remote_file("k3v9:/tmp/a:b"), Ok((Some("k3v9".into()), "/tmp/a:b".into())));
    assert_eq!(remote_file(":heap"), Ok((None, "heap".into())));
}

#[test]
fn a_mistake_gets_one_line_that_names_it() {
    for (line, words) in [
        ("debug api", "not provided: --reason <REASON>"),
        ("debug api --reason x --namespce y", "a similar argument exists: '--namespace'"),
        ("debug api --reason x --goal files --live", "cannot be used with"),
        ("queue -o yaml", "[possible values: table, json]"),
        ("cp heap k3v9:/tmp", "only copied out of a session"),
        ("cp k3v9: heap", "path: must be 1 to 1024 bytes"),
    ] {
        let message = parse(line).err().unwrap();
        assert!(message.starts_with("error: ") && message.contains(words) && !message.contains('\n'), "{message}");
    }
}
