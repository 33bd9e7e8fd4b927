import {
  createInterruptSignal,
  EXIT_CODES,
  type GlobalOptions,
  printToStderr,
} from "../../client/command-line/terminal";
import type { Connection } from "../../client/connection";
import { landInCheckout } from "../../client/landing";
import { landQueuedBatches, queueLandings, type ShownResult } from "../../client/merge-queue";
import { listWaitingResults, type SkipCause, type WaitingResult } from "../../client/ready-results";
import type { LandingRequest } from "../../domain/merging/landing";
import type { MergeQueueStatus, QueueEntryStatus, QueueExit } from "../../domain/merging/queue";
import { getHostingHint, shortId, type Ticket } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { formatCount } from "../../lib/text";
import { WakeSignal } from "../../lib/wake-signal";
import type { CliHandler } from "../command";
import { hostWhileOthersWatch, QUEUE_CONTINUES_LATER, withConnection } from "../connect";
import { pickFields } from "../json";
import { formatListItem, printLandingProgress, printOutput } from "../output";
import { queuePrinter } from "./merge-queue";
import { describeTicketOutcome, runTicketAction } from "./results";

type MergeFlags = Partial<LandingRequest> & { squash?: boolean; apply?: boolean; ready?: boolean };

/** `cause` says why a ticket was not landed, in the words of the queue's exits, or what a queued one waits for. */
interface TicketOutcome {
  ticket: Ticket;
  outcome: "landed" | "queued" | "notLanded";
  cause?: string;
  reason?: string;
}

const FLAGS_FOR_ONE_TICKET = {
  apply: "--apply",
  message: "--message",
  here: "--here",
  force: "--force",
  allowHooks: "--allow-hooks",
  allowSettings: "--allow-settings",
} as const;

const FAILURE_CAUSES: (string | undefined)[] = ["failing", "conflict", "stopped"] satisfies QueueExit["cause"][];

const SKIP_REASONS: Record<SkipCause, (waiting: WaitingResult) => string> = {
  colleague: ({ ticket }) => `${ticket.requester} asked for it.`,
  pullRequest: () => "It goes to a pull request.",
  otherBranch: ({ result: { base } }) => `It is for ${base.kind === "commit" ? base.branch : "another branch"}.`,
  unverified: ({ result }) => `It is ${result.evidence.label}, not verified.`,
  objection: ({ result: { review } }) => `The Reviewer says ${review?.verdict}: ${review?.summary}`,
};

/** One ticket lands at once. Several go through the merge queue. */
export const handleMerge: CliHandler<MergeFlags> = (flags, words) => {
  const ids = words.split(" ").filter(Boolean);
  const [ticket] = ids;
  if (Boolean(flags.ready) === (ticket !== undefined))
    throw new UserError("Name the tickets to merge, or give --ready for all that are ready, but not both.");
  if (ticket === undefined || ids.length > 1) return mergeThroughQueue(flags, ids);
  const options = pickFields(flags, "message", "here", "force", "allowHooks", "allowSettings");
  const how = flags.apply ? "applied" : flags.squash ? "squashed" : "merged";
  return runTicketAction(flags, (connection, signal) =>
    landInCheckout(connection, { ticket, how, ...options }, printLandingProgress, signal),
  );
};

function mergeThroughQueue(flags: MergeFlags & GlobalOptions, ids: string[]): Promise<number> {
  const [, flag] = Object.entries(FLAGS_FOR_ONE_TICKET).find(([name]) => name in flags) ?? [];
  if (flag)
    throw new UserError(`${flag} is for one ticket. Merge that one alone, with \`superagent merge ID ${flag}\`.`);
  const signal = createInterruptSignal();
  return withConnection(flags, "work", async (connection) => {
    const waiting = flags.ready ? await listWaitingResults(connection) : [];
    const tickets = flags.ready
      ? waiting.flatMap(({ ticket, skipped }) => (skipped ? [] : ticket))
      : await Promise.all(ids.map((ticket) => connection.call("ticket", { ticket })));
    const skipped = waiting.flatMap((one) => {
      const { ticket, skipped: cause } = one;
      return cause ? { id: ticket.id, title: ticket.title, cause, reason: SKIP_REASONS[cause](one) } : [];
    });
    for (const { id, reason } of skipped) printToStderr(formatListItem([`Skipping ticket ${shortId(id)}. ${reason}`]));

    const outcomes = await queueAndWait(connection, tickets, signal);
    const json = { tickets: outcomes.map(outcomeToJson), skipped };
    printOutput(flags, { json, text: outcomes.map(describeOutcome).join("\n") || "No result is ready to merge." });
    const isQueued = outcomes.some(({ outcome }) => outcome === "queued");
    if (isQueued) printToStderr(QUEUE_CONTINUES_LATER);
    if (isQueued && signal.aborted) return EXIT_CODES.interrupted;
    await hostWhileOthersWatch(connection, signal);
    const notLanded = outcomes.filter(({ outcome }) => outcome === "notLanded");
    if (notLanded.some(({ cause }) => FAILURE_CAUSES.includes(cause))) return EXIT_CODES.failed;
    if (notLanded.length > 0) return EXIT_CODES.usage;
    return isQueued ? EXIT_CODES.waiting : EXIT_CODES.success;
  });
}

