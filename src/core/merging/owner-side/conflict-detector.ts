import type { TicketConflict } from "../../../domain/tickets/overview";
import type { Ticket } from "../../../domain/tickets/ticket";
import type { CommitRange } from "../../../domain/tickets/worktree";
import type { TicketResult } from "../../../domain/verification/evidence";
import { getErrorMessage, UserError } from "../../../lib/errors";
import { toOneLine } from "../../../lib/text";
import type { TicketBranches } from "../../../ports/worktree-host";
import type { View } from "../../../store/view";
import { toCommitRange } from "./ticket-files";

const MAX_TICKETS = 50;

type ConflictCache = Map<string, Promise<string[]>>;

/** Finds the tickets whose latest results would conflict with each other or with their branch. Git is asked once for each pair. */
export class ConflictDetector {
  private known: ConflictCache = new Map();

  constructor(
    private readonly view: View,
    private readonly branches: TicketBranches,
  ) {}

  async findConflicts(): Promise<TicketConflict[]> {
    const { view } = this;
    const results = view.tickets.newestOpenWithChanges(MAX_TICKETS).flatMap(({ id }) => view.results.latest(id) ?? []);
    const asked: ConflictCache = new Map();
    const found = [...(await this.withEachOther(results, asked)), ...(await this.withBranches(results, asked))];
    this.known = asked;
    return found.filter(({ files }) => files.length > 0);
  }

  private async withEachOther(results: TicketResult[], asked: ConflictCache): Promise<TicketConflict[]> {
    const found: TicketConflict[] = [];
    for (const [index, newer] of results.entries()) {
      const paths = new Set(newer.files.map(({ path }) => path));
      for (const older of results.slice(index + 1)) {
        const shared = older.files.map(({ path }) => path).filter((path) => paths.has(path));
        if (shared.length === 0 || this.buildsOn(newer, older)) continue;
        const answer = await this.compare(newer, toCommitRange(older), shared, asked);
        found.push({ tickets: [this.named(older), this.named(newer)], ...answer });
      }
    }
    return found;
  }

  private async withBranches(results: TicketResult[], asked: ConflictCache): Promise<TicketConflict[]> {
    const tips = new Map<string, Promise<string | undefined>>();
    const found: TicketConflict[] = [];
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
          this.branches.findBranchTip(ticket, branch).catch(() => undefined),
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
    result: TicketResult,
    other: CommitRange,
    paths: string[],
    asked: ConflictCache,
  ): Promise<Pick<TicketConflict, "files" | "problem">> {
    const pair = `${result.id} ${other.ticket} ${other.commit}`;
    const answer = this.known.get(pair) ?? this.branches.findConflicts(toCommitRange(result), other);
    for (const answers of [this.known, asked]) answers.set(pair, answer);
    try {
      const conflicts = await answer;
      return { files: other.ticket === result.ticket ? conflicts : conflicts.filter((path) => paths.includes(path)) };
    } catch (error) {
      for (const answers of [this.known, asked]) answers.delete(pair);
      const problem =
        error instanceof UserError ? toOneLine(getErrorMessage(error), 300) : "Git could not read their commits.";
      return { files: paths, problem };
    }
  }

  private buildsOn({ ticket }: TicketResult, older: TicketResult): boolean {
    for (let id: string | null = ticket; id !== null; id = this.view.tickets.get(id).after)
      if (id === older.ticket) return true;
    return false;
  }

  private named({ ticket }: TicketResult): Pick<Ticket, "id" | "title"> {
    return { id: ticket, title: this.view.tickets.get(ticket).title };
  }
}
