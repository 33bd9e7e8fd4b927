// The import rules of docs/architecture.md. Paths are regular expressions under src/.
const BASE = "lib|domain|ports";
const RUNTIME = `${BASE}|store|core|api|adapters|config|host`;

/** For each folder, the folders that it may import besides itself. */
const ALLOWED = {
  lib: "lib",
  domain: "lib",
  ports: "lib|domain",
  store: BASE,
  "core/(review|verification)": BASE,
  "core/worker": `${BASE}|core/review`,
  "core/pull-requests": `${BASE}|store|core/api-method|core/merging/(owner-side|rules)`,
  "core/(?!pull-requests|worker)([^/]+)": `${BASE}|store|core/api-method`,
  api: `${BASE}|store|core`,
  "adapters/(disk|process|model|mcp|channels)": BASE,
  "adapters/(git|machine)": `${BASE}|adapters/(disk|process)`,
  "adapters/(project|executor)": `${BASE}|adapters/(disk|process|git)`,
  "adapters/sandbox": `${BASE}|adapters/(disk|process|git|executor)`,
  "adapters/agents": `${BASE}|adapters/(disk|process|executor|model)`,
  "adapters/(site|browser)": `${BASE}|adapters/(disk|process|machine|executor|sandbox)`,
  "adapters/(lsp|checks)": `${BASE}|adapters/(disk|process|git|machine|project|executor|sandbox|site|browser)`,
  "adapters/device": `${BASE}|adapters/(agents|disk|process|git|machine|project|executor|sandbox|lsp|checks|site|browser)`,
  config: `${BASE}|adapters`,
  host: RUNTIME,
  client: RUNTIME,
  "(extension|cli)": `${BASE}|api|adapters|config|host|client`,
  cluster: `${RUNTIME}|client`,
};

const forbid = (name, from, to) => ({ name, severity: "error", from, to });

export default {
  forbidden: [
    ...Object.entries(ALLOWED).map(([folder, allowed]) =>
      forbid(
        `imports of src/${folder}`,
        { path: `^(src/${folder}/)` },
        { path: "^(src|webview-ui)/", pathNot: ["^$1", `^src/(${allowed})[/.]`] },
      ),
    ),
    // Temporal brings its own versions of common libraries, which would be found first.
    forbid(
      "the cluster installs only Temporal and pg",
      { path: "^src/" },
      { path: "^src/cluster/node_modules/(?!@temporalio/|(@types/)?pg/)" },
    ),
    forbid("only the extension imports vscode", { pathNot: "^src/extension/" }, { path: "^vscode$|@types/vscode" }),
    forbid("only the store imports sql.js", { pathNot: "^src/store/" }, { path: "node_modules/(@types/)?sql\\.js/" }),
    forbid(
      "only the cluster's store imports pg",
      { pathNot: "^src/cluster/store/" },
      { path: "node_modules/(@types/)?pg/" },
    ),
    forbid(
      "files, network and processes belong to adapters",
      { path: "^src/(domain|ports|store|core)/" },
      { path: "^(node:)?(fs|net|http|https|child_process|os)(/|$)|node_modules/(openai|simple-git)/" },
    ),
    forbid(
      "the board imports only its protocol and the shared wording",
      { path: "^webview-ui/" },
      { path: "^src/", pathNot: "^src/(api/board|client/text/wording)\\.ts$" },
    ),
    forbid(
      "the board imports only types from its protocol",
      { path: "^webview-ui/" },
      { path: "^src/api/", dependencyTypesNot: ["type-only"] },
    ),
    forbid("no cycles", {}, { circular: true }),
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    exclude: { path: "^src/cluster/dist" },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
  },
};
