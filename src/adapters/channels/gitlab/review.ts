import type { ForgeFinding, ForgeReview, PullRequestState } from "../../../ports/forge";
import { ignoreFinalError } from "../errors";
import { formatLineFinding, formatReviewBody, hasReviewComment } from "../forge-comments";
import { ForgeEntity } from "../forge-responses";
import { type GitLabProject, parseGitLab } from "./project";
import { GitLabDiscussion, GitLabMergeRequest, GitLabProjectInfo } from "./schemas";

/** Each thread notifies people by itself. Drafts would notify once, but publishing them also publishes the user's own. */
const MAX_THREADS = 3;

/** Starts a thread on the line of each of the worst findings, and then lists the others in one plain note. */
export async function postGitLabReview(
  project: GitLabProject,
  { number, head }: PullRequestState,
  review: ForgeReview,
): Promise<boolean> {
  const { api, path, ownUsername } = project;
  const { notes } = await project.listNotes("!", number);
  if (hasReviewComment(notes, ownUsername, review)) return true;
  const { diff_refs: refs } = await parseGitLab(GitLabMergeRequest, api.MergeRequests.show(path, number));
  if (refs?.head_sha !== head) return false;

  const startThread = async (finding: ForgeFinding): Promise<boolean> => {
    if (!finding.position) return false;
    const { path: newPath, oldPath, line, oldLine } = finding.position;
    // An added line must have only its new number, and an unchanged line must have both.
    const lines = { newLine: String(line), ...(oldLine !== undefined && { oldLine: String(oldLine) }) };
    const commits = { baseSha: refs.base_sha, startSha: refs.start_sha, headSha: head };
    const position = { positionType: "text", ...commits, newPath, oldPath, ...lines } as const;
    const response = api.MergeRequestDiscussions.create(path, number, formatLineFinding(review, finding), { position });
    return (await parseGitLab(GitLabDiscussion, response).catch(ignoreFinalError)) !== undefined;
  };
  const settings = await parseGitLab(GitLabProjectInfo, api.Projects.show(path));
  const maxThreads = settings.only_allow_merge_if_all_discussions_are_resolved ? 0 : MAX_THREADS;
  const onLines = review.findings.filter(({ position }) => position).slice(0, maxThreads);
  const listed: ForgeFinding[] = [];
  for (const finding of review.findings) {
    if (hasReviewComment(notes, ownUsername, review, finding)) continue;
    if (!onLines.includes(finding) || !(await startThread(finding))) listed.push(finding);
  }
  if (listed.length > 0)
    await parseGitLab(ForgeEntity, api.MergeRequestNotes.create(path, number, formatReviewBody(review, listed)));
  return true;
}
