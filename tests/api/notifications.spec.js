// The inbox's and the outbox's SQL on PostgreSQL, and what needs the gateway as a process or two replicas. The rest is
// in gateway/tests/gateway.
import { setTimeout } from "node:timers/promises";
import { expect, test } from "@playwright/test";
import { startGateway, tower, until } from "../support/index.js";
import { expectProblem, finding, notices, openStage, read } from "./oversight/stage.js";
import * as standIns from "./oversight/stand-ins.js";

const { BACKSTAGE_TOKEN, SLACK_PATH, WEBHOOK_SECRET, user } = standIns;
const TEAM = "group:default/shop-team";
const kinds = (calls) => calls.map(({ json }) => json.notice.kind);

test.describe("notifications on PostgreSQL", () => {
  let stage, slack, webhook, backstage;

  test.beforeAll(async () => {
    [slack, webhook, backstage] = await Promise.all([
      standIns.slack(),
      standIns.webhook(),
      standIns.backstage([user("owner", TEAM), user("teammate", TEAM), user("admin")]),
    ]);
    const portal = { url: backstage.url, token: BACKSTAGE_TOKEN };
    stage = await openStage("PostgreSQL", {
      catalog: { backstage: portal },
      notifications: {
        slack: { url: slack.url + SLACK_PATH },
        webhook: { url: webhook.url, secret: WEBHOOK_SECRET },
        backstage: portal,
      },
    });
  });

  test.afterEach(async () => {
    slack.fault = webhook.fault = backstage.fault = undefined;
    await stage.drained();
  });

  test.afterAll(async () => {
    await stage?.gateway.stop();
    [slack, webhook, backstage].forEach((server) => server.close());
  });

  /** A request that has been withdrawn again, so that it made one notice. */
  async function oneNotice(fields) {
    const { id } = await stage.request(stage.owner, fields);
    await stage.owner.act(id, "end");
    return id;
  }

  test("a request reaches those who can answer it, and the answer its requester", async () => {
    const { owner, teammate, gateway } = stage;
    const [approved, denied] = [await stage.request(owner), await stage.request(owner)];
    await teammate.act(approved.id, "approve", { note: "Go ahead" });
    await teammate.act(denied.id, "deny", { note: "Use the logs" });
    await owner.act(approved.id, "end");

    const asked = { teammate: ["approval_needed"], admin: ["approval_needed"] };
    expect(await stage.told(approved.id)).toEqual({ ...asked, owner: ["approved"] });
    expect(await stage.told(denied.id)).toEqual({ ...asked, owner: ["denied"] });
    expect(await notices(owner, denied.id)).toMatchObject([
      { title: "teammate denied owner's request for shop in prod", quote: "Use the logs", read: false },
    ]);

    await stage.drained();
    const link = `${gateway.url}/sessions/${approved.id}`;
    expect(webhook.about(approved.id)).toMatchObject([
      { status: 204, json: { version: 1, link, notice: { kind: "approval_needed" } } },
      { status: 204, json: { version: 1, link, notice: { kind: "approved", quote: "Go ahead" } } },
    ]);
    expect(slack.about(approved.id).map(({ status, json }) => [status, json.blocks.at(-1).text.text])).toEqual(
      Array(2).fill([200, `<${link}|Open in Tower>`]),
    );
    expect(backstage.about(approved.id).map(({ json }) => [json.payload.link, json.recipients])).toEqual([
      [
        link,
        {
          type: "entity",
          entityRef: [TEAM, "user:default/admin", "user:default/teammate"],
          excludeEntityRef: ["user:default/owner"],
        },
      ],
      [link, { type: "entity", entityRef: ["user:default/owner"], excludeEntityRef: [] }],
    ]);
  });

  test("a notice is read by one person, and only by someone who has it", async () => {
    const { teammate, admin, outsider } = stage;
    const id = await oneNotice();
    const [notice] = await notices(teammate, id);
    const { unread } = await read(teammate, "inbox");

    expectProblem(
      await teammate.post("inbox/read", { ids: Array(101).fill(notice.id) }),
      422,
      "ids: must be at most 100",
    );
    expect((await read(teammate, "inbox")).unread).toBe(unread);
    for (const client of [teammate, teammate, outsider]) {
      expect((await client.post("inbox/read", { ids: [notice.id, 999_999] })).status).toBe(204);
    }
    expect((await read(teammate, "inbox")).unread).toBe(unread - 1);
    expect(await notices(admin, id)).toMatchObject([{ read: false }]);
    expect(await stage.sql(`SELECT COUNT(*) FROM notices_read WHERE notice_id = ${notice.id}`)).toBe("1");
  });

  test("a channel that hangs holds up neither broken glass nor another channel, and is sent it once", async () => {
    let answer;
    const answered = new Promise((resolve) => (answer = resolve));
    slack.fault = () => answered;
    const { id } = await stage.breakGlass();
    expect((await until("the try that hangs", () => slack.about(id)[0])).status).toBeUndefined();
    expect(kinds(await webhook.taken(id, 2))).toEqual(["glass_broken", "review_due"]);
    answer();
    await stage.drained();
    expect(slack.about(id).map(({ status }) => status)).toEqual([200, 200]);
  });

  test("Retry-After pauses the whole channel", async () => {
    let refusedAt;
    slack.fault = ({ at }) => {
      if (refusedAt) return;
      refusedAt = at;
      return { status: 429, headers: { "retry-after": "3" }, body: "rate_limited" };
    };
    const ids = [await oneNotice(), await oneNotice()];
    for (const id of ids) {
      const [taken] = await slack.taken(id);
      expect(taken.at - refusedAt).toBeGreaterThanOrEqual(3000);
    }
    expect(ids.map((id) => slack.about(id).map(({ status }) => status))).toEqual([[429, 200], [200]]);
  });

  test("a dead channel shows on Health, and gets its notice once after a crash", async () => {
    const { gateway, admin } = stage;
    // The pause keeps the crash between two tries. After one in the middle of a try, a notice may come twice.
    webhook.fault = () => ({ status: 503, headers: { "retry-after": "3600" }, body: "down for repair" });
    const id = await oneNotice();
    const health = () => finding(admin, "Notifications", "Webhook");
    await expect.poll(health).toMatchObject({ level: "warning" });
    expect((await health()).detail).toMatch(/HTTP 503 down for repair.*waiting: 1/);

    await expect.poll(() => stage.sql("SELECT channel FROM outbox")).toBe("webhook");
    await gateway.kill();
    await stage.sql("UPDATE channels SET paused_until = 0");
    webhook.fault = undefined;
    await gateway.start();
    await stage.drained();

    expect(await webhook.taken(id)).toHaveLength(1);
    expect(new Set(webhook.about(id).map(({ headers }) => headers["webhook-id"])).size).toBe(1);
    expect(slack.about(id)).toHaveLength(1);
    expect(await health()).toMatchObject({ level: "ok" });
  });

  test("a refusal is not retried, and is audited without the webhook's URL", async () => {
    const { admin, gateway } = stage;
    slack.fault = () => ({ status: 410, body: "channel_is_archived" });
    backstage.fault = ({ method }) => (method === "POST" ? { status: 200, body: [] } : undefined);
    const id = await oneNotice();
    await stage.drained();

    expect([slack.about(id).length, backstage.about(id).length]).toEqual([1, 1]);
    const { entries } = await read(admin, `sessions/${id}/timeline`);
    const lost = entries.filter(({ action }) => action === "notice.undelivered");
    expect(Object.fromEntries(lost.map(({ details, note }) => [details.channel, note]))).toEqual({
      slack: "HTTP 410 channel_is_archived",
      backstage: expect.stringContaining("it found nobody to tell"),
    });
    expect(await finding(admin, "Notifications", "Slack")).toMatchObject({ level: "warning" });
    expect(gateway.logs()).not.toContain(SLACK_PATH);
  });

  test("a gateway that is stopped in the middle of a delivery finishes it", async () => {
    const { gateway } = stage;
    const stopping = () => gateway.logs().split("shutting down").length;
    const before = stopping();
    slack.fault = async () => {
      await until("the shutdown", () => stopping() > before);
      // Slower than the rest of the shutdown.
      await setTimeout(1000);
    };
    const id = await oneNotice();
    await until("the delivery to begin", () => slack.about(id).length);
    await gateway.restart();
    await stage.drained();
    expect(slack.about(id)).toHaveLength(1);
  });

  test("two replicas send each notice once", async () => {
    const { listen, ...config } = stage.gateway.config;
    const replica = await startGateway(config);
    expect(replica.config.listen).not.toBe(listen);
    const ids = [];
    for (let round = 0; round < 4; round++) {
      const requesters = [stage.owner, stage.teammate.at(replica), stage.admin.at(replica)];
      const askAndWithdraw = async (client) => ids.push((await client.act((await stage.request(client)).id, "end")).id);
      await Promise.all(requesters.map(askAndWithdraw));
    }
    await stage.drained();
    await replica.stop();
    for (const channel of [slack, webhook, backstage]) {
      expect(ids.map((id) => channel.about(id).length)).toEqual(Array(12).fill(1));
    }
    expect((await tower(["verify", "--audit", "--config", replica.configFile])).stdout).toContain("the chain is whole");
  });
});