async function queueAndWait(connection: Connection, tickets: Ticket[], signal: AbortSignal): Promise<TicketOutcome[]> {
  const shown = new Map(tickets.map(({ id, evidence }) => [id, { ticket: id, commit: evidence?.commit ?? "" }]));
  const results: ShownResult[] = [...shown.values()];
  const { queued, refused } = await queueLandings(connection, results, { immediately: true });
  if (queued.length > 0) printToStderr(`Queued ${formatCount(queued.length, "ticket")}.`);
  const { entries, exits } = await landUntilSettled(connection, queued, signal);
  return Promise.all(
    results.map(async ({ ticket: id }): Promise<TicketOutcome> => {
      const ticket = await connection.call("ticket", { ticket: id });
      const refusal = refused.find((one) => one.ticket === id);
      if (refusal) return { ticket, outcome: "notLanded", cause: "refused", reason: refusal.reason };
      if (ticket.closure && ticket.closure.how !== "discarded") return { ticket, outcome: "landed" };
      const entry = entries.find((one) => one.ticket === id);
      if (entry) return { ticket, outcome: "queued", cause: entry.blocker?.cause, reason: entry.blocker?.text };
      const exit = exits.find((one) => one.ticket === id);
      return { ticket, outcome: "notLanded", cause: exit?.cause, reason: exit?.text };
    }),
  );
}

/** Lands batches until the tickets have left the queue, or wait for a person's answer, or the signal is aborted. */
async function landUntilSettled(connection: Connection, ids: string[], signal: AbortSignal): Promise<MergeQueueStatus> {
  const settled = new AbortController();
  const landing = landQueuedBatches(connection, queuePrinter, AbortSignal.any([signal, settled.signal]));
  const wakeSignal = new WakeSignal();
  const unsubscribe = connection.onChange(({ session }) => session ?? wakeSignal.notify());
  try {
    for (let printed: string[] = []; !signal.aborted; await wakeSignal.wait(signal)) {
      const entries = (await connection.call("mergeQueue", {})).entries.filter(({ ticket }) => ids.includes(ticket));
      if (entries.length === 0 || waitsForAnswer(entries)) break;
      const checking = entries.filter(({ state }) => state === "checking").length;
      const lines = new Set(entries.flatMap(({ blocker }) => blocker?.text ?? []));
      if (checking > 0) lines.add(`Checking ${formatCount(checking, "ticket")} on your branch…`);
      for (const line of lines) if (!printed.includes(line)) printToStderr(line);
      printed = [...lines];
    }
  } finally {
    unsubscribe();
    settled.abort();
    await landing;
  }
  return connection.call("mergeQueue", {});
}

function waitsForAnswer(entries: QueueEntryStatus[]): boolean {
  return entries.every(({ blocker }) => blocker) && entries.some(({ blocker }) => blocker?.cause === "need");
}

function outcomeToJson({ ticket, ...outcome }: TicketOutcome): object {
  return { ...pickFields(ticket, "id", "title", "status", "closure"), ...outcome };
}

function describeOutcome({ ticket, outcome, reason = "" }: TicketOutcome): string {
  if (outcome === "landed") return describeTicketOutcome(ticket);
  const name = `Ticket ${shortId(ticket.id)}`;
  const state = `${name} ${outcome === "queued" ? "is still queued" : "has not landed"}.`;
  return formatListItem([reason.startsWith(name) ? reason : `${state} ${reason}${getHostingHint(ticket)}`.trim()]);
}
