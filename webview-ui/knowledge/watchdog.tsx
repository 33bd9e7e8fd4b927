import type { ReactNode } from "react";
import type { Finding, MethodInput, MethodOutput, RoutingChoices } from "../../src/api/board";
import { Button, Icon } from "../components/controls";
import { formatTicketId, formatWhen } from "../format";
import { EVALUATION_ACTIONS, type TabProps } from "../home/lists";
import { t, words } from "../l10n";
import type { OpenTicket } from "../navigation";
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

export function WatchdogTab({ open }: TabProps): ReactNode {
  const findings = useQuery("findings", {}).value ?? [];
  const drafts = useQuery("drafts", {}).value ?? [];
  if (findings.length + drafts.length === 0)
    return (
      <p className="empty">{t("The Watchdog has found nothing wrong, and has no change to routing to suggest.")}</p>
    );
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
      <FindingList findings={findings} open={open} />
    </>
  );
}

export function TicketFindings({ ticket }: { ticket: string }): ReactNode {
  return <FindingList findings={useQuery("findings", { ticket }).value ?? []} />;
}

function FindingList({ findings, open }: { findings: MethodOutput<"findings">; open?: OpenTicket }): ReactNode {
  if (findings.length === 0) return null;
  return (
    <section className="group findings">
      <h2>{t("Findings")}</h2>
      <ul>
        {findings
          .toSorted((a, b) => Number(b.open) - Number(a.open) || b.id - a.id)
          .map((finding) => (
            <li key={finding.id} className="row">
              <span className={finding.open ? "status waiting" : "status"}>
                <Icon name={finding.open ? "warning" : "history"} />
              </span>
              <div className="body">
                <strong>{words.finding(finding.kind)}</strong>
                {open && finding.ticket && (
                  <div className="title">
                    <Button look="link" onClick={() => open(finding.ticket)}>
                      <span className="clamp">{finding.title}</span>
                    </Button>
                  </div>
                )}
                <FindingEvidence finding={finding} />
                <span className="meta">
                  {[finding.step && STEP_NAMES[finding.step], formatWhen(finding.at), !finding.open && t("resolved")]
                    .filter(Boolean)
                    .join(" · ")}
                </span>
              </div>
            </li>
          ))}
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
  const move = (verb: MethodInput<"tune">["verb"]) => () => callApi("tune", { draft: id, verb });
  return (
    <li className="row">
      <span className={status === "applied" ? "status done" : "status"}>
        <Icon name={status === "applied" ? "pass" : "lightbulb"} />
      </span>
      <div className="body">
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
              {confirmed && !mended && (
                <span className="problem">{t("This contradicts a decision that was confirmed.")}</span>
              )}
            </div>
          ))}
          {tuning.kind === "rule" && <q className="clamp meta">{excerpts.at(-1)}</q>}
        </details>
        <div className="actions">
          {status === "applied" ? (
            <Button onClick={move("revert")}>{t("Revert")}</Button>
          ) : (
            <Button look={status === "proposed" ? "primary" : "secondary"} onClick={move("apply")}>
              {t("Apply")}
            </Button>
          )}
          {status === "proposed" && <Button onClick={move("dismiss")}>{t("Dismiss")}</Button>}
        </div>
      </div>
    </li>
  );
}

function describeTuning(tuning: TuningDraftRow["tuning"]): string {
  if (tuning.kind === "advice") return t("Tell the Router: {0}", tuning.text);
  const { from, place, startsWith } = tuning;
  return startsWith
    ? t(
        'Ignore messages from {0} in {1} that start with "{2}", unless they are addressed to Superagent.',
        from,
        place,
        startsWith,
      )
    : t("Ignore messages from {0} in {1}, unless they are addressed to Superagent.", from, place);
}

function describeChoices(choices: RoutingChoices): string {
  return (
    choices
      .map(({ action, ticket = "" }) => `${EVALUATION_ACTIONS[action].name} ${formatTicketId(ticket)}`.trim())
      .join(", ") || t("held")
  );
}
