//! The one module that knows xterm.js.
