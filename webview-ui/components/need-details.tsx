// The parts of an item that "Needs you" and the inbox both show.
import type { ReactNode } from "react";
import { NoteOrigin } from "../knowledge/memory";
import { t } from "../l10n";
import type { InboxRow } from "../transport/queries";
import { Caution } from "./controls";
import { SafeMarkdown } from "./markdown";
import { NeedQuestion } from "./need";
import { TicketLink } from "./ticket-link";

const NEED_ICONS: Record<InboxRow["kind"], string> = {
  answer: "question",
  approval: "shield",
  budget: "credit-card",
  model: "key",
  routing: "question",
  watchdog: "eye",
  note: "bookmark",
  setUp: "tools",
  failure: "error",
  review: "git-pull-request",
};

export function getNeedIcon({ kind, sender }: InboxRow): string {
  return sender ? "account" : NEED_ICONS[kind];
}

/** A missing model and the day's used-up budget hold up everything, and have a banner above each page. */
export function holdsUpAllWork({ kind, ticket }: InboxRow): boolean {
  return kind === "model" || (kind === "budget" && !ticket);
}

export function hasFilesToReview({ kind, evidence, changedFiles }: InboxRow): boolean {
  return kind === "review" && Boolean(evidence && changedFiles);
}

export function getNeedTitle(row: InboxRow): string {
  const { kind, needs, title, sender, proposed } = row;
  if (needs.length > 1)
    return kind === "failure"
      ? t("{0} tickets failed for the same reason", needs.length)
      : t("{0} tickets wait for the same approval", needs.length);
  if (sender) return t("A message from {0}", sender.id);
  if (proposed?.specialist) return t("Remember this for {0}?", proposed.specialist);
  if (proposed) return t("Remember this for the team?");
  if (kind === "setUp") return t("The project's set-up");
  return title ?? t("Work is waiting");
}

/** Returns undefined if no ticket waits. */
export function describeHeldUp(row: InboxRow): string | undefined {
  if (holdsUpAllWork(row)) return t("Holds up all work");
  if (row.trigger) return t("Holds up 1 message");
  if (row.holdsUp === 0) return undefined;
  return row.holdsUp === 1 ? t("Holds up 1 ticket") : t("Holds up {0} tickets", row.holdsUp);
}

/** Names the box in which a person writes to the item's ticket, if the item asks for their words. */
export function getReplyLabel({ kind, found, permission }: InboxRow): string | undefined {
  if (found) return t("Tell the Worker what to do");
  if (kind === "answer") return t("Your answer");
  return permission?.kind === "plan" ? t("Ask for changes") : undefined;
}

export function QueueExitNotice({ row: { leftQueue } }: { row: InboxRow }): ReactNode {
  return (
    leftQueue !== undefined && (
      <Caution>
        <span className="verbatim clamp three">{t("Back from the merge queue: {0}", leftQueue)}</span>
      </Caution>
    )
  );
}

/** Shows what an item asks, unless it is a result with files. An answer to several tickets is shown with all of them. */
export function NeedDetails({ row }: { row: InboxRow }): ReactNode {
  return (
    <>
      <NeedText row={row} />
      {row.needs.length > 1 && (
        <ul className="same-cause">
          {row.needs.map(({ id, ticket = "", title }) => (
            <li key={id}>
              <TicketLink ticket={ticket}>{title}</TicketLink>
            </li>
          ))}
        </ul>
      )}
    </>
  );
}

function NeedText({ row }: { row: InboxRow }): ReactNode {
  const { kind, text, sender, message, proposed, trigger, found } = row;
  if (proposed) {
    return (
      <>
        <q>{text}</q>
        <NoteOrigin note={proposed} />
      </>
    );
  }
  if (trigger && !sender) return <span className="meta clamp">{text}</span>;
  if (kind === "failure") return <span className="clamp three">{text}</span>;
  if (kind === "review") return <SafeMarkdown text={text} />;
  return (
    <>
      <NeedQuestion need={row} />
      {found && <span className="meta clamp three">{found.evidence[0]}</span>}
      {sender && (
        <p className="verbatim message" tabIndex={0}>
          {message}
        </p>
      )}
    </>
  );
}
