import type { ReactNode } from "react";
import type { MethodOutput } from "../../src/api/board";
import { IconRow, Meta } from "../components/controls";
import { SafeMarkdown } from "../components/markdown";
import { AnswerButtons } from "../components/need";
import { listRoutingAnswers } from "../components/need-answers";
import { TicketLink } from "../components/ticket-link";
import { formatWhen } from "../format";
import { t } from "../l10n";
import { useList } from "../transport/queries";
import { PagedRows } from "./paged-rows";

type ListedEvaluation = MethodOutput<"evaluations">["rows"][number];

export const EVALUATION_NAMES = { accept: t("accept"), attach: t("attach"), stop: t("stop"), ignore: t("ignore") };
const EVALUATION_ICONS = { accept: "add", attach: "link", stop: "stop-circle", ignore: "circle-slash" };
const DECIDERS = { rule: t("by rule"), model: t("by model"), human: t("by human") };
const OVERRULE_EFFECTS = {
  accept: t("Overruling stops the ticket that this message started, unless the ticket is closed."),
  attach: t("Overruling tells the ticket's Worker to undo what it did for this message, unless the ticket is closed."),
  stop: t("Overruling resumes the ticket, if this message is what stopped it."),
};

export function EvaluationsTab(): ReactNode {
  const { rows, showOlder } = useList("evaluations");
  const evaluations = rows?.toSorted((a, b) => b.id - a.id);
  const emptyText = t("Nothing has been decided yet. The Router's decisions show here, each with its reason.");
  return (
    <PagedRows showOlder={showOlder} emptyText={emptyText}>
      {evaluations?.map((evaluation) => (
        <EvaluationItem key={evaluation.id} evaluation={evaluation} />
      ))}
    </PagedRows>
  );
}

function EvaluationItem({ evaluation }: { evaluation: ListedEvaluation }): ReactNode {
  const { trigger, excerpt, action, by, person = "user", reason, ticket, part, current, at } = evaluation;
  return (
    <IconRow icon={EVALUATION_ICONS[action]} className={current ? "" : "superseded"}>
      <span>
        <strong>{EVALUATION_NAMES[action]}</strong> {ticket && <TicketLink ticket={ticket} />}
      </span>
      <q className="clamp">{excerpt}</q>
      {part && <span>{t("Part of the message: {0}", part)}</span>}
      <span>{reason}</span>
      <Meta>
        {person === "user" ? DECIDERS[by] : t("by {0}", person)} · <code>{trigger}</code> · {formatWhen(at)}
        {!current && ` · ${t("no longer applies")}`}
      </Meta>
      {current && (
        <details className="overrule">
          <summary className="link">{t("Overrule")}</summary>
          {action !== "ignore" && <p className="meta">{OVERRULE_EFFECTS[action]}</p>}
          <div className="actions">
            <AnswerButtons answers={listRoutingAnswers(trigger, evaluation)} />
          </div>
        </details>
      )}
    </IconRow>
  );
}

interface EvaluationSummaryProps {
  evaluation: MethodOutput<"outcome">["evaluations"][number];
  /** The Router's reply, which is shown if the message was ignored. */
  answer?: string;
}

/** Says what became of a message, and links to its ticket. */
export function EvaluationSummary({ evaluation, answer }: EvaluationSummaryProps): ReactNode {
  const { action, reason, ticket, part } = evaluation;
  const ignored = part ? t("This part is ignored: {0}", part) : t("No work was started: {0}", reason);
  const summaries = {
    accept: t("Received as ticket"),
    attach: t("Given to ticket"),
    stop: t("Stopped ticket"),
    ignore: answer === undefined ? ignored : <SafeMarkdown text={answer} />,
  };
  return (
    <>
      {summaries[action]} {ticket && <TicketLink ticket={ticket} />}
    </>
  );
}
