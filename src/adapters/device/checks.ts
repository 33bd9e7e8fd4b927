import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { CheckCall, Command, CommitCall, ReproduceCall } from "../../domain/device";
import type { Entry, EntryOf } from "../../domain/session";
import { bothEnds } from "../../domain/text";
import type { Ending } from "./commands";
import type { DeviceSettings } from "./settings";
import type { TicketTree } from "./ticket-tree";

const KEPT_OUTPUT = 6000;
/** What a shell exits with when it cannot run a program. */
const NOT_RUN = [126, 127];

/** Runs a command with no other process of the ticket beside it, and none left after it. */
export type RunAlone = (command: Command) => Promise<Ending | EntryOf<"asked">>;

/** No job may be running. */
export async function commit(
  tree: TicketTree,
  { message, since = tree.start, reproducedOn }: CommitCall,
  verify: DeviceSettings["verify"],
): Promise<Entry> {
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

export async function check(tree: TicketTree, call: CheckCall, runAlone: RunAlone): Promise<Entry> {
  const { role, command, at } = call;
  await tree.restore(tree.ref);
  const before = await tree.untracked();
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
    // What a check writes is no part of the result, and must not help the next one pass.
    await tree.restore(tree.ref);
    const left = role === "setUp" ? [] : (await tree.untracked()).filter((path) => !before.includes(path));
    for (const path of left) await rm(join(tree.path, path), { recursive: true, force: true });
  }
}

/** No job may be running. */
export async function reproduce(tree: TicketTree, request: ReproduceCall, runAlone: RunAlone): Promise<Entry> {
  const { call, command } = request;
  const snapshot = await tree.snapshot();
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
