// How esbuild is set up, for both packages.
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
  "vscode-languageclient/node": "language-client",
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
export const program = { ...node, plugins: [lazily, withoutZodLocales], supported: { "dynamic-import": false } };
