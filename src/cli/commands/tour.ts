import { createInterruptSignal, printToStderr, unlessInterrupted } from "../../client/command-line/terminal";
import { followTrigger } from "../../client/follow";
import { openTour } from "../../client/tour/tour";
import type { Trigger } from "../../domain/messages/trigger";
import type { CliHandler } from "../command";
import { printOutput } from "../output";
import { describeTicketOutcome } from "./results";
import { handleEvaluations } from "./routing";
import { createTerminalObserver } from "./run";
import { handleTickets } from "./tickets";

const INTRODUCTION = "This is a tour. The model's replies are recorded; routing, tools, git and the store are real.";
const NEXT_STEPS =
  'For real work, run superagent set-up-model. Then, in your repository: superagent init, and superagent run "your request"';

export const handleTour: CliHandler = async (flags) => {
  printToStderr(INTRODUCTION, "bold");
  const signal = createInterruptSignal();
  const tour = await openTour();
  const client = tour.connection;
  try {
    printToStderr(`It runs in a scratch repository, ${client.paths.checkout.root}, which is removed afterwards.\n`);
    const printIndented = (reply: string): void => printToStderr(reply.replace(/\n+/g, "\n    "));
    const follow = ({ id, text }: Trigger): Promise<unknown> => {
      printToStderr(`${id}  > ${text}`, "bold");
      return followTrigger(client, id, createTerminalObserver(printIndented, `${id}  `), signal);
    };
    const merged = await unlessInterrupted(tour.play("cli", follow, signal), signal);
    if (merged) printToStderr(`\nThat fix is proven, so the tour merges it. ${describeTicketOutcome(merged)}`, "bold");
    const evaluations = await handleEvaluations({ client, flags });
    const tickets = await handleTickets({ client, flags });
    const text = `\nWhat the Router decided:\n${evaluations.text}\n\nThe tickets, each in its own worktree:\n${tickets.text}`;
    printOutput(flags, { json: tickets.json, text: `${text}\n\n${NEXT_STEPS}` });
  } finally {
    await tour.close();
  }
};
