import { type ReactNode, useContext } from "react";
import type { NeedRow, TicketConflict } from "../../src/api/board";
import { markdownToPlainText } from "../../src/client/text/wording";
import { Button, IconButton, IconRow, LinkButton, PrimaryButton } from "../components/controls";
import { ConflictWarnings, EvidenceLabel, hasVerifyRun } from "../components/evidence";
import { SafeMarkdown } from "../components/markdown";
import { NeedAnswerButtons, NeedQuestion } from "../components/need";
import { PullRequestLink } from "../components/pull-request";
import { NavigateContext, TicketLink } from "../components/ticket-link";
import { Composer } from "../composer/composer";
import { NoteOrigin } from "../knowledge/memory";
import { t, words } from "../l10n";
import { askEditor, callApi, runCommand } from "../transport/editor";
import { useNeeds } from "../transport/queries";
import { useSavedState } from "../transport/saved-state";
import { type Absence, AbsenceRecap } from "./absence";
import { RoutingButtons } from "./evaluations-tab";

const COLLAPSED_ROWS = 4;
const EXPANDED_ROWS = 50;

const NEED_ICONS: Record<NeedRow["kind"], string> = {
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

interface NeedsYouProps {
  /** The count of all needs, including one that holds up all work and so shows as a banner instead of a row. */
  total: number;
  conflicts: TicketConflict[];
  absence: Absence;
}

export function NeedsYou({ total, conflicts, absence }: NeedsYouProps): ReactNode {
  const [isExpanded, setIsExpanded] = useSavedState("allNeeds", false);
  const needs = useNeeds(isExpanded ? EXPANDED_ROWS : COLLAPSED_ROWS);
  const rows = needs.filter(({ kind, ticket, trigger, note }) => ticket ?? trigger ?? note ?? kind === "setUp");
  return (
    <section className="needs" aria-label={t("Needs you")}>
      {rows.length > 0 && (
        <h2 aria-live="polite">
          {t("Needs you")} <span className="badge">{total}</span>
        </h2>
      )}
      {absence.since > 0 && <AbsenceRecap {...absence} />}
      <ul>
        {rows.map((need) => (
          <IconRow key={need.id} icon={need.sender ? "account" : NEED_ICONS[need.kind]} status={need.kind}>
            <NeedHeading need={need} />
            <NeedBody need={need} conflicts={conflicts} />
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

function NeedHeading({ need: { id, kind, ticket, title, sender, proposed } }: { need: NeedRow }): ReactNode {
  if (sender ?? kind === "setUp") return null;
  if (proposed?.specialist) return <span>{t("Remember this for {0}?", proposed.specialist)}</span>;
  if (proposed) return <span>{t("Remember this for the team?")}</span>;
  if (!ticket) return <q className="clamp">{title}</q>;
  return (
    <div className="title">
      <TicketLink ticket={ticket}>
        <span className="clamp">{title}</span>
      </TicketLink>
      {(kind === "review" || kind === "failure") && (
        <IconButton icon="close" label={t("Take off this list")} onClick={() => callApi("dismiss", { need: id })} />
      )}
    </div>
  );
}

function NeedBody({ need, conflicts }: { need: NeedRow; conflicts: TicketConflict[] }): ReactNode {
  const navigate = useContext(NavigateContext);
  const { kind, text, ticket = "", trigger, evidence, changedFiles, permission } = need;
  const buttons = (
    <div className="actions">
      <NeedAnswerButtons need={need} />
      {need.found && <Button onClick={() => callApi("stop", { ticket })}>{t("Stop")}</Button>}
    </div>
  );
  if (need.sender) {
    return (
      <>
        <NeedQuestion need={need} />
        <p className="verbatim" tabIndex={0}>
          {need.message}
        </p>
        {buttons}
      </>
    );
  }
  if (need.proposed) {
    return (
      <>
        <q>{text}</q>
        <NoteOrigin note={need.proposed} />
        {buttons}
      </>
    );
  }
  if (trigger) {
    return (
      <>
        <span className="meta clamp">{text}</span>
        <RoutingButtons trigger={trigger} />
      </>
    );
  }
  if (kind === "failure") {
    return (
      <>
        <span className="clamp three">{text}</span>
        <div className="actions">
          <PrimaryButton onClick={() => callApi("resume", { ticket })}>{t("Resume")}</PrimaryButton>
          <Button onClick={() => runCommand("retryTicket", ticket)}>{t("Another Model…")}</Button>
        </div>
      </>
    );
  }
  if (kind === "review") {
    if (!evidence || !changedFiles) return <SafeMarkdown text={text} />;
    return (
      <>
        <span className="meta">
          <EvidenceLabel evidence={evidence} /> · {words.fileCount(changedFiles)}
          {need.pull && " · "}
          {need.pull && <PullRequestLink pull={need.pull} />}
        </span>
        <span className="clamp">{markdownToPlainText(text)}</span>
        <ConflictWarnings ticket={ticket} conflicts={conflicts} />
        <div className="actions">
          <PrimaryButton onClick={() => askEditor({ kind: "review", ticket })}>{t("Review")}</PrimaryButton>
          {!need.pull && <Button onClick={() => navigate({ ticket, landing: true })}>{t("Merge…")}</Button>}
          {!hasVerifyRun(evidence) && <Button onClick={() => runCommand("setUpProject")}>{t("Set Up Project")}</Button>}
        </div>
      </>
    );
  }
  return (
    <>
      <NeedQuestion need={need} />
      {need.found && <span className="meta clamp three">{need.found.evidence[0]}</span>}
      {buttons}
      {need.found && <Composer small label={t("Tell the Worker what to do")} ticket={ticket} />}
      {kind === "answer" && <Composer small label={t("Your answer")} ticket={ticket} />}
      {permission?.kind === "plan" && <Composer small label={t("Ask for changes")} ticket={ticket} />}
    </>
  );
}
