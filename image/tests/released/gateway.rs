//! `released-gateway KEY EPOCH INPUT EXPECTED`: release 0.1.0's driver, with a supervisor on its stdin and stdout.
//!
//! It types the input and leaves once the output holds the expected text, which may be the exit. The script beside it
//! compiles it inside that release's sources.

use std::io::{Read, Write};

use tower_shared::wire::{Driver, EventKind, PrivateKey, Resume};

fn main() {
    let [key, epoch, input, expected] = std::env::args().skip(1).collect::<Vec<_>>().try_into().unwrap();
    let resume = Resume { epoch: epoch.parse().unwrap(), last_event: 0 };
    let mut driver = Driver::new(PrivateKey::from_hex(&key).unwrap(), resume);
    driver.wishes.start = true;
    driver.type_in(input.as_bytes()).unwrap();
    driver.attached();
    let (mut output, mut buffer) = (Vec::new(), [0; 65536]);
    while !String::from_utf8_lossy(&output).contains(&expected) {
        std::io::stdout().write_all(&driver.take_outgoing(1 << 20).unwrap().concat()).unwrap();
        let count = std::io::stdin().read(&mut buffer).unwrap();
        assert!(count > 0, "the supervisor has left");
        for report in driver.receive(&buffer[..count]).unwrap() {
            for event in report.events {
                if let EventKind::Output(bytes) = event.kind {
                    output.extend(bytes);
                }
            }
            output.extend(report.exit.iter().flat_map(|exit| format!("{exit:?}").into_bytes()));
        }
    }
}
