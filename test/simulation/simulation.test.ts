import { beforeAll, expect, test } from "vitest";
import { bundle } from "./bundle.mjs";

let simulate;
beforeAll(async () => ({ simulate } = await bundle("simulate")));

const seeds = (count) => Array.from({ length: count }, (_, index) => index + 1);

test("every promise holds under each kind of fault", async () => {
  const seen = new Set();
  for (const seed of seeds(40)) {
    const { failure, counts } = await simulate(seed);
    expect(failure, `npm run simulate -- ${seed}`).toBeUndefined();
    for (const kind of Object.keys(counts)) seen.add(kind);
  }
  const faults = ["crashes", "failed writes", "chat errors", "model errors", "nonsense", "stops in a finish"];
  const queue = ["landings", "red batches", "conflicts", "returns to a Worker", "stops in a landing"];
  expect([...seen]).toEqual(expect.arrayContaining([...faults, ...queue, "revisions"]));
});

test("and with a crash at each write in turn", async () => {
  const { counts } = await simulate(2, { crashAtWrite: 0, actions: 3 });
  expect(counts.writes).toBeGreaterThan(40);
  for (const crashAtWrite of seeds(counts.writes))
    expect(await simulate(2, { crashAtWrite, actions: 3 })).toMatchObject({
      failure: undefined,
      counts: { crashes: 1 },
    });
});

test("a seed gives the same bytes every time", async () => {
  const [first, other, again] = [await simulate(7), await simulate(8), await simulate(7)];
  expect([again.trace === first.trace, other.trace === first.trace]).toEqual([true, false]);
});

/** For each check, a bug to plant: a source file, a piece of its text, and the faulty text that replaces it. */
const BUGS = {
  triggers: ["src/adapters/disk/file-log.ts", "await file.datasync();", ""],
  evaluations: [
    "src/core/router/route-by-person.ts",
    "else overruleDecisions(transaction, trigger, routing, chosen);",
    "",
  ],
  inbox: [
    "src/core/worker/state.ts",
    "this.lastEvaluationRead = evaluation;",
    "this.lastEvaluationRead = evaluation + 1;",
  ],
  replies: [
    "src/core/replies/send-replies.ts",
    "install: view.install, id,",
    "install: view.install, id: Math.random(),",
  ],
  slots: ["src/core/tickets/scheduler.ts", "this.runs.size + started.length", "started.length"],
  stopped: [
    "src/core/tickets/scheduler.ts",
    `withStatus("waiting"))`,
    `withStatus("stopped")) emit(...moveTicket(ticket, "resume")); for (const ticket of view.tickets.withStatus("waiting"))`,
  ],
  strangers: ["src/core/router/intake/senders.ts", 'trust === "writer"', "trust !== null"],
  requests: ["src/domain/sessions/tool-calls.ts", "isJsonObject(call) ? call", "true ? call"],
  replay: ["src/store/journal.ts", "sql.rollBack();", 'sql.query("COMMIT");'],
  ends: ["src/core/tickets/scheduler.ts", 'emit(...moveTicket(ticket, "unblock"));', ";"],
  commands: [
    "src/core/worker/opening-entries.ts",
    "if (!first || state.pendingApproval",
    "if (true || state.pendingApproval",
  ],
  "landing once": ["src/core/merging/owner-side/undoable-actions.ts", "if (closes) emit(", "if (false) emit("],
  "landing checked": ["src/core/merging/owner-side/queue/device-trials.ts", " || base.head !== head", ""],
  "landing after a stop": ["src/store/apply/merge-queue.ts", "if (exit && ", 'if (exit?.cause === "closed" && '],
};

test.each(Object.entries(BUGS))("the check of %s finds a planted bug", async (name, bug) => {
  const planted = await bundle("simulate", bug);
  const failed = [];
  for (let seed = 1; seed <= 60 && !failed.includes(name); seed++)
    failed.push((await planted.simulate(seed)).failure?.name);
  expect(failed).toContain(name);
});
