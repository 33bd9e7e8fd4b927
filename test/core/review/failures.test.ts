import { expect, test } from "vitest";
import { chooseReviewerStep } from "../../../src/core/review/reviewer";
import { WorkerState } from "../../../src/core/worker/state";
import { NO_SPEND } from "../../../src/domain/sessions/spend";
import { ModelError } from "../../../src/ports/model";
import { never } from "../../support/device";
import { approve, call, finish, write } from "../../support/endpoint";
import { makeRepository } from "../../support/repository";
import { inTurn, PAINT, paint, revise } from "./fixtures";

const SMALL_WINDOW = { "superagent.model.contextWindow": 16_000 };

test.each([
  ["answers in text", { verdict: () => ({ text: "Looks good." }) }, "3 replies that were not valid calls", 3],
  ["gives no valid verdict", { verdict: () => call("verdict", { verdict: "fine" }) }, "not valid calls", 3],
  ["never stops reading", { verdict: () => call("read", { path: "a.txt" }) }, "no verdict in 12 steps", 12],
  ["is unknown", { verdict: () => ({ status: 404, message: "The model does not exist." }) }, "model failed", 1],
  ["has no budget left", { settings: { "superagent.budget.ticketSteps": 2 } }, "budget was used up", 0],
  [
    "has too small a window",
    { steps: [write("a.txt", "x\n".repeat(3000))], settings: SMALL_WINDOW },
    "and the Reviewer can read 24,000",
    0,
  ],
])("a result is delivered, with the reason, if the Reviewer %s", async (_name, options, reason, callCount) => {
  const { app, ticket } = await paint(options);
  expect(ticket).toMatchObject({ status: "done", review: { verdict: "unreviewed" }, interruptions: 0 });
  expect(ticket.review.summary).toContain(reason);
  expect([app.requests.reviewer.length, await app.needs()]).toEqual([callCount, []]);
});

test("the ticket pays for replies that broke off before the Reviewer gave up", async () => {
  const billed = { model: "strict", spend: { ...NO_SPEND, costUsd: 0.5 } };
  const model = { complete: () => Promise.reject(Object.assign(new ModelError("rejected", "Down."), { billed })) };
  const session = [
    { kind: "system", text: "Review.", commit: "abc" },
    { kind: "result", call: "change", outcome: "ok", text: "+red" },
  ];
  const deps = { model, windowTokens: 100_000, isOverBudget: async () => false };
  const state = new WorkerState("r1");
  for (const entry of [...session, ...(await chooseReviewerStep(session, deps, never)).entries]) state.add(entry);
  expect(state.listProposalsAfter(0)).toMatchObject([{ proposal: { kind: "spent", ...billed } }]);
});

test("work does not go back to a Worker that has no budget left", async () => {
  const { ticket } = await paint({ verdict: revise, settings: { "superagent.budget.ticketSteps": 3 } });
  expect(ticket).toMatchObject({ status: "done", review: { verdict: "revise" } });
});

test("an objection stays if the Worker changes nothing and the next review fails", async () => {
  const { ticket } = await paint({
    steps: [...PAINT, finish("It is right as it is.")],
    verdict: inTurn(revise, () => ({ status: 400, message: "No." })),
  });
  expect(ticket.review.verdict).toBe("revise");
});

test("a Reviewer that has filled its window is cut short, and asked for its verdict", async () => {
  const { app, ticket } = await paint({
    repo: makeRepository({ "long.txt": "很长的一行文字\n".repeat(2000) }),
    settings: SMALL_WINDOW,
    verdict: ({ step }) => (step < 2 ? call("read", { path: "long.txt" }) : approve()),
  });
  const { messages } = app.requests.reviewer.at(-1);
  expect(messages.at(-1).content).toContain("Call verdict now.");
  expect(Buffer.byteLength(JSON.stringify(messages)) / 3).toBeLessThan(16_000);
  expect(ticket.review.verdict).toBe("approve");
});
