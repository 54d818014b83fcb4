// What the black-box tests share. They need a running lab and a built gateway: see docs/lab.md.
export { expire, runReaper } from "./backstop.js";
export { signInPage } from "./browser.js";
export { Client, signIn } from "./client.js";
export { apply, canI, kubeGet, kubectl, leftovers, readyPods, tryKubectl } from "./cluster.js";
export { labConfig } from "./config.js";
export { copyRecordedSession } from "./copies.js";
export { postgresDatabase, psql, sqlite } from "./database.js";
export { runDoctor } from "./doctor.js";
export { Gateway, startGateway, tower, towerBinary } from "./gateway.js";
export { lab, root } from "./lab.js";
export { makeApp } from "./app.js";
export { run, tryRun } from "./process.js";
export { clusterThrough, freePort, tcpProxy } from "./proxy.js";
export { Terminal, openTerminal } from "./terminal.js";
export { scratchFolder, uniqueName } from "./scratch.js";
export { until } from "./wait.js";
export { mc, sessionObject, storedVersions, tryMc } from "./bucket.js";
export {
  TAMPERINGS,
  cosignVerify,
  downloadEvidence,
  evidenceFolder,
  newSigningKey,
  recordSession,
  sha256,
  towerVerify,
} from "./evidence.js";
