import type { ApiClient } from "../../api/methods";
import { isLocalChannel } from "../../domain/messages/trigger";
import { describeWaitingNeeds } from "../text/background";
import { type AnnouncedNeed, summariseNeeds } from "../text/need-summary";
import type { Translate } from "../text/translate";

/** After a notification, further needs wait this long, and then share the next one. */
const QUIET_MS = 60_000;

interface AnnouncerDeps {
  client: ApiClient;
  repository: string;
  /** Older needs were shown in the window. */
  since: number;
  t: Translate;
  /** Shows a desktop notification, and returns whether that worked. */
  notify: (text: string) => Promise<boolean>;
}

/** Tells a person who has no window open of each new item of their inbox, once. */
export class NeedAnnouncer {
  /** A need's id can be used again, so each is noted with the time at which it arose. */
  private readonly announced = new Set<string>();
  private quietUntil = 0;

  constructor(private readonly deps: AnnouncerDeps) {}

  /** Returns whether there was anything new. With no ticket running, no further need is worth waiting for. */
  async announce(areTicketsRunning: boolean): Promise<boolean> {
    const { client, repository, t, notify } = this.deps;
    if (areTicketsRunning && Date.now() < this.quietUntil) return false;
    const needs = await this.takeNewNeeds();
    if (needs.length === 0) return false;
    this.quietUntil = Date.now() + QUIET_MS;
    if (await notify(summariseNeeds(needs, t))) return true;
    // A chat's service keeps what it is sent, where no erasure reaches it, so it gets only the count.
    await client.call("notifyDirectly", { text: describeWaitingNeeds(repository, needs.length, t) });
    return true;
  }

  private async takeNewNeeds(): Promise<AnnouncedNeed[]> {
    const { client, since } = this.deps;
    const { items, rows } = await client.call("inbox", {});
    const needs = items
      .flatMap((item, index) => (rows[index] ? { ...rows[index], ...item } : []))
      .filter(({ id, at }) => at >= since && !this.announced.has(`${id} ${at}`));
    for (const { id, at } of needs) this.announced.add(`${id} ${at}`);
    const areTold = await Promise.all(needs.map((need) => this.isToldInItsChannel(need)));
    return needs.filter((_need, index) => !areTold[index]);
  }

  /** A question or a result goes to the thread in which it was asked for. That the merge queue gave it back does not. */
  private async isToldInItsChannel({ kind, ticket, at }: AnnouncedNeed): Promise<boolean> {
    const { client } = this.deps;
    if (ticket === undefined || (kind !== "answer" && kind !== "review")) return false;
    const { exits } = await client.call("mergeQueue", {});
    if (exits.some((exit) => exit.ticket === ticket && exit.at === at)) return false;
    const { askers } = await client.call("ticket", { ticket });
    return askers.length > 0 && askers.every(({ channel }) => channel !== "schedule" && !isLocalChannel({ channel }));
  }
}
