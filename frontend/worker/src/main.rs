//! The browser's background thread.

fn main() {
    js_sys::global();
}
