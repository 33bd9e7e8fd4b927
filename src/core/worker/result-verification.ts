import type { VerifyCall } from "../../domain/sessions/device-call";
import type { EntryOf, ToolEffect } from "../../domain/sessions/entry";
import type { FinishedWork } from "../../domain/sessions/proposal";
import type { RebaseRequest } from "../../domain/tickets/rebase-request";
import {
  CANNOT_RUN_EXIT_CODES,
  createUncheckedEvidence,
  type FullEvidence,
  type Reproduction,
  withLeftOutChanges,
} from "../../domain/verification/evidence";

/** How often in a row failing work goes back to the model. */
const MAX_RETURNS = 2;

/** What the model has offered for its work. Each stays until it is replaced, so that none can be dropped quietly. */
interface WorkerClaims {
  summary?: string;
  check?: string;
  reproduction?: Reproduction;
  /** The files that a merge left markers in, until they are seen to be gone. */
  conflicts?: string[];
}

/** The part of a Worker's state that leads from `finish`, through the commit and the checks, to a result. */
export class ResultVerification {
  /** The model has finished, and its work is yet to be committed. */
  finishing = false;
  /** Of the last result. */
  lastCommit: string | undefined;
  claims: WorkerClaims = {};
  /** The commit that is being verified, and the set-up faults that a person has waived for it. */
  verifying: { committed: EntryOf<"committed">; waived: string[] } | undefined;
  /** Runs of checks from before this time do not count. */
  notBefore = 0;
  /** One whose files are not in the worktree yet. */
  errand: RebaseRequest | undefined;
  lastErrand = 0;

  private words: Pick<FinishedWork, "summary" | "details"> = {};
  private readonly earlier = new Map<string, WorkerClaims>();
  /** The Worker's checks that have failed. No other can replace one until a person has spoken. */
  private owed: string[] = [];
  private returns = 0;
  private failed = false;
  /** The last result's evidence no longer stands, even if no file changes. */
  private stale = true;
  /** The changes that the last commit could not hold. */
  private leftOut = "";
  /** An errand, and not the model, has made the changes. */
  private automatic = false;

  get summary(): string | undefined {
    return this.words.summary;
  }

  finish({ summary, details, check }: Extract<ToolEffect, { kind: "finish" }>): void {
    this.finishing = true;
    this.automatic = false;
    if (summary || details) this.words = { summary, details };
    if (check) this.claim({ check });
  }

  claim(claims: WorkerClaims): void {
    this.claims = { ...this.claims, ...claims };
    this.stale = true;
  }

  personSpoke(at: number): void {
    // They may have mended something on the machine that made the checks fail.
    if (this.failed) this.notBefore = at;
    this.returns = 0;
    this.owed = [];
  }

  abandon(because: EntryOf<"abandoned">["because"]): void {
    this.verifying = undefined;
    this.finishing = because === "files";
    this.stale = true;
  }

  begin(errand: RebaseRequest): void {
    this.errand = errand;
    this.lastErrand = errand.id;
    this.finishing = false;
    this.verifying = undefined;
    this.words = {};
    this.stale = true;
    // A person who goes back wants those very files, whether or not they pass.
    this.returns = errand.backTo ? MAX_RETURNS : 0;
    if (!errand.backTo) return;
    this.claims = this.earlier.get(errand.backTo) ?? {};
    this.owed = [];
  }

  restacked(conflicts: string[]): void {
    this.errand = undefined;
    // An update may have been stopped before the last one's markers were gone.
    this.claim({ conflicts: [...new Set([...(this.claims.conflicts ?? []), ...conflicts])] });
    this.finishing = this.automatic = conflicts.length === 0;
  }

  /** Returns the result, unless there are checks to run first. */
  committed(committed: EntryOf<"committed">): FinishedWork | undefined {
    this.finishing = false;
    const leftOut = committed.leftOut?.names.join() ?? "";
    this.stale ||= leftOut !== this.leftOut;
    this.leftOut = leftOut;
    if (!committed.changed && !this.stale) return this.deliver(committed, undefined);
    const { own, reproduction, conflicts } = this.toVerify();
    const hasChecks = committed.verify.length + own.length + conflicts.length > 0 || reproduction !== undefined;
    if (committed.files.length === 0 || !hasChecks)
      return this.deliver(committed, withLeftOutChanges(createUncheckedEvidence(committed.commit), committed.leftOut));
    this.verifying = { committed, waived: [] };
    return undefined;
  }

  toVerify(): Pick<VerifyCall, "own" | "reproduction" | "conflicts" | "mayReturn"> {
    const { check, reproduction, conflicts = [] } = this.claims;
    const own = [...new Set([...this.owed, ...(check ? [check] : [])])];
    return { own, reproduction, conflicts, mayReturn: this.returns < MAX_RETURNS };
  }

  /** Returns the result, unless the work goes back to the model. */
  judged({ evidence, complaint }: EntryOf<"judged">): FinishedWork | undefined {
    const committed = this.verifying?.committed;
    this.failed = evidence.label === "failing";
    this.verifying = undefined;
    // One that the shell could not even run was a slip, and says nothing of the work.
    this.owed = evidence.checks.flatMap(({ role, command, exitCode }) =>
      role === "check" && exitCode && !CANNOT_RUN_EXIT_CODES.includes(exitCode) ? command : [],
    );
    if (committed && complaint === undefined) return this.deliver(committed, evidence);
    this.returns++;
    this.stale = true;
    return undefined;
  }

  private deliver({ commit, files, changed }: EntryOf<"committed">, evidence: FullEvidence | undefined): FinishedWork {
    const { words, automatic } = this;
    if (evidence) {
      const marked = evidence.checks.some(({ role, exitCode }) => role === "markers" && exitCode !== 0);
      const { summary, conflicts } = this.claims;
      this.claims = { ...this.claims, summary: words.summary ?? summary, conflicts: marked ? conflicts : [] };
      this.earlier.set(commit, this.claims);
    }
    this.words = {};
    this.lastCommit = commit;
    this.stale = false;
    return {
      ...words,
      files,
      changed: changed && !automatic,
      result: evidence && { summary: this.claims.summary, evidence },
    };
  }
}
