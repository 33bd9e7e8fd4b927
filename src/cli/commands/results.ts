import type { ApiClient } from "../../api/methods";
import {
  createInterruptSignal,
  EXIT_CODES,
  type GlobalOptions,
  print,
  printJson,
  printToStderr,
  unlessInterrupted,
} from "../../client/command-line/terminal";
import type { Connection } from "../../client/connection";
import { waitUntilTicketIdle } from "../../client/follow";
import { discardFromCheckout as discardTicket, landInCheckout, type LandingProgress } from "../../client/landing";
import { describeCheck, describeEvidence, describeRemarks, stripControlCharacters } from "../../client/text/transcript";
import { UNDO_PERIOD_DAYS } from "../../domain/merging/undo";
import { isOpen, shortId, type Ticket } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { formatByteSize } from "../../lib/format";
import { formatCount, toOneLine } from "../../lib/text";
import { withConnection } from "../connect";
import { ticketToJson, toIsoTime } from "../json";
import { formatTable } from "../output";
import { hasTicketFailed, hostWhileOthersWatch } from "./run";
import type { CliOutput } from "./tickets";

export interface MergeFlags extends GlobalOptions {
  squash?: boolean;
  apply?: boolean;
  message?: string;
  here?: boolean;
  force?: boolean;
  allowHooks?: boolean;
  allowSettings?: boolean;
  all?: boolean;
  cache?: boolean;
}

export function handleDiff(options: GlobalOptions, ticket: string): Promise<void> {
  return withConnection(options, { working: false }, async (client) => {
    const bytes = Buffer.from(await client.call("patch", { ticket }), "base64");
    const patch = bytes.toString();
    const result = (await client.call("results", { ticket })).at(-1);
    if (options.json)
      return printJson({ ticket: result?.ticket, commit: result?.evidence.commit, files: result?.files, patch });
    // A pipe gets the exact bytes, so that `git apply` takes it.
    process.stdout.write(process.stdout.isTTY ? stripControlCharacters(patch) : bytes);
  });
}

export function handleMerge(options: MergeFlags, ticket: string): Promise<number> {
  const { message, here, force, allowHooks, allowSettings } = options;
  const how = options.apply ? "applied" : options.squash ? "squashed" : "merged";
  return runTicketAction(options, (connection, signal) =>
    landInCheckout(
      connection,
      { ticket, how, message, here, force, allowHooks, allowSettings },
      printLandingProgress,
      signal,
    ),
  );
}

export function printLandingProgress(progress: LandingProgress): void {
  if (progress.kind === "note") printToStderr(progress.text);
  else if (progress.kind === "waiting") printToStderr("Waiting for another landing in this checkout…");
  else printToStderr("The ticket or your checkout has changed. Bringing it up to date, and checking it again…");
}

export function handleCheck(options: GlobalOptions, ticket: string): Promise<number> {
  return runTicketAction(options, async (client, signal) =>
    waitUntilTicketIdle(client, (await client.call("update", { ticket })).id, signal),
  );
}

export function handleBack(options: GlobalOptions, ticket: string, number: string): Promise<number> {
  return runTicketAction(options, async (client, signal) => {
    const result = (await client.call("results", { ticket }))[Number(number) - 1];
    if (!result)
      throw new UserError(
        `There is no result "${toOneLine(number, 20)}". \`superagent results ${ticket}\` numbers them.`,
      );
    await client.call("goBack", { ticket, result: result.id });
    return waitUntilTicketIdle(client, ticket, signal);
  });
}

export function handleDiscard(options: GlobalOptions, ticket: string): Promise<number> {
  const signal = createInterruptSignal();
  return withConnection(options, { working: false }, async (connection) => {
    const dependents = await connection.call("dependents", { ticket });
    const closed = await unlessInterrupted(discardTicket(connection, ticket, printLandingProgress, signal), signal);
    if (!closed) return EXIT_CODES.interrupted;
    if (options.json) printJson(ticketToJson(closed));
    else print(describeTicketOutcome(closed));
    for (const { id } of dependents)
      printToStderr(
        `Ticket ${shortId(id)} builds on it. \`superagent check ${shortId(id)}\` checks that one without it.`,
      );
    return EXIT_CODES.success;
  });
}

