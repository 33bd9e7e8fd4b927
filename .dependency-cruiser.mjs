// The arrows of docs/architecture.md.
const only = (name, from, allowed) => ({
  name,
  severity: "error",
  from: { path: from },
  to: { path: "^(src|webview-ui)/", pathNot: `^src/(${allowed})/` },
});

export default {
  forbidden: [
    only("domain-stands-alone", "^src/domain/", "domain"),
    only("store-knows-only-domain", "^src/store/", "domain|store"),
    only("features-meet-in-the-journal", "^src/core/([^/]+)/", "domain|store|core/$1"),
    only("worker-knows-only-domain", "^src/core/worker/", "domain|core/worker"),
    only("api-is-above-adapters", "^src/api/", "domain|store|core|api"),
    only("adapters-know-only-domain", "^src/adapters/([^/]+)", "domain|adapters/$1"),
    only("host-knows-no-front-end", "^src/host/", "domain|store|core|api|adapters|host"),
    only("front-ends-use-the-api", "^src/(extension|cli)/", "domain|api|adapters|host|$1"),
    only("the-cluster-knows-no-front-end", "^src/cluster/", "domain|store|core|api|adapters|host|cluster"),
    {
      // Temporal brings its own versions of common libraries, which would be found first.
      name: "the-cluster-installs-only-its-servers-clients",
      severity: "error",
      from: { path: "^src/" },
      to: { path: "^src/cluster/node_modules/(?!@temporalio/|(@types/)?pg/)" },
    },
    {
      name: "only-the-extension-imports-vscode",
      severity: "error",
      from: { pathNot: "^src/extension/" },
      to: { path: "^vscode$|@types/vscode" },
    },
    {
      name: "io-belongs-to-adapters",
      severity: "error",
      from: { path: "^src/(domain|store|core)/" },
      to: { path: "^(node:)?(fs|net|http|https|child_process|os)(/|$)|node_modules/(openai|simple-git)/" },
    },
    {
      name: "board-imports-only-the-api",
      severity: "error",
      from: { path: "^webview-ui/" },
      to: { path: "^src/", pathNot: "^src/(api/board|client/text/wording)\\.ts$" },
    },
    {
      name: "board-imports-only-types",
      severity: "error",
      from: { path: "^webview-ui/" },
      to: { path: "^src/", pathNot: "^src/client/text/wording\\.ts$", dependencyTypesNot: ["type-only"] },
    },
    { name: "no-cycles", severity: "error", from: {}, to: { circular: true } },
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    exclude: { path: "^src/cluster/dist" },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
  },
};
