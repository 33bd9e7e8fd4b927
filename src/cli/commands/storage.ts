import { resolve } from "node:path";
import type { MethodInput } from "../../api/methods";
import { exportStore } from "../../client/export";
import { shortId } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import { formatByteSize } from "../../lib/format";
import { formatCount } from "../../lib/text";
import type { CliApiHandler } from "../command";
import { formatListItem, formatTable } from "../output";

export const handleDisk: CliApiHandler = async ({ client }) => {
  const usage = await client.call("disk", {});
  const rows = usage.tickets.map(({ id, status, bytes, title }) => [shortId(id), status, formatByteSize(bytes), title]);
  rows.push(["-", "-", formatByteSize(usage.cache), "The package cache"]);
  return { json: usage, text: formatTable(["ID", "STATUS", "SIZE", "TITLE"], rows) };
};

export const handleClean: CliApiHandler<{ all?: boolean; cache?: boolean }> = async ({ client, flags }, ticket) => {
  const { all, cache = false } = flags;
  if (!ticket && !all && !cache)
    throw new UserError("Give a ticket's id, --all or --cache. `superagent disk` shows what uses the space.");
  const candidates = all ? (await client.call("disk", {})).tickets : [];
  const tickets = candidates.filter(({ status }) => status !== "queued" && status !== "running").map(({ id }) => id);
  if (ticket) tickets.push((await client.call("ticket", { ticket })).id);
  await client.call("cleanUp", { tickets, cache });
  const removed = `${formatCount(tickets.length, "worktree")}${cache ? " and the package cache" : ""}`;
  return { json: { tickets, cache }, text: `Removed ${removed}. Open tickets keep their branches.` };
};

export const handleExport: CliApiHandler = async ({ client }, path) => {
  if (path.trim() === "") throw new UserError("Name a new folder for the export.");
  const folder = resolve(path);
  const { tickets, triggers } = await exportStore(client, folder);
  const text = `Exported ${formatCount(tickets, "ticket")} and ${formatCount(triggers, "trigger")} to ${folder}.`;
  return { json: { folder, tickets, triggers }, text };
};

export const handleErase: CliApiHandler<{ thread?: string; yes?: boolean }> = async ({ client, flags }, id) => {
  const subject = parseErasureSubject(id, flags.thread);
  const { titles, texts, heirs, offline, ...plan } = await client.call("erasure", subject);
  const list = formatListItem([
    plan.thread !== undefined && `the thread ${plan.thread}`,
    plan.triggers.length > 0 && `${formatCount(plan.triggers.length, "message")}, with any replies and attachments`,
    ...plan.tickets.map((id, row) => `ticket ${shortId(id)}, with its session, worktree and branch: ${titles[row]}`),
    ...texts.map((text) => `the note: ${text}`),
    plan.notes.length > texts.length && formatCount(plan.notes.length - texts.length, "forgotten note"),
    ...plan.drafts.map((id) => `the draft ${id}`),
    ...offline.map((device) => `the files on ${device}, which is offline, only when it next connects`),
    ...heirs.map((id) => `but not ticket ${shortId(id)}, which builds on this work and keeps what it took over`),
  ]);
  if (flags.yes) return { json: await client.call("erase", subject), text: `Erased:\n  ${list}` };
  throw new UserError(`This would permanently erase:\n  ${list}\nNothing has been changed. Add --yes to erase.`);
};

/** A trigger's id, such as T3, stands for that trigger's thread. */
function parseErasureSubject(id: string, thread: string | undefined): MethodInput<"erase"> {
  if (Boolean(id) === (thread !== undefined))
    throw new UserError("Give either --thread, or the id of a ticket, a trigger or a note.");
  if (thread !== undefined || /^T\d+$/i.test(id)) return { thread: thread ?? id };
  return /^N\d+$/i.test(id) ? { note: id } : { ticket: id };
}
