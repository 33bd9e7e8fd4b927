import { getCause, type InboxItem } from "../../domain/tickets/inbox";
import { holdsUpAllWork, type Need, needId } from "../../domain/tickets/need";
import { isUntrusted } from "../../domain/tickets/ticket";
import { UserError } from "../../lib/errors";
import type { Transaction } from "../../store/journal";
import type { OpenNeed } from "../../store/queries/needs";
import type { View } from "../../store/view";

/** The needs of one cause, oldest first. */
type NeedGroup = [OpenNeed, ...OpenNeed[]];

/** An item with its needs in full. */
export type RankedItem = Omit<InboxItem, "needs"> & { needs: NeedGroup };

/** Lists first what holds up the most tickets, and among equals the oldest. What the person has postponed comes last. */
export function listInboxItems(view: View, person: string): RankedItem[] {
  const followers = view.tickets.openFollowers();
  const ranked = groupByCause(view, view.needs.concerning(person)).map((needs) => {
    const postponements = needs.map(({ postponedBy }) => postponedBy?.[person] ?? 0);
    const postponedAt = postponements.includes(0) ? 0 : Math.max(...postponements);
    const [{ id, at }] = needs;
    const item = { id, at, needs, holdsUp: countHeldUp(view, needs, followers), postponed: postponedAt > 0 };
    return { item, postponedAt, isFirst: Number(holdsUpAllWork(item)) };
  });
  return ranked
    .sort((a, b) => a.postponedAt - b.postponedAt || b.isFirst - a.isFirst || b.item.holdsUp - a.item.holdsUp)
    .map(({ item }) => item);
}

/** Reads only the kinds of need that can share a cause, since every client asks for this after every change. */
export function countInboxItems(view: View, person: string): number {
  const needs = [...view.needs.ofKindFor(person, "approval"), ...view.needs.ofKindFor(person, "failure")];
  return view.needs.countFor(person) - needs.length + groupByCause(view, needs).length;
}

/** Returns the needs among `others` that are still open. Refuses any that asks for something other than the need `id`. */
export function requireSameCause(view: View, id: string, others: string[]): string[] {
  const needs = [...new Set([id, ...others])].flatMap((need) => view.needs.find(need) ?? []);
  if (groupByCause(view, needs).length > 1)
    throw new UserError("These do not all wait for the same thing, so none was answered. Answer each by itself.");
  return needs.map((need) => need.id).filter((need) => need !== id);
}

/** Puts the item that has this need behind the person's other items, or takes that back. */
export function postponeItem({ view, emit }: Transaction, person: string, id: string, postponed: boolean): void {
  const item = listInboxItems(view, person).find(({ needs }) => needs.some((need) => need.id === id));
  if (!item) throw new UserError("This no longer waits for you.");
  for (const need of item.needs) emit({ type: "need.postponed", need: need.id, by: person, postponed });
}

function groupByCause(view: View, needs: OpenNeed[]): NeedGroup[] {
  const groups = new Map<string, NeedGroup>();
  for (const need of needs) {
    // The same command is another matter in a worktree that holds a stranger's code.
    const standsAlone = need.permission && need.ticket && isUntrusted(view.tickets.get(need.ticket));
    const cause = standsAlone ? need.id : getCause(need);
    const group = groups.get(cause);
    if (group) group.push(need);
    else groups.set(cause, [need]);
  }
  return [...groups.values()];
}

/** A result holds up only the tickets that build on it. A held message counts as the ticket that it may become. */
function countHeldUp(view: View, needs: NeedGroup, followers: Map<string, string[]>): number {
  const [first] = needs;
  if (holdsUpAllWork(first)) return view.tickets.countActive();
  if (first.trigger) return 1;
  const held = new Set(needs.flatMap((need) => listOwnTickets(view, need)));
  // A set's iteration includes what is added meanwhile, so this follows whole chains of tickets.
  for (const ticket of held) for (const follower of followers.get(ticket) ?? []) held.add(follower);
  return held.size - Number(first.kind === "review");
}

function listOwnTickets(view: View, { id, ticket }: Need): string[] {
  if (id !== needId.setUp) return ticket ? [ticket] : [];
  return view.tickets.withStatus("waiting").flatMap((waiting) => (waiting.setUpDecision ? waiting.id : []));
}
