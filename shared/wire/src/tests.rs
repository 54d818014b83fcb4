use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::Size;

const FIRST: Resume = Resume { epoch: 1, last_event: 0 };

fn supervisor() -> (PrivateKey, SupervisorEnd) {
    let (private, public) = generate_keys().unwrap();
    (private, SupervisorEnd::new(public).unwrap())
}

fn written(gateway: &mut GatewayEnd) -> Vec<u8> {
    gateway.take_outgoing().concat()
}

fn report(supervisor: &mut SupervisorEnd) -> Vec<u8> {
    let report = Report { heard: supervisor.heard(), ..Report::default() };
    supervisor.report_line(&report).unwrap()
}

fn incompressible(length: usize) -> Vec<u8> {
    let numbers = std::iter::successors(Some(1u64), |n| Some(n.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1)));
    numbers.map(|n| (n >> 56) as u8).take(length).collect()
}

/// A gateway that has answered the open offer, and its answer.
fn answering(key: &PrivateKey, supervisor: &SupervisorEnd, resume: Resume) -> (GatewayEnd, Vec<u8>) {
    let mut gateway = GatewayEnd::new(key.clone(), resume);
    gateway.take_outgoing();
    gateway.receive(&supervisor.offer_line()).unwrap();
    let answer = written(&mut gateway);
    (gateway, answer)
}

fn link(key: &PrivateKey, supervisor: &mut SupervisorEnd, resume: Resume) -> GatewayEnd {
    let (mut gateway, answer) = answering(key, supervisor, resume);
    assert_eq!(supervisor.receive(&answer).unwrap(), [Incoming::Linked(resume)]);
    gateway.receive(&report(supervisor)).unwrap();
    assert!(gateway.is_linked());
    gateway
}

#[test]
fn another_key_cannot_answer_and_leaves_the_offer_open() {
    let (key, mut supervisor) = supervisor();
    let (other_key, other_supervisor) = self::supervisor();
    assert_eq!(answering(&other_key, &supervisor, FIRST).1, b"");

    let (_, foreign_answer) = answering(&other_key, &other_supervisor, FIRST);
    let (_, answer) = answering(&key, &supervisor, FIRST);
    assert_eq!(supervisor.receive(&foreign_answer).unwrap(), []);
    assert!(!supervisor.is_linked());
    assert_eq!(supervisor.receive(&answer).unwrap(), [Incoming::Linked(FIRST)]);
}

#[test]
fn a_replayed_conversation_does_nothing() {
    let (key, mut supervisor) = supervisor();
    let (mut gateway, mut conversation) = answering(&key, &supervisor, FIRST);
    supervisor.receive(&conversation).unwrap();
    gateway.receive(&report(&mut supervisor)).unwrap();
    gateway.send(&Command::Input(b"rm x\n".to_vec())).unwrap();
    let input = written(&mut gateway);
    assert_eq!(supervisor.receive(&input).unwrap().len(), 1);
    conversation.extend(input);

    assert_eq!(supervisor.receive(&conversation).unwrap(), []);
    link(&key, &mut supervisor, FIRST);
    assert_eq!(supervisor.receive(&conversation).unwrap(), []);
}

#[test]
fn a_gateway_with_an_older_lease_cannot_take_the_link_back() {
    let (key, mut supervisor) = supervisor();
    let mut old = link(&key, &mut supervisor, FIRST);
    let mut new = link(&key, &mut supervisor, Resume { epoch: 2, last_event: 7 });

    let (_, answer) = answering(&key, &supervisor, FIRST);
    old.send(&Command::Stop { drain: 0 }).unwrap();
    assert_eq!(supervisor.receive(&[answer, written(&mut old)].concat()).unwrap(), []);

    let line = report(&mut supervisor);
    assert_eq!(old.receive(&line), Err(WireError::Broken));
    assert_eq!(new.receive(&line).unwrap().len(), 1);
}

