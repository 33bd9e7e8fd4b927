// Comments on GitHub and GitLab. With a personal token, Superagent's comments appear under the user's name, so each
// carries a marker that Markdown hides. The marker tells them from the user's own, shows whether a message has been
// posted already, and can claim a thread for one install.
import type { IncomingMessage } from "../../domain/messages/channel";
import { sanitizeForgeMarkdown, sanitizeForgeText } from "../../domain/replies/sanitize";
import { joinParagraphs, toOneLine, truncate } from "../../lib/text";
import type { OutgoingMessage } from "../../ports/channel";
import type { ForgeFinding, ForgeReview, NewPullRequest } from "../../ports/forge";

/** GitHub accepts 65,536 characters, and sanitizing can double the length of a text. */
const MAX_BODY_CHARS = 30_000;
const MAX_EARLIER_COMMENTS = 10;
/** A claim in a comment expires, so that an install which is gone does not keep the thread. */
const CLAIM_LIFETIME_MS = 7 * 86_400_000;
const MARKER = /^<!-- superagent (\w+) (\d+)( claim)? -->$/m;

export interface ForgeComment {
  id: number;
  author: string;
  body: string;
  at: number;
}

/** A message from a forge, without the fields that follow from its repository and its author. */
export type ForgeMessage = Omit<IncomingMessage, "place" | "thread" | "sender">;

/** An issue or a pull request, as a place to comment. */
export interface ForgeThread<C extends ForgeComment> {
  /** Returns the description, and then the comments, oldest first. */
  listComments(): Promise<C[]>;
  addComment(body: string): Promise<unknown>;
  deleteComment(comment: C): Promise<unknown>;
  /** Whether the comment's author has the right to claim the thread for an install. */
  mayClaim(comment: C): Promise<boolean>;
}

export function isOwnComment(body: string): boolean {
  return MARKER.test(body);
}

/** Posts a message unless it is there already. If two installs claim a thread at once, the later comment is deleted. */
export async function postCommentOnce<C extends ForgeComment>(
  thread: ForgeThread<C>,
  ownAccount: string,
  message: OutgoingMessage,
): Promise<"sent" | "taken"> {
  const marker = formatMarker(message);
  const isCopy = ({ author, body }: C): boolean => author === ownAccount && body.includes(marker);
  let comments = await thread.listComments();
  const isClaimedByOther = async (): Promise<boolean> => {
    for (const comment of comments.filter(({ at }, index) => index === 0 || at > message.at - CLAIM_LIFETIME_MS)) {
      const [, install, , claim] = MARKER.exec(comment.body) ?? [];
      if (claim && (await thread.mayClaim(comment))) return install !== message.install;
    }
    return false;
  };
  if (!comments.some(isCopy)) {
    if (message.claim && (await isClaimedByOther())) return "taken";
    await thread.addComment(joinParagraphs(marker, sanitizeForgeMarkdown(truncate(message.text, MAX_BODY_CHARS))));
    if (message.claim) comments = await thread.listComments();
  }
  if (!message.claim || !(await isClaimedByOther())) return "sent";
  const copy = comments.find(isCopy);
  if (copy) await thread.deleteComment(copy);
  return "taken";
}

export function formatPullRequest({ install, title, text, closes }: NewPullRequest): { title: string; body: string } {
  const marker = formatMarker({ install, id: 0, claim: true });
  const description = sanitizeForgeMarkdown(truncate(text, MAX_BODY_CHARS));
  const body = joinParagraphs(marker, closes !== undefined && `Closes #${closes}`, description);
  return { title: sanitizeForgeText(toOneLine(title, 120)), body };
}

/** Formats the comment on a finding's line. Its marker names the finding by its position in the review. */
export function formatLineFinding(review: ForgeReview, finding: ForgeFinding): string {
  return joinParagraphs(formatReviewMarker(review, finding), sanitizeForgeMarkdown(finding.text));
}

/** Formats a review's own comment, which lists the findings that are on no line. */
export function formatReviewBody(review: ForgeReview, listed: ForgeFinding[]): string {
  const text = joinParagraphs(review.heading, listed.map((finding) => `- ${finding.text}`).join("\n"));
  return joinParagraphs(formatReviewMarker(review), sanitizeForgeMarkdown(truncate(text, MAX_BODY_CHARS)));
}

/** Whether the comments have a review's own comment, or the comment on one `finding`'s line. */
export function hasReviewComment(
  comments: Pick<ForgeComment, "author" | "body">[],
  ownAccount: string,
  review: ForgeReview,
  finding?: ForgeFinding,
): boolean {
  const marker = formatReviewMarker(review, finding);
  // A comment that was sent as a form has CRLF for each line break.
  return comments.some(({ author, body }) => author === ownAccount && body.replaceAll("\r", "").includes(marker));
}

/** Quotes what was said before the comment `beforeId`, as background for a request in the middle of a thread. */
export function formatEarlierComments([description, ...comments]: ForgeComment[], beforeId: number): string {
  const earlier = comments.filter(({ id, body }) => id < beforeId && !isOwnComment(body)).slice(-MAX_EARLIER_COMMENTS);
  return joinParagraphs(...[description ?? [], earlier].flat().map(({ author, body }) => `${author}: ${body}`));
}

/** Adding the label is a request by whoever added it. Anyone may have written the issue, so it is only background. */
export function buildLabelRequest(issue: number, title: string, body: string): Omit<ForgeMessage, "key" | "at"> {
  const [text, background] = [`Resolve issue #${issue}.`, joinParagraphs(title, body)];
  return { text, background, directive: { action: "accept", title }, addressed: true, issue };
}

/** Reads the number of an issue or a pull request from the end of its thread id or URL. */
export function parseIssueNumber(threadOrUrl: string): number {
  return Number(/\d+$/.exec(threadOrUrl)?.[0]);
}

function formatMarker({ install, id, claim }: Pick<OutgoingMessage, "install" | "id" | "claim">): string {
  return `<!-- superagent ${install} ${id}${claim ? " claim" : ""} -->`;
}

/** The first line is the usual marker, so that no install of any release takes a finding for a person's feedback. */
function formatReviewMarker({ install, id, findings }: ForgeReview, finding?: ForgeFinding): string {
  const part = finding ? ` finding ${findings.indexOf(finding)}` : "";
  return `${formatMarker({ install, id: 0, claim: false })}\n<!-- review ${id}${part} -->`;
}
