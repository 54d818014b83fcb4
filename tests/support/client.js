import { until } from "./wait.js";

/** @typedef {{status: number, headers: Headers, body: any, text: string, bytes: Buffer}} Reply `body` is the parsed JSON, if any. */

/**
 * Signs in through the lab's identity provider, as a browser would.
 * @param {{url: string}} gateway
 * @param {string} account
 */
export async function signIn(gateway, account) {
  const client = new Client(gateway.url, account);
  const reply = await client.trySignIn();
  if (reply.status >= 400) throw new Error(`${account} could not sign in: ${reply.status} ${reply.text}`);
  return client;
}

/** One person's calls to a gateway. A path that does not start with "/" is under /api/v1. */
export class Client {
  /** @type {Map<string, string>} */
  #cookies = new Map();

  /**
   * @param {string} url
   * @param {string} [account]
   */
  constructor(url, account = "") {
    this.url = url;
    this.account = account;
  }

  /** The value of its Cookie header. */
  get cookie() {
    return [...this.#cookies].map(([name, value]) => `${name}=${value}`).join("; ");
  }

  /**
   * The same sign-in, at another replica.
   * @param {{url: string}} gateway
   */
  at(gateway) {
    const other = new Client(gateway.url, this.account);
    other.#cookies = this.#cookies;
    return other;
  }

  /** Follows the sign-in's redirects, and gives the callback's reply or the one that refused. */
  async trySignIn() {
    const provider = new Client("");
    let url = new URL(`/auth/login?login_hint=${encodeURIComponent(this.account)}`, this.url);
    for (let hop = 0; hop < 10; hop++) {
      // The callback goes to the public URL, which for a replica is not its own.
      const atGateway = hop === 0 || url.pathname === "/auth/callback";
      const reply = await (atGateway ? this.get(url.pathname + url.search) : provider.get(url.href));
      const location = reply.headers.get("location");
      if (url.pathname === "/auth/callback" && reply.status < 400) return reply;
      if (reply.status >= 400) return reply;
      if (!location) throw new Error(`the identity provider has no account ${this.account}`);
      url = new URL(location, url);
    }
    throw new Error("the sign-in redirects without end");
  }

  /**
   * Never throws on a status, and follows no redirect.
   * @param {string} method
   * @param {string} path
   * @param {{body?: any, headers?: Record<string, string>}} [options] a string or a Buffer is sent as it is
   * @returns {Promise<Reply>}
   */
  async request(method, path, { body, headers } = {}) {
    const raw = body === undefined || typeof body === "string" || Buffer.isBuffer(body);
    const response = await fetch(
      /^https?:/.test(path) ? path : this.url + (path.startsWith("/") ? path : `/api/v1/${path}`),
      {
        method,
        redirect: "manual",
        headers: { cookie: this.cookie, ...(body !== undefined && { "content-type": "application/json" }), ...headers },
        body: raw ? /** @type {any} */ (body) : JSON.stringify(body),
      },
    );
    for (const cookie of response.headers.getSetCookie()) {
      const [, name, value] = /^([^=]*)=([^;]*)/.exec(cookie) ?? [];
      if (value) this.#cookies.set(name, value);
      else this.#cookies.delete(name);
    }
    const bytes = Buffer.from(await response.arrayBuffer());
    const json = /^application\/(problem\+)?json/.test(response.headers.get("content-type") ?? "") && bytes.length > 0;
    return {
      status: response.status,
      headers: response.headers,
      body: json ? JSON.parse(bytes.toString()) : undefined,
      bytes,
      get text() {
        return bytes.toString();
      },
    };
  }

  /** @type {(path: string, headers?: Record<string, string>) => Promise<Reply>} */
  get(path, headers) {
    return this.request("GET", path, { headers });
  }

  /** @type {(path: string, body?: any, headers?: Record<string, string>) => Promise<Reply>} */
  post(path, body = {}, headers) {
    return this.request("POST", path, { body, headers });
  }

  /**
   * Asks for a session: a 15 minute copy of the container `app`, unless `fields` says otherwise.
   * @param {Record<string, any>} fields
   */
  tryCreateSession(fields) {
    return this.post("sessions", {
      container: "app",
      mode: "copy",
      minutes: 15,
      reason: "Checkout answers 502",
      ...fields,
    });
  }

  /**
   * As `tryCreateSession`, but gives the session and throws on a refusal.
   * @param {Record<string, any>} fields
   */
  async createSession(fields) {
    return bodyOf(await this.tryCreateSession(fields));
  }

  /**
   * Approves, denies, starts, extends, ends or reviews, and throws on a refusal.
   * @type {(id: string, action: string, body?: object) => Promise<any>}
   */
  async act(id, action, body) {
    return bodyOf(await this.post(`sessions/${id}/${action}`, body));
  }

  /** @param {string} id */
  async session(id) {
    return bodyOf(await this.get(`sessions/${id}`));
  }

  /**
   * Gives the session once it has a state or meets a condition. It outlasts a gateway that is away.
   * @param {string} id
   * @param {string | ((session: any) => unknown)} wanted
   * @param {{timeout?: number}} [options]
   */
  waitForSession(id, wanted, options) {
    /** @type {any} */
    let last;
    const describe = () => {
      const { state, end_reason, end_detail, cleanup, recording } = last ?? {};
      return `session ${id} to be ${wanted}; it is ${JSON.stringify({ state, end_reason, end_detail, cleanup, recording })}`;
    };
    return until(
      describe,
      async () => {
        const reply = await this.get(`sessions/${id}`).catch(() => undefined);
        if (!reply || reply.status >= 500 || reply.status === 429) return false;
        last = bodyOf(reply);
        if (typeof wanted !== "string") return wanted(last) && last;
        if (last.state === "ended" && wanted !== "ended") throw new Error(`waited in vain for ${describe()}`);
        return last.state === wanted && last;
      },
      options,
    );
  }

  /**
   * Gives the session once it has ended, been cleaned up after and been sealed.
   * @type {(id: string, options?: {timeout?: number}) => Promise<any>}
   */
  settled(id, options) {
    return this.waitForSession(id, (session) => session.cleanup.done && session.recording.sha256, options);
  }

  /**
   * Ends the session, and waits until it has settled.
   * @param {string} id
   */
  async end(id) {
    await this.act(id, "end");
    return this.settled(id);
  }

  /**
   * The sealed recording, with all its output joined.
   * @param {string} id
   */
  async recording(id) {
    const reply = await this.get(`sessions/${id}/recording`);
    bodyOf(reply);
    const [header, ...events] = reply.text
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    const output = events
      .filter(([, code]) => code === "o")
      .map(([, , data]) => data)
      .join("");
    return { bytes: reply.bytes, header, events, output };
  }
}

/** @param {Reply} reply */
function bodyOf(reply) {
  if (reply.status >= 300) throw new Error(`the gateway answered ${reply.status}: ${reply.text}`);
  return reply.body;
}
