import { createUnreviewed } from "../../domain/review/review";
import type { ReviewerCall } from "../../domain/sessions/device-call";
import type { EntryOf, SessionEntry } from "../../domain/sessions/entry";
import type { ModelMessage, ToolCall } from "../../domain/sessions/model";
import { toAssistantMessage } from "../../domain/sessions/tool-calls";
import { truncateMiddle } from "../../lib/text";
import { estimateTokens } from "../../lib/tokens";
import { type Model, ModelError } from "../../ports/model";
import { renderBrief } from "./brief";
import { parseReviewerCall, REVIEWER_TOOLS } from "./tools";

const MAX_REPLIES = 12;
const MAX_INVALID_REPLIES = 3;
/** A finished result waits no longer than this for a model that is down. */
const MAX_OUTAGE_MS = 60_000;
const MAX_DIFF_LENGTH = 400_000;
/** With about three characters to a token, this lets the diff fill half of the window. */
const DIFF_CHARACTERS_PER_WINDOW_TOKEN = 1.5;
/** The rest of the window is left for the reply. */
const USABLE_WINDOW_SHARE = 0.85;
const MIN_TOKENS_TO_READ = 500;
/** The result of this call holds the rules and the diff. */
const CHANGE_CALL = "change";

export interface ReviewerDeps {
  model: Model;
  windowTokens: number;
  isOverBudget: () => Promise<boolean>;
}

/** The caller appends the entries, or the outcomes of the calls in their order, and asks for the next step. */
export type ReviewerStep = { kind: "record"; entries: SessionEntry[] } | { kind: "run"; calls: ReviewerCall[] };

/**
 * Chooses the Reviewer's next step from its session alone. The session ends with a `reviewed` entry, also if the
 * Reviewer fails. Its calls only read, so after an interruption they simply run again.
 */
export async function chooseReviewerStep(
  session: SessionEntry[],
  deps: ReviewerDeps,
  signal: AbortSignal,
): Promise<ReviewerStep> {
  const [system] = session;
  if (system?.kind !== "system" || !system.commit) return giveUp("The Reviewer was given no result.");
  const change = session.find((entry) => entry.kind === "result");
  if (!change) {
    const maxLength = Math.min(Math.floor(deps.windowTokens * DIFF_CHARACTERS_PER_WINDOW_TOKEN), MAX_DIFF_LENGTH);
    return { kind: "run", calls: [{ op: "describeChange", call: CHANGE_CALL, commit: system.commit, maxLength }] };
  }
  if (change.outcome !== "ok") return giveUp(change.text);

  const replies = listReplies(session);
  const last = replies.at(-1);
  const [firstOpen, ...otherOpen] = last?.completion.calls.slice(last.results.length) ?? [];
  if (last && firstOpen) return answerCalls(firstOpen, otherOpen, last.completion);
  const invalidReplies = replies.filter(({ results }) => results.every(({ outcome }) => outcome === "refused"));
  if (invalidReplies.length >= MAX_INVALID_REPLIES)
    return giveUp(`The Reviewer's model gave ${invalidReplies.length} replies that were not valid calls.`);
  if (replies.length >= MAX_REPLIES) return giveUp(`The Reviewer gave no verdict in ${MAX_REPLIES} steps.`);

  const { messages, tokensLeft } = buildMessages(system, session, session.indexOf(change) + 1, deps.windowTokens);
  if (!last && tokensLeft < 0) return giveUp("The request and the diff do not fit in the Reviewer's window.");
  const isLastReply = replies.length === MAX_REPLIES - 1 || tokensLeft < MIN_TOKENS_TO_READ;
  const reminder = findReminder(session.at(-1), isLastReply);
  if (reminder) return record({ kind: "note", text: reminder });
  if (await deps.isOverBudget()) return giveUp("The budget was used up.");
  try {
    const request = { role: "worker" as const, messages, tools: REVIEWER_TOOLS, maxOutageMs: MAX_OUTAGE_MS };
    return record({ kind: "completion", ...(await deps.model.complete(request, signal)) });
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    return giveUp(`The Reviewer's model failed. ${error.message}`, error.billed);
  }
}

interface ReviewerReply {
  completion: EntryOf<"completion">;
  results: EntryOf<"result">[];
}

function listReplies(session: SessionEntry[]): ReviewerReply[] {
  const replies: ReviewerReply[] = [];
  for (const entry of session) {
    if (entry.kind === "completion") replies.push({ completion: entry, results: [] });
    if (entry.kind === "result") replies.at(-1)?.results.push(entry);
  }
  return replies;
}

/** Answers the first call. If that one reads, the reading calls right after it join in. */
function answerCalls(first: ToolCall, others: ToolCall[], { model, cutOff }: EntryOf<"completion">): ReviewerStep {
  const parsed = cutOff
    ? { problem: "Your reply was cut off by the output limit. Be briefer." }
    : parseReviewerCall(first);
  if ("problem" in parsed)
    return record({ kind: "result", call: first.id, outcome: "refused", text: `Not run. ${parsed.problem}` });
  if ("review" in parsed)
    return record(
      { kind: "result", call: first.id, outcome: "ok", text: "Recorded." },
      { kind: "reviewed", review: { ...parsed.review, model } },
    );
  const calls = [parsed.deviceCall];
  for (const next of others.map(parseReviewerCall)) {
    if (!("deviceCall" in next)) break;
    calls.push(next.deviceCall);
  }
  return { kind: "run", calls };
}

/** Nothing is compacted. A result is cut to the room that is left, so each request still extends the one before. */
function buildMessages(
  system: EntryOf<"system">,
  session: SessionEntry[],
  briefLength: number,
  windowTokens: number,
): { messages: ModelMessage[]; tokensLeft: number } {
  const messages: ModelMessage[] = [];
  let tokensLeft = Math.floor(windowTokens * USABLE_WINDOW_SHARE) - estimateTokens(REVIEWER_TOOLS);
  const add = (message: ModelMessage): void => {
    messages.push(message);
    tokensLeft -= estimateTokens(message, ["replay"]);
  };
  add({ role: "system", text: system.text });
  add(renderBrief(session.slice(0, briefLength)));
  for (const entry of session.slice(briefLength)) {
    if (entry.kind === "completion") add(toAssistantMessage(entry));
    if (entry.kind === "note") add({ role: "user", text: `[runtime] ${entry.text}` });
    if (entry.kind !== "result") continue;
    // A character of Chinese can take a whole token.
    const text = truncateMiddle(entry.text, Math.max(tokensLeft, MIN_TOKENS_TO_READ), "[Cut, for lack of room.]");
    add({ role: "tool", call: entry.call, text });
  }
  return { messages, tokensLeft };
}

function findReminder(last: SessionEntry | undefined, isLastReply: boolean): string | undefined {
  if (last?.kind === "completion") return "Nobody reads a reply in text. Give your judgement by calling verdict.";
  return isLastReply && last?.kind !== "note" ? "You can read no more. Call verdict now." : undefined;
}

function giveUp(reason: string, call?: ModelError["billed"]): ReviewerStep {
  return record({ kind: "reviewed", review: createUnreviewed(reason), call });
}

function record(...entries: SessionEntry[]): ReviewerStep {
  return { kind: "record", entries };
}
