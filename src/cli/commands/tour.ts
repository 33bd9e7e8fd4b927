import {
  createInterruptSignal,
  type GlobalOptions,
  print,
  printJson,
  printToStderr,
  unlessInterrupted,
} from "../../client/command-line/terminal";
import { followTrigger } from "../../client/follow";
import { openTour } from "../../client/tour/tour";
import type { Trigger } from "../../domain/messages/trigger";
import { describeTicketOutcome } from "./results";
import { createTerminalFollower } from "./run";
import { handleEvaluations, handleTickets } from "./tickets";

export async function handleTour({ json }: GlobalOptions): Promise<void> {
  printToStderr(
    "This is a tour. The model's replies are recorded; routing, tools, git and the store are real.",
    "bold",
  );
  const signal = createInterruptSignal();
  const scratch = await openTour();
  const { connection } = scratch;
  try {
    printToStderr(`It runs in a scratch repository, ${connection.paths.checkout.root}, which is removed afterwards.\n`);
    const watch = ({ id, text }: Trigger): Promise<unknown> => {
      printToStderr(`${id}  > ${text}`, "bold");
      return followTrigger(
        connection,
        id,
        createTerminalFollower((reply) => printToStderr(reply.replace(/\n+/g, "\n    ")), `${id}  `),
        signal,
      );
    };
    const merged = await unlessInterrupted(scratch.play("cli", watch, signal), signal);
    if (merged)
      printToStderr(
        `\nThe runtime has proven that fix, so the tour merges it. ${describeTicketOutcome(merged)}`,
        "bold",
      );
    const [decided, made] = [await handleEvaluations(connection), await handleTickets(connection)];
    if (json) return printJson(made.json);
    print(`\nWhat the Router decided:\n${decided.text}\n\nThe tickets, each in its own worktree:\n${made.text}`);
    print(
      '\nFor real work, set SUPERAGENT_API_KEY to a DeepSeek key, or SUPERAGENT_BASE_URL to another endpoint. Then, in your repository: superagent init, and superagent run "your request"',
    );
  } finally {
    await scratch.close();
  }
}
