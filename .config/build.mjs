// Bundles the command line, the extension, the board and their helper programs into dist/.
import { cp, readdir, rm } from "node:fs/promises";
import { build } from "esbuild";

const common = { bundle: true, minify: true, outdir: "dist", logLevel: "warning", legalComments: "linked" };
const node = {
  ...common,
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  loader: { ".md": "text", ".jsonl": "text" },
  // With them, esbuild leaves part of zod uninitialised once a lazily loaded module imports it too.
  ignoreAnnotations: true,
};

/** Libraries that few runs need are bundles of their own, since merely parsing them delays every start. */
const LAZY = {
  "@modelcontextprotocol/client": "mcp",
  "@modelcontextprotocol/client/stdio": "mcp-stdio",
  "@vscode/extension-telemetry": "telemetry",
  "html-to-text": "html",
};
const lazily = {
  name: "lazily",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^[@a-z]/ }, ({ path, kind }) =>
      kind === "dynamic-import" && LAZY[path] ? { path: `./lazy/${LAZY[path]}.js`, external: true } : undefined,
    ),
};
const program = { ...node, plugins: [lazily], supported: { "dynamic-import": false } };

const sandbox = "src/adapters/device/sandbox";

const under = (from, to, files) => Object.fromEntries(files.map((file) => [`${from}/${file}`, `${to}/${file}`]));
const typescript = (await readdir("node_modules/typescript/lib")).filter((name) =>
  /^(lib\..*|_?tsserver\.js|typescript\.js|typesMap\.json)$/.test(name),
);
const copies = {
  "sql.js/dist/sql-wasm.wasm": "sql-wasm.wasm",
  "@anthropic-ai/sandbox-runtime/vendor/java-proxy-agent/srt-proxy-agent.jar": "srt-proxy-agent.jar",
  ...under("typescript", "typescript", ["package.json", "LICENSE.txt", ...typescript.map((name) => `lib/${name}`)]),
  ...under("typescript-language-server", "typescript-server", ["package.json", "LICENSE", "lib/cli.mjs"]),
};

await rm("dist", { recursive: true, force: true });
await Promise.all([
  build({ ...program, entryPoints: { cli: "src/cli/main.ts" }, banner: { js: "#!/usr/bin/env node" } }),
  build({ ...program, entryPoints: { extension: "src/extension/main.ts" }, external: ["vscode"] }),
  build({
    ...node,
    entryPoints: Object.entries(LAZY).map(([from, name]) => ({ in: from, out: `lazy/${name}` })),
    external: ["vscode"],
  }),
  build({ ...common, entryPoints: { board: "webview-ui/main.tsx" }, target: "es2023", loader: { ".ttf": "file" } }),
  build({
    ...node,
    entryPoints: {
      keeper: `${sandbox}/keeper.ts`,
      agent: `${sandbox}/agent.ts`,
      channels: "src/adapters/channels/open.ts",
    },
    // The sandbox's library looks for its helpers from there. The keeper names the one that it uses.
    define: { "import.meta.url": "importMetaUrl" },
    banner: { js: 'const importMetaUrl = require("node:url").pathToFileURL(__filename).href;' },
  }),
  ...Object.entries(copies).map(([from, to]) => cp(`node_modules/${from}`, `dist/${to}`)),
]);
