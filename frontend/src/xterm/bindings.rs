//! What xterm-js-rs, written for xterm 4, lacks or gets wrong for xterm 6.

use js_sys::{Function, Object, Promise, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;

#[wasm_bindgen(module = "xterm")]
extern "C" {
    pub fn load() -> Promise;

    #[wasm_bindgen(js_name = warmUp)]
    pub fn warm_up() -> Promise;

    pub fn prepare(terminal: &xterm_js_rs::Terminal);

    #[wasm_bindgen(js_name = onFileOffer)]
    pub fn on_file_offer(terminal: &xterm_js_rs::Terminal, offered: &Function);

    #[wasm_bindgen(js_name = chooseFont)]
    pub fn choose_font(parent: &web_sys::HtmlElement, cols: u16, rows: u16, at_most: f64) -> f64;

    /// Gives the function that pans to a column and a row, or with neither to the cursor.
    pub fn pan(terminal: &xterm_js_rs::Terminal, parent: &web_sys::HtmlElement, rescale: &Function) -> Function;

    #[wasm_bindgen(js_name = makeReadOnly)]
    pub fn make_read_only(terminal: &xterm_js_rs::Terminal);
}

#[wasm_bindgen]
extern "C" {
    pub type Xterm6;

    /// Takes a copy, never a view: xterm.js parses later, when wasm memory has changed.
    #[wasm_bindgen(method)]
    pub fn write(this: &Xterm6, data: &Uint8Array, done: Option<&Function>);

    #[wasm_bindgen(method, getter)]
    pub fn options(this: &Xterm6) -> Object;
}

/// Sets properties of a plain JavaScript object.
pub fn assign(target: Object, properties: &[(&str, JsValue)]) -> Object {
    for (name, value) in properties {
        // This fails only on a frozen object.
        let _ = Reflect::set(&target, &(*name).into(), value);
    }
    target
}
