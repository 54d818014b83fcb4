// The OpenAPI document, checked by an independent validator.
import { expect, test } from "@playwright/test";
import { validate } from "@readme/openapi-parser";
import { Client, startGateway } from "../support/index.js";

/** The validator's complaints. It changes what it is given, and must fetch nothing. */
async function problems(document) {
  const result = await validate(structuredClone(document), { resolve: { external: false } });
  return [...(result.errors ?? []), ...result.warnings].map(({ message }) => message);
}

test("the OpenAPI document is valid", async () => {
  const gateway = await startGateway();
  const document = (await new Client(gateway.url).get("openapi.json")).body;
  await gateway.stop();
  expect(await problems(document)).toEqual([]);

  delete document.paths["/api/v1/sessions/{id}/approve"].post.parameters;
  expect(await problems(document), "the validator notices a missing path parameter").toEqual([
    expect.stringContaining("approve"),
  ]);
});
