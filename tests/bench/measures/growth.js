// How the gateway's time and memory grow with a recording. Each size gets a gateway that has done nothing else.
import { createHash } from "node:crypto";
import { signIn } from "../../support/index.js";
import { residentMegabytes, timed } from "../bench.js";

export async function growth(bench) {
  const row = await bench.compareSizes((megabytes) => record(bench, megabytes));
  return [
    row("Time to print and record", "ms", "printing"),
    row("Time from End to sealed", "ms", "sealing"),
    row("Time to download", "ms", "downloading"),
    // A quarter is allowed for the allocator, against a recording that is ten times as large.
    row("Gateway's peak memory over all three", "MB", "peak", { ratioAtMost: 1.25 }),
  ];
}

async function record(bench, megabytes) {
  const gateway = await bench.freshGateway();
  const owner = await signIn(gateway, "owner");
  const { id, milliseconds: printing } = await bench.print(megabytes, owner);
  let recording;
  const sealing = await timed(async () => {
    await owner.act(id, "end");
    ({ recording } = await owner.waitForSession(id, (session) => session.recording.sha256, { interval: 20 }));
  });
  const hash = createHash("sha256");
  const downloading = await timed(async () => {
    const { body } = await fetch(`${gateway.url}/api/v1/sessions/${id}/recording`, {
      headers: { cookie: owner.cookie },
    });
    for await (const chunk of body) hash.update(chunk);
  });
  if (!recording.complete || hash.digest("hex") !== recording.sha256) throw new Error(`${id} is not whole`);
  await owner.settled(id);
  const name = `${Math.round(recording.bytes / 1e6)} MB recording`;
  return { name, printing, sealing, downloading, peak: residentMegabytes(gateway, "VmHWM") };
}
