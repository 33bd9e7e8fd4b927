import type { IncomingMessage } from "../../domain/messages/channel";
import { sanitizeForgeMarkdown, sanitizeForgeText } from "../../domain/replies/sanitize";
import { joinParagraphs, toOneLine, truncate } from "../../lib/text";
import type { OutgoingMessage } from "../../ports/channel";
import type { NewPullRequest } from "../../ports/forge";

// What GitHub and GitLab have in common. With a personal token our comments appear as the user's, so a mark that
// Markdown hides tells them apart, finds the first copy of a post, and claims a thread for one install.

/** GitHub takes 65,536 characters, and defusing can double a text. */
const MAX_BODY_CHARS = 30_000;
const MAX_EARLIER_COMMENTS = 10;
/** A claim in a comment lapses, so that an install which is gone does not keep the thread. */
const CLAIM_LIFETIME_MS = 7 * 86_400_000;
const MARKER = /^<!-- superagent (\w+) (\d+)( claim)? -->$/m;

export interface ForgeComment {
  id: number;
  author: string;
  body: string;
  at: number;
}

/** A thread as the forge shows it. */
export interface ForgeThread<C extends ForgeComment> {
  /** The description, and then the comments, oldest first. */
  listComments(): Promise<C[]>;
  addComment(body: string): Promise<unknown>;
  deleteComment(comment: C): Promise<unknown>;
  /** Whether the author may speak for an install. */
  mayClaim(comment: C): Promise<boolean>;
}

export function isOwnComment(body: string): boolean {
  return MARKER.test(body);
}

/** Posts once. Two installs may claim at one moment, so the first claim counts, and the other is taken back. */
export async function postCommentOnce<C extends ForgeComment>(
  conversation: ForgeThread<C>,
  me: string,
  post: OutgoingMessage,
): Promise<"sent" | "taken"> {
  const copyIn = (comments: C[]): C | undefined =>
    comments.find(({ author, body }) => author === me && body.includes(formatMarker(post)));
  let comments = await conversation.listComments();
  if (!copyIn(comments)) {
    if (post.claim && (await isClaimedByOther(conversation, comments, post))) return "taken";
    await conversation.addComment(
      joinParagraphs(formatMarker(post), sanitizeForgeMarkdown(truncate(post.text, MAX_BODY_CHARS))),
    );
    if (post.claim) comments = await conversation.listComments();
  }
  if (!post.claim || !(await isClaimedByOther(conversation, comments, post))) return "sent";
  const copy = copyIn(comments);
  if (copy) await conversation.deleteComment(copy);
  return "taken";
}

export function formatPullRequestText({ install, title, text, closes }: NewPullRequest): {
  title: string;
  body: string;
} {
  return {
    title: sanitizeForgeText(toOneLine(title, 120)),
    body: joinParagraphs(
      formatMarker({ install, id: 0, claim: true }),
      closes !== undefined && `Closes #${closes}`,
      sanitizeForgeMarkdown(truncate(text, MAX_BODY_CHARS)),
    ),
  };
}

/** What was said before a comment that brings us into a thread. */
export function formatEarlierComments([description, ...comments]: ForgeComment[], before: number): string {
  const earlier = comments.filter(({ id, body }) => id < before && !isOwnComment(body)).slice(-MAX_EARLIER_COMMENTS);
  return joinParagraphs(...[description ?? [], earlier].flat().map(({ author, body }) => `${author}: ${body}`));
}

/** A label is its giver's request. The issue's words may be anyone's, so they are only the background. */
export function buildLabelRequest(
  number: number,
  title: string,
  body: string,
): Pick<IncomingMessage, "text" | "background" | "directive" | "addressed" | "issue"> {
  return {
    text: `Resolve issue #${number}.`,
    background: joinParagraphs(title, body),
    directive: { action: "accept", title },
    addressed: true,
    issue: number,
  };
}

export function parseTrailingNumber(thread: string): number {
  return Number(/\d+$/.exec(thread)?.[0]);
}

function formatMarker({ install, id, claim }: Pick<OutgoingMessage, "install" | "id" | "claim">): string {
  return `<!-- superagent ${install} ${id}${claim ? " claim" : ""} -->`;
}

async function isClaimedByOther<C extends ForgeComment>(
  conversation: ForgeThread<C>,
  comments: C[],
  { install, at }: OutgoingMessage,
): Promise<boolean> {
  for (const comment of comments.filter((one, index) => index === 0 || one.at > at - CLAIM_LIFETIME_MS)) {
    const [, claimant, , claim] = MARKER.exec(comment.body) ?? [];
    if (claim && (await conversation.mayClaim(comment))) return claimant !== install;
  }
  return false;
}
