import type { Trigger } from "../domain/trigger";
import type { View } from "./view";

const EDIT = / edit \d+$/;

/** The key of a message's nth edit. */
export function editKey(key: string, number: number): string {
  return `${key} edit ${number}`;
}

/** The triggers of a message and of its edits, oldest first. The key may be that of any of them. */
export function versionsOf(view: View, { channel, key }: Pick<Trigger, "channel" | "key">): Trigger[] {
  const first = key.replace(EDIT, "");
  return view.triggers
    .where("(key = ? OR (key > ? AND key < ?)) ORDER BY +seq", first, `${first} edit `, `${first} edit ~`)
    .filter((trigger) => trigger.channel === channel);
}
