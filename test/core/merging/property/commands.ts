// What the person asks of Superagent. Each command runs in this process, or as the command line.
import { describeTicketOutcome } from "../../../../src/cli/commands/results";
import { describeUndoOutcome } from "../../../../src/cli/commands/undo";
import { UserError } from "../../../../src/lib/errors";
import { choose, odds, pick } from "../../../simulation/chance";
import { readPatch } from "./world";

const FLAGS = { merged: [], squashed: ["--squash"], applied: ["--apply"] };

export function chooseCommand(world, open, mayUndo) {
  const ticket = pick(open);
  if (!ticket) return undo(world);
  return choose(
    [12, () => landing(world, ticket)],
    [2, () => discard(world, ticket)],
    [2, () => goBack(world, ticket)],
    [1, () => clean(world, ticket)],
    [mayUndo ? 5 : 0, () => undo(world)],
  );
}

async function landing({ app }, ticket, how = pick(Object.keys(FLAGS))) {
  const { id } = ticket;
  const here = odds(0.7);
  const shown = await review(app, id);
  const args = ["merge", id, ...FLAGS[how], ...(here ? ["--here"] : [])];
  return { ticket, how, shown, args, run: () => app.land(ticket, how, { here }).then(describeTicketOutcome) };
}

/** What the person sees when they review a ticket's result. */
export async function review(app, ticket) {
  return {
    ...readPatch(Buffer.from(await app.call("patch", { ticket }), "base64").toString()),
    paths: (await app.call("changes", { ticket })).map(({ path }) => path),
  };
}

function discard({ app }, ticket) {
  return { ticket, args: ["discard", ticket.id], run: () => app.discard(ticket).then(describeTicketOutcome) };
}

async function goBack({ app }, ticket) {
  const [first] = await app.call("results", { ticket: ticket.id });
  const run = () => app.call("goBack", { ticket: ticket.id, result: first.id }).then(describeTicketOutcome);
  return { ticket, args: ["back", ticket.id, "1"], run };
}

function clean({ app }, ticket) {
  const run = () => app.call("cleanUp", { tickets: [ticket.id], cache: false }).then(() => "");
  return { ticket, args: ["clean", ticket.id], run };
}

export function undo({ app }, subject) {
  return {
    isUndo: true,
    args: ["undo", ...(subject ? [subject] : [])],
    run: () => app.undo(subject).then(describeUndoOutcome),
  };
}

/** Resolves to the exit code and all that the person is told. */
export function runHere(command) {
  return command.run().then(
    (text) => ({ code: 0, text }),
    (error) => ({ code: error instanceof UserError ? 2 : 1, text: error.message }),
  );
}

export function startProcess({ cli }, command) {
  const { ended, kill } = cli.start(command.args);
  return { kill, ended: ended.then(({ code, stdout, stderr }) => ({ code, text: stdout + stderr })) };
}
