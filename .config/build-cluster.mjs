// Bundles the cluster's program and its workflow into src/cluster/dist, beside the helper programs from dist/.
import { cp, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { build } from "esbuild";
import { program } from "./bundling.mjs";

const outdir = "src/cluster/dist";
const { bundleWorkflowCode, DefaultLogger } = createRequire(resolve("src/cluster/package.json"))("@temporalio/worker");

await rm(outdir, { recursive: true, force: true });
await Promise.all([
  cp("dist", outdir, {
    recursive: true,
    filter: (path) => !/^dist.(bundles.)?(cli|extension|board|codicon|lazy.telemetry)/.test(path),
  }),
  build({
    ...program,
    outdir,
    entryPoints: { cluster: "src/cluster/main.ts" },
    external: ["@temporalio/*", "pg"],
  }),
]);
const { code } = await bundleWorkflowCode({
  workflowsPath: resolve("src/cluster/workflow.ts"),
  logger: new DefaultLogger("ERROR"),
});
await writeFile(`${outdir}/workflow.js`, code);
