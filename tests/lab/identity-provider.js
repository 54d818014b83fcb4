// The lab's OpenID Connect provider: one click, or a login_hint, signs anyone in. Never expose it.
// Usage: CLIENT_SECRET=... node identity-provider.js ISSUER
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const TEAM = ["shop-team"];

/** The accounts on the sign-in page. */
const ACCOUNTS = [
  { id: "owner", groups: TEAM, about: "In the team that owns shop" },
  { id: "teammate", groups: TEAM, about: "In the same team, so can approve owner's requests" },
  { id: "admin", groups: ["tower-admins"], about: "Can break the glass" },
  { id: "reviewer", groups: ["tower-reviewers"], about: "Reviews when nobody else can" },
  { id: "auditor", groups: ["tower-auditors"], about: "Reads records and the audit log" },
  { id: "ledger-owner", groups: ["ledger-team"], about: "Owns ledger, whose approvals are signed with a passkey" },
  { id: "ledger-teammate", groups: ["ledger-team"], about: "Can sign ledger-owner's requests" },
  { id: "outsider", groups: [], about: "Has no role" },
];

/** Accounts with the awkward claims of real providers, reached by login_hint only. */
const AWKWARD = new Map(
  Object.entries({
    "owner-alias": { groups: TEAM, email: "OWNER@Example.com" },
    "admin-alias": { groups: ["tower-admins"], email: "ADMIN@Example.com" },
    unverified: { groups: TEAM, email: "owner@example.com", email_verified: false },
    auth0: { groups: TEAM, updated_at: "2030-01-31T12:00:00.000Z" },
    cognito: { groups: TEAM, email_verified: "true" },
    entra: { groups: TEAM, email_verified: undefined, xms_edov: "1" },
    okta: { groups: TEAM, verifiedInUserinfoOnly: true },
    "okta-overloaded": { groups: TEAM, verifiedInUserinfoOnly: true, userinfoFails: true },
    "single-group": { groups: "shop-team" },
    overage: { _claim_names: { groups: "src1" }, _claim_sources: { src1: { endpoint: `${process.argv[2]}/groups` } } },
  }),
);

/** @param {string} id */
function claimsOf(id) {
  const groups = /^load-\d{1,6}$/.test(id) ? TEAM : ACCOUNTS.find((account) => account.id === id)?.groups;
  const own = groups ? { groups } : AWKWARD.get(id);
  return own && { sub: id, name: id, email: `${id}@example.com`, email_verified: true, ...own };
}

/** @param {string} path of this sign-in, which the provider made */
const accountPage = (path) => `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sign in to the Tower lab</title>
<style>
  :root { color-scheme: light dark; font: 16px/1.4 system-ui, sans-serif }
  main { max-width: 28rem; margin: 10vh auto; padding: 0 1rem }
  a { display: block; margin: .5rem 0; padding: .7rem 1rem; border: 1px solid #8886; border-radius: .5rem; color: inherit; text-decoration: none }
  a:hover { background: #8882 }
  b { display: block }
</style>
<main><h1>Sign in to the Tower lab</h1><p>To be two people at once, open a private window.</p>
${ACCOUNTS.map(({ id, about }) => `<a href="${path}?account=${id}"><b>${id}</b> ${about}</a>`).join("\n")}
</main></html>`;

const issuer = new URL(process.argv[2]);
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
const provider = new Provider(issuer.origin, {
  clients: [
    { client_id: "tower", client_secret: process.env.CLIENT_SECRET, redirect_uris: ["http://localhost/auth/callback"] },
  ],
  claims: {
    openid: ["sub"],
    email: ["email", "email_verified", "xms_edov"],
    profile: ["name", "updated_at"],
    groups: ["groups"],
  },
  conformIdTokenClaims: false,
  cookies: { keys: [randomUUID()] },
  expiresWithSession: () => false,
  features: { devInteractions: { enabled: false } },
  findAccount(_, id) {
    const claims = claimsOf(id);
    if (!claims) return undefined;
    const inToken = "verifiedInUserinfoOnly" in claims ? { ...claims, email_verified: undefined } : claims;
    const inUserinfo = () => ("userinfoFails" in claims ? Promise.reject(new Error("overloaded")) : claims);
    return { accountId: id, claims: (use) => (use === "id_token" ? inToken : inUserinfo()) };
  },
  jwks: { keys: [{ ...privateKey.export({ format: "jwk" }), kid: randomUUID() }] },
  pkce: { required: () => true },
  renderError(context, { error, error_description }) {
    context.type = "text";
    context.body = `${error}: ${error_description}`;
  },
  ttl: { AccessToken: 600, Grant: 600, IdToken: 3600, Interaction: 600, Session: 600 },
});

// Tests start gateways on any free port.
provider.Client.prototype.redirectUriAllowed = (/** @type {string} */ uri) =>
  /^https?:\/\/(localhost|127\.0\.0\.1)(:\d+)?\/auth\/callback$/.test(uri);

/** @type {(request: import("node:http").IncomingMessage, response: import("node:http").ServerResponse) => Promise<void>} */
async function signIn(request, response) {
  const { uid, params } = await provider.interactionDetails(request, response);
  const accountId = new URL(request.url ?? "", issuer).searchParams.get("account") ?? String(params.login_hint);
  if (!claimsOf(accountId)) {
    response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(accountPage(`/interaction/${uid}`));
    return;
  }
  const grant = new provider.Grant({ accountId, clientId: "tower" });
  grant.addOIDCScope(String(params.scope));
  await provider.interactionFinished(request, response, {
    login: { accountId },
    consent: { grantId: await grant.save() },
  });
}

/** How often anyone has followed the URL in the token of `overage`. `/groups-fetched` tells. */
let groupsFetched = 0;

const serveProtocol = provider.callback();
// Longer than clients keep an idle connection. After the default of 5 s, a request could meet a closing one.
createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
  if (request.url === "/groups") groupsFetched += 1;
  if (request.url === "/groups-fetched") return void response.end(String(groupsFetched));
  // It remembers nobody, so that signing in again can choose another account.
  request.headers.cookie = request.headers.cookie?.replace(/\b_session[^;]*;?/g, "");
  if (!request.url?.startsWith("/interaction/")) return void serveProtocol(request, response);
  signIn(request, response).catch(() =>
    response.writeHead(400).end("This sign-in has expired. Start again from Tower."),
  );
}).listen(Number(issuer.port), issuer.hostname === "localhost" ? "127.0.0.1" : issuer.hostname);
