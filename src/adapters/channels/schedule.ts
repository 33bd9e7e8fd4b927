import { createHash } from "node:crypto";
import { Cron } from "croner";
import type { ChannelCursor } from "../../domain/messages/channel";
import type { Channel } from "../../ports/channel";
import type { Clock } from "../../ports/clock";
import type { ChannelSettings } from "./settings";

/** Each line is a place of its own. Of the times that were missed while nothing ran, it makes up for one. */
export function createScheduleChannel(schedule: NonNullable<ChannelSettings["schedule"]>, clock: Clock): Channel {
  const lines = schedule.map(({ cron, request }) => ({
    cron: new Cron(cron),
    request,
    place: `schedule:${createHash("sha256").update(`${cron}\n${request}`).digest("hex").slice(0, 8)}`,
  }));
  return {
    testConnection: () =>
      Promise.resolve({
        source: "schedule",
        account: schedule.map(({ cron }) => cron).join(", "),
        places: lines.map(({ place }) => place),
        now: clock.now(),
      }),
    async catchUp(cursor, inbox): Promise<ChannelCursor> {
      const next: ChannelCursor = {};
      for (const { cron, request, place } of lines) {
        const last = Math.max(Number(cursor[place] ?? 0), inbox.getWatchStart(place));
        const [due = Infinity, at] = [cron.nextRun(new Date(last))?.getTime(), clock.now()];
        next[place] = String(due <= at ? at : last);
        if (due > at) continue;
        const sender = { sender: "schedule", trust: "owner", addressed: true } as const;
        await inbox.receive({
          key: `${place} ${due}`,
          place,
          thread: place,
          at,
          text: request,
          ...sender,
          directive: { action: "accept" },
        });
      }
      return next;
    },
  };
}
