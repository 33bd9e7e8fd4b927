import * as z from "zod";
import type { Clock } from "../../domain/clock";
import type { Model } from "../../domain/model";
import type { Reply } from "../../domain/reply";
import { clip } from "../../domain/text";
import type { Ticket } from "../../domain/ticket";
import { parseArguments, toolSpec } from "../../domain/tool";
import type { Journal } from "../../store/journal";
import prompt from "./progress.md?raw";

/** Results wait behind it in the outbox, so a slow model is not waited for. */
const PATIENCE_MS = 20_000;

const Judgement = z.object({ tell: z.boolean(), reason: z.string() });
const tools = [toolSpec("judge", "Say whether the requester should hear this now.", Judgement)];

export interface ProgressParts {
  journal: Journal;
  model: Model;
  clock: Clock;
}

/** Why a Worker's progress report is not worth a message, or undefined if it is. */
export async function reasonToKeepQuiet(
  { journal, model, clock }: ProgressParts,
  reply: Reply,
  ticket: Ticket,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { replies } = journal.view;
  if (reply.channel === "email") return "Progress is never mailed.";
  if (replies.hasLater(ticket.id, reply)) return "Something newer has been said.";
  const last = replies.previousExceptWithheld(reply);
  const text = JSON.stringify({
    request: clip(ticket.request, 1000),
    lastTold: last && { minutesAgo: Math.round((clock.now() - last.at) / 60_000), text: clip(last.text, 300) },
    report: clip(reply.text, 1000),
  });
  const messages = [{ role: "system", text: prompt } as const, { role: "user", text } as const];
  const completion = await model
    .complete({ role: "router", messages, tools }, AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]))
    .catch(() => signal.throwIfAborted());
  if (!completion) return "The Router could not be asked.";
  const {
    spend,
    calls: [call],
  } = completion;
  await journal.commitWhenPossible(
    (transaction) => transaction.emit({ type: "model.called", ticket: ticket.id, model: completion.model, spend }),
    signal,
  );
  const judged = call && parseArguments(call, Judgement);
  if (!judged?.ok) return "The Router did not decide.";
  return judged.value.tell ? undefined : judged.value.reason;
}
