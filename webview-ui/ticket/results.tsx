import type { ReactNode } from "react";
import type { Ticket, TicketResult } from "../../src/api/board";
import { LinkButton } from "../components/controls";
import { EvidenceLabel, hasVerifyRun } from "../components/evidence";
import { formatWhen } from "../format";
import { t, words } from "../l10n";
import { askEditor, callApi, runCommand } from "../transport/editor";

const canRework = ({ status, stopping }: Ticket): boolean =>
  ["done", "failed", "stopped"].includes(status) && !stopping;

export function RecheckLinks({ ticket }: { ticket: Ticket }): ReactNode {
  const { id, evidence, changedFiles } = ticket;
  if (!evidence || changedFiles === 0 || !canRework(ticket)) return null;
  return (
    <div className="actions links recheck">
      {!hasVerifyRun(evidence) && (
        <LinkButton onClick={() => runCommand("setUpProject")}>{t("Set Up Project")}</LinkButton>
      )}
      <LinkButton onClick={() => callApi("update", { ticket: id })}>{t("Check Again")}</LinkButton>
    </div>
  );
}

export function EarlierResults({ ticket, results }: { ticket: Ticket; results: TicketResult[] }): ReactNode {
  const latest = results.at(-1)?.evidence.commit;
  const earlier = new Map(results.map((result) => [result.evidence.commit, result]));
  const rows = [...earlier.values()].filter(({ evidence, files }) => evidence.commit !== latest && files.length > 0);
  if (rows.length === 0 || ticket.closure) return null;
  return (
    <>
      <h2>{t("Earlier results")}</h2>
      <ol className="conversation earlier">
        {rows.map(({ id, at, summary, evidence, review, files }) => (
          <li key={id}>
            <span className="meta">
              <EvidenceLabel evidence={evidence} review={review} /> · {words.fileCount(files.length)} · {formatWhen(at)}
            </span>
            <span className="clamp">{summary ?? t("The files as they were, with any edits made by hand")}</span>
            <div className="actions links">
              <LinkButton onClick={() => askEditor({ kind: "review", ticket: ticket.id, result: id })}>
                {t("Review")}
              </LinkButton>
              {canRework(ticket) && (
                <LinkButton onClick={() => callApi("goBack", { ticket: ticket.id, result: id })}>
                  {t("Go Back to This")}
                </LinkButton>
              )}
            </div>
          </li>
        ))}
      </ol>
    </>
  );
}
