import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { removeFolder } from "../adapters/disk/remove-folder";
import { readFilePage } from "../adapters/executor/file-tools";
import { searchWorktree } from "../adapters/executor/search";
import { GitObjects } from "../adapters/git/objects";
import { runGit } from "../adapters/git/run-git";
import { describeChange } from "../adapters/project/describe-change";
import { buildReviewerOpening } from "../core/review/brief";
import { chooseReviewerStep, type ReviewerDeps } from "../core/review/reviewer";
import { LOCAL_USER } from "../domain/messages/trigger";
import type { ReviewCase } from "../domain/review/case";
import type { Review } from "../domain/review/review";
import type { ReviewerCall } from "../domain/sessions/device-call";
import type { SessionEntry } from "../domain/sessions/entry";
import { addSpend, NO_SPEND, type Spend } from "../domain/sessions/spend";
import { createUncheckedEvidence } from "../domain/verification/evidence";
import { getErrorMessage } from "../lib/errors";

/** Runs the real Reviewer, with its real tools, on a scratch repository that holds the case. */
export async function reviewCase(
  { request, rules, files, changes, summary }: Omit<ReviewCase, "id" | "flaw">,
  deps: ReviewerDeps,
  signal: AbortSignal,
): Promise<{ review: Review; spend: Spend }> {
  const folder = await mkdtemp(join(tmpdir(), "superagent-eval-"));
  try {
    await runGit(folder, ["init"]);
    const base = await commitFiles(folder, { ...files, ...(rules && { "AGENTS.md": rules }) });
    const session = buildReviewerOpening({
      evidence: { ...createUncheckedEvidence(await commitFiles(folder, changes)), label: "verified" },
      conversation: [
        { kind: "message", evaluation: 0, trigger: "", from: LOCAL_USER, text: request, scope: "", returnable: false },
      ],
      notes: [],
      summary,
    });
    for (;;) {
      const last = session.at(-1);
      if (last?.kind === "reviewed" && last.review) {
        const spends = session.flatMap((entry) => (entry.kind === "completion" ? entry.spend : []));
        return { review: last.review, spend: spends.reduce(addSpend, last.call?.spend ?? NO_SPEND) };
      }
      const step = await chooseReviewerStep(session, deps, signal);
      if (step.kind === "record") session.push(...step.entries);
      else for (const call of step.calls) session.push(await runCall(folder, base, call, signal));
    }
  } finally {
    await removeFolder(folder);
  }
}

async function commitFiles(folder: string, files: Record<string, string | null>): Promise<string> {
  for (const [path, content] of Object.entries(files)) {
    const file = join(folder, path);
    await mkdir(dirname(file), { recursive: true });
    await (content === null ? rm(file, { force: true }) : writeFile(file, content));
  }
  const objects = new GitObjects(join(folder, ".git"));
  await runGit(folder, ["add", "--all", "--force"], { config: await objects.readFilterOverrides() });
  return objects.createCommit(await runGit(folder, ["write-tree"]), [], "Case");
}

async function runCall(worktree: string, base: string, call: ReviewerCall, signal: AbortSignal): Promise<SessionEntry> {
  const gitDir = join(worktree, ".git");
  const run = (): Promise<string> => {
    if (call.op === "read") return readFilePage(worktree, call);
    if (call.op === "search") return searchWorktree({ worktree, gitDir }, call, signal);
    const change = { from: base, to: call.commit, maxLength: call.maxLength, trustsRules: true };
    return describeChange(new GitObjects(gitDir), change);
  };
  try {
    return { kind: "result", call: call.call, outcome: "ok", text: await run() };
  } catch (error) {
    signal.throwIfAborted();
    return { kind: "result", call: call.call, outcome: "error", text: getErrorMessage(error) };
  }
}
