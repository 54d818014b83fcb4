import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { apply, kubectl, lab, run, scratchFolder, until } from "../../support/index.js";

/**
 * Registers a mutating webhook for the pods of one namespace, served from the host's end of the lab's network.
 * @param {{cluster: string, namespace: string}} app
 * @param {(pod: any) => object[]} mutate gives a JSON patch
 */
export async function mutatingWebhook({ cluster, namespace }, mutate) {
  const cwd = scratchFolder();
  const newKey = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=webhook";
  await run("openssl", [...newKey.split(" "), "-addext", `subjectAltName=IP:${lab.host_address}`], { cwd });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(cwd, name)));
  let called = false;
  const server = createServer({ key, cert }, async (incoming, outgoing) => {
    const { apiVersion, kind, request } = await json(incoming);
    const patch = Buffer.from(JSON.stringify(mutate(request.object))).toString("base64");
    const response = { uid: request.uid, allowed: true, patchType: "JSONPatch", patch };
    outgoing.setHeader("content-type", "application/json").end(JSON.stringify({ apiVersion, kind, response }));
    called = true;
  });
  await once(server.listen(0, lab.host_address), "listening");

  const webhook = {
    name: "credentials.tower.test",
    clientConfig: { url: `https://${lab.host_address}:${server.address().port}`, caBundle: cert.toString("base64") },
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    timeoutSeconds: 30,
  };
  const kind = "MutatingWebhookConfiguration";
  await apply(cluster, {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind,
    metadata: { name: namespace },
    webhooks: [webhook],
  });
  await until("the API server to call the webhook", async () => {
    await kubectl(cluster, ["run", "probe", "-n", namespace, "--image", lab.app_image, "--dry-run=server"]);
    return called;
  });
  return async function remove() {
    await kubectl(cluster, ["delete", kind, namespace]);
    server.close();
    server.closeAllConnections();
  };
}
