import { onTestFinished } from "vitest";
import { recallForModel } from "../../src/core/knowledge/recall";
import { selectNextBatch } from "../../src/core/router/briefing";
import { receiveChannelMessage } from "../../src/core/router/intake/channel-message";
import { routeByModel } from "../../src/core/router/route-by-model";
import { routeByRules } from "../../src/core/router/route-by-rules";
import { createWorkerHost } from "../../src/core/tickets/worker-host";
import { Journal } from "../../src/store/journal";
import { MemoryLog, NO_CACHE } from "../../src/store/memory-log";
import { acceptAll } from "./endpoint";

const SPEND = { calls: 1, inputTokens: 1000, cachedTokens: 0, outputTokens: 50, costUsd: 0.001 };

/** A model in this process that takes the same scripts as the mock endpoint. */
const scriptedModel = (script) => ({
  findSetupProblem: () => undefined,
  async complete({ messages, tools }) {
    const { calls } = await script(JSON.parse(messages[1].text), messages, tools);
    const toolCalls = calls.map(([name, input], id) => ({ id: String(id), name, arguments: JSON.stringify(input) }));
    return { model: "scripted", text: "", calls: toolCalls, cutOff: false, spend: SPEND };
  },
});

/** A journal with the real intake, Router and WorkerHost. The test drives each step, and no Worker runs. */
export async function openStore({ router = acceptAll, policy = {} } = {}) {
  const time = { now: Date.UTC(2027, 2, 1, 9) };
  const clock = { now: () => time.now };
  const log = new MemoryLog();
  const journal = await Journal.open(log, NO_CACHE, clock);
  onTestFinished(() => journal.close());
  const { view } = journal;
  const model = scriptedModel(router);
  const workerHost = createWorkerHost({ journal });
  const intakeDeps = {
    journal,
    clock,
    secrets: () => [],
    seesPictures: () => false,
    attachments: { put: async () => "0a" },
    policy: () => ({ people: {}, bots: [], investigate: [], ...policy }),
  };
  let keys = 0;
  const store = {
    ...{ time, clock, log, journal, view, model, workerHost },
    receive(text, { channel = "slack", ...more } = {}) {
      const key = String(++keys);
      const message = { key, text, at: time.now, place: "slack:eng", thread: `slack:eng:${key}`, sender: "slack:U1" };
      return receiveChannelMessage(intakeDeps, channel, { ...message, trust: "writer", addressed: true, ...more });
    },
    async route() {
      const deps = {
        journal,
        model,
        clock,
        recall: (query) => recallForModel(view, query),
        specialists: async () => [],
      };
      for (;;) {
        await journal.commit((transaction) => routeByRules(transaction, { passThrough: true, maxRounds: 5 }));
        const batch = selectNextBatch(view);
        if (batch.length === 0) return;
        await routeByModel(deps, batch, new AbortController().signal);
      }
    },
    propose({ id, session }, proposal) {
      const position = (view.tickets.get(id).positions[session] ?? 0) + 1;
      return workerHost.propose(id, session, [{ position, read: Number.MAX_SAFE_INTEGER, proposal }]);
    },
    async finish(ticket, summary, paths = []) {
      const commit = "1".repeat(40);
      await journal.commit(({ emit }) =>
        emit(
          { type: "ticket.cleared", ticket: ticket.id, base: { kind: "commit", commit, head: commit } },
          { type: "ticket.moved", ticket: ticket.id, cause: "start", to: "running" },
        ),
      );
      const evidence = { label: "verified", proven: false, failsOnBase: false, altered: [], commit, checks: [] };
      const files = paths.map((path) => ({ path, change: "modified" }));
      await store.propose(ticket, { kind: "finish", summary, files, changed: true, result: { summary, evidence } });
    },
    lastTicket: () => view.tickets.where("1 ORDER BY seq DESC LIMIT 1")[0],
  };
  return store;
}
