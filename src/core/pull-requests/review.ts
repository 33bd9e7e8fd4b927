import { choosePhrases } from "../../domain/replies/phrases";
import { formatFinding } from "../../domain/replies/result-markdown";
import { findLineInPatch } from "../../domain/review/patch-lines";
import type { ReviewFinding } from "../../domain/review/review";
import { listWorstFirst } from "../../domain/review/summary";
import { maskSecrets } from "../../lib/redaction";
import type { ForgeFinding, PullRequestState } from "../../ports/forge";
import { toCommitRange } from "../merging/owner-side/ticket-files";
import { recordPublishing, type SyncStep } from "./deps";

/** Posts the findings that remain in a result, on the pull request whose head has that result. */
export async function postFindings(step: SyncStep, pull: PullRequestState): Promise<void> {
  const { journal, forge, ticket, result, branches } = step;
  const { pushed, commented } = ticket.publishing ?? {};
  const findings = listWorstFirst(result.review);
  if (findings.length === 0 || pushed !== result.id || commented === result.id) return;
  // A result that was only checked again keeps its review, which must not be posted again.
  const results = journal.view.results.ofTicket(ticket.id);
  const { id } = results.find(({ review }) => JSON.stringify(review) === JSON.stringify(result.review)) ?? result;

  const patch = (await branches.readPatch(toCommitRange(result))).toString();
  const secrets = [...step.secrets(), ...(await step.readSecrets())];
  const phrases = choosePhrases(ticket.request);
  const toForgeFinding = (finding: ReviewFinding): ForgeFinding => {
    const { path, line, text } = finding;
    // Secrets are masked before the text is shortened, which could cut one in two.
    const masked = { ...finding, path: maskSecrets(path, secrets), text: maskSecrets(text, secrets) };
    const inPatch = line === undefined ? undefined : findLineInPatch(patch, path, line);
    const oldPath = result.files.find((file) => file.path === path)?.renamedFrom ?? path;
    return { text: formatFinding(masked, phrases), position: inPatch && { ...inPatch, path, oldPath } };
  };
  const review = { install: journal.view.install, id, heading: phrases.findingsHeading };
  if (await forge.postReview(pull, { ...review, findings: findings.map(toForgeFinding) }))
    await recordPublishing(journal, ticket, { commented: result.id });
}
