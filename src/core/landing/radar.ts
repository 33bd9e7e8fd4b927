import type { Branches } from "../../domain/device";
import type { Result } from "../../domain/evidence";
import type { Conflict } from "../../domain/overview";
import type { Ticket } from "../../domain/ticket";
import type { View } from "../../store/view";
import { spanOf } from "./commands";

const MAX_TICKETS = 50;

/** Finds the tickets whose latest results would conflict. Git is asked once for each pair that shares a file. */
export class Radar {
  private known = new Map<string, Promise<string[]>>();

  constructor(
    private readonly view: View,
    private readonly branches: Branches,
  ) {}

  async conflicts(): Promise<Conflict[]> {
    const { view } = this;
    const results = view.tickets
      .where(
        "status IN ('queued', 'running', 'waiting', 'done', 'failed', 'stopped') AND body ->> 'changedFiles' > 0 ORDER BY seq DESC LIMIT ?",
        MAX_TICKETS,
      )
      .flatMap(({ id }) => view.lastResult(id) ?? []);
    const asked = new Map<string, Promise<string[]>>();
    const found: Conflict[] = [];
    for (const [index, newer] of results.entries()) {
      const paths = new Set(newer.files.map(({ path }) => path));
      for (const older of results.slice(index + 1)) {
        const shared = older.files.map(({ path }) => path).filter((path) => paths.has(path));
        if (shared.length === 0 || this.buildsOn(newer, older)) continue;
        const pair = `${newer.id} ${older.id}`;
        // A branch that a person has deleted conflicts with nothing.
        const answer = this.known.get(pair) ?? this.branches.conflicts(spanOf(newer), spanOf(older)).catch(() => []);
        for (const map of [this.known, asked]) map.set(pair, answer);
        const files = (await answer).filter((path) => shared.includes(path));
        if (files.length > 0) found.push({ tickets: [this.named(older), this.named(newer)], files });
      }
    }
    this.known = asked;
    return found;
  }

  private buildsOn({ ticket }: Result, older: Result): boolean {
    for (let id: string | null = ticket; id !== null; id = this.view.tickets.get(id).after)
      if (id === older.ticket) return true;
    return false;
  }

  private named({ ticket }: Result): Pick<Ticket, "id" | "title"> {
    return { id: ticket, title: this.view.tickets.get(ticket).title };
  }
}
