import * as z from "zod";
import type { Reply } from "../../domain/replies/reply";
import { createToolSpec, parseToolArguments } from "../../domain/sessions/tool-calls";
import type { Ticket } from "../../domain/tickets/ticket";
import { truncate } from "../../lib/text";
import type { Clock } from "../../ports/clock";
import type { Model } from "../../ports/model";
import type { Journal } from "../../store/journal";
import prompt from "./progress-filter.md?raw";

/** Results wait behind a progress report in the outbox, so a slow model is not waited for. */
const MODEL_TIMEOUT_MS = 20_000;

const JudgeArguments = z.object({ tell: z.boolean(), reason: z.string() });
const tools = [createToolSpec("judge", "Say whether the requester should hear this now.", JudgeArguments)];

export interface ProgressFilterDeps {
  journal: Journal;
  model: Model;
  clock: Clock;
}

/** Returns why a Worker's progress report is not worth a message, or undefined if it should be sent. */
export async function reasonToWithholdProgress(
  { journal, model, clock }: ProgressFilterDeps,
  reply: Reply,
  ticket: Ticket,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { replies } = journal.view;
  if (reply.channel === "email") return "Progress is never mailed.";
  if (replies.hasLater(ticket.id, reply)) return "Something newer has been said.";
  const last = replies.previousExceptWithheld(reply);
  const text = JSON.stringify({
    request: truncate(ticket.request, 1000),
    lastTold: last && { minutesAgo: Math.round((clock.now() - last.at) / 60_000), text: truncate(last.text, 300) },
    report: truncate(reply.text, 1000),
  });
  const messages = [{ role: "system", text: prompt } as const, { role: "user", text } as const];
  const completion = await model
    .complete({ role: "router", messages, tools }, AbortSignal.any([signal, AbortSignal.timeout(MODEL_TIMEOUT_MS)]))
    .catch(() => signal.throwIfAborted());
  if (!completion) return "The Router could not be asked.";
  const cost = { ticket: ticket.id, model: completion.model, spend: completion.spend };
  await journal.commitWithRetry(({ emit }) => emit({ type: "model.called", ...cost }), signal);
  const [call] = completion.calls;
  const judged = call && parseToolArguments(call, JudgeArguments.loose());
  if (!judged?.ok) return "The Router did not decide.";
  return judged.value.tell ? undefined : judged.value.reason;
}
