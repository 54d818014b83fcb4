// The packages behind the addresses that loader.js imports. xtask/src/web.rs copies them there.

declare module "*/xterm.js" {
  export * from "@xterm/xterm";
}
declare module "*/xterm-fit.js" {
  export * from "@xterm/addon-fit";
}
declare module "*/xterm-unicode.js" {
  export * from "@xterm/addon-unicode11";
}
