import { call, finish, scripted, write } from "./endpoint";
import { makeRepository } from "./repository";
import { NEW, startSuperagent } from "./runtime";

// A small Node project with a bug: `double` adds two.

export const calculator = ({ add = "a + b", double = "a + 2" } = {}) =>
  `exports.add = (a, b) => ${add};\nexports.double = (a) => ${double};\n`;

export const suite = (...tests) =>
  [
    'const assert = require("node:assert/strict");',
    'const { test } = require("node:test");',
    'const { add, double } = require("../index.js");',
    ...tests,
    "",
  ].join("\n");

export const unit = (title, actual, expected, kind = "test") =>
  `${kind}("${title}", () => {\n  assert.equal(${actual}, ${expected});\n});`;

export const ADDS = unit("adds", "add(1, 2)", 3);
export const ADDS_ZERO = unit("keeps zero", "add(0, 0)", 0);
export const DOUBLES = unit("doubles", "double(5)", 10);
export const RED = unit("rounds cents", "add(0.1, 0.2)", 0.3);
export const TESTS = "test/index.test.js";

export const CALCULATOR = {
  "package.json": '{ "name": "calculator", "scripts": { "test": "node --test" } }\n',
  "README.md": "# Calculator\n",
  "index.js": calculator(),
  [TESTS]: suite(ADDS, ADDS_ZERO),
};

export const FIX = write("index.js", calculator({ double: "a * 2" }));
export const BREAK = write("index.js", calculator({ add: "a - b" }));
export const tests = (...all) => write(TESTS, suite(...all));
export const start = (command) => call("start", { command });

/** One ticket on the calculator. Its Worker takes these steps, and finishes whenever the work comes back. */
export async function work(steps, { files, repo, verify = "node --test", settings, request = "Work" } = {}) {
  const app = await startSuperagent({
    repo: repo ?? makeRepository({ ...CALCULATOR, ...files }),
    settings: {
      "superagent.verify": verify,
      "superagent.languageServers": { none: { command: [], extensions: [".js"] } },
      ...settings,
    },
    worker: scripted({ Work: [...steps, finish("Done.")] }),
  });
  const outcome = await app.run(request, NEW);
  const [ticket] = outcome.tickets;
  const complaints = (await app.session(ticket)).flatMap(({ complaint }) => complaint ?? []);
  return { app, outcome, ticket, complaints, evidence: ticket.evidence };
}

export const names = (...all) => ({ count: all.length, names: all });
