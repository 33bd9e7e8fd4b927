import { existsSync } from "node:fs";
import { between, choose, odds, pick, seed } from "../../../simulation/chance";
import { writeFiles } from "../../../support/repository";
import { NEW, to } from "../../../support/runtime";
import { chooseCommand, review, runHere, startProcess } from "./commands";
import { checkHandEdits, checkRound, checkUndone } from "./invariants";
import { interfere, personRunsGit, personWrites } from "./person";
import { checkQueueRound, playQueueRound, setUpChecks } from "./queue-round";
import { FILES, HOOKS, LINES, observe, startWorld, without } from "./world";

/** About as many calls of git as the longest command makes. */
const STEPS = 60;
const chooseHook = () => pick(["passes", "passes", "passes", "passes", "fails", "sweeps"]);

/** Plays one seed, adds what happened to `counts`, and throws with the log if a check fails. */
export async function runSeed(value, counts) {
  seed(value);
  const world = await startWorld();
  const story = { handEdits: [], landed: new Map(), count: (name) => (counts[name] = (counts[name] ?? 0) + 1) };
  try {
    for (let round = 0, rounds = odds(0.2) ? 4 : 2; round < rounds; round++) {
      await prepareTickets(world, story, round === 0 ? 2 : Number(odds(0.3)));
      for (let left = between(0, 2); left > 0; left--) (odds(0.55) ? personWrites : personRunsGit)(world);
      await playRound(world, story, round > 0);
    }
    const checks = setUpChecks(world);
    await prepareTickets(world, story, between(2, 3));
    for (let left = between(0, 2); left > 0; left--) (odds(0.55) ? personWrites : personRunsGit)(world);
    const open = await openTickets(world);
    const round = await playQueueRound(world, open, checks, chooseHook());
    await judgeRound(world, story, open, round);
    checkQueueRound(world, round, checks);
    if (odds(0.3)) await playRound(world, story, true);
    await checkHandEdits(world, story.handEdits);
  } catch (error) {
    error.message = `${error.message}\n\n${world.log.join("\n")}`;
    throw error;
  }
}

const openTickets = async ({ app }) => (await app.list("tickets")).filter(({ closure }) => !closure);

async function prepareTickets(world, story, fresh) {
  const request = async (options) => {
    const word = world.word("T");
    const verb = pick([...Array(12).fill("edit"), "add", "add", "add", "remove", "unignore", "hook"]);
    const text = `${word} ${verb} ${pick(LINES)} ${pick(FILES)}`;
    const { id, worktree } = await world.app.ticket(text, options);
    world.worktrees.set(word, worktree);
    world.log.push(`Ticket ${id} finishes: ${text}`);
  };
  if (odds(0.2)) personWrites(world);
  for (let left = fresh; left > 0; left--) await request(NEW);
  const ticket = pick(await openTickets(world));
  if (ticket && odds(0.12)) await request(to(ticket));
  if (ticket && odds(0.2) && existsSync(ticket.worktree)) {
    const word = world.word("H");
    writeFiles(ticket.worktree, { [`${word}.txt`]: `${word}\n` });
    story.handEdits.push({ ticket: ticket.id, path: `${word}.txt` });
    world.log.push(`The person adds ${word}.txt in the worktree of ${ticket.id}`);
  }
}

async function playRound(world, story, mayUndo) {
  const { repo, log } = world;
  const open = await openTickets(world);
  const round = { commands: [await chooseCommand(world, open, mayUndo)], before: observe(repo), written: [] };
  const hook = chooseHook();
  const play = choose([5, () => alone], [2, () => twoAtOnce], [3, () => withSlowHook], [2, () => heldAtAStep]);
  log.push(`${play.name}, with a hook that ${hook}:`);
  await play(world, round, HOOKS[hook], () => chooseCommand(world, open, mayUndo));
  await judgeRound(world, story, open, round);
}

async function judgeRound(world, story, open, round) {
  const { app, repo, log } = world;
  const tickets = new Map();
  for (const ticket of await app.list("tickets")) tickets.set(ticket.id, await app.rested(ticket));
  round.after = observe(repo);
  const notes = app.notes.splice(0).join("\n");
  for (const command of round.commands) {
    command.text = `${command.text} ${notes}`.trim();
    command.closure = tickets.get(command.ticket?.id)?.closure;
    log.push(`  superagent ${command.args.join(" ")} → ${command.killed ? "killed" : command.code}: ${command.text}`);
    const name = command.isQueued ? "queued" : (command.how ?? command.args[0]);
    story.count(`${name} ${command.killed ? "killed" : command.code ? "refused" : "done"}`);
  }
  const reopened = [...tickets.values()].filter(({ id, closure }) => !closure && !open.some((one) => one.id === id));
  for (const command of round.commands) command.undone = command.isUndo && reopened.length > 0;
  if (round.commands.length === 1 && !round.usedGit)
    for (const ticket of reopened) checkUndone(round, ticket, story.landed.get(ticket.id) ?? []);
  for (const { ticket, closure, shown } of round.commands)
    if (ticket) story.landed.set(ticket.id, closure && shown ? without(shown.added, round.before.words) : []);
  await checkRound(world, round);
}

async function alone(world, { commands: [command] }, hook) {
  world.prepare(hook);
  Object.assign(command, await runHere(command));
}

async function twoAtOnce(world, { commands }, hook, another) {
  commands.push(await another());
  const [first, second] = commands;
  if (odds(0.7)) {
    world.prepare(hook);
    return Promise.all(commands.map(async (command) => Object.assign(command, await runHere(command))));
  }
  // The second starts while the first, in another process, is in its hook.
  world.prepare(hook, "hook");
  const { ended } = startProcess(world, first);
  const held = await world.isHeld(ended);
  // The first may have ended before any hook, and have asked for a review. The second then lands the new result.
  if (!held && second.shown && (await ended).text.includes("then land it again"))
    second.shown = await review(world.app, second.ticket.id);
  const { waits } = world.app;
  const running = runHere(second);
  if (held) await world.until(running, () => world.app.waits > waits);
  if (held || (await world.isHeld(running))) await world.release();
  Object.assign(first, await ended);
  Object.assign(second, await running);
}

async function withSlowHook(world, round, hook) {
  const [command] = round.commands;
  world.prepare(hook, "hook");
  const running = runHere(command);
  if (await world.isHeld(running)) {
    interfere(world, round);
    await world.release();
  }
  Object.assign(command, await running);
}

/** The command line is held before a call of git, or in the hook. There it is killed, or the person does something. */
async function heldAtAStep(world, round, hook) {
  const [command] = round.commands;
  const step = odds(0.2) ? "hook" : between(1, command.how || command.isUndo ? STEPS : STEPS / 3);
  const [kills, skips, owns] = [odds(0.65), odds(0.5), odds(0.3)];
  world.log.push(`  held at ${step}${owns ? ", as the owner" : ""}`);
  world.prepare(hook, step);
  const run = async () => {
    const { ended, kill } = startProcess(world, command);
    if (await world.isHeld(ended)) {
      command.killed = kills;
      await (kills ? kill() : interfere(world, round));
      await world.release(kills && skips);
    }
    Object.assign(command, await ended);
  };
  await (owns ? world.app.restart(run) : run());
  if (!command.killed) return;
  world.prepare("");
  if (odds(0.4)) interfere(world, round);
  await world.app.recover();
}
