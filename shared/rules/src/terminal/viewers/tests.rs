use std::sync::mpsc::{Receiver, TryRecvError, channel};

use super::*;

fn join(viewers: &mut Viewers, id: u64, role: Role) -> Receiver<Frame> {
    let (sender, frames) = channel();
    let deliver = Box::new(move |frame| drop(sender.send(frame)));
    viewers.join(Viewer { id, role, name: format!("person {id}"), deliver });
    frames
}

fn output(frames: &Receiver<Frame>) -> Vec<u8> {
    frames.try_iter().flat_map(|frame| if let Frame::Output(bytes) = frame { bytes } else { Vec::new() }).collect()
}

fn assert_dismissed(frames: &Receiver<Frame>, last_message: FromGateway) {
    assert_eq!(frames.try_iter().last(), Some(Frame::Control(last_message)));
    assert_eq!(frames.try_recv(), Err(TryRecvError::Disconnected));
}

#[test]
fn the_requester_sets_the_pace() {
    let mut viewers = Viewers::default();
    viewers.show(b"$ ");
    assert_eq!(viewers.room(), OUTPUT_WINDOW);
    let frames = join(&mut viewers, 1, Role::Requester);
    viewers.show(b"ls\r\n");
    assert_eq!((output(&frames), viewers.room()), (b"$ ls\r\n".to_vec(), OUTPUT_WINDOW - 6));
    for (acknowledged, behind) in [(4, 2), (1, 2), (u64::MAX, 0)] {
        viewers.acknowledge(1, acknowledged);
        assert_eq!(viewers.room(), OUTPUT_WINDOW - behind);
    }
}

#[test]
fn a_slow_watcher_holds_nothing_up_and_gets_the_screen_afresh() {
    let mut viewers = Viewers::default();
    let frames = join(&mut viewers, 1, Role::Watcher);
    (0..4096).for_each(|_| viewers.show(&[b'.'; 1024]));
    viewers.show(b"\nnow");
    assert_eq!((output(&frames).len() as u64, viewers.room()), (WATCHER_WINDOW, OUTPUT_WINDOW));

    viewers.acknowledge(1, WATCHER_WINDOW);
    assert_eq!(frames.try_recv(), Ok(Frame::Control(FromGateway::Restore { cols: 80, rows: 24, bytes: 4 })));
    assert_eq!(output(&frames), b"\nnow");
}

#[test]
fn a_second_tab_takes_the_keyboard() {
    let mut viewers = Viewers::default();
    let first = join(&mut viewers, 1, Role::Requester);
    let _second = join(&mut viewers, 2, Role::Requester);
    assert_dismissed(&first, FromGateway::Replaced);
    assert_eq!(viewers.requester_id(), Some(2));
}

#[test]
fn a_resumed_session_shows_nothing_until_it_has_caught_up() {
    let mut viewers = Viewers::resuming(b"stored ");
    let frames = join(&mut viewers, 1, Role::Requester);
    viewers.show(b"journal");
    assert_eq!(output(&frames), b"");
    viewers.caught_up(Size { cols: 100, rows: 40 });
    assert_eq!(frames.try_recv(), Ok(Frame::Control(FromGateway::Restore { cols: 100, rows: 40, bytes: 14 })));
    assert_eq!(output(&frames), b"stored journal");
}

#[test]
fn watchers_have_a_limit() {
    let mut viewers = Viewers::default();
    let frames: Vec<_> = (0..=MAX_WATCHERS as u64).map(|id| join(&mut viewers, id, Role::Watcher)).collect();
    assert_dismissed(&frames[MAX_WATCHERS], FromGateway::Refused { message: "At most 16 can watch at once.".into() });
    assert_eq!(viewers.watcher_names().len(), MAX_WATCHERS);
}