#[test]
fn reports_for_an_earlier_link_are_skipped_during_the_handshake() {
    let (key, mut supervisor) = supervisor();
    link(&key, &mut supervisor, FIRST);
    let (mut gateway, answer) = answering(&key, &supervisor, FIRST);
    assert_eq!(gateway.receive(&report(&mut supervisor)).unwrap(), []);
    supervisor.receive(&answer).unwrap();
    assert_eq!(gateway.receive(&report(&mut supervisor)).unwrap().len(), 1);
}

#[test]
fn the_largest_messages_fit_their_lines() {
    let (key, mut supervisor) = supervisor();
    let mut gateway = link(&key, &mut supervisor, FIRST);
    gateway.send(&Command::Input(vec![0xff; MAX_INPUT_CHUNK])).unwrap();
    assert_eq!(supervisor.receive(&written(&mut gateway)).unwrap().len(), 1);

    let events = vec![Event { micros: u64::MAX, kind: EventKind::Output(incompressible(MAX_REPORT_WEIGHT)) }];
    let report = Report { latest: u64::MAX, typed: u64::MAX, events, ..Report::default() };
    assert_eq!(gateway.receive(&supervisor.report_line(&report).unwrap()).unwrap(), [report]);
}

#[test]
fn the_fullest_reports_fit_their_lines() {
    let (key, mut supervisor) = supervisor();
    let mut gateway = link(&key, &mut supervisor, FIRST);
    let base = Report { latest: u64::MAX, typed: u64::MAX, foreground: Some(u64::MAX), ..Report::default() };
    let data = DownloadEvent::Data(incompressible(MAX_REPORT_LOAD));
    let download = [DownloadEvent::Opened { size: Some(u64::MAX) }, data, DownloadEvent::Finished];
    let mut leftovers = Leftovers::default();
    (0..100).for_each(|_| leftovers.push(&"é".repeat(500)));
    let events = vec![Event { micros: u64::MAX, kind: EventKind::Output(incompressible(MAX_REPORT_WEIGHT)) }];
    for report in [
        Report {
            download: download.map(|event| (u64::MAX, event)).into(),
            refused: vec![u64::MAX; 64],
            ..base.clone()
        },
        Report { events, leftovers: Some(leftovers), ..base },
    ] {
        assert_eq!(gateway.receive(&supervisor.report_line(&report).unwrap()).unwrap(), [report]);
    }
}

#[test]
fn an_unknown_command_is_refused_and_those_after_it_are_carried_out() {
    let (key, mut supervisor) = supervisor();
    let mut gateway = link(&key, &mut supervisor, FIRST);
    let unknown = vec![Command::Unknown(99); 100];
    unknown.iter().chain([&Command::Start]).for_each(|command| gateway.send(command).unwrap());
    assert_eq!(supervisor.receive(&written(&mut gateway)).unwrap().last(), Some(&Incoming::Command(Command::Start)));
    for _ in 0..2 {
        gateway.receive(&report(&mut supervisor)).unwrap();
    }
    assert_eq!((gateway.confirmed(), gateway.unconfirmed(), gateway.take_refused()), (1, 0, unknown));
}

#[test]
fn what_a_later_release_adds_is_skipped() {
    let grown = |bytes: Vec<u8>| [bytes, vec![5, 6, 7]].concat();
    assert_eq!(Command::decode(&grown(Command::Allow(9).encode())), Ok(Command::Allow(9)));
    let answer = grown([FIRST.encode(), Features::ALL.encode()].concat());
    assert_eq!(Resume::decode_with_features(&answer), Ok((FIRST, Features::ALL)));

    let (event, field, output) = ([1, 9, 2, 0xff, 0xff], [0, 100, 1, 0xff], [2, 0, 1, b'x']);
    let header = Report { latest: 2, ..Report::default() }.encode();
    let events = Report::decode(&[&header[..], &event, &field, &output].concat()).unwrap().events;
    let kinds: Vec<_> = events.into_iter().map(|event| event.kind).collect();
    assert_eq!(kinds, [EventKind::Unknown, EventKind::Output(b"x".to_vec())]);
}

