import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readAgentNotes, scriptedAgent } from "../support/agents";
import { CALCULATOR } from "../support/calculator";
import { commandLineWithModel } from "../support/cli";
import { serveWeb } from "../support/endpoint";
import { makeRepository, readText, scratchFolder } from "../support/repository";
import { startSuperagent, to } from "../support/runtime";
import { processesWith, SANDBOX } from "../support/sandbox";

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
    "report ask hand_back recall remember reproduce finish browser",
    "Goodbye.",
  ]);
  expect(steps.flatMap(({ calls }) => calls.map(({ name }) => name)).join(" ")).toBe(
    "execute reproduce execute report report ask recall execute finish",
  );
  expect(await app.results(ticket)).toContain("kept");
});

test("a follow-up waits for the turn's end, a blocked host is asked about, and a stop ends all that the agent started", async () => {
  const { host } = await serveWeb((_request, response) => response.end("from the service"));
  const url = `http://${host}`;
  const mark = `sleep 600.${process.pid}`;
  const app = await startWith(
    scriptedAgent(
      {
        Begin: [{ run: "true" }, { waitFor: "go" }, { say: "First done." }],
        "Also fetch": [{ run: `curl -fsS --noproxy '' ${url}` }, { waitFor: "never" }],
        "can now be reached": [
          { run: `curl -fsS --noproxy '' ${url}` },
          { run: `[ -e resumed ] || { setsid ${mark} & ${mark}; }` },
          FIX,
        ],
      },
      { features: ["load"] },
    ),
  );
  await app.send("Begin", MINE);
  const current = async () => (await app.list("tickets"))[0];
  await expect.poll(async () => (await current()) && app.results(await current())).toHaveLength(1);
  const ticket = await current();
  const followUp = await app.send("Also fetch", to(ticket));
  await expect.poll(app.decisions).toHaveLength(2);
  writeFileSync(join(ticket.worktree, "go"), "");
  const { need } = await app.settled(followUp);
  expect(need.permission).toEqual({ kind: "hosts", hosts: [host] });
  expect(readAgentNotes(app, ticket).methods.join(" ")).toBe("initialize session/new session/prompt session/prompt");

  await app.call("choose", { need: need.id, choice: "allow" });
  await expect.poll(() => processesWith("cmdline", mark.replace(" ", "\0"))).toHaveLength(2);
  await expect.poll(async () => JSON.stringify(await app.session(ticket))).toContain(mark);
  expect(await app.results(ticket)).toContain("from the service");
  await app.call("stop", { ticket: ticket.id });
  expect((await app.rested(ticket)).status).toBe("stopped");
  await expect.poll(() => processesWith("cmdline", mark.replace(" ", "\0"))).toEqual([]);

  writeFileSync(join(ticket.worktree, "resumed"), "");
  await app.call("resume", { ticket: ticket.id });
  expect((await app.rested(ticket)).evidence.label).toBe("verified");
  expect(readAgentNotes(app, ticket).prompts.at(-1)).toMatch(/You were interrupted[^]*can now be reached/);
  expect(await app.results(ticket)).toContain("The agent was interrupted during this step.");
});

test("a killed host leaves no process, and the next one loads the agent's session", async () => {
  const mark = `sleep 601.${process.pid}`;
  const mine = scriptedAgent(
    { "Fix double": [FIX, { run: mark }], "You were interrupted": [{ call: ["finish", { summary: "Fixed." }] }] },
    { features: ["load"] },
  );
  const cli = await commandLineWithModel({}, { repo: makeRepository(CALCULATOR), env: { SUPERAGENT_SANDBOX: "on" } });
  const settings = { "superagent.agents": { mine }, "superagent.verify": "node --test" };
  writeFileSync(join(cli.home, "settings.json"), JSON.stringify(settings));
  const host = cli.start(["run", "--agent", "mine", "Fix double"]);
  await expect.poll(() => processesWith("cmdline", mark.replace(" ", "\0"))).toHaveLength(1);
  await expect.poll(() => host.seen.stderr).toContain(mark);
  await host.kill();
  await expect.poll(() => processesWith("cmdline", mine.command[1])).toEqual([]);
  await expect.poll(() => processesWith("cmdline", mark.replace(" ", "\0"))).toEqual([]);

  await cli.serve();
  const app = await startSuperagent({ repo: cli.repo, home: cli.home });
  const ticket = await app.rested((await app.list("tickets"))[0]);
  expect(ticket).toMatchObject({ status: "done", agent: "mine", evidence: { label: "verified" } });
  expect(readAgentNotes(cli, ticket).methods.slice(3)).toEqual(["initialize", "session/load", "session/prompt"]);
});
