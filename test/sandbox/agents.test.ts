import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readAgentNotes, scriptedAgent } from "../support/agents";
import { CALCULATOR } from "../support/calculator";
import { makeRepository, readText, scratchFolder } from "../support/repository";
import { startSuperagent, to } from "../support/runtime";
import { SANDBOX } from "../support/sandbox";

const MINE = { agent: "mine" };
const FIX = { run: "sed -i 's/a + 2/a * 2/' index.js" };
const BUG = `node -e "assert.equal(require('./index.js').double(5), 10)"`;

const startWith = (mine, { settings, ...options } = {}) =>
  startSuperagent({
    repo: makeRepository(CALCULATOR),
    settings: { ...SANDBOX, "superagent.verify": "node --test", "superagent.agents": { mine }, ...settings },
    ...options,
  });

test("an agent that knows only three methods is confined, mends a failed check, and gets a verified result", async () => {
  const outside = join(scratchFolder(), "outside");
  const app = await startWith(
    scriptedAgent({
      "Fix double": [
        { say: "Let me " },
        { say: "look." },
        { run: `cat installed; touch ${outside}; sed -i 's/a + b/a - b/' index.js` },
        { say: "All tests pass, so this is verified." },
      ],
      "checks of it failed": [{ run: "sed -i 's/a - b/a + b/' index.js" }, FIX, { say: "Doubling is fixed." }],
    }),
    { settings: { "superagent.worktree.setUp": "echo ready > installed; echo installed > .gitignore" } },
  );
  const ticket = await app.ticket("Fix double", MINE);
  expect(ticket).toMatchObject({ status: "done", agent: "mine", evidence: { label: "verified" } });
  expect(await app.said("result")).toEqual([expect.stringContaining("Doubling is fixed.")]);
  expect(existsSync(outside)).toBe(false);
  const session = await app.session(ticket);
  expect(session.find(({ kind }) => kind === "completion")).toMatchObject({
    isObserved: true,
    text: "Let me look.",
    calls: [{ name: "execute", arguments: expect.stringContaining("cat installed") }],
  });
  expect((await app.results(ticket))[0]).toMatch(/^ready\n/);

  const { methods, prompts } = readAgentNotes(app, ticket);
  expect(methods).toEqual(Array(2).fill(["initialize", "session/new", "session/prompt"]).flat());
  expect(prompts[0]).not.toContain("under way");
  expect(prompts[1]).toMatch(/You are a Worker[^]*under way[^]*Fix double[^]*cat installed[^]*checks of it failed/);
  await app.land(ticket);
  expect(readText(app.repo, "index.js")).toContain("a * 2");
});

test("an agent reproduces, reports, asks, recalls and finishes over MCP, and loads its session after each rest", async () => {
  const app = await startWith(
    scriptedAgent(
      {
        "Fix double": [
          { listTools: true },
          { run: "echo kept > /tmp/mark; echo new > notes.txt" },
          { call: ["reproduce", { command: BUG }] },
          { run: "cat /tmp/mark" },
          { call: ["report", { txt: "Wrong" }] },
          { call: ["report", { text: "Reproduced." }] },
          { call: ["ask", { question: "Multiply?" }] },
          { call: ["report", { text: "Too late." }] },
        ],
        "Yes, multiply": [
          { call: ["recall", { query: "kept" }] },
          FIX,
          { call: ["finish", { summary: "It multiplies." }] },
          { say: "Goodbye." },
        ],
      },
      { features: ["load", "http"] },
    ),
  );
  const { tickets, need } = await app.run("Fix double", MINE);
  expect(need, tickets[0].reason).toMatchObject({ kind: "answer", text: "Multiply?" });
  const ticket = await app.ticket("Yes, multiply", to(tickets[0]));
  expect(ticket.evidence).toMatchObject({ label: "verified", proven: true });
  expect(await app.said("result")).toEqual([expect.stringContaining("It multiplies.")]);

  const { methods, prompts, answers } = readAgentNotes(app, ticket);
  expect(methods.join(" ")).toBe("initialize session/new session/prompt initialize session/load session/prompt");
  expect(prompts[1]).toMatch(/^Message from .*\n\nYes, multiply$/);
  expect(answers).toEqual([
    expect.stringContaining("Recorded as failing. Leave notes.txt unchanged."),
    expect.stringContaining("Wrong arguments for report"),
    "Noted.",
    expect.stringContaining("Asked."),
    expect.stringContaining("It came after finish or ask."),
    expect.stringMatching(/^Your steps:\n#\d+ .*echo kept/),
    "Finished.",
  ]);
  const steps = (await app.session(ticket)).filter(({ kind }) => kind === "completion");
  expect(steps.flatMap(({ text }) => text || [])).toEqual([
    "report ask hand_back recall remember reproduce finish",
    "Goodbye.",
  ]);
  expect(steps.flatMap(({ calls }) => calls.map(({ name }) => name)).join(" ")).toBe(
    "execute reproduce execute report report ask recall execute finish",
  );
  expect(await app.results(ticket)).toContain("kept\n".trim());
});
