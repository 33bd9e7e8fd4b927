import { type ReactNode } from "react";
import { Banner, Icon, Meta } from "../components/controls";
import { ConflictWarnings } from "../components/evidence";
import {
  describeHeldUp,
  getNeedIcon,
  getNeedTitle,
  hasFilesToReview,
  NeedDetails,
  QueueExitNotice,
} from "../components/need-details";
import { PullRequestLink } from "../components/pull-request";
import { ResultSummary } from "../components/result-summary";
import { TicketLink } from "../components/ticket-link";
import { formatWhen, joinFacts } from "../format";
import { t } from "../l10n";
import { useConflicts } from "../transport/queries";
import { KeyButton } from "./keys";
import type { Entry } from "./state";

interface ItemViewProps {
  entry: Entry;
  onAcknowledge: () => void;
  onResultShown: (commit: string | undefined) => void;
}

/** Shows one item in full. */
export function ItemView({ entry, onAcknowledge, onResultShown }: ItemViewProps): ReactNode {
  const { row, state, hasChanged, problem } = entry;
  const { kind, ticket, needs, at, postponed, pull } = row;
  const conflicts = useConflicts();
  const title = getNeedTitle(row);
  const acknowledge = (
    <KeyButton shortcut="g" onPress={onAcknowledge}>
      {t("Got It")}
    </KeyButton>
  );
  return (
    <>
      <div className="heading">
        <span className={`status ${kind}`}>
          <Icon name={getNeedIcon(row)} />
        </span>
        <div className="body">
          <h1>{ticket && needs.length === 1 ? <TicketLink ticket={ticket}>{title}</TicketLink> : title}</h1>
          <Meta>
            {joinFacts(describeHeldUp(row), t("since {0}", formatWhen(at)), postponed && t("Left for later"))}
          </Meta>
          {pull && <PullRequestLink pull={pull} />}
        </div>
      </div>
      {state === "gone" && <Banner tone="info">{t("This no longer needs you.")}</Banner>}
      {hasChanged && state === "open" && (
        <Banner tone="warning" actions={acknowledge}>
          {t("This has changed while it was on screen. Read it again before you decide.")}
        </Banner>
      )}
      {problem && <Banner tone="error">{problem}</Banner>}
      {ticket && hasFilesToReview(row) ? (
        <>
          <QueueExitNotice row={row} />
          <ConflictWarnings ticket={ticket} conflicts={conflicts} />
          <ResultSummary ticket={ticket} onShown={onResultShown} />
        </>
      ) : (
        <div className="stack need">
          <NeedDetails row={row} />
        </div>
      )}
    </>
  );
}
