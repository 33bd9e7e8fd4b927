import type { ReactNode } from "react";
import type { Finding, MethodInput, MethodOutput, RoutingChoices } from "../../src/api/board";
import { Button, IconRow, Meta } from "../components/controls";
import { TicketLink } from "../components/ticket-link";
import { formatTicketId, formatWhen, joinFacts } from "../format";
import { EVALUATION_NAMES } from "../home/evaluations-tab";
import { t, words } from "../l10n";
import { callApi } from "../transport/editor";
import { useQuery } from "../transport/queries";

type TuningDraftRow = MethodOutput<"drafts">[number];

const STEP_NAMES = { nudged: t("Worker warned"), restarted: t("Worker restarted"), held: t("Worker paused for you") };
const DRAFT_STATUS_NAMES = {
  proposed: t("proposed"),
  applied: t("in effect"),
  dismissed: t("dismissed"),
  reverted: t("reverted"),
  erased: "",
};

export function WatchdogTab(): ReactNode {
  const findings = useQuery("findings", {}).value ?? [];
  const drafts = useQuery("drafts", {}).value ?? [];
  const emptyText = t("The Watchdog has found nothing wrong, and has no change to routing to suggest.");
  if (findings.length + drafts.length === 0) return <p className="empty">{emptyText}</p>;
  return (
    <>
      {drafts.length > 0 && (
        <section className="group">
          <h2>{t("Suggested routing changes")}</h2>
          <ul>
            {drafts.toReversed().map((draft) => (
              <DraftItem key={draft.id} draft={draft} />
            ))}
          </ul>
        </section>
      )}
      <FindingList findings={findings} withLinks />
    </>
  );
}

export function TicketFindings({ ticket }: { ticket: string }): ReactNode {
  return <FindingList findings={useQuery("findings", { ticket }).value ?? []} />;
}

function FindingList({ findings, withLinks }: { findings: MethodOutput<"findings">; withLinks?: boolean }): ReactNode {
  if (findings.length === 0) return null;
  const sorted = findings.toSorted((a, b) => Number(b.open) - Number(a.open) || b.id - a.id);
  return (
    <section className="group findings">
      <h2>{t("Findings")}</h2>
      <ul>
        {sorted.map((finding) => {
          const { id, kind, open, ticket, title, step, at } = finding;
          return (
            <IconRow key={id} icon={open ? "warning" : "history"} status={open ? "waiting" : ""}>
              <strong>{words.finding(kind)}</strong>
              {withLinks && ticket && (
                <div className="title">
                  <TicketLink ticket={ticket}>
                    <span className="clamp">{title}</span>
                  </TicketLink>
                </div>
              )}
              <FindingEvidence finding={finding} />
              <Meta>{joinFacts(step && STEP_NAMES[step], formatWhen(at), !open && t("resolved"))}</Meta>
            </IconRow>
          );
        })}
      </ul>
    </section>
  );
}

export function FindingEvidence({ finding }: { finding: Finding }): ReactNode {
  return finding.evidence.map((line, index) => (
    <p key={index} className={index > 0 ? "meta" : undefined}>
      {line}
    </p>
  ));
}

function DraftItem({ draft }: { draft: TuningDraftRow }): ReactNode {
  const { id, status, tuning, excerpts, replayed, differences, at } = draft;
  const tune = (verb: MethodInput<"tune">["verb"]) => () => callApi("tune", { draft: id, verb });
  return (
    <IconRow icon={status === "applied" ? "pass" : "lightbulb"} status={status === "applied" ? "done" : ""}>
      <span>{describeTuning(tuning)}</span>
      <span className="meta">
        {DRAFT_STATUS_NAMES[status]} · <code>{id}</code> · {formatWhen(at)}
      </span>
      <details open={status === "proposed"}>
        <summary className="link">
          {t("Tried on {0} past triggers. Decisions that would change: {1}.", replayed, differences.length)}
        </summary>
        {differences.map(({ trigger, excerpt, was, would, mended, confirmed }) => (
          <div key={trigger} className="difference">
            <q className="clamp">{excerpt}</q>
            <span className="meta">
              {describeChoices(was)} → <strong>{describeChoices(would)}</strong>
              {mended && ` · ${t("as you corrected it")}`}
            </span>
            {confirmed && !mended && <span className="problem">{t("This contradicts a confirmed decision.")}</span>}
          </div>
        ))}
        {tuning.kind === "rule" && <q className="clamp meta">{excerpts.at(-1)}</q>}
      </details>
      <div className="actions">
        {status === "applied" ? (
          <Button onClick={tune("revert")}>{t("Revert")}</Button>
        ) : (
          <Button look={status === "proposed" ? "primary" : "secondary"} onClick={tune("apply")}>
            {t("Apply")}
          </Button>
        )}
        {status === "proposed" && <Button onClick={tune("dismiss")}>{t("Dismiss")}</Button>}
      </div>
    </IconRow>
  );
}

function describeTuning(tuning: TuningDraftRow["tuning"]): string {
  if (tuning.kind === "advice") return t("Tell the Router: {0}", tuning.text);
  const { from, place, startsWith } = tuning;
  return startsWith
    ? t(
        'Ignore messages from {0} in {1} that start with "{2}", unless they address Superagent.',
        from,
        place,
        startsWith,
      )
    : t("Ignore messages from {0} in {1}, unless they address Superagent.", from, place);
}

function describeChoices(choices: RoutingChoices): string {
  const texts = choices.map(({ action, ticket = "" }) =>
    `${EVALUATION_NAMES[action]} ${formatTicketId(ticket)}`.trim(),
  );
  return texts.join(", ") || t("held");
}
