// The other tests of this project run on the supervisor that image/Dockerfile builds. This one makes sure of that.
import { expect, test } from "@playwright/test";
import { shell, stage } from "../cluster/modes/stage.js";

const make = stage();

test("the supervisor is linked statically with musl", async () => {
  const [gateway, app] = await Promise.all([make.gateway(), make.app()]);
  const session = await shell(gateway, { ...app.target, hold: true });
  const has = (text) => session.run(`grep -qF '${text}' /usr/local/bin/tower-shell && echo yes || echo no`);
  // Each libc's own words for an unknown error, and the name of a loader.
  expect(await has("No error information")).toBe("yes");
  expect(await has("GLIBC_")).toBe("no");
  expect(await has("/ld-musl")).toBe("no");
  await session.end();
});
