import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { commandLineWithModel } from "../support/cli";
import { startCluster } from "../support/cluster";
import { call, finish, write } from "../support/endpoint";
import { median, row, timed } from "./measure";

const [TICKETS, MODEL_S, COMMAND_S, STEPS_A_LOOP] = [200, 15, 5, 32];
const slots = { "superagent.maxWorkers": TICKETS };

async function team(worker, loops, devices) {
  const cluster = await startCluster({ worker }, { settings: slots });
  await cluster.hub();
  const settings = { "superagent.maxWorkers": TICKETS / devices, "superagent.device.people": ["*"] };
  for (let index = 0; index < devices; index++) await (await cluster.machine(`d${index}`, { settings })).start();
  for (let index = 0; index < loops; index++) await cluster.loop();
  return cluster.person("ada");
}

test.each([1, 2, 4])("200 tickets on %i loops", async (loops) => {
  const worker = ({ step }) =>
    setTimeout(
      MODEL_S * 1000,
      step === 0 ? call("start", { command: `sleep ${COMMAND_S}`, wait: 600 }) : finish("Done."),
    );
  const ada = await team(worker, loops, 4);
  const ms = await timed(async () => {
    for (let index = 0; index < TICKETS; index++)
      await ada.call("send", {
        channel: "cli",
        key: `${index}`,
        text: `Job ${index}`,
        directive: { action: "accept" },
      });
    const left = () => ada.call("status").then(({ running, queued }) => running + queued);
    await expect.poll(left, { timeout: 550_000, interval: 500 }).toBe(0);
  });
  expect((await ada.tickets()).filter(({ status }) => status === "done")).toHaveLength(TICKETS);
  const ideal = Math.max(Math.ceil((2 * TICKETS) / (loops * STEPS_A_LOOP)) * MODEL_S, 2 * MODEL_S + COMMAND_S);
  row(`200 tickets, loops: ${loops}`, ms / 1000, "s", { baseline: ideal, of: "ideal" });
});

test("a step in a cluster", async () => {
  const stepOn = async (start) => {
    const times = [];
    const cli = await start(({ step }) => {
      times.push(performance.now());
      const path = `file${step >> 1}.txt`;
      return step === 50 ? finish("Done.") : step % 2 ? call("read", { path }) : write(path, `Line ${step}\n`);
    });
    expect(await cli.json("run", "--new", "Work")).toMatchObject({ status: "done" });
    return median(times.slice(1).map((time, index) => time - times[index]));
  };
  const baseline = await stepOn((worker) => commandLineWithModel({ worker }));
  const step = await stepOn(async (worker) => (await team(worker, 1, 1)).cli);
  row("One step of 50 in a cluster", step, "ms", { baseline, of: "one machine" });
});
