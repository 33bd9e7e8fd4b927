import { atRest } from "../api/follow";
import type { Client } from "../api/table";
import { describeCheck, describeEvidence, describeRemarks, printable } from "../api/transcript";
import { byteSize } from "../domain/amounts";
import { Refusal } from "../domain/refusal";
import { count, oneLine } from "../domain/text";
import { isOpen, shortId, type Ticket } from "../domain/ticket";
import { KEEP_DAYS } from "../domain/undo";
import type { Connection } from "../host/connection";
import { discard as discardTicket, land, type Progress } from "../host/land";
import { type CommonOptions, interruption, EXIT, print, printJson, remark, unlessInterrupted } from "../host/terminal";
import { withConnection } from "./context";
import type { Shown } from "./lists";
import { table } from "./output";
import { hasFailed, leaveHosting } from "./run";
import { ticketJson, time } from "./shapes";

export interface LandingOptions extends CommonOptions {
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

export function diff(options: CommonOptions, ticket: string): Promise<void> {
  return withConnection(options, { working: false }, async (client) => {
    const bytes = Buffer.from(await client.call("patch", { ticket }), "base64");
    const patch = bytes.toString();
    const result = (await client.call("results", { ticket })).at(-1);
    if (options.json)
      return printJson({ ticket: result?.ticket, commit: result?.evidence.commit, files: result?.files, patch });
    // A pipe gets the exact bytes, so that `git apply` takes it.
    process.stdout.write(process.stdout.isTTY ? printable(patch) : bytes);
  });
}

export function merge(options: LandingOptions, ticket: string): Promise<number> {
  const { message, here, force, allowHooks, allowSettings } = options;
  const how = options.apply ? "applied" : options.squash ? "squashed" : "merged";
  return working(options, (connection, signal) =>
    land(connection, { ticket, how, message, here, force, allowHooks, allowSettings }, showProgress, signal),
  );
}

export function showProgress(progress: Progress): void {
  if (progress.kind === "note") remark(progress.text);
  else if (progress.kind === "waiting") remark("Waiting for another landing in this checkout…");
  else remark("The ticket or your checkout has changed. Bringing it up to date, and checking it again…");
}

export function check(options: CommonOptions, ticket: string): Promise<number> {
  return working(options, async (client, signal) =>
    atRest(client, (await client.call("update", { ticket })).id, signal),
  );
}

export function goBack(options: CommonOptions, ticket: string, number: string): Promise<number> {
  return working(options, async (client, signal) => {
    const result = (await client.call("results", { ticket }))[Number(number) - 1];
    if (!result)
      throw new Refusal(`There is no result "${oneLine(number, 20)}". \`superagent results ${ticket}\` numbers them.`);
    await client.call("goBack", { ticket, result: result.id });
    return atRest(client, ticket, signal);
  });
}

export function discard(options: CommonOptions, ticket: string): Promise<number> {
  const signal = interruption();
  return withConnection(options, { working: false }, async (connection) => {
    const dependents = await connection.call("dependents", { ticket });
    const closed = await unlessInterrupted(discardTicket(connection, ticket, showProgress, signal), signal);
    if (!closed) return EXIT.interrupted;
    if (options.json) printJson(ticketJson(closed));
    else print(describeEnd(closed));
    for (const { id } of dependents)
      remark(`Ticket ${shortId(id)} builds on it. \`superagent check ${shortId(id)}\` checks that one without it.`);
    return EXIT.success;
  });
}

export async function results(client: Client, ticket: string): Promise<Shown> {
  const rows = await client.call("results", { ticket });
  const texts = rows.map(({ summary = "", files, evidence }, index) =>
    [
      `${index + 1}. ${evidence.commit.slice(0, 8)}, ${count(files.length, "file")}, ${describeEvidence(evidence)}. ${oneLine(summary, 200)}`,
      ...evidence.checks.map(
        (run) => `   ${describeCheck(run)}${run.exitCode ? `\n${run.text.replace(/^/gm, "     ")}` : ""}`,
      ),
      ...describeRemarks(evidence).map((line) => `   ${line}`),
    ].join("\n"),
  );
  return {
    json: rows.map(({ at, summary, files, evidence }, index) => ({
      number: index + 1,
      at: time(at),
      summary,
      files,
      evidence,
    })),
    text: texts.join("\n") || "There are none.",
  };
}

export async function conflicts(client: Client): Promise<Shown> {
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

export async function disk(client: Client): Promise<Shown> {
  const use = await client.call("disk", {});
  const rows = use.tickets.map(({ id, status, bytes, title }) => [shortId(id), status, byteSize(bytes), title]);
  return {
    json: use,
    text: table(["ID", "STATUS", "SIZE", "TITLE"], [...rows, ["-", "-", byteSize(use.cache), "The package cache"]]),
  };
}

export async function clean(client: Client, ticket: string, { all, cache = false }: LandingOptions): Promise<Shown> {
  if (!ticket && !all && !cache)
    throw new Refusal("Give a ticket's id, --all or --cache. `superagent disk` shows what would go.");
  const resting = all
    ? (await client.call("disk", {})).tickets.filter(({ status }) => !["queued", "running"].includes(status))
    : [];
  const tickets = [...resting.map(({ id }) => id), ...(ticket ? [(await client.call("ticket", { ticket })).id] : [])];
  await client.call("cleanUp", { tickets, cache });
  return {
    json: { tickets, cache },
    text: `Removed ${count(tickets.length, "worktree")}${cache ? " and the package cache" : ""}. Open tickets keep their branches.`,
  };
}

/** Hosts if nobody does, since the checks and perhaps the Worker have to run. */
function working(
  options: CommonOptions,
  act: (connection: Connection, signal: AbortSignal) => Promise<Ticket>,
): Promise<number> {
  const signal = interruption();
  return withConnection(options, { working: true }, async (connection) => {
    const ticket = await unlessInterrupted(act(connection, signal), signal);
    if (!ticket) return EXIT.interrupted;
    if (options.json) printJson(ticketJson(ticket));
    else print(describeEnd(ticket));
    await leaveHosting(connection, signal);
    if (isOpen(ticket)) return EXIT.waiting;
    return hasFailed(ticket) ? EXIT.failed : EXIT.success;
  });
}

export function describeEnd({ id, status, reason, closure, evidence }: Ticket): string {
  const name = `Ticket ${shortId(id)}`;
  if (!closure)
    return `${name} is ${status}${status === "done" && evidence ? `, and ${describeEvidence(evidence)}` : ""}. ${reason ?? ""}`.trim();
  const { how, commit, branch } = closure;
  if (how === "applied") return `${name} is applied to your working tree, and closed.`;
  if (how === "discarded")
    return `${name} is discarded. For ${KEEP_DAYS} days, \`superagent undo ${shortId(id)}\` brings it back.`;
  return commit
    ? `${name} is ${how} into ${branch} as ${commit.slice(0, 8)}, and closed.`
    : `${name} is closed: ${branch} has its changes already.`;
}
