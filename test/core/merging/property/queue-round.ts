// A round in which the person says yes to all open tickets, and the merge queue lands them.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { between, odds, pick } from "../../../simulation/chance";
import { git, readText, scratchFolder } from "../../../support/repository";
import { queueEntries, startLanding } from "../fixtures";
import { review } from "./commands";
import { interfere } from "./person";
import { committedWords, HOOKS, observe, without, wordsIn } from "./world";

/** About as many calls of git as the landing of three tickets makes. */
const STEPS = 150;

/** Sets a verify command that notes the words of each tree that passes. It may fail on any two of the next tickets. */
export function setUpChecks(world) {
  const [passed, config] = ["passed", "settings.json"].map((name) => join(scratchFolder(), name));
  const listWords = "grep -rhoE --exclude=.git --exclude-dir=.git '[PTH][0-9]+' .";
  const clash = odds(0.25) ? `[ $(${listWords} | tr -d T | awk '$1 > ${world.word("")}' | wc -l) -lt 2 ] && ` : "";
  const settings = { "superagent.verify": `${clash}${listWords} | xargs >> '${passed}'` };
  if (clash) world.log.push("The checks fail on any two of the next tickets.");
  writeFileSync(passed, "");
  writeFileSync(config, JSON.stringify(settings));
  world.app.setUp(settings);
  return { config, passed: () => readText(passed).split("\n").map(wordsIn) };
}

/** The command line is held before a call of git, or in the hook. There it is killed, or the person does something. */
export async function playQueueRound(world, open, { config }, hook) {
  const { app, repo, cli, log } = world;
  const round = { commands: [], before: observe(repo), written: [] };
  for (const ticket of open) {
    const shown = await review(app, ticket.id);
    round.commands.push({ ticket, how: "squashed", isQueued: true, shown, args: ["merge", ticket.id, "…"] });
  }
  const step = odds(0.3) ? "hook" : between(1, STEPS);
  const [act, skips, owns] = [pick(["kills", "kills", "interferes", "stops"]), odds(0.5), odds(0.3)];
  log.push(`The queue, with a hook that ${hook}, held at ${step}${owns ? " as the owner" : ""}; the person ${act}:`);
  world.prepare(HOOKS[hook], step);
  const run = async () => {
    const { ended, kill, seen } = cli.start(["merge", ...open.map(({ id }) => id), "--config", config]);
    if (await world.isHeld(ended)) {
      if (act === "kills") await kill();
      // An owner that is held in one call of git goes on with others, so a stop would have no certain place among them.
      else if (act === "stops" && !owns) await stopTicket(world, round, pick(open));
      else interfere(world, round);
      await world.release(act === "kills" && skips);
    }
    if (await world.until(ended, () => seen.stderr.includes("The merge queue waits until"))) await kill("SIGINT");
    round.exit = await ended;
  };
  await (owns ? app.restart(run) : run());

  world.prepare(HOOKS[hook]);
  if (round.exit.code === null && odds(0.4)) interfere(world, round);
  await landTheRest(app);
  for (const command of round.commands) {
    const { closure } = await app.call("ticket", { ticket: command.ticket.id });
    Object.assign(command, { code: closure ? 0 : 2, text: round.exit.stdout + round.exit.stderr });
  }
  return round;
}

async function stopTicket(world, round, { id }) {
  const hasMoved = listMoves(world.repo).length > 0 || /update-ref -m superagent/.test(world.heldCall());
  const { status } = await world.app.call("stop", { ticket: id }).catch(() => ({}));
  world.log.push(`The person stops ${id}, which is then ${status}`);
  // A stop comes too late for a batch whose branch is moving.
  if (!hasMoved) round.stopped = id;
}

/** Does what a window would do. What waits for the person to switch back is then taken out of the queue. */
async function landTheRest(app) {
  const { stop } = startLanding(app);
  const isSettled = async () => (await queueEntries(app)).every(({ blocker }) => blocker?.cause === "checkout");
  await expect.poll(isSettled, { message: "the queue did not finish" }).toBe(true);
  await stop();
  await app.recover();
  await app.call("dequeue", { tickets: (await queueEntries(app)).map(({ ticket }) => ticket) });
}

/** Lists each move of a branch that a batch has made, with the commits that it added. */
function listMoves(repo) {
  const entries = git(repo, "log", "--walk-reflogs", "--branches", "--format=%H %gD %gs").split("\n");
  return entries.flatMap((entry) => {
    const [, tip, branch, position] = /^(\w+) (\S+)@\{(\d+)\} superagent: batch/.exec(entry) ?? [];
    return tip ? { tip, added: git(repo, "rev-list", tip, `^${branch}@{${Number(position) + 1}}`).split("\n") } : [];
  });
}

/** Nothing has landed twice, unchecked or against a stop, and the exit code was true. */
export function checkQueueRound({ repo }, { commands, after, usedGit, stopped, exit }, checks) {
  const moves = listMoves(repo);
  const landed = commands.filter(({ closure }) => closure);
  expect(moves.flatMap(({ added }) => added).sort(), "the commits are not one for each ticket that landed").toEqual(
    landed.flatMap(({ closure }) => closure.commit ?? []).sort(),
  );
  for (const { tip } of moves)
    expect(checks.passed(), "the branch moved to a tree that did not pass").toContainEqual(committedWords(repo, tip));
  expect(
    landed.find(({ ticket, closure }) => ticket.id === stopped && closure.commit),
    "it landed against a stop",
  ).toBeUndefined();
  const shown = landed.flatMap((command) => command.shown.added);
  if (!usedGit) expect(without(shown, after.words), "a part of a result did not land").toEqual([]);
  if (exit.code !== null && exit.code !== 130)
    expect(exit.code === 0, "the exit code is not true").toBe(landed.length === commands.length);
}
