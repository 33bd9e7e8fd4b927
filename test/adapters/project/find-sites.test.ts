import { expect, test } from "vitest";
import { findSiteRecipes } from "../../../src/adapters/project/ecosystems/find-sites";
import { projectFilesFromList } from "../../../src/adapters/project/ecosystems/project-files";
import { findSite } from "../../../src/core/verification/set-up/find-site";

const manifest = (scripts, more) => JSON.stringify({ scripts, dependencies: { react: "19" }, ...more });
const app = (scripts, files) => ({ "package.json": manifest(scripts), "package-lock.json": "", ...files });
const recipesOf = (files) => findSiteRecipes(projectFilesFromList(Object.keys(files), async (path) => files[path]));

test.each([
  [app({ dev: "vite" }), "npm run dev http://localhost:5173"],
  [app({ dev: "vite --port 3000 --open" }), "npm run dev http://localhost:3000"],
  [app({ dev: "vite" }, { "vite.config.ts": "{ server: { port: 4000 } }" }), "npm run dev http://localhost:4000"],
  [app({ start: "next start", dev: "next dev -p 3100" }), "npm run dev http://localhost:3100"],
  [app({ dev: "next" }, { "next.config.mjs": "{ basePath: '/shop' }" }), "npm run dev http://localhost:3000/shop"],
  [app({ start: "PORT=3006 react-scripts start" }), "npm run start http://localhost:3006"],
  [app({ start: "ng serve" }, { "angular.json": '{"port": 4300}' }), "npm run start http://localhost:4300"],
  [app({ dev: 'concurrently "node api.js" "astro dev"' }), "npm run dev http://localhost:4321"],
  [
    { "manage.py": "import django", "requirements.txt": "" },
    ".venv/bin/python manage.py runserver http://localhost:8000",
  ],
  [app({ dev: "vite build --watch", start: "node index.js", serve: "vitest --ui" }), undefined],
  [app({ start: "next start", dev: "parcel watch" }), undefined],
  [{ "examples/shop/package.json": manifest({ dev: "vite" }) }, undefined],
])("the site of %j starts with %s", async (files, expected) => {
  const [recipe] = await recipesOf(files);
  expect(recipe && `${recipe.command} ${recipe.url}`).toBe(expected);
});

test("a site in a folder adds its install to the tests' set-up, unless its workspace is installed already", async () => {
  const find = async (files, setUp) => {
    const report = { chosen: [{ folder: "", setUp }], commands: { setUp, verify: { "**": "make test" } } };
    const trySite = async (setUp, site) => ({ setUp, site, problem: site.command.includes("admin") && "It failed." });
    return (await findSite(report, await recipesOf(files), { setUp: null, verify: {} }, trySite)).commands;
  };
  const folders = { "admin/package.json": manifest({ dev: "vite" }), "web/package.json": manifest({ dev: "vite" }) };
  expect(await find({ ...folders, "web/package-lock.json": "" }, "uv sync")).toEqual({
    setUp: "(uv sync) && (cd ./web && npm ci)",
    verify: { "**": "make test" },
    site: { command: "cd ./web && npm run dev", url: "http://localhost:5173" },
  });
  const workspace = { ...folders, "package.json": manifest({}, { workspaces: ["*"] }), "package-lock.json": "" };
  expect((await find(workspace, "npm ci && npm run build")).setUp).toBe("npm ci && npm run build");
});
