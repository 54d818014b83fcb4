// Broken glass that meets an obstacle is still heard, and still reaches those who must review it.
import { expect, test } from "@playwright/test";
import { clusterThrough, readyPods, signIn, startGateway } from "../support/index.js";
import { expectProblem, notices, read } from "./oversight/stage.js";

let request;
test.beforeAll(async () => {
  const [pod] = await readyPods("prod", "shop-prod");
  request = { cluster: "prod", namespace: "shop-prod", pod };
});

const people = (gateway) => Promise.all(["admin", "owner", "outsider"].map((account) => signIn(gateway, account)));
const toReview = async (client) => (await read(client, "queue")).to_review;

test("on a cluster that has never answered, it finds its app and its owners once that does", async () => {
  const cluster = await clusterThrough("prod");
  cluster.cut();
  const gateway = await startGateway({ cluster: { prod: { kubeconfig: cluster.kubeconfig } } });
  const [admin, owner, outsider] = await people(gateway);
  expectProblem(await admin.tryCreateSession({ ...request, glass_broken: true }), 503, "could not reach the cluster");
  const [{ id, app }] = await toReview(admin);
  expect([app, await toReview(owner)]).toEqual(["shop-prod", []]);
  expect(await notices(outsider, id)).toMatchObject([{ kind: "glass_broken" }]);

  cluster.restore();
  await expect.poll(() => toReview(owner)).toMatchObject([{ id, app: "shop", env: "prod", team: "shop-team" }]);
  expect((await read(owner, "sessions?app=shop")).sessions).toMatchObject([{ id }]);
  cluster.close();
  await gateway.stop();
});

test("an admin with no room for another session is refused, and everyone is told", async () => {
  const gateway = await startGateway({ limits: { open_per_person: 1 } });
  const [admin, owner, outsider] = await people(gateway);
  await admin.createSession(request);
  expectProblem(await admin.tryCreateSession({ ...request, glass_broken: true }), 409, "End one first");
  const [session] = await toReview(owner);
  expect(session).toMatchObject({ end_reason: "failed_to_start", started_at: null });
  expect(await notices(outsider, session.id)).toMatchObject([{ kind: "glass_broken" }]);
  await gateway.stop();
});
