use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::{Incoming, SupervisorEnd, generate_keys};

/// A driver, and a supervisor whose shell reads only when the test says so.
struct Pair {
    driver: Driver,
    end: SupervisorEnd,
    waiting: VecDeque<u8>,
    typed: Vec<u8>,
    commands: Vec<Command>,
}

impl Pair {
    fn linked() -> Self {
        Self::offering(Features::ALL)
    }

    fn offering(features: Features) -> Self {
        let (private, public) = generate_keys().unwrap();
        let driver = Driver::new(private, Resume { epoch: 1, last_event: 0 });
        let end = SupervisorEnd::with_features(public, features).unwrap();
        let mut pair = Self { driver, end, waiting: VecDeque::new(), typed: Vec::new(), commands: Vec::new() };
        pair.relink();
        pair
    }

    fn relink(&mut self) {
        self.driver.attached();
        self.driver.receive(&self.end.offer_line()).unwrap();
        self.deliver(0);
        self.report();
    }

    fn deliver(&mut self, room: u64) {
        for heard in self.end.receive(&self.driver.take_outgoing(room).unwrap().concat()).unwrap() {
            match heard {
                Incoming::Linked(_) => self.waiting.clear(),
                Incoming::Command(Command::Input(bytes)) => self.waiting.extend(bytes),
                Incoming::Command(command) => self.commands.push(command),
                Incoming::HandshakeRequest => {}
            }
        }
        assert!(self.waiting.len() <= INPUT_WINDOW);
    }

    fn read(&mut self, count: usize) {
        self.typed.extend(self.waiting.drain(..count.min(self.waiting.len())));
    }

    fn report(&mut self) {
        let report = Report { heard: self.end.heard(), typed: self.typed.len() as u64, ..Report::default() };
        self.driver.receive(&self.end.report_line(&report).unwrap()).unwrap();
    }

    fn report_download(&mut self, id: u64, events: &[DownloadEvent]) -> Vec<DownloadEvent> {
        let download = events.iter().map(|event| (id, event.clone())).collect();
        let report = Report { heard: self.end.heard(), download, ..Report::default() };
        self.driver.receive(&self.end.report_line(&report).unwrap()).unwrap();
        self.driver.take_download_events()
    }

    /// The first state that is not `Fine`, and after how many seconds.
    fn wait_in_vain(&mut self) -> (Health, u32) {
        let health = |ticks| {
            self.driver.take_outgoing(0).unwrap();
            Some((self.driver.tick(), ticks / TICKS_PER_SECOND)).filter(|(health, _)| *health != Health::Fine)
        };
        (1..).find_map(health).unwrap()
    }
}

#[test]
fn each_link_is_told_each_wish_once() {
    let mut pair = Pair::linked();
    let size = Size { cols: 90, rows: 20 };
    pair.driver.wishes = DesiredState { size: Some(size), start: true, stored: 3, stop: None, release: false };
    for _ in 0..2 {
        pair.deliver(100);
        pair.deliver(100);
        let told = [Command::Resize(size), Command::Start, Command::Allow(100), Command::Stored(3)];
        assert_eq!(std::mem::take(&mut pair.commands), told);
        pair.relink();
    }
}

#[test]
fn a_command_that_was_lost_is_sent_again() {
    let mut pair = Pair::linked();
    pair.driver.wishes.start = true;
    pair.driver.take_outgoing(0).unwrap();
    assert_eq!([pair.driver.tick(), pair.driver.tick()], [Health::Fine; 2]);
    pair.deliver(0);
    assert_eq!(pair.commands, [Command::Start]);
}

#[test]
fn a_quiet_link_is_pinged_and_stays_fine() {
    let mut pair = Pair::linked();
    for _ in 0..200 * TICKS_PER_SECOND {
        assert_eq!(pair.driver.tick(), Health::Fine);
        pair.deliver(0);
        pair.report();
    }
    assert_eq!(pair.commands, vec![Command::Ping; 40]);
}

#[test]
fn a_supervisor_is_silent_only_after_three_fresh_attaches() {
    let mut pair = Pair::linked();
    assert_eq!(pair.wait_in_vain(), (Health::Stalled, 10));
    for expected in [Health::Stalled, Health::Stalled, Health::Silent] {
        pair.driver.attached();
        assert_eq!(pair.wait_in_vain(), (expected, 5));
    }
}

#[test]
fn a_cluster_that_is_away_is_waited_for_as_long_as_the_supervisor_waits() {
    let mut pair = Pair::linked();
    pair.driver.detached();
    assert_eq!(pair.wait_in_vain(), (Health::Abandoned, GATEWAY_TIMEOUT_SECONDS));
}

#[test]
fn waiting_input_has_a_limit() {
    let mut pair = Pair::linked();
    assert_eq!(pair.driver.type_in(&vec![0; MAX_WAITING_INPUT]), Ok(()));
    assert_eq!(pair.driver.type_in(b"x"), Err(TooMuchInput));
}

