import { isSiteFile, listPageClaims, type PageRequest } from "../../domain/browser/page-request";
import type { Review } from "../../domain/review/review";
import type { VerifyCall } from "../../domain/sessions/device-call";
import type { EntryOf, ToolEffect } from "../../domain/sessions/entry";
import type { FinishedWork } from "../../domain/sessions/proposal";
import type { RebaseRequest } from "../../domain/tickets/rebase-request";
import {
  CANNOT_RUN_EXIT_CODES,
  createUncheckedEvidence,
  type FullEvidence,
  hasConflictMarkers,
  type Reproduction,
  toNameList,
  withLeftOutChanges,
} from "../../domain/verification/evidence";
import { isTestFile } from "../../domain/verification/file-kinds";
import type { ReviewSubject } from "../review/ticket-reviews";

/** Failing work goes back to the model at most this many times in a row. */
const MAX_RETURNS = 2;

/** The model's claims about its work. Each stays until it is replaced, so that the model cannot quietly drop one. */
interface WorkerClaims {
  summary?: string;
  check?: string;
  reproduction?: Reproduction;
  pages?: PageRequest[];
  /** A merge left conflict markers in these files. They stay listed until a check finds no markers. */
  conflicts?: string[];
}

/** This part of a Worker's state leads from `finish` or a rebase, through the commit, checks and review, to a result. */
export class ResultVerification {
  /** The work is finished, and has not been committed yet. */
  needsCommit = false;
  /** This commit's checks are running. A person has chosen to go on in spite of the `waivedFaults` of the set-up. */
  current: { committed: EntryOf<"committed">; waivedFaults: string[] } | undefined;
  /** These changes have been checked, and wait for their review. */
  reviewSubject: (ReviewSubject & { committed: EntryOf<"committed">; evidence: FullEvidence }) | undefined;
  resultText: Pick<FinishedWork, "summary" | "details"> = {};
  lastResultCommit: string | undefined;
  /** Saved runs of checks from before this time must not be reused. */
  checksNotBefore = 0;
  pendingRebase: RebaseRequest | undefined;
  lastRebaseId = 0;

  private claims: WorkerClaims = {};
  private readonly claimsByCommit = new Map<string, WorkerClaims>();
  /** The model cannot replace one of its own checks that has failed, until a person writes. */
  private failedOwnChecks: string[] = [];
  /** These addresses and expectations were in pages that failed, since a person last wrote. */
  private failedSteps: string[] = [];
  private wasAskedForPages = false;
  private returnCount = 0;
  private wasFailing = false;
  /** The last result's evidence no longer holds, even if no file changes. */
  private isEvidenceStale = true;
  /** Names the changes inside submodules that the last commit could not hold. */
  private lastLeftOutPaths = "";
  /** A rebase made the changes and the model did not, so the result does not count as `changed`. */
  private isChangedByRebase = false;

  finish({ summary, details, check, pages }: Extract<ToolEffect, { kind: "finish" }>): void {
    this.needsCommit = true;
    this.isChangedByRebase = false;
    if (summary || details) this.resultText = { summary, details };
    if (check) this.addClaims({ check });
    if (pages) this.addClaims({ pages });
  }

  /** The Worker has changed the site and has said nothing of its pages. It is asked only once in a ticket. */
  get lacksPages(): boolean {
    const { committed } = this.current ?? this.reviewSubject ?? {};
    if (!committed?.changed || this.isChangedByRebase || this.wasAskedForPages || this.claims.pages) return false;
    return committed.files.some(({ path }) => isSiteFile(path) && !isTestFile(path));
  }

  askForPages(): void {
    this.wasAskedForPages = true;
    this.abandon("news");
  }

  addClaims(claims: WorkerClaims): void {
    this.claims = { ...this.claims, ...claims };
    this.isEvidenceStale = true;
  }

  addPersonMessage(at: number): void {
    // The person may have fixed whatever on the machine made the checks fail.
    if (this.wasFailing) this.checksNotBefore = at;
    this.returnCount = 0;
    this.failedOwnChecks = [];
    this.failedSteps = [];
  }

  abandon(because: EntryOf<"abandoned">["because"]): void {
    this.current = this.reviewSubject = undefined;
    this.needsCommit = because === "files";
    this.isEvidenceStale = true;
  }

  startRebase(rebase: RebaseRequest): void {
    this.current = this.reviewSubject = undefined;
    this.needsCommit = false;
    this.isEvidenceStale = true;
    this.pendingRebase = rebase;
    this.lastRebaseId = rebase.id;
    this.resultText = {};
    // A person who goes back wants exactly those files, so a failure is not returned to the model.
    this.returnCount = rebase.backTo ? MAX_RETURNS : 0;
    if (!rebase.backTo) return;
    this.claims = this.claimsByCommit.get(rebase.backTo) ?? {};
    this.failedOwnChecks = [];
    this.failedSteps = [];
  }

