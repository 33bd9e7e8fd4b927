import { createHash } from "node:crypto";
import { Cron } from "croner";
import type { ChannelCursor } from "../../domain/messages/channel";
import type { Channel } from "../../ports/channel";
import type { Clock } from "../../ports/clock";
import type { ChannelSettings } from "./settings";

const SCHEDULED = { sender: "schedule", trust: "owner", addressed: true, directive: { action: "accept" } } as const;

/** Each entry is a place of its own. An entry that was due several times while nothing ran fires only once. */
export function createScheduleChannel(schedule: NonNullable<ChannelSettings["schedule"]>, clock: Clock): Channel {
  const entries = schedule.map(({ cron, request }) => ({
    cron: new Cron(cron),
    request,
    place: `schedule:${createHash("sha256").update(`${cron}\n${request}`).digest("hex").slice(0, 8)}`,
  }));
  const account = schedule.map(({ cron }) => cron).join(", ");
  const places = entries.map(({ place }) => place);
  return {
    testConnection: () => Promise.resolve({ source: "schedule", account, places, now: clock.now() }),
    async catchUp(cursor, inbox): Promise<ChannelCursor> {
      const next: ChannelCursor = {};
      for (const { cron, request, place } of entries) {
        const lastRunAt = Math.max(Number(cursor[place] ?? 0), inbox.getWatchStart(place));
        const dueAt = cron.nextRun(new Date(lastRunAt))?.getTime() ?? Infinity;
        const now = clock.now();
        next[place] = String(dueAt <= now ? now : lastRunAt);
        if (dueAt > now) continue;
        await inbox.receive({ ...SCHEDULED, key: `${place} ${dueAt}`, place, thread: place, at: now, text: request });
      }
      return next;
    },
  };
}