#[test]
fn a_feature_that_the_supervisor_lacks_is_refused_by_name_and_never_sent() {
    let mut pair = Pair::offering(Features::NONE);
    pair.driver.claim_user();
    let refusal = pair.driver.start_download("/a", 10).unwrap_err();
    assert!(refusal.to_string().contains("debug image is too old for downloads"));
    pair.deliver(0);
    assert_eq!((pair.commands, pair.driver.supports(Feature::Download)), (vec![], Some(false)));
}

#[test]
fn a_stop_drains_only_the_room_that_allowed_output_leaves() {
    for (room, drain) in [(2000, 0), (2500, 500), (1 << 30, crate::MAX_DRAIN)] {
        let mut pair = Pair::linked();
        pair.deliver(2000);
        pair.driver.wishes.stop = Some(room);
        pair.deliver(room);
        assert_eq!(pair.commands, [Command::Allow(2000), Command::Stop { drain }]);
    }
}

#[test]
fn each_link_gets_the_claim_before_a_stop() {
    let mut pair = Pair::linked();
    pair.driver.claim_user();
    pair.driver.wishes.stop = Some(0);
    for _ in 0..2 {
        pair.deliver(0);
        pair.deliver(0);
        assert_eq!(std::mem::take(&mut pair.commands), [Command::ClaimUser, Command::Stop { drain: 0 }]);
        pair.relink();
    }
}

#[test]
fn one_download_runs_at_a_time_and_a_cancelled_one_says_no_more() {
    let mut pair = Pair::linked();
    for path in ["", "a\0b", &"a".repeat(crate::MAX_DOWNLOAD_PATH + 1)] {
        assert_eq!(pair.driver.start_download(path, 10), Err(DownloadError::InvalidPath));
    }
    pair.driver.start_download(&"a".repeat(crate::MAX_DOWNLOAD_PATH), u64::MAX).unwrap();
    assert_eq!(pair.driver.start_download("/b", 10), Err(DownloadError::Busy));
    pair.driver.cancel_download();
    pair.driver.start_download("/b", 10).unwrap();
    pair.deliver(0);
    assert_eq!((pair.commands.len(), &pair.commands[1]), (4, &Command::CancelDownload { id: 1 }));

    let whole = [DownloadEvent::Opened { size: Some(2) }, DownloadEvent::Data(vec![1, 2]), DownloadEvent::Finished];
    assert_eq!(pair.report_download(1, &whole), []);
    assert_eq!(pair.report_download(2, &whole), whole);
    assert!(!pair.driver.is_downloading());
}

#[test]
fn a_download_fails_with_its_link() {
    let mut pair = Pair::linked();
    pair.driver.start_download("/a", 10).unwrap();
    pair.driver.detached();
    assert_eq!(pair.driver.take_download_events(), [DownloadEvent::Failed(DownloadError::LinkLost)]);
    assert_eq!(pair.driver.start_download("/a", 10), Err(DownloadError::LinkLost));
    pair.relink();
    pair.deliver(0);
    assert_eq!(pair.commands, []);
}

#[test]
fn a_supervisor_is_held_to_the_limit_and_to_the_size_that_it_named() {
    use DownloadEvent::{Data, Failed, Finished, Opened};
    let over = DownloadError::OverLimit { limit: 10 };
    for (size, last, error) in [
        (None, Data(vec![0; 11]), over),
        (Some(11), Finished, over),
        (Some(2), Data(vec![0; 3]), DownloadError::Interrupted),
        (Some(2), Finished, DownloadError::Interrupted),
    ] {
        let mut pair = Pair::linked();
        pair.driver.start_download("/a", 10).unwrap();
        pair.deliver(0);
        let events = pair.report_download(1, &[Opened { size }, last.clone()]);
        assert!(events.ends_with(&[Failed(error)]) && !events.contains(&last), "{events:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, ..crate::fixtures::seeded() })]

    #[test]
    fn input_reaches_the_shell_once_and_in_order_however_links_break(steps in vec((0..5u8, 1..40_000usize), 0..20)) {
        let mut pair = Pair::linked();
        let mut pasted = Vec::new();
        for (step, count) in steps {
            match step {
                0 => {
                    let bytes: Vec<_> = (pasted.len()..pasted.len() + count).map(|at| (at % 251) as u8).collect();
                    pair.driver.type_in(&bytes).unwrap();
                    pasted.extend(bytes);
                }
                1 => pair.deliver(0),
                2 => pair.read(count),
                3 => pair.report(),
                _ => pair.relink(),
            }
        }
        for _ in 0..=pasted.len() / INPUT_WINDOW + 1 {
            pair.deliver(0);
            pair.read(usize::MAX);
            pair.report();
        }
        prop_assert!(pair.typed == pasted);
    }
}
