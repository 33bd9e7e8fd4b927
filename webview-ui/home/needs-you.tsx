import type { ReactNode } from "react";
import type { NeedRow, TicketConflict } from "../../src/api/board";
import { markdownToPlainText } from "../../src/client/text/wording";
import { Button, Icon } from "../components/controls";
import { ConflictWarnings, EvidenceLabel, hasVerifyRun } from "../components/evidence";
import { SafeMarkdown } from "../components/markdown";
import { NeedAnswerButtons, NeedQuestion } from "../components/need";
import { Composer } from "../composer/composer";
import { NoteOrigin } from "../knowledge/memory";
import { t, words } from "../l10n";
import type { OpenTicket } from "../navigation";
import { askEditor, callApi, runCommand } from "../transport/editor";
import { useNeeds, useSavedState } from "../transport/queries";
import { AbsenceRecap, type useAbsence } from "./absence";
import { PullRequestLink } from "./channels";
import { PlacementButtons } from "./lists";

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
  /** It counts what holds up all work too, which has a banner of its own. */
  total: number;
  conflicts: TicketConflict[];
  absence: ReturnType<typeof useAbsence>;
  open: OpenTicket;
}

export function NeedsYou({ total, conflicts, absence, open }: NeedsYouProps): ReactNode {
  const [all, setAll] = useSavedState("allNeeds", false);
  const first = useNeeds(all ? EXPANDED_ROWS : COLLAPSED_ROWS);
  const rows = first.filter(({ kind, ticket, trigger, note }) => ticket ?? trigger ?? note ?? kind === "setUp");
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
          <li key={need.id} className="row">
            <span className={`status ${need.kind}`}>
              <Icon name={need.sender ? "account" : NEED_ICONS[need.kind]} />
            </span>
            <div className="body">
              <NeedHeading need={need} open={open} />
              <NeedBody need={need} conflicts={conflicts} open={open} />
            </div>
          </li>
        ))}
      </ul>
      {total > COLLAPSED_ROWS && (
        <p className="more">
          <Button look="link" onClick={() => setAll(!all)}>
            {all ? t("Show fewer") : t("Show {0} more", Math.min(total, EXPANDED_ROWS) - COLLAPSED_ROWS)}
          </Button>
        </p>
      )}
    </section>
  );
}

function NeedHeading({
  need: { id, kind, ticket, title, sender, proposed },
  open,
}: {
  need: NeedRow;
  open: OpenTicket;
}): ReactNode {
  if (sender ?? kind === "setUp") return null;
  if (proposed)
    return (
      <span>
        {proposed.specialist ? t("Remember this for {0}?", proposed.specialist) : t("Remember this for the team?")}
      </span>
    );
  if (!ticket) return <q className="clamp">{title}</q>;
  return (
    <div className="title">
      <Button look="link" onClick={() => open(ticket)}>
        <span className="clamp">{title}</span>
      </Button>
      {(kind === "review" || kind === "failure") && (
        <Button
          look="quiet"
          icon="close"
          label={t("Take off this list")}
          onClick={() => callApi("dismiss", { need: id })}
        />
      )}
    </div>
  );
}

function NeedBody({
  need,
  conflicts,
  open,
}: {
  need: NeedRow;
  conflicts: TicketConflict[];
  open: OpenTicket;
}): ReactNode {
  const { kind, text, ticket = "", trigger, evidence, changedFiles, permission } = need;
  if (need.sender) {
    return (
      <>
        <NeedQuestion need={need} />
        <p className="verbatim" tabIndex={0}>
          {need.message}
        </p>
        <div className="actions">
          <NeedAnswerButtons need={need} />
        </div>
      </>
    );
  }
  if (need.proposed) {
    return (
      <>
        <q>{text}</q>
        <NoteOrigin note={need.proposed} open={open} />
        <div className="actions">
          <NeedAnswerButtons need={need} />
        </div>
      </>
    );
  }
  if (trigger) {
    return (
      <>
        <span className="meta clamp">{text}</span>
        <PlacementButtons trigger={trigger} held />
      </>
    );
  }
  if (kind === "failure") {
    return (
      <>
        <span className="clamp three">{text}</span>
        <div className="actions">
          <Button look="primary" onClick={() => callApi("resume", { ticket })}>
            {t("Resume")}
          </Button>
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
          {need.pull && (
            <>
              {" · "}
              <PullRequestLink pull={need.pull} />
            </>
          )}
        </span>
        <span className="clamp">{markdownToPlainText(text)}</span>
        <ConflictWarnings ticket={ticket} conflicts={conflicts} open={open} />
        <div className="actions">
          <Button look="primary" onClick={() => askEditor({ kind: "review", ticket })}>
            {t("Review")}
          </Button>
          {!need.pull && <Button onClick={() => open(ticket, true)}>{t("Merge…")}</Button>}
          {!hasVerifyRun(evidence) && <Button onClick={() => runCommand("setUpProject")}>{t("Set Up Project")}</Button>}
        </div>
      </>
    );
  }
  return (
    <>
      <NeedQuestion need={need} />
      {need.found && <span className="meta clamp three">{need.found.evidence[0]}</span>}
      <div className="actions">
        <NeedAnswerButtons need={need} />
        {need.found && <Button onClick={() => callApi("stop", { ticket })}>{t("Stop")}</Button>}
      </div>
      {need.found && (
        <Composer
          small
          label={t("Tell the Worker what to do")}
          placeholder={t("Tell the Worker what to do")}
          ticket={ticket}
        />
      )}
      {kind === "answer" && <Composer small label={t("Your answer")} placeholder={t("Your answer")} ticket={ticket} />}
      {permission?.kind === "plan" && (
        <Composer small label={t("Ask for changes")} placeholder={t("Ask for changes")} ticket={ticket} />
      )}
    </>
  );
}
