import { type ReactNode, useContext } from "react";
import type { TicketConflict } from "../../src/api/board";
import { markdownToPlainText } from "../../src/client/text/wording";
import { Button, IconButton, IconRow, LinkButton, Meta, PrimaryButton } from "../components/controls";
import { ConflictWarnings, EvidenceLabel, hasVerifyRun, VerdictLabel } from "../components/evidence";
import { AnswerButtons, useAnswers } from "../components/need";
import { dismissAll } from "../components/need-answers";
import {
  describeHeldUp,
  getNeedIcon,
  getNeedTitle,
  getReplyLabel,
  hasFilesToReview,
  holdsUpAllWork,
  NeedDetails,
  QueueExitNotice,
} from "../components/need-details";
import { PullRequestLink } from "../components/pull-request";
import { NavigateContext, TicketLink } from "../components/ticket-link";
import { Composer } from "../composer/composer";
import { joinFacts } from "../format";
import { t, words } from "../l10n";
import { askEditor, runCommand } from "../transport/editor";
import { type InboxRow, useInbox } from "../transport/queries";
import { useSavedState } from "../transport/saved-state";
import { type Absence, AbsenceRecap } from "./absence";

const COLLAPSED_ROWS = 4;
const EXPANDED_ROWS = 50;

interface NeedsYouProps {
  /** The count of all items, including one that holds up all work and so shows as a banner instead of a row. */
  total: number;
  conflicts: TicketConflict[];
  absence: Absence;
}

export function NeedsYou({ total, conflicts, absence }: NeedsYouProps): ReactNode {
  const navigate = useContext(NavigateContext);
  const [isExpanded, setIsExpanded] = useSavedState("allNeeds", false);
  const rows = useInbox(isExpanded ? EXPANDED_ROWS : COLLAPSED_ROWS)?.filter((row) => !holdsUpAllWork(row)) ?? [];
  return (
    <section className="needs" aria-label={t("Needs you")}>
      {rows.length > 0 && (
        <div className="summary">
          <h2 aria-live="polite">
            {t("Needs you")} <span className="badge">{total}</span>
          </h2>
          <Button look="quiet" icon="inbox" onClick={() => navigate({ inbox: {} })}>
            {t("Open Inbox")}
          </Button>
        </div>
      )}
      {absence.since > 0 && <AbsenceRecap {...absence} />}
      <ul>
        {rows.map((row) => (
          <IconRow key={row.id} icon={getNeedIcon(row)} status={row.kind}>
            <NeedHeading row={row} />
            <Meta>{joinFacts(describeHeldUp(row), row.postponed && t("Left for later"))}</Meta>
            {hasFilesToReview(row) ? <ResultBody row={row} conflicts={conflicts} /> : <NeedBody row={row} />}
          </IconRow>
        ))}
      </ul>
      {total > COLLAPSED_ROWS && (
        <p className="more">
          <LinkButton onClick={() => setIsExpanded(!isExpanded)}>
            {isExpanded ? t("Show fewer") : t("Show {0} more", Math.min(total, EXPANDED_ROWS) - COLLAPSED_ROWS)}
          </LinkButton>
        </p>
      )}
    </section>
  );
}

function NeedHeading({ row }: { row: InboxRow }): ReactNode {
  const { kind, ticket, trigger, sender, needs } = row;
  if (trigger && !sender) return <q className="clamp">{row.title}</q>;
  const title = <span className="clamp">{getNeedTitle(row)}</span>;
  return (
    <div className="title">
      {ticket && needs.length === 1 ? <TicketLink ticket={ticket}>{title}</TicketLink> : title}
      {(kind === "review" || kind === "failure") && (
        <IconButton icon="close" label={t("Take off this list")} onClick={() => dismissAll(row)} />
      )}
    </div>
  );
}

function NeedBody({ row }: { row: InboxRow }): ReactNode {
  const replyLabel = getReplyLabel(row);
  return (
    <>
      <NeedDetails row={row} />
      <div className="actions">
        <AnswerButtons answers={useAnswers(row)} />
      </div>
      {replyLabel && <Composer small label={replyLabel} ticket={row.ticket} />}
    </>
  );
}

function ResultBody({ row, conflicts }: { row: InboxRow; conflicts: TicketConflict[] }): ReactNode {
  const navigate = useContext(NavigateContext);
  const { text, ticket = "", evidence, review, changedFiles = 0, pull, leftQueue } = row;
  if (!evidence) return null;
  return (
    <>
      <span className="meta">
        <EvidenceLabel evidence={evidence} /> · {words.fileCount(changedFiles)}
        {pull && " · "}
        {pull && <PullRequestLink pull={pull} />}
      </span>
      {review && (
        <Meta>
          <VerdictLabel review={review} />
        </Meta>
      )}
      {leftQueue === undefined && <span className="clamp">{markdownToPlainText(text)}</span>}
      <QueueExitNotice row={row} />
      <ConflictWarnings ticket={ticket} conflicts={conflicts} />
      <div className="actions">
        <PrimaryButton onClick={() => askEditor({ kind: "review", ticket })}>{t("Review")}</PrimaryButton>
        {!pull && <Button onClick={() => navigate({ ticket, landing: true })}>{t("Merge…")}</Button>}
        {!hasVerifyRun(evidence) && <Button onClick={() => runCommand("setUpProject")}>{t("Set Up Project")}</Button>}
      </div>
    </>
  );
}
