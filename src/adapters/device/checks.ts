import { lstat } from "node:fs/promises";
import { join, posix } from "node:path";
import type { CheckCall, Command, CommitCall, ReproduceCall } from "../../domain/device";
import { NOT_RUN } from "../../domain/evidence";
import type { DeviceEntry, EntryOf } from "../../domain/session";
import { bothEnds } from "../../domain/text";
import type { Ending } from "./commands";
import { splitNul } from "./git";
import type { DeviceSettings } from "./settings";
import type { TicketTree } from "./ticket-tree";

const KEPT_OUTPUT = 6000;
/** Where a command's programs come from, which is no place for a test. */
const INSTALLED = /^(\.\/)?(node_modules|\.?venv|vendor)\//;
const OUTSIDE = /^(~|\$\{?(HOME|TMPDIR)\}?|\/tmp)\//;

/** Runs a command with no other process of the ticket beside it, and none left after it. */
export type RunAlone = (command: Command) => Promise<Ending | EntryOf<"asked">>;

/** No job may be running. */
export async function commit(
  tree: TicketTree,
  { message, since = tree.start, reproducedOn }: CommitCall,
  verify: DeviceSettings["verify"],
): Promise<DeviceEntry> {
  const { objects, start } = tree;
  const commit = await tree.commit(message);
  const files = await objects.changes(start, commit);
  const commands = new Set<string>();
  for (const [glob, command] of Object.entries(verify)) {
    if (glob === "**" || (await objects.changes(start, commit, glob)).length > 0) commands.add(command);
  }
  const sinceReproduction = reproducedOn ? await objects.changes(reproducedOn, commit).catch(() => null) : null;
  return { kind: "committed", commit, files, changed: commit !== since, verify: [...commands], sinceReproduction };
}

export async function check(tree: TicketTree, call: CheckCall, runAlone: RunAlone): Promise<DeviceEntry> {
  const { role, command, at } = call;
  if ((await tree.save()) !== call.commit) return { kind: "abandoned", because: "files" };
  // What a check writes is no part of the result, and must not help the next one pass.
  await tree.mark(call.commit, role === "setUp" ? null : await tree.untracked());
  try {
    if (at) await tree.restore(at === "base" ? tree.start : at);
    const ending = await runAlone(call);
    if ("kind" in ending) return ending;
    return {
      kind: "checked",
      role,
      command,
      exitCode: ending.exitCode,
      text: bothEnds(ending.text, KEPT_OUTPUT, "[…]"),
    };
  } finally {
    await tree.recover();
  }
}

/** No job may be running. */
export async function reproduce(tree: TicketTree, request: ReproduceCall, runAlone: RunAlone): Promise<DeviceEntry> {
  const { call, command } = request;
  const snapshot = await tree.snapshot();
  const unseen = await unseenFile(tree, snapshot, command);
  if (unseen) {
    const text = `Not run. Git does not see ${unseen}, so nothing could show that it stays the same. Use files that it does not ignore.`;
    return { kind: "result", call, outcome: "refused", text };
  }
  const ending = await runAlone(request);
  if ("kind" in ending) return ending;
  const { exitCode } = ending;
  const text = (verdict: string): string => `${ending.text}\n[Exit code ${exitCode}. ${verdict}]`.trimStart();
  if (exitCode === 0 || NOT_RUN.includes(exitCode))
    return {
      kind: "result",
      call,
      outcome: "error",
      text: text(`It ${exitCode ? "did not run" : "passes"}, so it reproduces nothing.`),
    };
  const files = (await tree.objects.changes(tree.start, snapshot)).map(({ path }) => path);
  const verdict = `Recorded as failing.${files.length > 0 ? ` Leave ${files.join(", ")} unchanged.` : ""}`;
  return { kind: "result", call, outcome: "ok", text: text(verdict), reproduction: { command, tree: snapshot, files } };
}

/** A file that the command names, and that is not in the snapshot. */
async function unseenFile(tree: TicketTree, snapshot: string, command: string): Promise<string | undefined> {
  const words = command.split(/[\s"'=;&|()<>]+/).filter((word) => word && !INSTALLED.test(word));
  const seen = new Set(splitNul(await tree.objects.git(["ls-tree", "-r", "-z", "--name-only", snapshot])));
  for (const word of words) {
    const isFile = (await lstat(join(tree.path, word)).catch(() => undefined))?.isFile();
    if (OUTSIDE.test(word) || (isFile && !seen.has(posix.normalize(word)))) return word;
  }
  return undefined;
}
