import type { Arrival, Cursor, Inbox } from "../../../domain/channel";
import { readMention } from "../../../domain/quotes";
import { earlierWords, isOurs, labelRequest } from "../forge-text";
import { ifFinal } from "../pace";
import { descriptionOf, EVERY_PAGE, type Note, type Project, read, type Sign } from "./project";
import { LabelEvent, Subject, type User } from "./schemas";

/** A note moves its subject's `updated_at` at most once a minute. */
const OVERLAP_MS = 120_000;

type Message = Omit<Arrival, "place" | "thread" | "sender"> & { user: User };

/** One poll of a project: the issues and merge requests that have changed, and then the notes of each. */
export async function poll(project: Project, cursor: Cursor, inbox: Inbox): Promise<Cursor> {
  const { api, path: projectId, place } = project;
  const next: Cursor = {};
  for (const sign of ["#", "!"] as const) {
    const last = Number(cursor[sign] ?? inbox.since(place));
    const query = {
      projectId,
      updatedAfter: new Date(last - OVERLAP_MS).toISOString(),
      orderBy: "updated_at",
      sort: "desc",
      ...EVERY_PAGE,
    } as const;
    // A project can have either of the two turned off.
    const subjects =
      (await read(Subject.array(), sign === "#" ? api.Issues.all(query) : api.MergeRequests.all(query)).catch(
        ifFinal,
      )) ?? [];
    for (const subject of subjects.toReversed()) {
      const thread = project.thread(sign, subject.iid);
      const messages =
        (await messagesOf(project, sign, subject, inbox.threads().includes(thread)).catch(ifFinal)) ?? [];
      for (const { user, ...message } of messages.sort((a, b) => a.at - b.at)) {
        const arrival = {
          ...message,
          confidential: message.confidential || subject.confidential,
          key: `${place} ${message.key}`,
          place,
          thread,
        };
        if (inbox.wants(arrival)) await inbox.receive({ ...arrival, ...(await project.senderOf(user)) });
      }
    }
    next[sign] = String(subjects.reduce((newest, { updated_at }) => Math.max(newest, Date.parse(updated_at)), last));
  }
  return next;
}

async function messagesOf(project: Project, sign: Sign, subject: Subject, followed: boolean): Promise<Message[]> {
  const { iid, web_url: url } = subject;
  const description = descriptionOf(subject);
  const { notes, editor } = await project.notes(sign, iid);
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
  const noted = (note: Note): Message => {
    const { id, body, line, at, user, discussion: spot, resolvable } = note;
    const words = readMention(line ? `${line}:\n${body}` : body, project.settings.mention);
    const background =
      words.addressed && !followed
        ? earlierWords([description, ...notes.filter(({ internal }) => !internal)], id)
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
    ...(isOurs(description.body) || (pull && !opening.addressed) ? [] : [opened]),
    ...notes.filter(({ body }) => !isOurs(body)).map(noted),
    ...(pull ? [] : await labellings(project, subject, opening.addressed)),
  ];
}

async function labellings(project: Project, subject: Subject, asksItself: boolean): Promise<Message[]> {
  const { iid, title, description, labels, author, web_url: url } = subject;
  const ours = (name: unknown): boolean => String(name).toLowerCase() === project.settings.label.toLowerCase();
  if (!labels.some(ours)) return [];
  const events = await read(LabelEvent.array(), project.api.IssueLabelEvents.all(project.path, iid, EVERY_PAGE));
  return events.flatMap(({ id, action, user, label, created_at }) => {
    const at = Date.parse(created_at);
    const same = asksItself && user?.id === author.id && at - Date.parse(subject.created_at) < OVERLAP_MS;
    if (action !== "add" || !user || !ours(label?.name) || same) return [];
    return { ...labelRequest(iid, title, description ?? ""), key: `label ${id}`, at, user, url };
  });
}
