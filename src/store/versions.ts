import { createHash } from "node:crypto";
import type { Arrival } from "../domain/channel";
import { ERASED } from "../domain/erasure";
import type { RemoteChannel, Trigger } from "../domain/trigger";
import type { View } from "./view";

const EDIT = / edit (\d+)$/;

export function digestOf(written: string): string {
  return createHash("sha256").update(written.replaceAll("\r", "").trim()).digest("hex").slice(0, 16);
}

/**
 * The key under which to store a message or its edit, or undefined if it is no news. Bots rewrite their comments all
 * the time, and an edit of an erased message would bring its words back, so neither counts.
 */
export function keyIfNew(
  view: View,
  channel: RemoteChannel,
  { key, written, editedAt = 0 }: Pick<Arrival, "key" | "written" | "editedAt">,
): string | undefined {
  if (!view.findTriggerId(channel, key)) return key;
  const last = written === undefined ? undefined : versionsOf(view, { channel, key }).at(-1);
  if (!last?.digest || last.digest === ERASED || last.sender?.bot) return undefined;
  if (last.digest === digestOf(written ?? "") || editedAt < (last.editedAt ?? 0)) return undefined;
  const next = `${key} edit ${Number(EDIT.exec(last.key)?.[1] ?? 0) + 1}`;
  return view.findTriggerId(channel, next) ? undefined : next;
}

/** The triggers of a message and of its edits, oldest first. The key may be that of any of them. */
export function versionsOf(view: View, { channel, key }: Pick<Trigger, "channel" | "key">): Trigger[] {
  const first = key.replace(EDIT, "");
  return view.triggers.withKeyOrItsEdits(first).filter((trigger) => trigger.channel === channel);
}
