// The inbox's list as the person goes through it. Items keep their places, and only the person changes which one shows.
import type { InboxRow } from "../transport/queries";

export interface Entry {
  row: InboxRow;
  /**
   * - `settled`: the person has acted on it, and the store may not show that yet.
   * - `gone`: it no longer waits. `returning`: the person's action is being undone.
   */
  state: "open" | "settled" | "gone" | "returning";
  /** It has changed while it was on screen, and the person has not acknowledged that. */
  hasChanged?: boolean;
  /** Why the person's last action on it failed. */
  problem?: string;
}

export interface InboxState {
  entries: Entry[];
  /** The id of the item on screen. With none, the person has reached the end. */
  current?: string;
}

export type InboxEvent =
  | { type: "loaded"; rows: InboxRow[] }
  | { type: "stepped"; by: 1 | -1 }
  | { type: "shown" | "settled" | "postponed" | "acknowledged"; id: string }
  | { type: "undoing"; row: InboxRow }
  | { type: "failed"; id: string; problem: string };

/** Covers all that a yes to an item is a yes to. */
export function getVersion({ id, at, text, needs, evidence }: InboxRow): string {
  return JSON.stringify([id, at, text, needs.map((need) => need.id), evidence?.commit, evidence?.label]);
}

/** Starts at the item `first` if it is listed, and otherwise at the top. */
export function createInboxState(rows: InboxRow[], first: string | undefined): InboxState {
  return {
    entries: rows.map((row) => ({ row, state: "open" })),
    current: (rows.find(({ id }) => id === first) ?? rows[0])?.id,
  };
}

export function reduceInbox(state: InboxState, event: InboxEvent): InboxState {
  const { entries, current } = state;
  const update = (id: string, change: (entry: Entry) => Entry): Entry[] =>
    entries.map((entry) => (entry.row.id === id ? change(entry) : entry));
  switch (event.type) {
    case "loaded":
      return mergeRows(state, event.rows);
    case "stepped":
      return show(state, findNeighbour(state, event.by, isOpen) ?? entries.find(isOpen)?.row.id);
    case "shown":
      return entries.some(({ row }) => row.id === event.id) ? show(state, event.id) : state;
    case "acknowledged":
      return { current, entries: update(event.id, (entry) => ({ ...entry, hasChanged: false })) };
    case "settled":
    case "postponed": {
      const settled = update(event.id, ({ row, state }) => ({ row, state: state === "gone" ? state : "settled" }));
      const isMoved = ({ row }: Entry): number => Number(event.type === "postponed" && row.id === event.id);
      const next = current === event.id ? findNeighbour(state, 1, isDue) : current;
      return { current: next, entries: settled.sort((a, b) => isMoved(a) - isMoved(b)) };
    }
    case "undoing": {
      const returning: Entry = { row: event.row, state: "returning" };
      const isListed = entries.some(({ row }) => row.id === event.row.id);
      const all = isListed ? update(event.row.id, () => returning) : [...entries, returning];
      return show({ current, entries: all }, event.row.id);
    }
    case "failed": {
      const revert = ({ state }: Entry): Entry["state"] =>
        state === "settled" ? "open" : state === "returning" ? "gone" : state;
      const reverted = update(event.id, (entry) => ({ ...entry, state: revert(entry), problem: event.problem }));
      return { current: current ?? event.id, entries: reverted };
    }
  }
}

export function isOpen({ state }: Entry): boolean {
  return state === "open";
}

function isDue(entry: Entry): boolean {
  return isOpen(entry) && !entry.row.postponed;
}

/** An item that the person moves to is read afresh, so it carries no warning that it has changed. */
function show({ entries, current }: InboxState, id: string | undefined): InboxState {
  return { current: id, entries: id === current ? entries : entries.map((entry) => ({ ...entry, hasChanged: false })) };
}

/** Finds the nearest other entry that is wanted, going round at the ends. */
function findNeighbour(
  { entries, current }: InboxState,
  by: 1 | -1,
  isWanted: (entry: Entry) => boolean,
): string | undefined {
  const index = entries.findIndex(({ row }) => row.id === current);
  const others = [...entries.slice(index + 1), ...entries.slice(0, Math.max(0, index))];
  return (by === 1 ? others.find(isWanted) : others.findLast(isWanted))?.row.id;
}

/** New items go to the end. If the person has reached the end, a new item starts a new count. */
function mergeRows({ entries, current }: InboxState, rows: InboxRow[]): InboxState {
  const unlisted = new Map(rows.map((row) => [row.id, row]));
  const merged = entries.map((entry) => {
    const row = unlisted.get(entry.row.id);
    unlisted.delete(entry.row.id);
    return mergeRow(entry, row, entry.row.id === current);
  });
  for (const row of unlisted.values()) merged.push({ row, state: "open" });
  const due = current === undefined && merged.find(isDue);
  return due
    ? { current: due.row.id, entries: merged.filter(({ state }) => state !== "gone") }
    : { current, entries: merged };
}

function mergeRow(entry: Entry, row: InboxRow | undefined, isOnScreen: boolean): Entry {
  if (!row) return entry.state === "returning" ? entry : { ...entry, state: "gone" };
  if (getVersion(row) !== getVersion(entry.row)) {
    const isExpected = entry.state === "returning" && row.evidence?.commit === entry.row.evidence?.commit;
    return { row, state: "open", hasChanged: isOnScreen && !isExpected };
  }
  return entry.state === "settled" && row.postponed === entry.row.postponed ? entry : { ...entry, row, state: "open" };
}
