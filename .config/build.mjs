// Bundles the command line, the extension, the board and their helper programs into dist/.
import { cp, readdir, rm } from "node:fs/promises";
import { build } from "esbuild";
import { common, LAZY, node, pricesAsJson, program, withoutWhichProcess } from "./bundling.mjs";
import { compileBundles } from "./compile.mjs";

const sandbox = "src/adapters/sandbox";
// Libraries such as the sandbox's find their helpers through import.meta.url, which a CommonJS bundle does not have.
const withImportMetaUrl = {
  define: { "import.meta.url": "importMetaUrl" },
  banner: { js: 'const importMetaUrl = require("node:url").pathToFileURL(__filename).href;' },
};
/** A bundle that a launcher starts is one function. See src/adapters/process/bundle.ts. */
const launched = (firstLine = "") => ({
  outdir: "dist/bundles",
  banner: { js: `(function (module, require, __filename, __dirname) {"use strict";${firstLine}` },
  footer: { js: "})" },
  supported: program.supported,
});
const COMPILED = ["cli", "supervisor", "executor-server"];

const under = (from, to, files) => Object.fromEntries(files.map((file) => [`${from}/${file}`, `${to}/${file}`]));
const typescript = (await readdir("node_modules/typescript/lib")).filter((name) =>
  /^(lib\..*|_?tsserver\.js|typescript\.js|typesMap\.json)$/.test(name),
);
const copies = {
  "sql.js/dist/sql-wasm.wasm": "sql-wasm.wasm",
  "@anthropic-ai/sandbox-runtime/vendor/java-proxy-agent/srt-proxy-agent.jar": "srt-proxy-agent.jar",
  ...under("typescript", "typescript", ["package.json", "LICENSE.txt", ...typescript.map((name) => `lib/${name}`)]),
  ...under("typescript-language-server", "typescript-server", ["package.json", "LICENSE", "lib/cli.mjs"]),
  // Playwright finds these files by their paths, so it is copied and not bundled. Its viewers and tools are left out.
  ...under("playwright-core", "playwright", [
    ...["package.json", "browsers.json", "index.js", "LICENSE", "NOTICE", "ThirdPartyNotices.txt"],
    ...["bootstrap.js", "coreBundle.js", "utilsBundle.js", "utilsBundle.js.LICENSE"].map((name) => `lib/${name}`),
  ]),
};

await rm("dist", { recursive: true, force: true });
await Promise.all([
  build({
    ...node,
    entryPoints: COMPILED.map((out) => ({ in: "src/adapters/process/launcher.ts", out })),
    banner: { js: "#!/usr/bin/env node" },
  }),
  build({ ...program, ...launched(), entryPoints: { cli: "src/cli/main.ts" } }),
  build({
    ...program,
    entryPoints: { standby: "src/client/background/standby-main.ts", background: "src/client/background/host.ts" },
  }),
  build({ ...node, entryPoints: { extension: "src/extension/launcher.ts" } }),
  build({
    ...program,
    ...launched(),
    entryPoints: { extension: "src/extension/load-in-steps.ts" },
    external: ["vscode"],
  }),
  build({
    ...node,
    plugins: [pricesAsJson],
    entryPoints: Object.entries(LAZY).map(([from, name]) => ({ in: from, out: `lazy/${name}` })),
    external: ["vscode"],
  }),
  build({ ...common, entryPoints: { board: "webview-ui/main.tsx" }, target: "es2023", loader: { ".ttf": "file" } }),
  build({
    ...node,
    ...withImportMetaUrl,
    ...launched(withImportMetaUrl.banner.js),
    entryPoints: { supervisor: `${sandbox}/supervisor.ts`, "executor-server": `${sandbox}/executor-server.ts` },
    plugins: [withoutWhichProcess],
    // These two start for every sandbox. With the annotations, esbuild leaves out zod, which they do not use.
    ignoreAnnotations: false,
  }),
  build({
    ...node,
    ...withImportMetaUrl,
    entryPoints: {
      "agent-bridge": "src/adapters/agents/acp/bridge-main.ts",
      "git-helper": "src/adapters/git/git-helper-main.ts",
      "report-hook": "src/adapters/checks/reports/report-hook.ts",
      "mocha-reporter": "src/adapters/checks/reports/mocha-reporter.ts",
      channels: "src/adapters/channels/create-channel.ts",
    },
  }),
  build({
    ...node,
    entryPoints: { "browser-driver": "src/adapters/browser/driver/main.ts" },
    alias: { "playwright-core": "./playwright/index.js" },
    external: ["./playwright/index.js"],
  }),
  cp("src/core/review/cases.jsonl", "dist/reviewer-cases.jsonl"),
  ...Object.entries(copies).map(([from, to]) => cp(`node_modules/${from}`, `dist/${to}`)),
]);
compileBundles(COMPILED.map((name) => `dist/bundles/${name}.js`));