#[test]
fn a_gateway_that_knows_no_trace_gets_an_event_in_its_place() {
    let event = Event { micros: 5, kind: EventKind::Trace(Trace::Finished { command: 1, status: 0 }) };
    let report = Report { latest: 1, events: vec![event], ..Report::default() };
    let kind_for = |features| Report::decode(&report.encode_for(features)).unwrap().events.remove(0).kind;
    assert_eq!(kind_for(Features::NONE), EventKind::Output(Vec::new()));
    assert_eq!(kind_for(Features::NONE.with(Feature::Download)), EventKind::Unknown);
}

#[test]
fn leftovers_are_bounded_and_stay_text() {
    let mut leftovers = Leftovers::default();
    (0..22).for_each(|_| leftovers.push("a\x1b\n"));
    assert_eq!(leftovers.to_string(), format!("{} and 2 more", ["a??"; 20].join(", ")));
}

#[test]
fn the_end_of_an_overlong_line_is_not_a_line() {
    let mut reader = LineReader::new(16);
    assert_eq!(reader.feed(&[b'x'; 17]), []);
    assert_eq!(reader.feed(b"T1 K\nT2 K\nT1 K\n"), [Line::HandshakeRequest]);
}

#[test]
fn settings_survive_the_command_line_and_errors_name_the_argument() {
    let gateway_key = generate_keys().unwrap().1;
    let settings = Settings { gateway_key, deadline_seconds: 1800, patience_seconds: 120, log_bytes: Some(65536) };
    assert_eq!(Settings::from_args(settings.to_args()), Ok(settings));

    let error = |args: &[&str]| Settings::from_args(args.iter().map(|arg| arg.to_string())).unwrap_err().to_string();
    assert_eq!(error(&[]), "--gateway-key is required");
    assert_eq!(error(&["--deadline=-1"]), "--deadline has a value that is not valid");
    assert_eq!(error(&["--shell=/bin/x"]), "unknown argument \"--shell\"");
}

fn sizes() -> impl Strategy<Value = Size> {
    (1..=Size::MAX, 1..=Size::MAX).prop_map(|(cols, rows)| Size { cols, rows })
}

fn commands() -> impl Strategy<Value = Command> {
    prop_oneof![
        Just(Command::Start),
        Just(Command::Ping),
        Just(Command::Release),
        vec(any::<u8>(), 0..200).prop_map(Command::Input),
        sizes().prop_map(Command::Resize),
        any::<u64>().prop_map(Command::Allow),
        any::<u64>().prop_map(Command::Stored),
        any::<u64>().prop_map(|drain| Command::Stop { drain }),
        any::<(u64, String, u64)>().prop_map(|(id, path, limit)| Command::Download { id, path, limit }),
        any::<(u64, u64)>().prop_map(|(id, bytes)| Command::AllowDownload { id, bytes }),
        any::<u64>().prop_map(|id| Command::CancelDownload { id }),
        Just(Command::ClaimUser),
    ]
}

fn traces() -> impl Strategy<Value = Trace> {
    let command = || prop::option::of(1..u32::MAX);
    prop_oneof![
        (any::<u32>(), prop::option::of(".+")).prop_map(|(version, untraced)| Trace::Start { version, untraced }),
        any::<(u32, u32, String, bool)>().prop_map(|(id, shell, text, cut)| Trace::Command { id, shell, text, cut }),
        any::<(u32, u8)>().prop_map(|(command, status)| Trace::Finished { command, status }),
        (command(), any::<(u32, String, bool)>(), vec(".*", 0..4))
            .prop_map(|(command, (pid, path, cut), args)| Trace::Program(Program { command, pid, path, args, cut })),
        (command(), any::<(Option<String>, u64)>()).prop_map(|(command, (path, count))| Trace::Omitted {
            command,
            path,
            count
        }),
    ]
}

