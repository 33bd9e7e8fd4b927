import type { ReactNode } from "react";
import type { Conflict, NeedRow } from "../src/api/board";
import { plainText } from "../src/api/words";
import { Absence, type useAbsence } from "./absence";
import { PullLink } from "./channels";
import { Composer } from "./composer";
import { Button, Icon } from "./controls";
import { call, command, request } from "./editor";
import { Conflicts, hasVerifyRun, Label } from "./evidence";
import { Placements } from "./lists";
import { useKept, useNeeds } from "./live";
import { Source } from "./memory";
import { Answers, Question } from "./need";
import { Prose } from "./prose";
import type { Open } from "./navigation";
import { t, words } from "./words";

const FEW = 4;
const MANY = 50;

const ICONS: Record<NeedRow["kind"], string> = {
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
  conflicts: Conflict[];
  absence: ReturnType<typeof useAbsence>;
  open: Open;
}

export function NeedsYou({ total, conflicts, absence, open }: NeedsYouProps): ReactNode {
  const [all, setAll] = useKept("allNeeds", false);
  const first = useNeeds(all ? MANY : FEW);
  const rows = first.filter(({ kind, ticket, trigger, note }) => ticket ?? trigger ?? note ?? kind === "setUp");
  return (
    <section className="needs" aria-label={t("Needs you")}>
      {rows.length > 0 && (
        <h2 aria-live="polite">
          {t("Needs you")} <span className="badge">{total}</span>
        </h2>
      )}
      {absence.since > 0 && <Absence {...absence} />}
      <ul>
        {rows.map((need) => (
          <li key={need.id} className="row">
            <span className={`status ${need.kind}`}>
              <Icon name={need.sender ? "account" : ICONS[need.kind]} />
            </span>
            <div className="body">
              <Heading need={need} open={open} />
              <Body need={need} conflicts={conflicts} open={open} />
            </div>
          </li>
        ))}
      </ul>
      {total > FEW && (
        <p className="more">
          <Button look="link" onClick={() => setAll(!all)}>
            {all ? t("Show fewer") : t("Show {0} more", Math.min(total, MANY) - FEW)}
          </Button>
        </p>
      )}
    </section>
  );
}

function Heading({
  need: { id, kind, ticket, title, sender, proposed },
  open,
}: {
  need: NeedRow;
  open: Open;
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
          onClick={() => call("dismiss", { need: id })}
        />
      )}
    </div>
  );
}

function Body({ need, conflicts, open }: { need: NeedRow; conflicts: Conflict[]; open: Open }): ReactNode {
  const { kind, text, ticket = "", trigger, evidence, changedFiles, permission } = need;
  if (need.sender) {
    return (
      <>
        <Question need={need} />
        <p className="verbatim" tabIndex={0}>
          {need.message}
        </p>
        <div className="actions">
          <Answers need={need} />
        </div>
      </>
    );
  }
  if (need.proposed) {
    return (
      <>
        <q>{text}</q>
        <Source note={need.proposed} open={open} />
        <div className="actions">
          <Answers need={need} />
        </div>
      </>
    );
  }
  if (trigger) {
    return (
      <>
        <span className="meta clamp">{text}</span>
        <Placements trigger={trigger} held />
      </>
    );
  }
  if (kind === "failure") {
    return (
      <>
        <span className="clamp three">{text}</span>
        <div className="actions">
          <Button look="primary" onClick={() => call("resume", { ticket })}>
            {t("Resume")}
          </Button>
          <Button onClick={() => command("retryTicket", ticket)}>{t("Another Model…")}</Button>
        </div>
      </>
    );
  }
  if (kind === "review") {
    if (!evidence || !changedFiles) return <Prose text={text} />;
    return (
      <>
        <span className="meta">
          <Label evidence={evidence} /> · {words.files(changedFiles)}
          {need.pull && (
            <>
              {" · "}
              <PullLink pull={need.pull} />
            </>
          )}
        </span>
        <span className="clamp">{plainText(text)}</span>
        <Conflicts ticket={ticket} conflicts={conflicts} open={open} />
        <div className="actions">
          <Button look="primary" onClick={() => request({ kind: "review", ticket })}>
            {t("Review")}
          </Button>
          {!need.pull && <Button onClick={() => open(ticket, true)}>{t("Merge…")}</Button>}
          {!hasVerifyRun(evidence) && <Button onClick={() => command("setUpProject")}>{t("Set Up Project")}</Button>}
        </div>
      </>
    );
  }
  return (
    <>
      <Question need={need} />
      {need.found && <span className="meta clamp three">{need.found.evidence[0]}</span>}
      <div className="actions">
        <Answers need={need} />
        {need.found && <Button onClick={() => call("stop", { ticket })}>{t("Stop")}</Button>}
      </div>
      {need.found && (
        <Composer small label={t("Tell it what to do")} placeholder={t("Tell it what to do")} ticket={ticket} />
      )}
      {kind === "answer" && <Composer small label={t("Your answer")} placeholder={t("Your answer")} ticket={ticket} />}
      {permission?.kind === "plan" && (
        <Composer small label={t("Ask for changes")} placeholder={t("Ask for changes")} ticket={ticket} />
      )}
    </>
  );
}
