// The other tests of this project run on the supervisor that image/Dockerfile builds. This one makes sure of that.
import { expect, test } from "@playwright/test";
import { shell, stage } from "../cluster/modes/stage.js";

const make = stage();

test("the supervisor is linked statically with musl, and traces programs", async () => {
  const [gateway, app] = await Promise.all([make.gateway(), make.app()]);
  const session = await shell(gateway, { ...app.target, hold: true });
  const has = (text) => session.run(`strings /usr/local/bin/tower-shell | grep -qF '${text}' && echo yes || echo no`);
  // musl's words for an unknown error, glibc's symbol versions, and musl's loader.
  expect(await has("No error information")).toBe("yes");
  expect(await has("GLIBC_")).toBe("no");
  expect(await has("/ld-musl")).toBe("no");
  await session.end();
  const { events } = await session.client.recording(session.id);
  const traced = events.filter(([, code]) => code === "t").map(([, , data]) => JSON.parse(data));
  expect(traced).toContainEqual(expect.objectContaining({ args: expect.arrayContaining(["grep", "GLIBC_"]) }));
});
