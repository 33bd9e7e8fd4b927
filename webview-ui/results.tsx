import type { ReactNode } from "react";
import type { Result, Ticket } from "../src/api/board";
import { Button } from "./controls";
import { call, command, request } from "./editor";
import { CheckFold, hasVerifyRun, Label, Remarks } from "./evidence";
import { when } from "./format";
import { t, words } from "./words";

const canRework = ({ status, stopping }: Ticket): boolean =>
  ["done", "failed", "stopped"].includes(status) && !stopping;

export function LatestResult({ ticket, result: { evidence } }: { ticket: Ticket; result: Result }): ReactNode {
  return (
    <section className="evidence">
      <h2>{t("Evidence")}</h2>
      <p>
        <Label evidence={evidence} bare /> · <code title={evidence.commit}>{evidence.commit.slice(0, 8)}</code>
      </p>
      <p className="meta">{words.meaning(evidence)}</p>
      <Remarks evidence={evidence} />
      <div className="session">
        {evidence.checks.map((run, index) => (
          <CheckFold key={index} run={run} />
        ))}
      </div>
      {canRework(ticket) && (
        <div className="actions links">
          {!hasVerifyRun(evidence) && (
            <Button look="link" onClick={() => command("setUpProject")}>
              {t("Set Up Project")}
            </Button>
          )}
          <Button look="link" onClick={() => call("update", { ticket: ticket.id })}>
            {t("Check Again")}
          </Button>
        </div>
      )}
    </section>
  );
}

export function EarlierResults({ ticket, results }: { ticket: Ticket; results: Result[] }): ReactNode {
  const latest = results.at(-1)?.evidence.commit;
  const earlier = new Map(results.map((result) => [result.evidence.commit, result]));
  const rows = [...earlier.values()].filter(({ evidence, files }) => evidence.commit !== latest && files.length > 0);
  if (rows.length === 0 || ticket.closure) return null;
  return (
    <>
      <h2>{t("Earlier results")}</h2>
      <ol className="conversation earlier">
        {rows.map(({ id, at, summary, evidence, files }) => (
          <li key={id}>
            <span className="meta">
              <Label evidence={evidence} /> · {words.files(files.length)} · {when(at)}
            </span>
            <span className="clamp">{summary ?? t("The files as they were, with any edits made by hand")}</span>
            <div className="actions links">
              <Button look="link" onClick={() => request({ kind: "review", ticket: ticket.id, result: id })}>
                {t("Review")}
              </Button>
              {canRework(ticket) && (
                <Button look="link" onClick={() => call("goBack", { ticket: ticket.id, result: id })}>
                  {t("Go Back to This")}
                </Button>
              )}
            </div>
          </li>
        ))}
      </ol>
    </>
  );
}
