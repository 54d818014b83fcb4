// `tower verify` on bundles from Sigstore's public logs, which are not kept here. See docs/evidence.md.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "@playwright/test";
import { TAMPERINGS, evidenceFolder, lab, towerVerify } from "../support/index.js";

const vectors = process.env.TOWER_VECTORS && join(process.env.TOWER_VECTORS, "sigstore");
const WITH_A_KEY = ["managed-key-and-trusted-root", "managed-key-happy-path"];
const WITH_A_CERTIFICATE = ["rekor2-happy-path", "rekor2-checkpoint-cosigned", "rekor2-checkpoint-origin-not-first"];

for (const name of vectors ? [...WITH_A_KEY, ...WITH_A_CERTIFICATE] : []) {
  test(`the proof and the checkpoint of ${name} pass`, async () => {
    const read = (...path) => readFileSync(join(vectors, ...path), "utf8");
    // What they sign is no record of Tower's, so there is no recording to check.
    const evidence = { cast: "", record: read("a.txt"), bundle: read(name, "bundle.sigstore.json") };
    const hasKey = WITH_A_KEY.includes(name);
    const key = hasKey ? join(vectors, name, "key.pub") : lab.signer_key;
    const pins = { key, trustedRoot: join(vectors, name, "trusted_root.json") };
    const signature = hasKey ? ["Signature"] : [];
    const passed = async (evidence) => (await towerVerify(evidenceFolder(evidence), pins)).ok;

    expect(await passed(evidence)).toEqual([...signature, "Inclusion proof", "Checkpoint"]);
    const brokenProof = TAMPERINGS.find(({ check }) => check === "Inclusion proof").apply(evidence);
    expect(await passed(brokenProof)).toEqual([...signature, "Checkpoint"]);
    const longerNote = { ...evidence, bundle: evidence.bundle.replace("\\n\\n", "\\nextra\\n\\n") };
    expect(await passed(longerNote)).toEqual([...signature, "Inclusion proof"]);
  });
}
