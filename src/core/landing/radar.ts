import type { Branches, Span } from "../../domain/device";
import type { Result } from "../../domain/evidence";
import type { Conflict } from "../../domain/overview";
import { messageOf, Refusal } from "../../domain/refusal";
import { oneLine } from "../../domain/text";
import type { Ticket } from "../../domain/ticket";
import type { View } from "../../store/view";
import { spanOf } from "./commands";

const MAX_TICKETS = 50;

type Answers = Map<string, Promise<string[]>>;

/** Finds the tickets whose latest results would conflict with each other or with their branch. Git is asked once for each pair. */
export class Radar {
  private known: Answers = new Map();

  constructor(
    private readonly view: View,
    private readonly branches: Branches,
  ) {}

  async conflicts(): Promise<Conflict[]> {
    const { view } = this;
    const results = view.tickets.newestOpenWithChanges(MAX_TICKETS).flatMap(({ id }) => view.results.latest(id) ?? []);
    const asked: Answers = new Map();
    const found = [...(await this.withEachOther(results, asked)), ...(await this.withBranches(results, asked))];
    this.known = asked;
    return found.filter(({ files }) => files.length > 0);
  }

  private async withEachOther(results: Result[], asked: Answers): Promise<Conflict[]> {
    const found: Conflict[] = [];
    for (const [index, newer] of results.entries()) {
      const paths = new Set(newer.files.map(({ path }) => path));
      for (const older of results.slice(index + 1)) {
        const shared = older.files.map(({ path }) => path).filter((path) => paths.has(path));
        if (shared.length === 0 || this.buildsOn(newer, older)) continue;
        const answer = await this.compare(newer, spanOf(older), shared, asked);
        found.push({ tickets: [this.named(older), this.named(newer)], ...answer });
      }
    }
    return found;
  }

  private async withBranches(results: Result[], asked: Answers): Promise<Conflict[]> {
    const tips = new Map<string, Promise<string | undefined>>();
    const found: Conflict[] = [];
    for (const result of results) {
      const { ticket, base, files } = result;
      const { after, device, publishing } = this.view.tickets.get(ticket);
      // The forge shows a pull request's conflicts, and a ticket that rests on an open one lands only after that.
      if (base.kind === "empty" || !base.branch || publishing || (after && !this.view.tickets.get(after).closure))
        continue;
      const { branch } = base;
      const key = `${device} ${branch}`;
      if (!tips.has(key))
        tips.set(
          key,
          this.branches.tip(ticket, branch).catch(() => undefined),
        );
      const commit = await tips.get(key);
      if (!commit || commit === base.head) continue;
      const paths = files.map(({ path }) => path);
      const answer = await this.compare(result, { ticket, base, commit }, paths, asked);
      found.push({ tickets: [this.named(result)], branch, ...answer });
    }
    return found;
  }

  /** A failure is reported with all the `paths` that could conflict, and is not remembered. */
  private async compare(
    result: Result,
    other: Span,
    paths: string[],
    asked: Answers,
  ): Promise<Pick<Conflict, "files" | "problem">> {
    const pair = `${result.id} ${other.ticket} ${other.commit}`;
    const answer = this.known.get(pair) ?? this.branches.conflicts(spanOf(result), other);
    for (const answers of [this.known, asked]) answers.set(pair, answer);
    try {
      const conflicts = await answer;
      return { files: other.ticket === result.ticket ? conflicts : conflicts.filter((path) => paths.includes(path)) };
    } catch (error) {
      for (const answers of [this.known, asked]) answers.delete(pair);
      const problem = error instanceof Refusal ? oneLine(messageOf(error), 300) : "Git could not read their commits.";
      return { files: paths, problem };
    }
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
