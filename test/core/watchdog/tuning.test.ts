import { expect, test } from "vitest";
import { placeTrigger } from "../../../src/core/router/route-by-person";
import { RouterTuner } from "../../../src/core/watchdog/router-tuner";
import { changeDraftStatus } from "../../../src/core/watchdog/tuning/drafts";
import { commandLine } from "../../support/cli";
import { manualClock } from "../../support/clock";
import { call, decide, finish } from "../../support/endpoint";
import { startSuperagent } from "../../support/runtime";
import { openStore } from "../../support/store";

const ADVICE = "A message that starts with TODO is a request.";

/** This Router takes "TODO" for a request only when it is advised to, and then takes "TODO later" for one too. */
const router = ({ triggers }, _retries, system) =>
  decide(
    ...triggers.map(({ id, text }) => ({
      trigger: id,
      action: text.startsWith("Fix") || (text.startsWith("TODO") && system.includes(ADVICE)) ? "accept" : "ignore",
    })),
  );

async function startWithCorrections(settings) {
  const clock = manualClock();
  const asked = [];
  const advise = (briefing) => (asked.push(briefing), call("advise", { text: ADVICE }));
  const app = await startSuperagent({ clock, settings, router, advise, worker: () => finish("Done.") });
  const overrule = async (text, action) => {
    const { trigger } = await app.run(text);
    await app.call("place", { trigger: trigger.id, placement: { action } });
    await app.settled(trigger);
  };
  await app.run("Fix the cart");
  await app.run("TODO later: lunch");
  await overrule("TODO the footer", "accept");
  await clock.pass(5);
  expect(asked).toEqual([]);
  await overrule("TODO the header", "accept");
  return { app, clock, asked, overrule };
}

test("corrections become advice, the replay shows what it would change, and a person applies and reverts it", async () => {
  const { app, clock, asked } = await startWithCorrections();
  const before = await app.list("evaluations");
  await clock.pass(15);
  expect(asked).toMatchObject([
    { corrections: [{ text: "TODO the header", router: ["ignore"], person: ["accept"] }, {}] },
  ]);
  const [draft, ...others] = await app.call("drafts");
  expect([draft.status, draft.replayed, others]).toEqual(["proposed", 4, []]);
  expect(
    draft.differences.map(({ excerpt, was, would, mended, confirmed }) => [
      excerpt,
      was[0].action,
      would[0].action,
      mended,
      confirmed,
    ]),
  ).toEqual([
    ["TODO the header", "ignore", "accept", true, true],
    ["TODO the footer", "ignore", "accept", true, true],
    ["TODO later: lunch", "ignore", "accept", false, false],
  ]);
  expect(await app.list("evaluations")).toEqual(before);
  const replayed = app.requests.router
    .map(({ messages }) => JSON.parse(messages[1].content))
    .findLast(({ triggers }) => triggers[0].text === "TODO the footer");
  expect([replayed.tickets.map(({ title }) => title), replayed.recent.length]).toEqual([["Fix the cart"], 2]);

  const action = async () => (await app.run("TODO the logo")).evaluations[0].action;
  expect(await action()).toBe("ignore");
  await app.call("tune", { draft: "D1", verb: "apply" });
  expect(await action()).toBe("accept");
  await app.call("tune", { draft: "d1", verb: "revert" });
  expect(await action()).toBe("ignore");
  await expect(app.call("tune", { draft: "D1", verb: "dismiss" })).rejects.toThrow("Draft D1 is reverted");
});

test.each([[{ apply: "applied", revert: "reverted" }], [{ dismiss: "dismissed" }]])(
  "the command line lists a draft and moves it: %j",
  async (moves) => {
    const { app, clock } = await startWithCorrections();
    await clock.pass(5);
    const cli = commandLine(app);
    expect((await cli.run(["drafts"])).stdout).toMatch(
      /^D1 {2}proposed {2}Tell the Router: A message[^]*Of 4 past triggers, 3 would change[^]*ignore → accept \(as you corrected it\): TODO the header/,
    );
    for (const [verb, status] of Object.entries(moves))
      expect(await cli.json(verb, "D1")).toEqual({ id: "D1", status });
    expect(await cli.json("drafts")).toMatchObject([{ id: "D1", status: Object.values(moves).at(-1) }]);
    expect(await cli.run(["apply", "D9"])).toMatchObject({ code: 2, stderr: expect.stringContaining("D9") });
  },
);

test.each([
  ["applied", () => {}],
  ["proposed", ({ app }) => app.call("place", { trigger: "T2", placement: { action: "ignore" } })],
])("when it may apply drafts itself, only one that changes no confirmed decision is: %s", async (status, confirm) => {
  const scene = await startWithCorrections({ "superagent.watchdog.applyDrafts": true });
  await confirm(scene);
  await scene.clock.pass(5);
  expect(await scene.app.call("drafts")).toMatchObject([{ status }]);
});

test("a noisy source gets a rule that spares the model, and that leaves alone what is addressed to us", async () => {
  const store = await openStore({ router: (briefing) => router(briefing, [], "") });
  const { view, journal, receive, route } = store;
  const tuner = new RouterTuner({ ...store, budgetUsd: () => 0, appliesDraftsAutomatically: () => true });
  const deploys = async (from, to) => {
    for (let number = from; number < to; number++) {
      await receive(`Deployed build ${number} to staging`, { addressed: false });
      await receive(`${number} is how many things I have to say`, { addressed: false });
    }
    await route();
    await tuner.tune();
    return view.drafts.where("1");
  };
  expect(await deploys(100, 119)).toEqual([]);
  await journal.commit((transaction) => placeTrigger(transaction, "T1", { action: "accept" }));
  expect(await deploys(119, 121)).toMatchObject([
    {
      status: "proposed",
      tuning: { kind: "rule", place: "slack:eng", from: "slack:U1", startsWith: "Deployed build " },
      replayed: 42,
      differences: [{ trigger: "T1", confirmed: true }],
    },
  ]);
  await journal.commit((transaction) => changeDraftStatus(transaction, "D1", "apply"));
  await receive("Deployed build 7, please check it");
  expect(await deploys(900, 901)).toHaveLength(1);
  expect(["T43", "T44", "T45"].map((id) => view.evaluations.current(id)[0].by)).toEqual(["model", "rule", "model"]);
});
