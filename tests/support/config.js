import { lab } from "./lab.js";

/**
 * The config of a gateway in the lab, as an object.
 * @param {number} port
 * @returns {Record<string, any>}
 */
export function labConfig(port) {
  const { endpoint, region, bucket, access_key, secret_key } = lab.store;
  return {
    listen: `127.0.0.1:${port}`,
    public_url: `http://localhost:${port}`,
    database: "sqlite://tower.db",
    oidc: { ...lab.oidc },
    roles: { admin: ["tower-admins"], fallback_reviewer: ["tower-reviewers"], auditor: ["tower-auditors"] },
    debug: { image: lab.debug_image, toolboxes: { sql: { image: lab.toolbox_image, description: "Adds sqlite3" } } },
    clusters: Object.entries(lab.clusters).map(([name, { tier, gateway_kubeconfig, argocd }]) => ({
      name,
      tier,
      kubeconfig: gateway_kubeconfig,
      ...(argocd && { argocd: { ...argocd } }),
    })),
    store: { endpoint, region, bucket, access_key, secret_key },
    evidence: {
      signing_key: { file: lab.signing_key },
      log: { url: lab.log.url, version: lab.log.version, trusted_root: lab.trusted_root },
    },
  };
}

/**
 * Merges tables key by key. Any other value replaces what was there, and null removes it.
 * @param {Record<string, any>} base
 * @param {Record<string, any>} overrides
 */
export function merge(base, overrides) {
  const merged = { ...base };
  for (const [key, value] of Object.entries(overrides)) {
    if (value === null) delete merged[key];
    else if (value?.constructor === Object)
      merged[key] = merge(base[key]?.constructor === Object ? base[key] : {}, value);
    else if (value !== undefined) merged[key] = value;
  }
  return merged;
}