fn reports() -> impl Strategy<Value = Report> {
    let kinds = prop_oneof![
        vec(any::<u8>(), 0..200).prop_map(EventKind::Output),
        vec(any::<u8>(), 0..200).prop_map(EventKind::Input),
        sizes().prop_map(EventKind::Resize),
        traces().prop_map(EventKind::Trace),
        Just(EventKind::Unknown),
    ];
    let download = prop_oneof![
        any::<Option<u64>>().prop_map(|size| DownloadEvent::Opened { size }),
        vec(any::<u8>(), 0..200).prop_map(DownloadEvent::Data),
        (vec(any::<u8>(), 0..200), 1..200usize).prop_map(|(bytes, times)| DownloadEvent::Data(bytes.repeat(times))),
        Just(DownloadEvent::Finished),
        (0..14u64, 0..200u64)
            .prop_map(|(code, detail)| DownloadEvent::Failed(DownloadError::from_numbers(code, detail))),
    ];
    let leftovers = (vec("[a-z/é]{1,9}", 0..3), any::<u64>()).prop_map(|(paths, more)| Leftovers { paths, more });
    let fields = (
        vec(any::<u64>(), 0..3),
        vec((any::<u64>(), download), 0..3),
        any::<Option<u64>>(),
        prop::option::of(leftovers),
    );
    let events = vec((any::<u64>(), kinds).prop_map(|(micros, kind)| Event { micros, kind }), 0..5);
    let exits = prop_oneof![
        Just(None),
        any::<u8>().prop_map(|status| Some(Exit::Shell(status))),
        any::<u8>().prop_map(|errno| Some(Exit::NoShell(errno))),
        proptest::sample::select(vec![Exit::Stopped, Exit::Deadline, Exit::LogFull, Exit::Terminated]).prop_map(Some),
    ];
    (any::<[u64; 3]>(), any::<u32>(), sizes(), exits, events, fields).prop_map(
        |([heard, typed, logged], after, size, exit, events, (refused, download, foreground, leftovers))| {
            let after = u64::from(after);
            Report {
                heard,
                typed,
                logged,
                size,
                latest: after + 5,
                after,
                exit,
                events,
                refused,
                download,
                foreground,
                leftovers,
            }
        },
    )
}

fn garbage() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        vec(any::<u8>(), 0..40),
        vec(any::<u8>(), 0..80).prop_map(|body| Line::Answer(body).to_bytes()),
        vec(any::<u8>(), 0..80).prop_map(|body| Line::Data(body).to_bytes()),
    ]
}

proptest! {
    #![proptest_config(crate::fixtures::seeded())]

    #[test]
    fn reports_round_trip(report in reports()) {
        prop_assert_eq!(Report::decode(&report.encode()), Ok(report));
    }

    #[test]
    fn no_bytes_make_a_decoder_panic(bytes in vec(prop_oneof![0..8u8, any::<u8>()], 0..40)) {
        let _ = (Report::decode(&bytes), Command::decode(&bytes), Resume::decode(&bytes));
    }

    #[test]
    fn commands_arrive_once_and_in_order_whatever_a_stranger_splices_in(
        commands in vec(commands(), 1..8),
        splices in vec((any::<prop::sample::Index>(), garbage()), 0..6),
    ) {
        let (key, mut supervisor) = supervisor();
        let mut gateway = link(&key, &mut supervisor, FIRST);
        for command in &commands {
            gateway.send(command).unwrap();
        }
        let mut heard = Vec::new();
        for (at, garbage) in splices {
            let mut bytes = written(&mut gateway);
            let at = at.index(bytes.len() + 1);
            bytes.splice(at..at, garbage);
            heard.extend(supervisor.receive(&bytes).unwrap());
            gateway.repeat();
        }
        heard.extend(supervisor.receive(&written(&mut gateway)).unwrap());
        prop_assert_eq!(heard, commands.into_iter().map(Incoming::Command).collect::<Vec<_>>());
        gateway.receive(&report(&mut supervisor)).unwrap();
        prop_assert_eq!(gateway.unconfirmed(), 0);
    }
}
