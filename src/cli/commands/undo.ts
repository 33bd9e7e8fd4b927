import { createInterruptSignal, EXIT_CODES, unlessInterrupted } from "../../client/command-line/terminal";
import { waitUntilTicketIdle } from "../../client/follow";
import { undoLastAction, type UndoOutcome } from "../../client/landing";
import { shortId } from "../../domain/tickets/ticket";
import type { CliHandler } from "../command";
import { hostWhileOthersWatch, withConnection } from "../connect";
import { toIsoTime } from "../json";
import { printLandingProgress, printOutput } from "../output";

export const handleUndo: CliHandler = async (flags, id) => {
  const subject = id || undefined;
  const signal = createInterruptSignal();
  const latest = await withConnection(flags, "record", (client) => client.call("undoable", { subject }));
  // Undoing a `back` runs the ticket's checks again, so this process must be ready to host.
  const runsChecks = latest?.action.kind === "goBack";
  return withConnection(flags, runsChecks ? "work" : "record", async (client) => {
    const outcome = await unlessInterrupted(undoLastAction(client, { subject }, printLandingProgress, signal), signal);
    if (!outcome) return EXIT_CODES.interrupted;
    if (runsChecks && "undone" in outcome && outcome.undone.action.kind === "goBack") {
      await unlessInterrupted(waitUntilTicketIdle(client, outcome.undone.subject, signal), signal);
      await hostWhileOthersWatch(client, signal);
    }
    printOutput(flags, { json: undoOutcomeToJson(outcome), text: describeUndoOutcome(outcome) });
    return EXIT_CODES.success;
  });
};

function undoOutcomeToJson(outcome: UndoOutcome): object {
  if ("recovered" in outcome) return { undone: "interruption", subject: outcome.recovered.tickets[0] };
  const { subject, at, action } = outcome.undone;
  return { undone: action.kind, subject, at: toIsoTime(at), ...outcome.reversal };
}

/** @internal Exported for the landing test. */
export function describeUndoOutcome(outcome: UndoOutcome): string {
  if ("recovered" in outcome) return "Nothing else was undone.";
  const { undone, reversal } = outcome;
  const name = `Ticket ${shortId(undone.subject)}`;
  switch (undone.action.kind) {
    case "forget":
      return `Note ${undone.subject} is back: ${undone.title}`;
    case "goBack":
      return `${name} has the files again that it had before it went back.`;
    case "discard":
      return `${name} is open again${undone.action.wasDone ? "" : ", and stopped. Resume it to go on"}.`;
    case "rollback":
      return `What was written while ${name.toLowerCase()} was landing is back in your files.`;
    case "landing":
      if (reversal?.how === "reset")
        return `${name} is open again, and ${reversal.branch} is back at ${reversal.commit.slice(0, 8)}.`;
      if (reversal?.how === "revert")
        return `${name} is open again. Its commit may have been built on or pushed, so ${reversal.commit.slice(0, 8)} reverts it on ${reversal.branch}.`;
      return `${name} is open again. ${reversal?.how === "files" ? "Its changes are out of your working tree." : "Your checkout had none of its changes to take out."}`;
  }
}