export async function handleResults(client: ApiClient, ticket: string): Promise<CliOutput> {
  const rows = await client.call("results", { ticket });
  const texts = rows.map(({ summary = "", files, evidence }, index) =>
    [
      `${index + 1}. ${evidence.commit.slice(0, 8)}, ${formatCount(files.length, "file")}, ${describeEvidence(evidence)}. ${toOneLine(summary, 200)}`,
      ...evidence.checks.map(
        (run) => `   ${describeCheck(run)}${run.exitCode ? `\n${run.text.replace(/^/gm, "     ")}` : ""}`,
      ),
      ...describeRemarks(evidence).map((line) => `   ${line}`),
    ].join("\n"),
  );
  return {
    json: rows.map(({ at, summary, files, evidence }, index) => ({
      number: index + 1,
      at: toIsoTime(at),
      summary,
      files,
      evidence,
    })),
    text: texts.join("\n") || "There are none.",
  };
}

export async function handleConflicts(client: ApiClient): Promise<CliOutput> {
  const rows = await client.call("conflicts", {});
  const lines = rows.map(({ tickets, files, branch, problem }) => {
    const sides = [...tickets.map(({ id }) => shortId(id)), ...(branch ? [`the branch ${branch}`] : [])].join(" and ");
    return `${sides}${problem ? " may conflict" : ""}: ${files.join(", ")}${problem ? `. ${problem}` : ""}`;
  });
  return {
    json: rows.map(({ tickets, ...rest }) => ({ tickets: tickets.map(({ id }) => id), ...rest })),
    text: lines.join("\n") || "No open tickets conflict.",
  };
}

export async function handleDisk(client: ApiClient): Promise<CliOutput> {
  const use = await client.call("disk", {});
  const rows = use.tickets.map(({ id, status, bytes, title }) => [shortId(id), status, formatByteSize(bytes), title]);
  return {
    json: use,
    text: formatTable(
      ["ID", "STATUS", "SIZE", "TITLE"],
      [...rows, ["-", "-", formatByteSize(use.cache), "The package cache"]],
    ),
  };
}

export async function handleClean(
  client: ApiClient,
  ticket: string,
  { all, cache = false }: MergeFlags,
): Promise<CliOutput> {
  if (!ticket && !all && !cache)
    throw new UserError("Give a ticket's id, --all or --cache. `superagent disk` shows what would go.");
  const resting = all
    ? (await client.call("disk", {})).tickets.filter(({ status }) => !["queued", "running"].includes(status))
    : [];
  const tickets = [...resting.map(({ id }) => id), ...(ticket ? [(await client.call("ticket", { ticket })).id] : [])];
  await client.call("cleanUp", { tickets, cache });
  return {
    json: { tickets, cache },
    text: `Removed ${formatCount(tickets.length, "worktree")}${cache ? " and the package cache" : ""}. Open tickets keep their branches.`,
  };
}

/** Hosts if nobody does, since the checks and perhaps the Worker have to run. */
function runTicketAction(
  options: GlobalOptions,
  act: (connection: Connection, signal: AbortSignal) => Promise<Ticket>,
): Promise<number> {
  const signal = createInterruptSignal();
  return withConnection(options, { working: true }, async (connection) => {
    const ticket = await unlessInterrupted(act(connection, signal), signal);
    if (!ticket) return EXIT_CODES.interrupted;
    if (options.json) printJson(ticketToJson(ticket));
    else print(describeTicketOutcome(ticket));
    await hostWhileOthersWatch(connection, signal);
    if (isOpen(ticket)) return EXIT_CODES.waiting;
    return hasTicketFailed(ticket) ? EXIT_CODES.failed : EXIT_CODES.success;
  });
}

export function describeTicketOutcome({ id, status, reason, closure, evidence }: Ticket): string {
  const name = `Ticket ${shortId(id)}`;
  if (!closure)
    return `${name} is ${status}${status === "done" && evidence ? `, and ${describeEvidence(evidence)}` : ""}. ${reason ?? ""}`.trim();
  const { how, commit, branch } = closure;
  if (how === "applied") return `${name} is applied to your working tree, and closed.`;
  if (how === "discarded")
    return `${name} is discarded. For ${UNDO_PERIOD_DAYS} days, \`superagent undo ${shortId(id)}\` brings it back.`;
  return commit
    ? `${name} is ${how} into ${branch} as ${commit.slice(0, 8)}, and closed.`
    : `${name} is closed: ${branch} has its changes already.`;
}
