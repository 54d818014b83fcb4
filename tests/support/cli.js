// `kubectl tower` as one person runs it: through the real kubectl, with a home folder of its own.
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { towerBinary } from "./gateway.js";
import { lab } from "./lab.js";
import { run, spawnServer, tryRun } from "./process.js";
import { scratchFolder } from "./scratch.js";
import { until } from "./wait.js";

/** A stand-in for the desktop's browser, which notes the link that it is given. */
const BROWSER = '#!/bin/sh\necho "$1" > "$HOME/opening" && mv "$HOME/opening" "$HOME/opened"\n';

export class Cli {
  home = scratchFolder();
  signInFile = join(this.home, ".kube/tower/sign-in.json");
  env = {
    HOME: this.home,
    PATH: [this.home, dirname(towerBinary), lab.bin, process.env.PATH].join(":"),
    BROWSER: join(this.home, "browser"),
    KUBECONFIG: "",
    SHELL: "/bin/sh",
    TERM: "xterm-256color",
  };

  constructor() {
    writeFileSync(this.env.BROWSER, BROWSER, { mode: 0o755 });
  }

  /**
   * Logs in, and confirms that through the API.
   * @param {import("./client.js").Client} person
   * @param {{url: string}} [gateway] another replica than the person's
   * @param {string[]} flags
   */
  static async signedInAs(person, gateway = person, ...flags) {
    const cli = new Cli();
    const login = await cli.open("login", gateway.url, "--no-browser", ...flags);
    const [, id, code] = await login.waitFor(/\/cli\/(\w+)\n.*: (\w{4}-\w{4})/);
    const reply = await person.post(`cli-logins/${id}/confirm`, { code });
    if (reply.status !== 204 || (await login.exited()).code !== 0) throw new Error(reply.text + login.text);
    return cli;
  }

  /** Runs it without a terminal. @param {string[]} args */
  run(...args) {
    return tryRun("kubectl", ["tower", ...args], { env: this.env, cwd: this.home });
  }

  /** Runs it on a terminal of 100 columns and 30 rows. @param {string[]} args */
  async open(...args) {
    const pty = new Pty(["kubectl", "tower", ...args], this.env);
    await until("the terminal", () => pty.pid, { interval: 20 });
    return pty;
  }

  /** The link that it gave to the browser. */
  openedLink() {
    const file = join(this.home, "opened");
    return until("a link to be opened", () => existsSync(file) && readFileSync(file, "utf8").trim());
  }
}

/** A command on a real pseudo-terminal, which `script` makes. */
export class Pty {
  /** All that it has written. */
  output = "";
  #folder = scratchFolder();
  #child;
  #closed;
  #commands = 0;

  /**
   * @param {string[]} command
   * @param {Record<string, string>} env
   */
  constructor(command, env) {
    const words = command.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
    const line = [
      "trap : INT; stty cols 100 rows 30; tty > device; stty -g > before",
      `sh -c 'echo $$ > pid; exec "$@"' sh ${words}`,
      "code=$?; stty -g > after; exit $code",
    ].join("; ");
    const options = { cwd: this.#folder, env: { ...process.env, ...env } };
    this.#child = spawnServer("script", ["--quiet", "--return", "--command", line, "/dev/null"], options);
    this.#child.stdout?.setEncoding("utf8").on("data", (text) => (this.output += text));
    this.#closed = once(this.#child, "close");
  }

  /** @param {string} name */
  #read(name) {
    const file = join(this.#folder, name);
    return existsSync(file) ? readFileSync(file, "utf8").trim() : "";
  }

  get pid() {
    return Number(this.#read("pid"));
  }

  /** Its output without escape sequences and carriage returns. */
  get text() {
    return stripVTControlCharacters(this.output).replaceAll("\r", "");
  }

  /** @param {string} keys */
  type(keys) {
    this.#child.stdin?.write(keys);
  }

  /** @param {RegExp} pattern */
  waitFor(pattern) {
    const describe = () => `${pattern} in:\n${this.text.slice(-3000)}`;
    const check = () => {
      const match = pattern.exec(this.text);
      if (!match && this.#child.stdout?.closed) throw new Error(`it exited without ${describe()}`);
      return match;
    };
    return until(describe, check, { interval: 25 });
  }

  /** Waits until the shell is at its prompt. */
  prompt() {
    return this.waitFor(/\$ $/);
  }

  /** Runs a command line in the shell, and gives what it printed. @param {string} command */
  async run(command) {
    const n = ++this.#commands;
    // The quotes keep the echo of what is typed from matching.
    this.type(`echo be''gin-${this.pid}-${n}; ${command}; echo e''nd-${this.pid}-${n}\r`);
    return (await this.waitFor(RegExp(`begin-${this.pid}-${n}\n([^]*)end-${this.pid}-${n}\n`)))[1].trim();
  }

  /** @param {string[]} args */
  async stty(...args) {
    return (await run("stty", ["--file", this.#read("device"), ...args])).trim();
  }

  /** Gives its status, and whether the terminal's modes are those from before. */
  async exited() {
    const [code] = await this.#closed;
    return { code, restored: this.#read("before") !== "" && this.#read("after") === this.#read("before") };
  }
}
