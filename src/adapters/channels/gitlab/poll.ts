import type { ChannelCursor } from "../../../domain/messages/channel";
import { readMention } from "../../../domain/messages/mentions";
import type { ChannelInbox } from "../../../ports/channel";
import { ignoreFinalError } from "../errors";
import { buildLabelRequest, type ForgeMessage, formatEarlierComments, isOwnComment } from "../forge-comments";
import {
  descriptionAsNote,
  GITLAB_PAGING,
  type GitLabNote,
  type GitLabProject,
  type GitLabSign,
  parseGitLab,
} from "./project";
import { GitLabIssuable, GitLabLabelEvent, type GitLabUser } from "./schemas";

/** Each poll reads this far back again, because new notes move an issuable's `updated_at` at most once a minute. */
const OVERLAP_MS = 120_000;

type GitLabMessage = ForgeMessage & { user: GitLabUser };

/** Finds the issues and merge requests that have changed since the cursor, and delivers the messages in each. */
export async function pollGitLab(
  project: GitLabProject,
  cursor: ChannelCursor,
  inbox: ChannelInbox,
): Promise<ChannelCursor> {
  const { api, path, place } = project;
  const next: ChannelCursor = {};
  for (const sign of ["#", "!"] as const) {
    const readUpTo = Number(cursor[sign] ?? inbox.getWatchStart(place));
    const updatedAfter = new Date(readUpTo - OVERLAP_MS).toISOString();
    const query = { projectId: path, updatedAfter, orderBy: "updated_at", sort: "desc", ...GITLAB_PAGING } as const;
    const response = sign === "#" ? api.Issues.all(query) : api.MergeRequests.all(query);
    // A project can have its issues or its merge requests turned off.
    const changed = (await parseGitLab(GitLabIssuable.array(), response).catch(ignoreFinalError)) ?? [];
    for (const issuable of changed.toReversed()) {
      const thread = project.threadId(sign, issuable.iid);
      const isActive = inbox.listActiveThreads().includes(thread);
      const messages = (await listMessages(project, sign, issuable, isActive).catch(ignoreFinalError)) ?? [];
      for (const { user, ...content } of messages.sort((a, b) => a.at - b.at)) {
        const confidential = content.confidential || issuable.confidential;
        const message = { ...content, confidential, key: `${place} ${content.key}`, place, thread };
        if (inbox.wants(message)) await inbox.receive({ ...message, ...(await project.identifySender(user)) });
      }
    }
    next[sign] = String(changed.reduce((newest, { updated_at }) => Math.max(newest, Date.parse(updated_at)), readUpTo));
  }
  return next;
}

/** Returns the description, the notes and the label requests of one issue or merge request. */
async function listMessages(
  project: GitLabProject,
  sign: GitLabSign,
  issuable: GitLabIssuable,
  isActiveThread: boolean,
): Promise<GitLabMessage[]> {
  const { iid, web_url: url } = issuable;
  const { mention } = project.settings;
  const description = descriptionAsNote(issuable);
  const { notes, editor } = await project.listNotes(sign, iid);
  const publicNotes = [description, ...notes.filter(({ isInternal }) => !isInternal)];
  const pull = sign === "!" ? iid : undefined;
  const opening = {
    ...readMention(description.body, mention),
    key: `${sign}${iid}`,
    at: description.at,
    written: description.body,
    editor: editor === description.author ? undefined : editor,
    user: issuable.author,
    url,
    ...(pull ? { pull } : { issue: iid }),
  };
  const toMessage = ({ id, body, location, at, user, ...note }: GitLabNote): GitLabMessage => {
    const content = readMention(location ? `${location}:\n${body}` : body, mention);
    return {
      ...content,
      key: `note ${id}`,
      written: body,
      at,
      user,
      url: `${url}#note_${id}`,
      spot: note.discussionId,
      confidential: note.isInternal,
      pull,
      background: content.addressed && !isActiveThread ? formatEarlierComments(publicNotes, id) : undefined,
      review: pull !== undefined && note.isResolvable,
    };
  };
  return [
    ...(isOwnComment(description.body) || (pull && !opening.addressed) ? [] : [opening]),
    ...notes.filter(({ body }) => !isOwnComment(body)).map(toMessage),
    ...(pull ? [] : await listLabelRequests(project, issuable, opening.addressed)),
  ];
}

async function listLabelRequests(
  project: GitLabProject,
  issue: GitLabIssuable,
  hasMention: boolean,
): Promise<GitLabMessage[]> {
  const { iid, title, description, labels, author, web_url: url } = issue;
  const { api, path, settings } = project;
  const isTriggerLabel = (name: unknown): boolean => String(name).toLowerCase() === settings.label.toLowerCase();
  if (!labels.some(isTriggerLabel)) return [];
  const events = await parseGitLab(GitLabLabelEvent.array(), api.IssueLabelEvents.all(path, iid, GITLAB_PAGING));
  return events.flatMap(({ id, action, user, label, created_at }) => {
    const at = Date.parse(created_at);
    // An issue that its author opens with both the mention and the label is one request, not two.
    const isDuplicate = hasMention && user?.id === author.id && at - Date.parse(issue.created_at) < OVERLAP_MS;
    if (action !== "add" || !user || !isTriggerLabel(label?.name) || isDuplicate) return [];
    return { ...buildLabelRequest(iid, title, description ?? ""), key: `label ${id}`, at, user, url };
  });
}
