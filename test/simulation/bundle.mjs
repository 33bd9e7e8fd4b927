import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { compileFunction } from "node:vm";
import { build } from "esbuild";

const require = createRequire(import.meta.url);
const STAND_INS = { "node:fs/promises": "disk.ts", "node:crypto": "chance.ts" };

/** Loads a module of this folder with the runtime's own source, its disk and chance replaced, and perhaps a `bug`. */
export async function bundle(entry, bug) {
  const [path, right, wrong] = bug ?? [];
  const plugin = {
    name: "simulation",
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /^node:(fs\/promises|crypto)$/ }, ({ path: name, importer }) =>
        importer.startsWith(resolve("src")) ? { path: resolve("test/simulation", STAND_INS[name]) } : undefined,
      );
      // Each turn of the event loop would let the virtual clock fire another timer.
      onLoad({ filter: /lib.event-loop\.ts$/ }, () => ({ contents: "export async function waitForOwnTurn() {}" }));
      onLoad({ filter: /\.ts$/ }, async (file) => {
        if (!path || file.path !== resolve(path)) return undefined;
        const source = await readFile(path, "utf8");
        if (!source.includes(right)) throw new Error(`${path} no longer has: ${right}`);
        return { contents: source.replace(right, wrong), loader: "ts" };
      });
    },
  };
  const { outputFiles } = await build({
    entryPoints: [`test/simulation/${entry}.ts`],
    bundle: true,
    write: false,
    platform: "node",
    packages: "external",
    loader: { ".md": "text" },
    plugins: [plugin],
  });
  const module = {};
  compileFunction(outputFiles[0].text, ["module", "require"], { filename: "simulation" })(module, require);
  return module.exports;
}
