import { createHash } from "node:crypto";
import { ERASED } from "../domain/knowledge/erasure";
import type { IncomingMessage } from "../domain/messages/channel";
import type { RemoteChannel, Trigger } from "../domain/messages/trigger";
import type { View } from "./view";

const EDIT_KEY_SUFFIX = / edit (\d+)$/;

export function digestMessageText(written: string): string {
  return createHash("sha256").update(written.replaceAll("\r", "").trim()).digest("hex").slice(0, 16);
}

/**
 * Returns the key under which to store a message or its edit, or undefined if there is nothing new. Two kinds of edit
 * are skipped: a bot's, as bots rewrite their comments all the time, and one that would bring erased words back.
 */
export function triggerKeyIfNew(
  view: View,
  channel: RemoteChannel,
  { key, written, editedAt = 0 }: Pick<IncomingMessage, "key" | "written" | "editedAt">,
): string | undefined {
  if (!view.findTriggerId(channel, key)) return key;
  const last = written === undefined ? undefined : listMessageVersions(view, { channel, key }).at(-1);
  if (!last?.digest || last.digest === ERASED || last.sender?.bot) return undefined;
  if (last.digest === digestMessageText(written ?? "") || editedAt < (last.editedAt ?? 0)) return undefined;
  const next = `${key} edit ${Number(EDIT_KEY_SUFFIX.exec(last.key)?.[1] ?? 0) + 1}`;
  return view.findTriggerId(channel, next) ? undefined : next;
}

/** Lists the triggers of a message and of its edits, oldest first. The key may be that of any version. */
export function listMessageVersions(view: View, { channel, key }: Pick<Trigger, "channel" | "key">): Trigger[] {
  const originalKey = key.replace(EDIT_KEY_SUFFIX, "");
  return view.triggers.withKeyOrItsEdits(originalKey).filter((trigger) => trigger.channel === channel);
}
