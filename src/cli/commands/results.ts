import {
  createInterruptSignal,
  EXIT_CODES,
  type GlobalOptions,
  printToStderr,
  unlessInterrupted,
} from "../../client/command-line/terminal";
import type { Connection } from "../../client/connection";
import { waitUntilTicketIdle } from "../../client/follow";
import { discardFromCheckout } from "../../client/landing";
import { describeRemarks, describeReview } from "../../client/text/result-lines";
import { describeCheck, describeEvidence } from "../../client/text/transcript";
import { UNDO_PERIOD_DAYS } from "../../domain/merging/undo";
import { findRisks } from "../../domain/review/risks";
import { isActive, shortId, type Ticket } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { formatCount, toOneLine } from "../../lib/text";
import type { CliApiHandler, CliHandler } from "../command";
import { hostWhileOthersWatch, withConnection } from "../connect";
import { pickFields, ticketToJson, withIsoTime } from "../json";
import { printLandingProgress, printOutput } from "../output";
import { hasTicketFailed } from "./run";

export const handleResults: CliApiHandler = async ({ client }, ticket) => {
  const results = await client.call("results", { ticket });
  const lines = results.flatMap(({ summary = "", files, evidence, review }, index) => [
    `${index + 1}. ${evidence.commit.slice(0, 8)}, ${formatCount(files.length, "file")}, ${describeEvidence(evidence)}. ${toOneLine(summary, 200)}`,
    ...evidence.checks.map(
      (check) =>
        `   ${describeCheck(check)}${check.exitCode && check.role !== "before" ? `\n${check.text.replace(/^/gm, "     ")}` : ""}`,
    ),
    ...[...describeRemarks({ files, evidence }), ...(review ? describeReview(review) : [])].map((line) => `   ${line}`),
  ]);
  const rows = results.map((result, index) => ({
    number: index + 1,
    ...pickFields(result, "at", "summary", "files", "evidence", "review"),
    risks: findRisks(result),
  }));
  return { json: rows.map(withIsoTime), text: lines.join("\n") || "This ticket has no results." };
};

export const handleCheck: CliHandler = (flags, ticket) =>
  runTicketAction(flags, async (client, signal) => {
    const { id } = await client.call("update", { ticket });
    return waitUntilTicketIdle(client, id, signal);
  });

export const handleBack: CliHandler = (flags, ticket, number) =>
  runTicketAction(flags, async (client, signal) => {
    const result = (await client.call("results", { ticket }))[Number(number) - 1];
    if (!result)
      throw new UserError(`There is no result "${toOneLine(number, 20)}". See \`superagent results ${ticket}\`.`);
    await client.call("goBack", { ticket, result: result.id });
    return waitUntilTicketIdle(client, ticket, signal);
  });

/** With several ids, a ticket that cannot be discarded does not keep the others from it. */
export const handleDiscard: CliHandler = (flags, words) => {
  const ids = [...new Set(words.split(" "))];
  const isOne = !words.includes(" ");
  const signal = createInterruptSignal();
  return withConnection(flags, "record", async (client) => {
    const discarded: Ticket[] = [];
    const dependents = new Map<string, string>();
    for (const ticket of ids) {
      try {
        const later = await client.call("dependents", { ticket });
        discarded.push(await discardFromCheckout(client, ticket, printLandingProgress, signal));
        for (const { id } of later) dependents.set(id, isOne ? "it" : `ticket ${shortId(ticket)}`);
      } catch (error) {
        if (signal.aborted) break;
        if (!(error instanceof UserError)) throw error;
        printToStderr(error.message);
      }
    }
    const json = discarded.map(ticketToJson);
    const text = discarded.map(describeTicketOutcome).join("\n") || "No ticket has changed.";
    if (!isOne || discarded.length > 0) printOutput(flags, { json: isOne ? json[0] : json, text });
    for (const { id } of discarded) dependents.delete(id);
    for (const [dependent, base] of dependents) {
      const id = shortId(dependent);
      printToStderr(
        `Ticket ${id} builds on ${base}. \`superagent check ${id}\` checks ${id} without the discarded work.`,
      );
    }
    if (discarded.length === ids.length) return EXIT_CODES.success;
    return signal.aborted ? EXIT_CODES.interrupted : EXIT_CODES.usage;
  });
};

export const handlePr: CliApiHandler = async ({ client }, ticket) => {
  const published = await client.call("publish", { ticket });
  return { json: ticketToJson(published), text: published.publishing?.pull?.url ?? "" };
};

export const handleConflicts: CliApiHandler = async ({ client }) => {
  const conflicts = await client.call("conflicts", {});
  const lines = conflicts.map(({ tickets, files, branch, problem }) => {
    const sides = [...tickets.map(({ id }) => shortId(id)), ...(branch ? [`the branch ${branch}`] : [])].join(" and ");
    return problem ? `${sides} may conflict: ${files.join(", ")}. ${problem}` : `${sides}: ${files.join(", ")}`;
  });
  const json = conflicts.map(({ tickets, ...rest }) => ({ tickets: tickets.map(({ id }) => id), ...rest }));
  return { json, text: lines.join("\n") || "No open tickets conflict." };
};

/** Becomes the host if there is none, because the action runs the ticket's checks and perhaps its Worker. */
export function runTicketAction(
  flags: GlobalOptions,
  action: (connection: Connection, signal: AbortSignal) => Promise<Ticket>,
): Promise<number> {
  const signal = createInterruptSignal();
  return withConnection(flags, "work", async (connection) => {
    const ticket = await unlessInterrupted(action(connection, signal), signal);
    if (!ticket) return EXIT_CODES.interrupted;
    printOutput(flags, { json: ticketToJson(ticket), text: describeTicketOutcome(ticket) });
    await hostWhileOthersWatch(connection, signal);
    if (isActive(ticket)) return EXIT_CODES.waiting;
    return hasTicketFailed(ticket) ? EXIT_CODES.failed : EXIT_CODES.success;
  });
}

export function describeTicketOutcome({ id, status, reason, closure, evidence, review }: Ticket): string {
  const name = `Ticket ${shortId(id)}`;
  if (!closure) {
    const label = status === "done" && evidence ? `, and ${describeEvidence(evidence, review)}` : "";
    return `${name} is ${status}${label}. ${reason ?? ""}`.trim();
  }
  const { how, commit, branch } = closure;
  if (how === "applied") return `${name} is applied to your working tree, and closed.`;
  if (how === "discarded")
    return `${name} is discarded. For ${UNDO_PERIOD_DAYS} days, \`superagent undo ${shortId(id)}\` brings it back.`;
  if (!commit) return `${name} is closed: ${branch} has its changes already.`;
  return `${name} is ${how} into ${branch} as ${commit.slice(0, 8)}, and closed.`;
}
