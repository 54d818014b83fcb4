// The SQL that prunes, on PostgreSQL. What is pruned, and when, is tested in gateway/tests/gateway.
import { expect, test } from "@playwright/test";
import { openStage } from "./oversight/stage.js";

test("on PostgreSQL, old notices and a finished session's lease and keys are pruned", async () => {
  const stage = await openStage("PostgreSQL");
  const { gateway, owner, sql } = stage;
  const { id } = await stage.request(owner);
  await owner.act(id, "end");
  await sql(`UPDATE notice_addresses SET noticed_at = 0;
    INSERT INTO leases VALUES ('${id}', 'a-replica', 1);
    INSERT INTO streams (session_id, private_key, public_key) VALUES ('${id}', '', '')`);
  const recent = await stage.request(owner);

  // A gateway prunes when it starts.
  await gateway.restart();
  const counts = ["notices", "leases", "streams"].map((table) => `(SELECT COUNT(*) FROM ${table})`);
  await expect.poll(() => sql(`SELECT ${counts}`)).toBe("1|0|0");
  expect((await stage.told(recent.id)).teammate).toEqual(["approval_needed"]);
  await gateway.stop();
});
