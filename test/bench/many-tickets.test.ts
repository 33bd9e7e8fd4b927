import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { commandLineWithModel } from "../support/cli";
import { clickButton, startEditor, WITHOUT_CHAT } from "../support/editor";
import { call, gate, startModel } from "../support/endpoint";
import { processesWith } from "../support/sandbox";
import { median, row, timed } from "./measure";
import { listProcessTree, samplePeakPssMB, sumPssMB } from "./process-memory";
import { countLandedChanges, fetchProject, measureBareRunMs, scriptWorkers, shell } from "./real-project";

const MANY = Number(process.env.TICKETS ?? 50);
const FEW = Math.ceil(MANY / 10);
const SLEEPERS = ["Sleep 1", "Sleep 2", "Sleep 3"];
const PROBE_INTERVAL_MS = 3000;
const LONG = { timeout: 3_600_000 };
const LONG_POLL = { ...LONG, interval: 1000 };

const withSlots = (count) => ({ SUPERAGENT_SANDBOX: "on", SUPERAGENT_MAX_WORKERS: String(count) });

/** `du` fails if a file disappears while it counts, but still prints the total. */
const measureDiskMB = async (folder) => parseInt(await shell("du -s --block-size=1 . || true", folder)) / 1e6;

async function sendWork(cli, count) {
  for (let number = 0; number < count; number++) await cli.json("send", "--new", `Work ${number}`);
}

function expectToolsWorked(answers) {
  const edited = expect.stringContaining("Made 1 replacement");
  for (const results of answers) expect(results).toEqual([edited, expect.stringContaining("[Exit code 0.]"), edited]);
}

/** Asking for the tickets starts a process, so this first waits until the Reviewer has been asked about each. */
async function mergeAll(cli, requests, count, onStart) {
  await expect.poll(() => requests.reviewer.length, { ...LONG, interval: 100 }).toBeGreaterThanOrEqual(count);
  const listReviewed = async () =>
    (await cli.json("tickets")).filter(({ status, review }) => status === "done" && review);
  await expect.poll(listReviewed, LONG_POLL).toHaveLength(count);
  const merge = cli.start(["merge", "--ready"]);
  onStart?.(merge.pid);
  const { code, stderr } = await merge.ended;
  expect([code, countLandedChanges(cli.repo)], stderr).toEqual([0, count]);
}

/**
 * Times a click until the board has drawn the button `shown`. The page itself watches for that, since Playwright looks
 * only twice a second. The trial click keeps scrolling out of the time. If the target moves away from the pointer, as
 * when a result arrives above it, the click is discarded and made again.
 */
async function timeClick(page, target, shown) {
  await target.click({ trial: true });
  const watch = await target.evaluateHandle((element, name) => {
    const document = element.ownerDocument;
    const { MutationObserver, requestAnimationFrame } = document.defaultView;
    const isShown = (button) => [button.ariaLabel, button.textContent.trim()].find(Boolean) === name;
    const findShown = () => [...document.querySelectorAll("button")].find(isShown);
    if (findShown()) throw new Error(`The button ${name} is there before the click.`);
    const drawnAt = new Promise((resolve) =>
      new MutationObserver((_changes, observer) => {
        if (!findShown()) return;
        observer.disconnect();
        requestAnimationFrame(() => resolve(Date.now()));
      }).observe(document.body, { subtree: true, childList: true, attributes: true }),
    );
    const missed = new Promise((resolve) => {
      const discardMiss = (event) => element.contains(event.target) || resolve(event.stopPropagation());
      document.addEventListener("click", discardMiss, { capture: true, once: true });
    });
    return { drawnAt: Promise.race([drawnAt, missed]) };
  }, shown);
  const { x, y, width, height } = await target.boundingBox();
  const clickedAt = Date.now();
  await page.mouse.click(x + width / 2, y + height / 2);
  const drawnAt = await watch.evaluate((watched) => watched.drawnAt);
  if (drawnAt === undefined) console.log(`A click before "${shown}" missed its target.`);
  return drawnAt === undefined ? timeClick(page, target, shown) : drawnAt - clickedAt;
}

async function runTickets(count) {
  const repo = await fetchProject();
  const { worker, allWait, mayFinish } = scriptWorkers(repo, count);
  const cli = await commandLineWithModel({ worker }, { repo, env: withSlots(count) });
  await sendWork(cli, count);
  const server = cli.start(["serve"]);
  const roots = [server.pid];
  const endSampling = samplePeakPssMB(roots);
  const workMs = await timed(() => allWait);
  expectToolsWorked(await allWait);
  // The sandboxes that are one too many take a moment to close.
  await setTimeout(2000);
  const processes = listProcessTree(roots);
  const diskMB = await measureDiskMB(cli.home);
  const countRunning = (program) => processes.filter(({ command }) => command.includes(program)).length;
  const restingMB = sumPssMB(processes);
  row(`${count} tickets, memory while no command runs`, restingMB, "MB", { limit: 1500 });
  row("  open then", countRunning("supervisor.js"), "sandboxes");
  row("  running then", countRunning("tsserver.js"), "language servers");
  row("  disk then", diskMB, "MB");
  mayFinish.open();
  const landMs = await timed(() => mergeAll(cli, cli.requests, count, (pid) => roots.push(pid)));
  const peakMB = Math.max(restingMB, endSampling());
  await server.kill("SIGTERM");
  row("  peak memory", peakMB, "MB");
  return { restingMB, peakMB, diskMB, seconds: (workMs + landMs) / 1000 };
}

