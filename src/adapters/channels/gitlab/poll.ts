import type { ChannelCursor, IncomingMessage } from "../../../domain/messages/channel";
import { readMention } from "../../../domain/messages/mentions";
import type { ChannelInbox } from "../../../ports/channel";
import { buildLabelRequest, formatEarlierComments, isOwnComment } from "../forge-comments";
import { ignoreFinalError } from "../rate-limiter";
import {
  descriptionAsNote,
  GITLAB_PAGING,
  type GitLabNote,
  type GitLabProject,
  type GitLabSign,
  parseGitLabResponse,
} from "./project";
import { GitLabIssuable, GitLabLabelEvent, type GitLabUser } from "./schemas";

/** A note moves its subject's `updated_at` at most once a minute. */
const OVERLAP_MS = 120_000;

type GitLabMessage = Omit<IncomingMessage, "place" | "thread" | "sender"> & { user: GitLabUser };

/** One poll of a project: the issues and merge requests that have changed, and then the notes of each. */
export async function pollGitLab(
  project: GitLabProject,
  cursor: ChannelCursor,
  inbox: ChannelInbox,
): Promise<ChannelCursor> {
  const { api, path: projectId, place } = project;
  const next: ChannelCursor = {};
  for (const sign of ["#", "!"] as const) {
    const last = Number(cursor[sign] ?? inbox.getWatchStart(place));
    const query = {
      projectId,
      updatedAfter: new Date(last - OVERLAP_MS).toISOString(),
      orderBy: "updated_at",
      sort: "desc",
      ...GITLAB_PAGING,
    } as const;
    // A project can have either of the two turned off.
    const subjects =
      (await parseGitLabResponse(
        GitLabIssuable.array(),
        sign === "#" ? api.Issues.all(query) : api.MergeRequests.all(query),
      ).catch(ignoreFinalError)) ?? [];
    for (const subject of subjects.toReversed()) {
      const thread = project.threadId(sign, subject.iid);
      const messages =
        (await listMessages(project, sign, subject, inbox.listActiveThreads().includes(thread)).catch(
          ignoreFinalError,
        )) ?? [];
      for (const { user, ...message } of messages.sort((a, b) => a.at - b.at)) {
        const arrival = {
          ...message,
          confidential: message.confidential || subject.confidential,
          key: `${place} ${message.key}`,
          place,
          thread,
        };
        if (inbox.wants(arrival)) await inbox.receive({ ...arrival, ...(await project.identifySender(user)) });
      }
    }
    next[sign] = String(subjects.reduce((newest, { updated_at }) => Math.max(newest, Date.parse(updated_at)), last));
  }
  return next;
}

async function listMessages(
  project: GitLabProject,
  sign: GitLabSign,
  subject: GitLabIssuable,
  followed: boolean,
): Promise<GitLabMessage[]> {
  const { iid, web_url: url } = subject;
  const description = descriptionAsNote(subject);
  const { notes, editor } = await project.listNotes(sign, iid);
  const pull = sign === "!" ? iid : undefined;
  const opening = readMention(description.body, project.settings.mention);
  const opened = {
    ...opening,
    key: `${sign}${iid}`,
    at: description.at,
    written: description.body,
    editor: editor === description.author ? undefined : editor,
    user: subject.author,
    url,
    ...(pull ? { pull } : { issue: iid }),
  };
  const noted = (note: GitLabNote): GitLabMessage => {
    const { id, body, line, at, user, discussion: spot, resolvable } = note;
    const words = readMention(line ? `${line}:\n${body}` : body, project.settings.mention);
    const background =
      words.addressed && !followed
        ? formatEarlierComments([description, ...notes.filter(({ internal }) => !internal)], id)
        : undefined;
    return {
      ...words,
      key: `note ${id}`,
      written: body,
      at,
      user,
      url: `${url}#note_${id}`,
      spot,
      confidential: note.internal,
      pull,
      background,
      review: pull !== undefined && resolvable,
    };
  };
  return [
    ...(isOwnComment(description.body) || (pull && !opening.addressed) ? [] : [opened]),
    ...notes.filter(({ body }) => !isOwnComment(body)).map(noted),
    ...(pull ? [] : await listLabelRequests(project, subject, opening.addressed)),
  ];
}

async function listLabelRequests(
  project: GitLabProject,
  subject: GitLabIssuable,
  asksItself: boolean,
): Promise<GitLabMessage[]> {
  const { iid, title, description, labels, author, web_url: url } = subject;
  const ours = (name: unknown): boolean => String(name).toLowerCase() === project.settings.label.toLowerCase();
  if (!labels.some(ours)) return [];
  const events = await parseGitLabResponse(
    GitLabLabelEvent.array(),
    project.api.IssueLabelEvents.all(project.path, iid, GITLAB_PAGING),
  );
  return events.flatMap(({ id, action, user, label, created_at }) => {
    const at = Date.parse(created_at);
    const same = asksItself && user?.id === author.id && at - Date.parse(subject.created_at) < OVERLAP_MS;
    if (action !== "add" || !user || !ours(label?.name) || same) return [];
    return { ...buildLabelRequest(iid, title, description ?? ""), key: `label ${id}`, at, user, url };
  });
}
