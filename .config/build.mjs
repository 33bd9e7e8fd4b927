// Bundles the command line, the extension and the board into dist/.
import { cp, rm } from "node:fs/promises";
import { build } from "esbuild";

const common = { bundle: true, minify: true, outdir: "dist", logLevel: "warning", legalComments: "linked" };
const node = {
  ...common,
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  loader: { ".md": "text" },
};

await rm("dist", { recursive: true, force: true });
await Promise.all([
  build({ ...node, entryPoints: { cli: "src/cli/main.ts" }, banner: { js: "#!/usr/bin/env node" } }),
  build({ ...node, entryPoints: { extension: "src/extension/main.ts" }, external: ["vscode"] }),
  build({ ...common, entryPoints: { board: "webview-ui/main.tsx" }, target: "es2023", loader: { ".ttf": "file" } }),
  cp("node_modules/sql.js/dist/sql-wasm.wasm", "dist/sql-wasm.wasm"),
]);
