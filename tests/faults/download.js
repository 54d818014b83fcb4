// A download that stays in flight for as long as a test wants: a named pipe that gets a numbered line ten times a second.
import { expect } from "@playwright/test";
import { sha256, until } from "../support/index.js";

/** The most downloads in one session. Each pipe is read once. */
const PIPES = 8;
const LAST_LINE = "end\n";
/** The record of a download whose gateway died. */
const ABANDONED = "more may have left";

// Only builtins run in the loop. Nothing writes to `idle`, so reading it is a pause.
const WRITER = `j=0; until [ -e finish-$n ]; do echo "piece $((++j))"; read -t 0.1 <> idle; done; echo end`;
/** Makes the pipes, each with a writer that waits for its reader. The subshell keeps them out of the shell's jobs. */
export const PREPARE_PIPES = `cd $TMPDIR; mkfifo idle pipe-{1..${PIPES}}; (for n in {1..${PIPES}}; do (${WRITER}) > pipe-$n & done)`;

/** @type {(length: number) => string} */
function firstBytes(length) {
  let text = "";
  for (let piece = 1; text.length < length; piece++) text += `piece ${piece}\n`;
  return text.slice(0, length);
}

export class Download {
  received = "";
  /** @type {"whole" | "broken" | undefined} As its reader saw it. */
  outcome;

  /** @param {number} number */
  constructor(number) {
    this.path = `pipe-${number}`;
    /** The command that lets the writer come to its end. */
    this.finishCommand = `: > finish-${number}`;
  }

  /**
   * Resolves once bytes are arriving.
   * @type {(client: import("../support/index.js").Client, id: string, number: number) => Promise<Download>}
   */
  static async start({ url, cookie }, id, number) {
    const download = new Download(number);
    const response = await fetch(`${url}/api/v1/sessions/${id}/download?path=${download.path}`, {
      headers: { cookie },
    });
    if (!response.ok) throw new Error(`the download was answered with ${response.status}: ${await response.text()}`);
    const write = (/** @type {Uint8Array} */ bytes) => void (download.received += Buffer.from(bytes).toString());
    response.body?.pipeTo(new WritableStream({ write })).then(
      () => (download.outcome = "whole"),
      () => (download.outcome = "broken"),
    );
    await until("a download's first bytes", () => download.received || download.outcome, { interval: 20 });
    expect(download.outcome, "the download is in flight").toBeUndefined();
    return download;
  }

  ended() {
    return until(`the end of the download of ${this.path}`, () => this.outcome, { interval: 20 });
  }

  /**
   * The reader got the pipe's bytes in order, no part passed for the whole, and the record says what left.
   * @param {{path: string, ended_at: unknown, bytes: number, sha256: string, complete: boolean, problem?: string}} record
   */
  expectRecordedAs(record) {
    const { path, received, outcome } = this;
    expect(record).toMatchObject({ path, ended_at: expect.anything(), complete: outcome === "whole" });
    if (outcome === "whole") {
      expect(received).toBe(firstBytes(received.length - LAST_LINE.length) + LAST_LINE);
      expect(record).toMatchObject({ bytes: received.length, sha256: sha256(Buffer.from(received)), problem: null });
      return;
    }
    expect(received).toBe(firstBytes(received.length));
    expect(record).toMatchObject({
      sha256: sha256(Buffer.from(firstBytes(record.bytes))),
      problem: expect.any(String),
    });
    if (!record.problem?.includes(ABANDONED)) expect(record.bytes).toBeGreaterThanOrEqual(received.length);
  }
}
