//! No bytes make a decoder of the encrypted stream panic, and none get a command past a linked supervisor.

#![no_main]

use std::cell::RefCell;

use libfuzzer_sys::fuzz_target;
use tower_shared::cast::writer;
use tower_shared::terminal::ReplayBuffer;
use tower_shared::wire::{Command, EventKind, GatewayEnd, Incoming, Report, Resume, SupervisorEnd, generate_keys};

thread_local! {
    /// Kept between inputs: a handshake is slow, and nothing may break the link.
    static ENDS: RefCell<(GatewayEnd, SupervisorEnd)> = RefCell::new(linked());
}

fn linked() -> (GatewayEnd, SupervisorEnd) {
    let (private, public) = generate_keys().unwrap();
    let mut supervisor = SupervisorEnd::new(public).unwrap();
    let mut gateway = GatewayEnd::new(private, Resume { epoch: 1, last_event: 0 });
    gateway.receive(&supervisor.offer_line()).unwrap();
    supervisor.receive(&gateway.take_outgoing().concat()).unwrap();
    gateway.receive(&supervisor.report_line(&Report::default()).unwrap()).unwrap();
    (gateway, supervisor)
}

fn record_and_replay(report: &Report) {
    let (mut cast, mut output, mut replay) = (Vec::new(), Vec::new(), ReplayBuffer::default());
    for event in &report.events {
        if let EventKind::Output(bytes) = &event.kind {
            writer::output(&mut cast, event.micros, bytes);
            output.extend_from_slice(bytes);
            replay.push(bytes);
        }
    }
    assert_eq!(writer::output_of(&cast), output);
    assert_eq!(replay.replay(), output);
}

fuzz_target!(|bytes: &[u8]| {
    if let Ok(command) = Command::decode(bytes) {
        assert_eq!(Command::decode(&command.encode()), Ok(command));
    }
    if let Ok(resume) = Resume::decode(bytes) {
        assert_eq!(Resume::decode(&resume.encode()), Ok(resume));
    }
    if let Ok(report) = Report::decode(bytes) {
        record_and_replay(&report);
        assert_eq!(Report::decode(&report.encode()), Ok(report));
    }
    ENDS.with_borrow_mut(|(gateway, supervisor)| {
        gateway.send(&Command::Ping).unwrap();
        let heard = supervisor.receive(&[bytes, &gateway.take_outgoing().concat()].concat()).unwrap();
        assert!(
            heard
                .into_iter()
                .filter(|heard| *heard != Incoming::HandshakeRequest)
                .eq([Incoming::Command(Command::Ping)])
        );

        assert!(gateway.receive(&[bytes, b"\n"].concat()).unwrap_or_default().is_empty());
        let report = Report { heard: supervisor.heard(), ..Report::default() };
        assert_eq!(gateway.receive(&supervisor.report_line(&report).unwrap()), Ok(vec![report]));
    });
});