  endRebase(conflicts: string[]): void {
    const isKnownToFail = this.pendingRebase?.rejection?.failure !== undefined;
    this.pendingRebase = undefined;
    // An earlier rebase may have been stopped before its conflict markers were gone.
    this.addClaims({ conflicts: [...new Set([...(this.claims.conflicts ?? []), ...conflicts])] });
    this.needsCommit = this.isChangedByRebase = conflicts.length === 0 && !isKnownToFail;
  }

  /** Returns the finished work, or undefined if checks or a review must come first. */
  addCommit(committed: EntryOf<"committed">): FinishedWork | undefined {
    this.needsCommit = false;
    const leftOut = committed.leftOut?.names.join() ?? "";
    this.isEvidenceStale ||= leftOut !== this.lastLeftOutPaths;
    this.lastLeftOutPaths = leftOut;
    if (!committed.changed && !this.isEvidenceStale) return this.deliver(committed, undefined);
    const { own, reproduction, conflicts, pages = [] } = this.getChecks();
    const hasChecks =
      committed.verify.length + own.length + conflicts.length + pages.length > 0 || reproduction !== undefined;
    if (committed.files.length === 0 || !hasChecks)
      return this.offerForReview(
        committed,
        withLeftOutChanges(createUncheckedEvidence(committed.commit), committed.leftOut),
      );
    this.current = { committed, waivedFaults: [] };
    return undefined;
  }

  getChecks(): Pick<VerifyCall, "own" | "reproduction" | "pages" | "conflicts" | "mayReturn"> {
    const { check, reproduction, pages, conflicts = [] } = this.claims;
    const own = [...new Set([...this.failedOwnChecks, ...(check ? [check] : [])])];
    return { own, reproduction, pages, conflicts, mayReturn: this.returnCount < MAX_RETURNS };
  }

  /** Returns the finished work, or undefined if the work goes back to the model or on to its review. */
  addVerdict({ evidence, complaint }: EntryOf<"judged">): FinishedWork | undefined {
    const committed = this.current?.committed;
    this.wasFailing = evidence.label === "failing";
    this.current = undefined;
    // A check that the shell could not even run was mistyped, and says nothing about the work.
    this.failedOwnChecks = evidence.checks.flatMap(({ role, command, exitCode }) =>
      role === "check" && exitCode && !CANNOT_RUN_EXIT_CODES.includes(exitCode) ? command : [],
    );
    const hasFailed = (_page: PageRequest, index: number): boolean =>
      evidence.pages?.[index]?.problems.some(({ side }) => side === "after") ?? false;
    const isFailure = complaint !== undefined || this.wasFailing;
    if (isFailure) this.failedSteps.push(...(this.claims.pages ?? []).filter(hasFailed).flatMap(listPageClaims));
    if (committed && complaint === undefined) return this.offerForReview(committed, evidence);
    this.returnCount++;
    this.isEvidenceStale = true;
    return undefined;
  }

  /** Returns the finished work, or undefined if the work goes back to the model. */
  addReview({ review, complaint }: EntryOf<"reviewed">): FinishedWork | undefined {
    const subject = this.reviewSubject;
    this.reviewSubject = undefined;
    if (subject && complaint === undefined) return this.deliver(subject.committed, subject.evidence, review);
    this.returnCount = 0;
    this.isEvidenceStale = true;
    return undefined;
  }

  /** A commit with no patch id is delivered at once, so that a session of an earlier release means what it did. */
  private offerForReview(committed: EntryOf<"committed">, checked: FullEvidence): FinishedWork | undefined {
    const { patchId } = committed;
    const kept = this.claims.pages?.flatMap(listPageClaims) ?? [];
    const droppedSteps = toNameList(this.failedSteps.filter((failed) => !kept.includes(failed)));
    const evidence = droppedSteps ? { ...checked, droppedSteps } : checked;
    if (patchId === undefined) return this.deliver(committed, evidence);
    this.reviewSubject = { committed, evidence, patchId, isRebased: this.isChangedByRebase };
    return undefined;
  }

  private deliver(committed: EntryOf<"committed">, evidence: FullEvidence | undefined, review?: Review): FinishedWork {
    const { commit, files, changed, patchId } = committed;
    const { resultText } = this;
    const summary = resultText.summary ?? this.claims.summary;
    if (evidence) {
      const hasMarkers = hasConflictMarkers(evidence);
      this.claims = { ...this.claims, summary, conflicts: hasMarkers ? this.claims.conflicts : [] };
      this.claimsByCommit.set(commit, this.claims);
    }
    this.resultText = {};
    this.lastResultCommit = commit;
    this.isEvidenceStale = false;
    const result = evidence && { summary, patchId, evidence, ...(review && { review }) };
    return { ...resultText, files, changed: changed && !this.isChangedByRebase, result };
  }
}
