import type { Attempt } from "../../domain/landing";
import { messageOf, Refusal } from "../../domain/refusal";
import { shortId } from "../../domain/ticket";
import type { MergingParts } from "./parts";
import { names, pathsOf } from "./refusals";

/**
 * Takes an attempt's changes out of the checkout, and returns what the person must be told. Files that have been
 * changed since are left alone, unless the attempt has `justWritten` them. Only its own lines are then taken out, or,
 * where those were changed too, the file is saved for undo and put back.
 */
export async function rollBack(parts: MergingParts, attempt: Attempt, justWritten: boolean): Promise<string[]> {
  return takeOut(parts, attempt, justWritten).catch((error: unknown) => {
    throw new Refusal(
      `Ticket ${shortId(attempt.ticket)} was not finished with, and some of its changes may still be in your checkout. \`superagent undo\` takes them out. ${messageOf(error)}`,
      { cause: error },
    );
  });
}

async function takeOut({ owner, checkout }: MergingParts, attempt: Attempt, justWritten: boolean): Promise<string[]> {
  const { commits } = checkout;
  const { ticket, from, to, commit = to } = attempt;
  const differing = async (one: string, other: string): Promise<Set<string>> =>
    new Set(pathsOf(await commits.changes(one, other)));
  const { head } = await checkout.state();
  const own = [...(await differing(from, to))];

  if (attempt.movesBranch) {
    const [staged, notOurs] = [await checkout.stagedAgainst(head), await checkout.stagedAgainst(commit)];
    const committed = await differing(from, commit);
    await checkout.stage(
      head,
      staged.filter((path) => committed.has(path) && !notOurs.includes(path)),
    );
  }

  const current = await checkout.readFiles(to);
  const [changed, edited] = [await differing(from, current), await differing(to, current)];
  // The person may have committed or staged some of the files, or be on a branch that has others.
  const theirs = new Set([
    ...(await differing(attempt.head, head)),
    ...(attempt.movesBranch ? await checkout.stagedAgainst(head) : []),
  ]);
  const present = own.filter((path) => changed.has(path));
  const mendable = justWritten ? present.filter((path) => edited.has(path) && !theirs.has(path)) : [];
  const mended = await commits.merge(to, from, mendable.length > 0 ? current : to);
  const overwritten = mendable.filter((path) => mended.conflicts.includes(path));
  const restored = present.filter((path) => (!edited.has(path) && !theirs.has(path)) || overwritten.includes(path));

  const partly = await commits.withFiles(current, mended.tree, mendable, new Map());
  const target = await commits.withFiles(partly, from, restored, new Map());
  const remarks: string[] = [];
  if (overwritten.length > 0) {
    // Undoing this change puts back the overwritten files, and no others.
    const before = await commits.withFiles(target, current, overwritten, new Map());
    const saved = await commits.commit(before, [head], `What was written while ticket ${shortId(ticket)} was landing`);
    const after = await commits.commit(target, [saved], `Ticket ${shortId(ticket)} is taken back`);
    await checkout.keep(ticket, after);
    await owner.recordRollback(ticket, { checkout: checkout.name, from: saved, to: after });
    remarks.push(
      `What was written to ${names(overwritten)} meanwhile is in the commit ${saved}, and \`superagent undo\` brings it back.`,
    );
  }
  if (target !== current) await checkout.writeFiles(current, target);
  const left = present.filter((path) => !restored.includes(path) && !mendable.includes(path));
  if (left.length > 0)
    remarks.push(`${names(left)} changed meanwhile and stays as it is, perhaps with some of the ticket's changes.`);
  return remarks;
}
