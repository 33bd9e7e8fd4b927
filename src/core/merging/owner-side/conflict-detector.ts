import type { TicketConflict } from "../../../domain/tickets/overview";
import type { Ticket } from "../../../domain/tickets/ticket";
import type { CommitRange } from "../../../domain/tickets/worktree";
import type { TicketResult } from "../../../domain/verification/evidence";
import { UserError } from "../../../lib/errors";
import { createMutex } from "../../../lib/mutex";
import { toOneLine } from "../../../lib/text";
import type { TicketBranches } from "../../../ports/worktree-host";
import type { View } from "../../../store/view";
import { PathIndex } from "./path-index";
import { toCommitRange } from "./ticket-files";

const MAX_TICKETS = 500;
/** A ticket is compared with at most this many earlier ones, so that the work grows no faster than the tickets. */
const MAX_COMPARISONS = 20;

/** Keeps git's answers for as long as each search still asks for them. A failure is not kept. */
class AnswerCache<Answer> {
  private earlier = new Map<string, Promise<Answer>>();
  private current = new Map<string, Promise<Answer>>();

  async get(key: string, ask: () => Promise<Answer>): Promise<Answer> {
    const answer = this.current.get(key) ?? this.earlier.get(key) ?? ask();
    this.current.set(key, answer);
    return answer.catch((error: unknown) => {
      this.current.delete(key);
      throw error;
    });
  }

  startSearch(): void {
    [this.earlier, this.current] = [this.current, new Map<string, Promise<Answer>>()];
  }
}

/** Finds the tickets whose latest results would conflict with each other or with their branch. */
export class ConflictDetector {
  private readonly conflicts = new AnswerCache<string[]>();
  private readonly branchChanges = new AnswerCache<PathIndex<string>>();
  private readonly withLock = createMutex();

  constructor(
    private readonly view: View,
    private readonly branches: TicketBranches,
  ) {}

  findConflicts(): Promise<TicketConflict[]> {
    return this.withLock(async () => {
      const { tickets, results } = this.view;
      const open = tickets.newestOpenWithChanges(MAX_TICKETS);
      const latestById = results.latestOfEach(open.map(({ id }) => id));
      const latest = open.flatMap(({ id }) => latestById.get(id) ?? []);
      this.conflicts.startSearch();
      this.branchChanges.startSearch();
      const found = [...(await this.compareTickets(latest)), ...(await this.compareBranches(open, latestById))];
      return found.filter(({ files }) => files.length > 0);
    });
  }

  private async compareTickets(newestFirst: TicketResult[]): Promise<TicketConflict[]> {
    const index = new PathIndex<number>(MAX_COMPARISONS);
    const oldestFirst = [...newestFirst].reverse();
    const found: TicketConflict[] = [];
    for (const [position, newer] of oldestFirst.entries()) {
      const sharing = [...index.findSharing(newer.files)].sort(([a], [b]) => a - b).slice(-MAX_COMPARISONS);
      index.add(position, newer.files);
      for (const [olderPosition, paths] of sharing) {
        const older = oldestFirst[olderPosition];
        if (!older || this.buildsOn(newer, older)) continue;
        const conflict = await this.compare(newer, toCommitRange(older), paths);
        found.push({ tickets: [this.describeTicket(older), this.describeTicket(newer)], ...conflict });
      }
    }
    return found.reverse();
  }

  private async compareBranches(open: Ticket[], results: Map<string, TicketResult>): Promise<TicketConflict[]> {
    const tips = new Map<string, string | undefined>();
    const found: TicketConflict[] = [];
    for (const { id: ticket, after, device, publishing } of open) {
      const result = results.get(ticket);
      if (!result) continue;
      const { base, files } = result;
      // The forge shows a pull request's conflicts. A ticket that builds on an open ticket lands only after that one.
      if (base.kind === "empty" || !base.branch || publishing || (after && !this.view.tickets.get(after).closure))
        continue;
      const { branch } = base;
      const key = `${device} ${branch}`;
      if (!tips.has(key)) tips.set(key, await this.branches.findBranchTip(ticket, branch).catch(() => undefined));
      const commit = tips.get(key);
      if (!commit || commit === base.head) continue;
      const range = { ticket, base, commit };
      const indexChanges = async (): Promise<PathIndex<string>> =>
        new PathIndex<string>().add(commit, await this.branches.listChanges(range));
      const paths = await this.branchChanges.get(`${base.commit} ${commit}`, indexChanges).then(
        (changes) => changes.findSharing(files).get(commit),
        () => files.map(({ path }) => path),
      );
      if (paths)
        found.push({ tickets: [this.describeTicket(result)], branch, ...(await this.compare(result, range, paths)) });
    }
    return found;
  }

  /** If git fails, all the `paths` that could conflict are reported with the problem. */
  private async compare(
    result: TicketResult,
    other: CommitRange,
    paths: string[],
  ): Promise<Pick<TicketConflict, "files" | "problem">> {
    const pair = `${result.id} ${other.ticket} ${other.commit}`;
    try {
      return { files: await this.conflicts.get(pair, () => this.branches.findConflicts(toCommitRange(result), other)) };
    } catch (error) {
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
