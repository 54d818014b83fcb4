//! The one module that knows xterm.js.
//!
//! Whatever is written to a [`Terminal`] stays inside it: output cannot reach the clipboard, make a link, change the
//! palette, move the window or keep the tab busy (see `loader.js`).

mod bindings;
mod fit;
mod still;

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use js_sys::{Function, JsString, Object, Uint8Array};
use tower_shared::terminal::Size;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{HtmlElement, KeyboardEvent, ResizeObserver};
use xterm_js_rs::addons::fit::FitAddon;

use self::bindings::{Xterm6, assign};
pub use self::fit::Fit;
pub use self::still::StillScreen;
use crate::ui::shortcut_key;

const FONT_SIZE: f64 = 14.0;
const SCROLLBACK_LINES: u32 = 10_000;

/// The largest write that has escapes. xterm.js yields only between writes, and
/// a few bytes of escapes can repaint a whole screen.
const ESCAPED_PIECE: usize = 1024;

const PALETTE: [(&str, &str); 16] = [
    ("black", "#2a303c"),
    ("red", "#f47078"),
    ("green", "#68d39a"),
    ("yellow", "#e8c069"),
    ("blue", "#6fa3ff"),
    ("magenta", "#c792ea"),
    ("cyan", "#5fc9d4"),
    ("white", "#c5ccd8"),
    ("brightBlack", "#7d8799"),
    ("brightRed", "#ff959b"),
    ("brightGreen", "#8ce6b4"),
    ("brightYellow", "#f7d78c"),
    ("brightBlue", "#9cc0ff"),
    ("brightMagenta", "#ddb3f7"),
    ("brightCyan", "#8be0e8"),
    ("brightWhite", "#f6f7f9"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Someone types in it.
    Live,
    /// It shows another's session, and leaves the keyboard to the page.
    Watch,
    /// Like `Watch`, with no lines kept above the screen. It opens at this size, since each change costs layouts.
    Replay(Size),
}

/// Downloads xterm.js and runs it once ahead of need. [`Terminal::open`] reports a failure.
pub fn preload() {
    wasm_bindgen_futures::spawn_local(async { drop(JsFuture::from(bindings::warm_up()).await) });
}

type KeyFilter = Box<dyn Fn(&KeyboardEvent) -> bool>;

/// A terminal in the page. Dropping it removes it.
pub struct Terminal {
    xterm: Rc<xterm_js_rs::Terminal>,
    parent: HtmlElement,
    key_filter: Rc<RefCell<Option<KeyFilter>>>,
    observer: RefCell<Option<ResizeObserver>>,
    pan_to: OnceCell<Function>,
    callbacks: RefCell<Vec<Box<dyn Any>>>,
}

impl Terminal {
    /// Downloads xterm.js if this is the first terminal. `parent` needs a height of its own, and no padding.
    pub async fn open(parent: &HtmlElement, mode: Mode) -> Result<Self, String> {
        let failed = |_| "The terminal could not be downloaded. Reload the page.".to_owned();
        JsFuture::from(bindings::load()).await.map_err(failed)?;
        let xterm = xterm_js_rs::Terminal::construct(Some(options(parent, mode).unchecked_ref()));
        bindings::prepare(&xterm);
        xterm.open(parent.clone());
        if matches!(mode, Mode::Replay(_)) {
            bindings::make_read_only(&xterm);
        }
        let terminal = Self {
            xterm: Rc::new(xterm),
            parent: parent.clone(),
            key_filter: Rc::default(),
            observer: RefCell::default(),
            pan_to: OnceCell::new(),
            callbacks: RefCell::default(),
        };
        terminal.share_keys(mode);
        Ok(terminal)
    }

    /// Queues output, and calls `done` when all of it has been handled.
    pub fn write(&self, bytes: &[u8], done: impl FnOnce() + 'static) {
        let xterm = self.xterm.unchecked_ref::<Xterm6>();
        let mut pieces = bytes.chunks(if bytes.contains(&0x1b) { ESCAPED_PIECE } else { usize::MAX });
        let last = pieces.next_back().unwrap_or_default();
        pieces.for_each(|piece| xterm.write(&Uint8Array::from(piece), None));
        xterm.write(&Uint8Array::from(last), Some(Closure::once_into_js(done).unchecked_ref()));
    }

    /// Reports keys, pastes, mouse reports and the terminal's own answers, as the bytes to send to the shell.
    pub fn on_input(&self, send: impl Fn(Vec<u8>) + 'static) {
        let send = Rc::new(send);
        let send_text = send.clone();
        self.xterm.on_data(&self.keep(move |text| send_text(text.as_string().unwrap_or_default().into_bytes())));
        self.xterm.on_binary(&self.keep(move |bytes| {
            send(bytes.unchecked_ref::<JsString>().iter().map(|unit| unit as u8).collect());
        }));
    }

    /// Reports the path in each sequence that `tower-send` prints. Any other output can print one too.
    pub fn on_file_offer(&self, offered: impl Fn(String) + 'static) {
        bindings::on_file_offer(&self.xterm, &self.keep(move |path| offered(path.as_string().unwrap_or_default())));
    }

    /// Sees each key event first. Returning false keeps it from the terminal.
    pub fn on_key(&self, filter: impl Fn(&KeyboardEvent) -> bool + 'static) {
        self.key_filter.replace(Some(Box::new(filter)));
    }

    /// Takes as many columns and rows as the parent holds, now and from now on, and reports each new size.
    pub fn fit_to_parent(&self, resized: impl Fn(u16, u16) + 'static) {
        let (xterm, addon) = (self.xterm.clone(), FitAddon::new());
        xterm.load_addon(JsValue::clone(&addon).unchecked_into());
        addon.fit();
        let (cols, rows) = size(&xterm);
        resized(cols, rows);
        self.observe(move || {
            let before = size(&xterm);
            addon.fit();
            let (cols, rows) = size(&xterm);
            if (cols, rows) != before {
                resized(cols, rows);
            }
        });
    }

    /// Keeps the columns and rows, and sizes the font so that they all show, now and whenever either side changes.
    /// Where that font would be too small to read, the parent pans instead, unless it has [`Fit::attribute`].
    pub fn scale_to_parent(&self) {
        let (xterm, parent) = (self.xterm.clone(), self.parent.clone());
        let rescale = move || scale(&xterm, &parent);
        // An observer reports at once, with the next layout.
        self.observe(rescale.clone());
        let rescale = self.keep(move |_| rescale());
        self.xterm.on_resize(&rescale);
        self.pan_to.get_or_init(|| bindings::pan(&self.xterm, &self.parent, &rescale));
    }

    /// Pans to a column and row, or else to the cursor, wherever the viewer had panned to.
    pub fn reveal(&self, cell: Option<(u16, u16)>) {
        let (col, row) = cell.unzip();
        let _ = self.pan_to.get().map(|pan_to| pan_to.call2(&JsValue::NULL, &col.into(), &row.into()));
    }

    /// Takes effect at once, also for output that is still queued: to keep the order, call it from `write`'s `done`.
    pub fn resize(&self, cols: u16, rows: u16) {
        self.xterm.resize(cols.into(), rows.into());
    }

    /// Columns, then rows.
    pub fn size(&self) -> (u16, u16) {
        size(&self.xterm)
    }

    pub fn focus(&self) {
        self.xterm.focus();
    }

    /// Clears the screen and every mode, after the output that is queued.
    pub fn reset(&self) {
        self.write(b"\x18\x1bc", || ());
    }

    pub fn set_screen_reader(&self, on: bool) {
        set_option(&self.xterm, "screenReaderMode", on.into());
    }

    fn share_keys(&self, mode: Mode) {
        let (xterm, filter) = (self.xterm.clone(), self.key_filter.clone());
        let handler = Closure::<dyn Fn(KeyboardEvent) -> bool>::new(move |event: KeyboardEvent| {
            let allowed = filter.borrow().as_ref().is_none_or(|filter| filter(&event));
            allowed && !clipboard_key(&xterm, &event) && mode == Mode::Live
        });
        self.xterm.attach_custom_key_event_handler(handler.as_ref().unchecked_ref());
        self.callbacks.borrow_mut().push(Box::new(handler));
    }

    fn observe(&self, changed: impl Fn() + 'static) {
        let Ok(observer) = ResizeObserver::new(&self.keep(move |_| changed())) else { return };
        observer.observe(&self.parent);
        if let Some(earlier) = self.observer.replace(Some(observer)) {
            earlier.disconnect();
        }
    }

    /// A JavaScript function that lives as long as the terminal.
    fn keep(&self, callback: impl Fn(JsValue) + 'static) -> Function {
        let closure = Closure::<dyn Fn(JsValue)>::new(callback);
        let function = closure.as_ref().clone().unchecked_into();
        self.callbacks.borrow_mut().push(Box::new(closure));
        function
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Some(observer) = self.observer.take() {
            observer.disconnect();
        }
        self.xterm.dispose();
    }
}

fn options(parent: &HtmlElement, mode: Mode) -> Object {
    let style = web_sys::window().and_then(|window| window.get_computed_style(parent).ok().flatten());
    let token = |name| JsValue::from(style.as_ref().and_then(|style| style.get_property_value(name).ok()));
    let theme = assign(Object::new(), &PALETTE.map(|(name, colour)| (name, colour.into())));
    let colours = [
        ("background", token("--terminal-background")),
        ("foreground", token("--terminal-foreground")),
        ("cursor", token("--terminal-foreground")),
        ("selectionBackground", token("--terminal-selection")),
    ];
    let (size, font_size, scrollback) = match mode {
        Mode::Replay(size) => (size, fitting_font_size(parent, size), 0),
        Mode::Live | Mode::Watch => (Size::default(), FONT_SIZE, SCROLLBACK_LINES),
    };
    let settings = [
        ("theme", assign(theme, &colours).into()),
        ("fontFamily", token("--font-mono")),
        ("cols", size.cols.into()),
        ("rows", size.rows.into()),
        ("fontSize", font_size.into()),
        ("scrollback", scrollback.into()),
        ("disableStdin", (mode != Mode::Live).into()),
        ("cursorInactiveStyle", if mode == Mode::Live { "outline" } else { "block" }.into()),
        // The Unicode tables are behind this switch.
        ("allowProposedApi", true.into()),
    ];
    assign(Object::new(), &settings)
}

fn set_option(xterm: &xterm_js_rs::Terminal, name: &str, value: JsValue) {
    assign(xterm.unchecked_ref::<Xterm6>().options(), &[(name, value)]);
}

fn size(xterm: &xterm_js_rs::Terminal) -> (u16, u16) {
    (xterm.get_cols() as u16, xterm.get_rows() as u16)
}

/// Ctrl-V pastes and Ctrl-C copies a selection, with or without Shift. With nothing selected, Ctrl-C interrupts.
fn clipboard_key(xterm: &Rc<xterm_js_rs::Terminal>, event: &KeyboardEvent) -> bool {
    if !event.ctrl_key() || event.alt_key() || event.type_() != "keydown" {
        return false;
    }
    match shortcut_key(event).as_str() {
        "v" | "V" => true,
        "c" | "C" if xterm.has_selection() => {
            let clipboard = web_sys::window().map(|window| window.navigator().clipboard());
            // Without https there is no such API, and the browser's own Ctrl-C does the copying.
            if let Some(clipboard) = clipboard.filter(|clipboard| !clipboard.is_undefined()) {
                event.prevent_default();
                let _ = clipboard.write_text(&xterm.get_selection());
            }
            let xterm = xterm.clone();
            gloo_timers::callback::Timeout::new(0, move || xterm.clear_selection()).forget();
            true
        }
        _ => false,
    }
}

fn scale(xterm: &xterm_js_rs::Terminal, parent: &HtmlElement) {
    let (cols, rows) = size(xterm);
    set_option(xterm, "fontSize", fitting_font_size(parent, Size { cols, rows }).into());
}

fn fitting_font_size(parent: &HtmlElement, size: Size) -> f64 {
    let full_screen = parent.owner_document().is_some_and(|document| document.fullscreen_element().is_some());
    bindings::choose_font(parent, size.cols, size.rows, if full_screen { FONT_SIZE * 2.0 } else { FONT_SIZE })
}