test("many tickets on a real project", LONG, async () => {
  const bareProject = await fetchProject();
  let bareRunMs = await measureBareRunMs(bareProject);
  const measure = async (count, ratio) => {
    const figures = await runTickets(count);
    // A machine's speed drifts, so the ideal is measured on both sides of the run.
    const beforeMs = bareRunMs;
    bareRunMs = await measureBareRunMs(bareProject);
    const bareRunSeconds = (beforeMs + bareRunMs) / 2 / 1000;
    // Each ticket needs one run for its Worker and one for its checks, and the merged result needs one.
    row("  time until all are merged", figures.seconds, "s", {
      baseline: (2 * count + 1) * bareRunSeconds,
      of: "ideal",
      ratio,
    });
    return figures;
  };
  const [few, many] = [await measure(FEW), await measure(MANY, 1.25)];
  const growth = (what, name, unit) =>
    row(`${what} at ${MANY} tickets`, many[name], unit, { baseline: few[name], of: `at ${FEW}`, ratio: MANY / FEW });
  growth("Memory while no command runs", "restingMB", "MB");
  growth("Peak memory", "peakMB", "MB");
  growth("Disk", "diskMB", "MB");
  growth("Time", "seconds", "s");
});

test("the tenth worktree", LONG, async () => {
  let ready;
  const worker = ({ step, results }) =>
    step === 0 ? call("start", { command: "test -e node_modules/.bin/tsc" }) : (ready.open(results[0]), gate().passed);
  const cli = await commandLineWithModel({ worker }, { repo: await fetchProject(), env: withSlots(10) });
  await cli.serve();
  const worktrees = [];
  for (let number = 0, usedMB = await measureDiskMB(cli.home); number < 10; number++) {
    ready = gate();
    const ms = await timed(() => Promise.all([cli.json("send", "--new", `Work ${number}`), ready.passed]));
    expect(await ready.passed).toBe("[Exit code 0.]");
    const diskMB = (await measureDiskMB(cli.home)) - usedMB;
    usedMB += diskMB;
    worktrees.push({ ms, diskMB });
  }
  const [first, tenth] = [worktrees[0], worktrees[9]];
  row("The tenth ticket's worktree, with its packages", tenth.ms, "ms", { baseline: first.ms, of: "the first" });
  row("  its disk", tenth.diskMB, "MB", { baseline: first.diskMB, of: "the first" });
});

test("the board during many tickets", LONG, async () => {
  const repo = await fetchProject();
  const { worker, allWait, mayFinish } = scriptWorkers(repo, MANY);
  const mayBegin = gate();
  const marker = (title) => `${title} of ${process.pid}`;
  const sleep = (title) => call("start", { command: `sleep 3600; : ${marker(title)}`, wait: 3600 });
  const isSleeping = (title) => processesWith("cmdline", marker(title)).length > 0;
  const { url, requests } = await startModel({
    worker(turn) {
      const [title] = /Sleep \d/.exec(turn.text) ?? [];
      return title ? sleep(title) : mayBegin.passed.then(() => worker(turn));
    },
  });
  const env = { SUPERAGENT_BASE_URL: url, ...withSlots(MANY + SLEEPERS.length) };
  const editor = await startEditor({ repo, env, settings: WITHOUT_CHAT, isBenchmark: true });
  await sendWork(editor.cli, MANY);
  for (const title of SLEEPERS) await editor.cli.json("send", "--new", title);
  const window = await editor.openWindow();
  const { board, page } = window;
  await window.showBoard();
  await expect.poll(() => SLEEPERS.every(isSleeping), LONG_POLL).toBe(true);

  const button = (name) => board.getByRole("button", { name, exact: true });
  const [answersMs, stopsMs] = [[], []];
  const toggleRouting = async () => {
    for (const [name, next] of [
      ["Pause Routing", "Resume Routing"],
      ["Resume Routing", "Pause Routing"],
    ])
      answersMs.push(await timeClick(page, button(name), next));
  };
  const stop = async (title) => {
    await window.screenshot(`many tickets before ${title} is stopped`);
    answersMs.push(await timeClick(page, window.row(title), "Stop"));
    stopsMs.push(await timeClick(page, button("Stop"), "Resume"));
    expect(isSleeping(title)).toBe(false);
    await clickButton(board, "Board");
  };
  // One stop each comes as the set-ups begin, among the commands, and among the checks.
  const moments = [() => true, () => requests.worker.length > 2.5 * MANY, () => requests.reviewer.length > MANY / 4];
  let isOver = false;
  const useBoard = async () => {
    while (!isOver || stopsMs.length < SLEEPERS.length) {
      await setTimeout(PROBE_INTERVAL_MS);
      await toggleRouting();
      if (moments[stopsMs.length]?.()) await stop(SLEEPERS[stopsMs.length]);
    }
  };
  const work = async () => {
    mayBegin.open();
    mayFinish.open();
    expectToolsWorked(await allWait);
    await mergeAll(editor.cli, requests, MANY);
    isOver = true;
  };
  await Promise.all([useBoard(), work()]);
  const limit = 1000;
  row(`The board's slowest answer during ${MANY} tickets`, Math.max(...answersMs), "ms", {
    limit,
    baseline: median(answersMs),
    of: "median",
  });
  const lateAnswers = answersMs.flatMap((ms, index) => (ms > limit ? index + 1 : []));
  row("  answers over the limit", lateAnswers.length, `of ${answersMs.length} (numbers: ${lateAnswers.join(", ")})`);
  row("  the slowest Stop", Math.max(...stopsMs), "ms", { limit, baseline: median(stopsMs), of: "median" });
});
