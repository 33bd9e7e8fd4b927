import type { TicketConflict } from "../../../domain/tickets/overview";
import type { Ticket } from "../../../domain/tickets/ticket";
import type { CommitRange } from "../../../domain/tickets/worktree";
import type { TicketResult } from "../../../domain/verification/evidence";
import { UserError } from "../../../lib/errors";
import { toOneLine } from "../../../lib/text";
import type { TicketBranches } from "../../../ports/worktree-host";
import type { View } from "../../../store/view";
import { toCommitRange } from "./ticket-files";

const MAX_TICKETS = 50;

/** The paths that conflict, for each pair of commits that git has been asked about. */
type ConflictCache = Map<string, Promise<string[]>>;

/** Finds the tickets whose latest results would conflict with each other or with their branch. */
export class ConflictDetector {
  private cache: ConflictCache = new Map();

  constructor(
    private readonly view: View,
    private readonly branches: TicketBranches,
  ) {}

  async findConflicts(): Promise<TicketConflict[]> {
    const { view } = this;
    const results = view.tickets.newestOpenWithChanges(MAX_TICKETS).flatMap(({ id }) => view.results.latest(id) ?? []);
    // Only the pairs that this search uses stay in the cache.
    const used: ConflictCache = new Map();
    const found = [...(await this.compareTickets(results, used)), ...(await this.compareBranches(results, used))];
    this.cache = used;
    return found.filter(({ files }) => files.length > 0);
  }

  private async compareTickets(results: TicketResult[], used: ConflictCache): Promise<TicketConflict[]> {
    const found: TicketConflict[] = [];
    for (const [index, newer] of results.entries()) {
      const paths = new Set(newer.files.map(({ path }) => path));
      for (const older of results.slice(index + 1)) {
        const shared = older.files.map(({ path }) => path).filter((path) => paths.has(path));
        if (shared.length === 0 || this.buildsOn(newer, older)) continue;
        const conflict = await this.compare(newer, toCommitRange(older), shared, used);
        found.push({ tickets: [this.describeTicket(older), this.describeTicket(newer)], ...conflict });
      }
    }
    return found;
  }

  private async compareBranches(results: TicketResult[], used: ConflictCache): Promise<TicketConflict[]> {
    const tips = new Map<string, string | undefined>();
    const found: TicketConflict[] = [];
    for (const result of results) {
      const { ticket, base, files } = result;
      const { after, device, publishing } = this.view.tickets.get(ticket);
      // The forge shows a pull request's conflicts. A ticket that builds on an open ticket lands only after that one.
      if (base.kind === "empty" || !base.branch || publishing || (after && !this.view.tickets.get(after).closure))
        continue;
      const { branch } = base;
      const key = `${device} ${branch}`;
      if (!tips.has(key)) tips.set(key, await this.branches.findBranchTip(ticket, branch).catch(() => undefined));
      const commit = tips.get(key);
      if (!commit || commit === base.head) continue;
      const paths = files.map(({ path }) => path);
      const conflict = await this.compare(result, { ticket, base, commit }, paths, used);
      found.push({ tickets: [this.describeTicket(result)], branch, ...conflict });
    }
    return found;
  }

  /** If git fails, all the `paths` that could conflict are reported with the problem, and nothing is cached. */
  private async compare(
    result: TicketResult,
    other: CommitRange,
    paths: string[],
    used: ConflictCache,
  ): Promise<Pick<TicketConflict, "files" | "problem">> {
    const pair = `${result.id} ${other.ticket} ${other.commit}`;
    const finding = this.cache.get(pair) ?? this.branches.findConflicts(toCommitRange(result), other);
    for (const cache of [this.cache, used]) cache.set(pair, finding);
    try {
      const conflicts = await finding;
      return { files: other.ticket === result.ticket ? conflicts : conflicts.filter((path) => paths.includes(path)) };
    } catch (error) {
      for (const cache of [this.cache, used]) cache.delete(pair);
      const problem = error instanceof UserError ? toOneLine(error.message, 300) : "Git could not read their commits.";
      return { files: paths, problem };
    }
  }

  private buildsOn({ ticket }: TicketResult, older: TicketResult): boolean {
    for (let id: string | null = ticket; id !== null; id = this.view.tickets.get(id).after)
      if (id === older.ticket) return true;
    return false;
  }

  private describeTicket({ ticket }: TicketResult): Pick<Ticket, "id" | "title"> {
    return { id: ticket, title: this.view.tickets.get(ticket).title };
  }
}
