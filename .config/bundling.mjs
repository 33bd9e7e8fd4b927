// How esbuild is set up, for both packages.
import { readFileSync } from "node:fs";
import { runInNewContext } from "node:vm";

export const common = { bundle: true, minify: true, outdir: "dist", logLevel: "warning", legalComments: "linked" };
export const node = {
  ...common,
  platform: "node",
  target: "node20",
  mainFields: ["module", "main"],
  loader: { ".md": "text", ".jsonl": "text" },
  // With them, esbuild leaves part of zod uninitialised once a lazily loaded module imports it too.
  ignoreAnnotations: true,
};

/** Libraries that few runs need are bundles of their own, since merely parsing them delays every start. */
export const LAZY = {
  "@agentclientprotocol/sdk": "acp",
  "@anthropic-ai/sdk": "anthropic",
  "@google/genai": "gemini",
  "@modelcontextprotocol/client": "mcp",
  "@modelcontextprotocol/client/stdio": "mcp-stdio",
  "@modelcontextprotocol/server": "mcp-server",
  "@pydantic/genai-prices": "prices",
  "@vscode/extension-telemetry": "telemetry",
  "html-to-text": "html",
  "fast-xml-parser": "xml",
  pixelmatch: "pixelmatch",
  pngjs: "png",
  "smol-toml": "toml",
  "tap-parser": "tap",
  undici: "undici",
  ws: "ws",
  yaml: "yaml",
};
const lazily = {
  name: "lazily",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^[@a-z]/ }, ({ path, kind }) =>
      kind === "dynamic-import" && LAZY[path] ? { path: `./lazy/${LAZY[path]}.js`, external: true } : undefined,
    ),
};
/** zod's messages in sixty languages would be parsed at every start. Its English ones are imported by another path. */
const withoutZodLocales = {
  name: "without-zod-locales",
  setup: ({ onLoad }) => onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: "export {};" })),
};
const UNUSED_IN_PRICES = ["name", "description", "price_comments", "pricing_urls", "extractors"];
/** The table of prices is one literal of 40,000 lines, which V8 reads several times faster as JSON. */
export const pricesAsJson = {
  name: "prices-as-json",
  setup: ({ onLoad }) =>
    onLoad({ filter: /genai-prices.dist.index\.js$/ }, ({ path }) => {
      const [, start, table, rest] = /^(const \w+ = )(\[\n[^]*?\n\])([^]*)/.exec(readFileSync(path, "utf8"));
      const json = JSON.stringify(runInNewContext(table), (key, value) =>
        UNUSED_IN_PRICES.includes(key) ? undefined : value,
      );
      return { contents: `${start}JSON.parse(${JSON.stringify(json)})${rest}` };
    }),
};
/** The sandbox library starts `which` four times for each sandbox, and fails the start if one takes over a second. */
export const withoutWhichProcess = {
  name: "without-which-process",
  setup: ({ onLoad }) =>
    onLoad({ filter: /sandbox-runtime.dist.utils.which\.js$/ }, () => ({
      contents: 'import which from "which"; export const whichSync = (name) => which.sync(name, { nothrow: true });',
    })),
};
export const program = { ...node, plugins: [lazily, withoutZodLocales], supported: { "dynamic-import": false } };
