import { expect, test } from "vitest";
import { ADDS, calculator, CALCULATOR, FIX, start, suite, TESTS, work } from "../support/calculator";
import { commandLine } from "../support/cli";
import { finish, scripted, serveWeb, write } from "../support/endpoint";
import { startNpmRegistry } from "../support/registries";
import { makeRepository } from "../support/repository";
import { NEW, startSuperagent } from "../support/runtime";
import { SANDBOX, setVariables } from "../support/sandbox";

test("a package that was installed with --no-save is missing from the checks", async () => {
  setVariables({ npm_config_registry: (await startNpmRegistry()).url });
  const steps = [
    start("npm install --no-save --no-audit greeting && node --test"),
    write("index.js", `require("greeting");\n${calculator()}`),
  ];
  const { app, ticket, evidence } = await work(steps, { files: { ".gitignore": "node_modules\n" }, settings: SANDBOX });
  expect([(await app.results(ticket))[0], evidence.label]).toEqual([
    expect.stringContaining("[Exit code 0.]"),
    "failing",
  ]);
});

test("checks share their downloads, and neither a Worker nor a result's own code can change another ticket's", async () => {
  const registry = await startNpmRegistry();
  setVariables({ npm_config_registry: registry.url });
  const plant = 'touch "$XDG_CACHE_HOME/planted" ~/planted';
  const app = await startSuperagent({
    repo: makeRepository({
      ".gitignore": "node_modules\n",
      "package.json": '{"dependencies": {"greeting": "1.0.0"}}',
      "own.sh": "",
    }),
    settings: {
      ...SANDBOX,
      "superagent.verify":
        'test ! -e "$XDG_CACHE_HOME/planted" -a ! -e ~/planted && sh own.sh && node -e \'require("greeting")\'',
    },
    worker: scripted({
      Plant: [start(plant), write("own.sh", plant), finish("Planted.")],
      Work: [write("a.txt", "a"), finish("Done.")],
    }),
  });
  const downloads = () => registry.seen.filter(({ url }) => url.endsWith(".tgz")).length;
  const first = await app.ticket("Plant", NEW);
  const before = downloads();
  const second = await app.ticket("Work", NEW);
  expect([first.evidence.label, second.evidence.label, before, downloads()]).toEqual(["verified", "verified", 2, 2]);
});

test("a host that the checks need is one need, and init --yes does not open it", async () => {
  const { url, host, seen } = await serveWeb((_request, response) => response.end("rates"), "127.0.0.2");
  const test = `curl -fsS ${url} || { echo cannot reach ${host}; exit 1; }; node --test`;
  const files = { ...CALCULATOR, "package.json": JSON.stringify({ scripts: { test } }), [TESTS]: suite(ADDS) };
  const { code, stdout } = await commandLine({ repo: makeRepository(files), env: { SUPERAGENT_SANDBOX: "on" } }).run([
    "init",
    "--yes",
    "--json",
  ]);
  expect([code, JSON.parse(stdout), seen]).toMatchObject([3, { saved: null, need: expect.stringContaining(host) }, []]);

  const { app, outcome } = await work([FIX], { files, verify: "npm test", settings: SANDBOX });
  expect([outcome.need.text, seen]).toEqual([expect.stringContaining(`need ${host}, which the sandbox blocks`), []]);
  expect((await app.choose(outcome, "allow")).tickets[0].evidence.label).toBe("verified");
});
