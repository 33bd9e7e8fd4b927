import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import which from "which";
import { commandLine, plainEnvironment } from "../support/cli";
import { delta, serve, stream } from "../support/endpoint";
import { writeHistory } from "../support/history";
import { makeRepository, scratchFolder, writeFiles } from "../support/repository";
import { median, medianOf, row, timed } from "./measure";

const PI = which.sync("pi", { nothrow: true });
/** A machine that has extra certificates adds a tenth of a second to every start of Node. Most machines have none. */
const NO_CERTIFICATES = { NODE_EXTRA_CA_CERTS: "" };
const peakMiB = (pid) => Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;

function toolCall(id, name, input) {
  const tool_calls = [{ index: 0, id, type: "function", function: { name, arguments: JSON.stringify(input) } }];
  // With no usage, the input would be estimated as uncached, and a long ticket would stop at its budget.
  const usage = { prompt_tokens: 1000, completion_tokens: 50 };
  return [delta({ tool_calls }), delta({}, "tool_calls"), { choices: [], usage }];
}

/**
 * Writes and reads in turn, for so many steps, then answers, and approves the result as the Reviewer.
 * `gaps` is the time from each answer to the Worker's next request.
 */
async function stepper(steps) {
  const gaps = [];
  let answeredAt;
  const { url } = await serve(({ messages, tools }, response, _headers, arrivedAt) => {
    if (tools.some((tool) => tool.function.name === "verdict"))
      return stream(response, toolCall("review", "verdict", { verdict: "approve", summary: "Right.", findings: [] }));
    const step = messages.filter(({ role }) => role === "assistant").length;
    if (step > 0) gaps.push(arrivedAt - answeredAt);
    const path = `file${step >> 1}.txt`;
    const [name, input] = step % 2 ? ["read", { path }] : ["write", { path, content: `Line ${step}\n` }];
    stream(
      response,
      step < steps ? toolCall(`call${step}`, name, input) : [delta({ content: "Done." }), delta({}, "stop")],
    );
    answeredAt = performance.now();
  });
  return { url, gaps };
}

function startPi(url) {
  const folder = scratchFolder();
  const local = { baseUrl: url, api: "openai-completions", apiKey: "x", models: [{ id: "mock" }] };
  writeFiles(folder, { "models.json": JSON.stringify({ providers: { local } }) });
  const env = {
    ...plainEnvironment(),
    ...NO_CERTIFICATES,
    PI_OFFLINE: "1",
    PI_TELEMETRY: "0",
    PI_CODING_AGENT_DIR: folder,
  };
  const cwd = makeRepository();
  return () => {
    const child = spawn(PI, ["--provider", "local", "--model", "mock", "-p", "Work"], { cwd, env, stdio: "ignore" });
    return { pid: child.pid, ended: once(child, "close").then(([code]) => ({ code })) };
  };
}

function startOurs(url) {
  const cli = commandLine({ env: { ...NO_CERTIFICATES, SUPERAGENT_BASE_URL: url, SUPERAGENT_SANDBOX: "on" } });
  return () => cli.start(["run", "--new", "Work"]);
}

async function run(starter, steps) {
  const { url, gaps } = await stepper(steps);
  const start = starter(url);
  const ms = await timed(async () => {
    const { code, stdout } = await start().ended;
    expect(code, stdout).toBe(0);
  });
  expect(gaps).toHaveLength(steps);
  return { ms, gaps };
}

/** The two take turns, because a machine's speed drifts. */
async function besidePi(what, unit, ratio, measure) {
  const [ours, pis] = [[], []];
  for (let round = 0; round < 9; round++) {
    if (PI) pis.push(await measure(startPi));
    ours.push(await measure(startOurs));
  }
  row(what, median(ours), unit, { baseline: median(pis), of: "pi", ratio });
}

test("a step", async () => {
  await besidePi("One step of 50", "ms", 1.5, async (starter) => median((await run(starter, 50)).gaps));
  const file = await open(join(scratchFolder(), "synced"), "a");
  row(
    "  one sync just then",
    await medianOf(200, () => timed(() => file.write("Line\n").then(() => file.datasync()))),
    "ms",
  );
  await file.close();
  const { gaps } = await run(startOurs, 1010);
  row("Step 1,000", median(gaps.slice(995, 1005)), "ms", {
    baseline: median(gaps.slice(5, 15)),
    of: "step 10",
    ratio: 3,
  });
});

test("a cold run", () => besidePi("A cold run", "ms", 0.5, async (starter) => (await run(starter, 2)).ms));

test("opening a store", { timeout: 1_800_000 }, async () => {
  const opening = async (triggers) => {
    const cli = commandLine();
    if (triggers > 0) await writeHistory(cli, { triggers, tickets: triggers / 20, entries: 1 });
    let peak;
    const ms = await medianOf(3, async () => {
      let server;
      const took = await timed(async () => (server = await cli.serve()));
      peak = peakMiB(server.pid);
      expect((await server.kill("SIGTERM")).code).toBe(0);
      return took;
    });
    return { ms, peak };
  };
  const [empty, half, five] = [await opening(0), await opening(50_000), await opening(500_000)];
  row("Opening 50,000 triggers", half.ms, "ms", { baseline: empty.ms, of: "empty", ratio: 5 });
  row("Opening 500,000", five.ms, "ms", { baseline: half.ms, of: "50,000", ratio: 10 });
  row("Memory with 500,000", five.peak, "MiB", { baseline: half.peak, of: "50,000", ratio: 10 });
});

test("the package", () => {
  const { size } = statSync("superagent.vsix");
  row("The .vsix", size / 1e6, "MB", { limit: 15 });
  expect(size).toBeLessThan(15e6);
});
