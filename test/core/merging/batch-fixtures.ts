import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { createLandingDeps } from "../../../src/client/landing";
import { queueLandings } from "../../../src/client/merge-queue";
import { landBatch } from "../../../src/core/merging/client-side/land-batch";
import { CALCULATOR } from "../../support/calculator";
import { calls, finish } from "../../support/endpoint";
import { makeRepository, readText, scratchFolder } from "../../support/repository";
import { NEW, startSuperagent } from "../../support/runtime";

/** A project whose Workers write the files that they are asked for. Its verify command counts its own runs. */
export async function openProject({ files = CALCULATOR, settings, repair = () => [], ...more } = {}) {
  const counter = join(scratchFolder(), "runs");
  const orders = new Map();
  const notes = [];
  const writeAll = (written) =>
    calls(...Object.entries(written).map(([path, content]) => ["write", { path, content }]));
  const app = await startSuperagent({
    repo: makeRepository(files),
    worker({ text, step, note, results }) {
      const { written, check } = orders.get(/Order \d+\./.exec(text)?.[0]) ?? {};
      if (step === 0 && written) return writeAll(written);
      if (!note.includes("newest changes")) return calls(["finish", { summary: `Done in ${results.length}.`, check }]);
      notes.push(note);
      const repaired = repair(note);
      return Object.keys(repaired).length > 0 ? writeAll(repaired) : finish("Left it.");
    },
    ...more,
  });
  const configure = (values) =>
    app.setUp({ "superagent.languageServers": { none: { command: [], extensions: [".js"] } }, ...settings, ...values });
  configure({});
  const status = () => app.call("mergeQueue");
  const countRuns = () => (existsSync(counter) ? readText(counter).length : 0);
  let runsBefore = 0;
  const project = {
    ...app,
    notes,
    status,
    configure,
    verifyWith: (command = "node --test", more = {}) =>
      configure({ "superagent.verify": `printf x >> '${counter}' && ${command}`, ...more }),
    /** Counts the runs of the verify command since tickets were last queued. */
    runs: () => countRuns() - runsBefore,
    result(written, { request = "", check, ...options } = {}) {
      const order = `Order ${orders.size + 1}.`;
      orders.set(order, { written, check });
      return app.ticket(`${order} ${request}`, { ...NEW, ...options });
    },
    queue(tickets, immediately = true) {
      runsBefore = countRuns();
      const shown = tickets.map(({ id, evidence }) => ({ ticket: id, commit: evidence.commit }));
      return queueLandings(app.connection(), shown, { immediately });
    },
    async checked() {
      await expect.poll(async () => (await status()).batches).toHaveLength(1);
      return (await status()).batches[0];
    },
    async landNext() {
      const batch = await project.checked();
      const deps = await createLandingDeps(app.connection(), () => {}, new AbortController().signal);
      expect(await landBatch(deps, batch)).toBe(true);
      return batch;
    },
    async exitOf({ id }) {
      const find = async () => (await status()).exits.find(({ ticket }) => ticket === id);
      await expect.poll(find).toBeDefined();
      return find();
    },
  };
  return project;
}

export const ticketsIn = ({ steps }) => steps.map(({ ticket }) => ticket);
export const idsOf = (...tickets) => tickets.map(({ id }) => id);
