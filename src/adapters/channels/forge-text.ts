import type { Arrival, Post } from "../../domain/channel";
import { defuse, defusePlain } from "../../domain/defuse";
import type { Opening } from "../../domain/forge";
import { paragraphs } from "../../domain/report";
import { clip, oneLine } from "../../domain/text";

// What GitHub and GitLab have in common. With a personal token our comments appear as the user's, so a mark that
// Markdown hides tells them apart, finds the first copy of a post, and claims a thread for one install.

/** GitHub takes 65,536 characters, and defusing can double a text. */
const MAX_LENGTH = 30_000;
const MAX_EARLIER = 10;
/** A claim in a comment lapses, so that an install which is gone does not keep the thread. */
const CLAIM_MS = 7 * 86_400_000;
const MARK = /^<!-- superagent (\w+) (\d+)( claim)? -->$/m;

export interface Comment {
  id: number;
  author: string;
  body: string;
  at: number;
}

/** A thread as the forge shows it. */
export interface Conversation<C extends Comment> {
  /** The description, and then the comments, oldest first. */
  read(): Promise<C[]>;
  write(body: string): Promise<unknown>;
  remove(comment: C): Promise<unknown>;
  /** Whether the author may speak for an install. */
  counts(comment: C): Promise<boolean>;
}

export function isOurs(body: string): boolean {
  return MARK.test(body);
}

/** Posts once. Two installs may claim at one moment, so the first claim counts, and the other is taken back. */
export async function postOnce<C extends Comment>(
  conversation: Conversation<C>,
  me: string,
  post: Post,
): Promise<"sent" | "taken"> {
  const copyIn = (comments: C[]): C | undefined =>
    comments.find(({ author, body }) => author === me && body.includes(mark(post)));
  let comments = await conversation.read();
  if (!copyIn(comments)) {
    if (post.claim && (await isTaken(conversation, comments, post))) return "taken";
    await conversation.write(paragraphs(mark(post), defuse(clip(post.text, MAX_LENGTH))));
    if (post.claim) comments = await conversation.read();
  }
  if (!post.claim || !(await isTaken(conversation, comments, post))) return "sent";
  const copy = copyIn(comments);
  if (copy) await conversation.remove(copy);
  return "taken";
}

export function pullText({ install, title, text, closes }: Opening): { title: string; body: string } {
  return {
    title: defusePlain(oneLine(title, 120)),
    body: paragraphs(
      mark({ install, id: 0, claim: true }),
      closes !== undefined && `Closes #${closes}`,
      defuse(clip(text, MAX_LENGTH)),
    ),
  };
}

/** What was said before a comment that brings us into a thread. */
export function earlierWords([description, ...comments]: Comment[], before: number): string {
  const earlier = comments.filter(({ id, body }) => id < before && !isOurs(body)).slice(-MAX_EARLIER);
  return paragraphs(...[description ?? [], earlier].flat().map(({ author, body }) => `${author}: ${body}`));
}

/** A label is its giver's request. The issue's words may be anyone's, so they are only the background. */
export function labelRequest(
  number: number,
  title: string,
  body: string,
): Pick<Arrival, "text" | "background" | "directive" | "addressed" | "issue"> {
  return {
    text: `Resolve issue #${number}.`,
    background: paragraphs(title, body),
    directive: { action: "accept", title },
    addressed: true,
    issue: number,
  };
}

export function numberOf(thread: string): number {
  return Number(/\d+$/.exec(thread)?.[0]);
}

function mark({ install, id, claim }: Pick<Post, "install" | "id" | "claim">): string {
  return `<!-- superagent ${install} ${id}${claim ? " claim" : ""} -->`;
}

async function isTaken<C extends Comment>(
  conversation: Conversation<C>,
  comments: C[],
  { install, at }: Post,
): Promise<boolean> {
  for (const comment of comments.filter((one, index) => index === 0 || one.at > at - CLAIM_MS)) {
    const [, claimant, , claim] = MARK.exec(comment.body) ?? [];
    if (claim && (await conversation.counts(comment))) return claimant !== install;
  }
  return false;
}
