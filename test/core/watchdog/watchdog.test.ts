import { appendFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { RecentSteps } from "../../../src/core/watchdog/recent-steps";
import { NO_SPEND } from "../../../src/domain/sessions/spend";
import { MemoryLog } from "../../../src/store/memory-log";
import { manualClock } from "../../support/clock";
import { call, calls, finish, onTrack, write } from "../../support/endpoint";
import { isAlive, pidsIn, sleeper } from "../../support/processes";
import { makeRepository, scratchFolder, writeFiles } from "../../support/repository";
import { NEW, startSuperagent, to } from "../../support/runtime";

/** Workers that answer only when the test lets them, so that the clock cannot outrun real work. */
async function startWatched(script, options = {}) {
  const clock = manualClock();
  const waiting = new Map();
  const app = await startSuperagent({
    clock,
    worker: (turn) => new Promise((resolve) => waiting.set(turn.text.split("\n")[2], () => resolve(script(turn)))),
    ...options,
  });
  const asked = (...names) => expect.poll(() => names.filter((name) => !waiting.has(name))).toEqual([]);
  const answer = (name) => {
    const give = waiting.get(name);
    waiting.delete(name);
    give();
  };
  const findings = async () => (await app.call("findings")).map(({ kind, step, open }) => [kind, step, open].join(" "));
  /** The request of a run that is ended is never answered. */
  const forget = (name) => waiting.delete(name);
  return {
    app,
    clock,
    asked,
    answer,
    forget,
    findings,
    told: () => app.requests.worker.at(-1).messages.at(-1).content,
  };
}

const times = (count, make) => calls(...Array.from({ length: count }, (_, index) => make(index).calls[0]));

test("a Worker whose command hangs is nudged, restarted and made to wait, and a laptop's sleep is no stall", async () => {
  const pids = join(scratchFolder(), "pids");
  const { app, clock, findings } = await startWatched(undefined, {
    worker: ({ text, note, results }) => {
      if (text.includes("Skip")) return finish("Skipped.");
      const job = /j\d+/.exec(results.at(-1))?.[0];
      return job && !note.includes("ended your jobs")
        ? call("wait", { job, seconds: 3600 })
        : call("start", { command: sleeper(pids), wait: 0 });
    },
  });
  const waits = (count) => expect.poll(() => app.requests.worker.length).toBe(count);
  const alive = () => expect.poll(() => pidsIn(pids).map(isAlive));
  const trigger = await app.send("Build it", NEW);
  await waits(2);
  await alive().toEqual([true]);
  await clock.pass(1);
  await clock.jump(8 * 3_600_000);
  await waits(3);
  await clock.pass(18);
  expect(await findings()).toEqual([]);

  await clock.pass(2);
  expect(await findings()).toEqual(["silent nudged true"]);
  await waits(4);
  expect(app.requests.worker[3].messages.at(-1).content).toMatch(
    /Watchdog finds that your work has gone silent[^]*last call: start/,
  );
  await alive().toEqual([true]);
  await clock.pass(20);
  await alive().toEqual([false, true]);
  await waits(6);
  await clock.pass(22);
  expect(await findings()).toEqual(["silent nudged true", "silent restarted true", "silent held true"]);
  await alive().toEqual([false, false]);
  const { need, tickets } = await app.settled(trigger);
  expect([need.kind, tickets[0].status]).toEqual(["watchdog", "waiting"]);
  expect((await app.needs())[0].found.evidence[0]).toContain("For 20 minutes");

  expect((await app.ticket("Skip that", to(tickets[0]))).status).toBe("done");
  await clock.pass(1);
  expect((await findings()).join()).not.toContain("true");
});

test("a loop of several calls is caught, and a person's Go On gives a clean slate", async () => {
  const { app, clock, asked, answer, forget, findings, told } = await startWatched(({ step }) =>
    times(16, (index) => call("read", { path: `missing-${(index + step) % 3}` })),
  );
  const trigger = await app.send("Loop", NEW);
  const loopOnce = async () => {
    await asked("Loop");
    answer("Loop");
    await asked("Loop");
  };
  await loopOnce();
  await clock.pass(0.5);
  expect((await app.call("findings"))[0].evidence).toEqual([
    "Its last 16 steps were only 3 calls, with the same results each time.",
    ...[6, 5, 5].map((count, index) => expect.stringContaining(`${count} × read {"path":"missing-${index}"}`)),
  ]);
  await loopOnce();
  expect(told()).toContain("going round in circles");
  await clock.pass(0.5);
  expect(await findings()).toEqual(["loop nudged true"]);
  await loopOnce();
  forget("Loop");
  await clock.pass(0.5);
  await loopOnce();
  forget("Loop");
  await clock.pass(0.5);
  const { need } = await app.settled(trigger);
  await app.call("choose", { need: need.id, choice: "allow" });
  await loopOnce();
  await clock.pass(0.5);
  expect(await findings()).toEqual([
    "loop nudged false",
    "loop restarted false",
    "loop held false",
    "loop nudged true",
  ]);
});

test("a loop around a long command is caught too, whatever its job's id and duration", async () => {
  const log = new MemoryLog();
  const recentSteps = new RecentSteps(log);
  const step = (name, input, text, job) => [
    { ...completion, kind: "completion", calls: [{ id: "1", name, arguments: JSON.stringify(input) }] },
    { kind: "result", call: "1", outcome: "ok", text, job: { offset: 0, ...job } },
  ];
  const completion = { model: "", text: "", cutOff: false, spend: NO_SPEND };
  for (let round = 1; round <= 16; round++) {
    const id = `j${round}`;
    const entries = [
      ...step("start", { command: "npm test" }, "Still running.", { id, ended: false }),
      ...step("wait", { job: id }, `Job ${id}: 1 test failed in 9${round} s`, { id, ended: true }),
    ];
    expect(recentSteps.findLoopEvidence()).toBeUndefined();
    await log.append(entries.map((entry) => ({ v: 1, at: 0, ...entry })));
    await recentSteps.readNewEntries();
  }
  expect(recentSteps.findLoopEvidence()[1]).toContain('16 × start {"command":"npm test"}');
});

test("the model sees scope, changes and steps, catches drift, and keeps to a session and a budget of its own", async () => {
  const seen = [];
  const { app, clock, asked, answer, findings, told } = await startWatched(
    ({ step }) => times(40, (index) => write(`theme/${index}.css`, `Step ${step}`)),
    {
      assess: (briefing) => {
        seen.push(briefing);
        return {
          ...call("assess", { verdict: "drifting", evidence: "It restyles the site." }),
          usage: { prompt_tokens: 4e6, completion_tokens: 1 },
        };
      },
    },
  );
  await app.send("Fix the typo", NEW);
  await asked("Fix the typo");
  const work = async () => {
    answer("Fix the typo");
    await asked("Fix the typo");
    await clock.pass(1);
  };
  await work();
  expect(seen).toMatchObject([
    { title: "Fix the typo", request: "Fix the typo", changedFiles: expect.arrayContaining(["added theme/7.css"]) },
  ]);
  expect(seen[0].steps.at(-1).call).toBe('write {"path":"theme/39.css","content":"Step 0"}');
  await work();
  expect(told()).toMatch(/left its scope.\n> It restyles the site./);
  await work();
  expect([seen.length, await findings()]).toEqual([1, ["drift nudged true", "self  true"]]);
  const [ticket] = await app.list("tickets");
  expect([ticket.status, ticket.spend.calls]).toEqual(["running", 3]);
  expect((await app.call("status")).findings[0].evidence[0]).toBe("It has used today's budget of $1.");
  expect((await app.session(ticket, "watchdog")).map(({ kind }) => kind)).toEqual(["note", "completion"]);
});

test("when its model fails or talks nonsense, that shows and the work goes on", async () => {
  const replies = [{ status: 401, message: "No." }, { text: "Hmm." }, onTrack()];
  const { app, clock, asked, answer, findings } = await startWatched(
    ({ step }) => times(40, (index) => write("a.txt", `${step} ${index}`)),
    { assess: () => replies.shift() },
  );
  await app.send("Work", NEW);
  await asked("Work");
  for (const expected of [["self  true"], ["self  false", "self  true"], ["self  false", "self  false"]]) {
    answer("Work");
    await asked("Work");
    await clock.pass(1);
    expect([await findings(), await app.statuses(), await app.needs()]).toEqual([expected, ["running"], []]);
  }
});

test("what a review cost before it broke off is counted", async () => {
  const { app, clock, asked, answer } = await startWatched(() => times(40, (index) => write("a.txt", `${index}`)), {
    assess: () => ({
      text: "Hel",
      finishReason: "content_filter",
      usage: { prompt_tokens: 4e6, completion_tokens: 2 },
    }),
  });
  await app.send("Work", NEW);
  await asked("Work");
  answer("Work");
  await asked("Work");
  const before = (await app.call("status")).spend.inputTokens;
  await clock.pass(1);
  expect((await app.call("status")).spend.inputTokens - before).toBe(4e6);
});

test("50 healthy Workers, some slow and some in a long build that prints, draw no finding", async () => {
  const progress = join(scratchFolder(), "progress");
  writeFiles(join(progress, ".."), { progress: "" });
  const KINDS = {
    busy: ({ step }) => times(5, (index) => call("read", { path: "long.txt", offset: step * 5 + index + 1, limit: 1 })),
    slow: ({ step }) => write("notes.txt", `Thought ${step}`),
    // The same two calls again and again, with a new result each time.
    polling: () => calls(["read", { path: "README.md" }], ["start", { command: `wc -l < "${progress}"` }]),
    building: () => call("start", { command: `tail -f "${progress}"`, wait: 3600 }),
  };
  let reviews = 0;
  const { app, clock, asked, answer, findings } = await startWatched(
    (turn) => KINDS[/\n\n(\w+)/.exec(turn.text)[1]](turn),
    {
      repo: makeRepository({
        "README.md": "# Shop",
        "long.txt": Array.from({ length: 99 }, (_, line) => line).join("\n"),
      }),
      settings: { "superagent.maxWorkers": 50 },
      assess: () => (reviews++, onTrack()),
    },
  );
  const named = (kind, count) => Array.from({ length: count }, (_, index) => `${kind} ${index}`);
  const [busy, slow, building] = [named("busy", 25), named("slow", 18), named("building", 5)];
  const polling = named("polling", 2);
  const all = [...busy, ...slow, ...polling, ...building];
  const base = (await app.send(all[0], NEW)).base;
  for (const text of all.slice(1)) await app.call("send", { ...NEW, channel: "cli", key: text, text, base });
  await asked(...all);
  building.forEach(answer);
  const outputs = (await app.list("tickets")).slice(-5).map(({ id }) => join(app.paths.store, "output", id, "j1.log"));
  for (let round = 1; round <= 9; round++) {
    const now = [...busy, ...(round % 3 === 0 ? slow : []), ...(round < 8 ? polling : [])];
    appendFileSync(progress, ".\n");
    now.forEach(answer);
    await asked(...now);
    await expect.poll(() => outputs.map((path) => statSync(path).size)).toEqual(Array(5).fill(round * 2));
    await clock.pass(6);
  }
  expect([await findings(), new Set(await app.statuses()), reviews]).toEqual([[], new Set(["running"]), 25]);
});
