import type { ReactNode } from "react";
import type { Overview } from "../../src/api/board";
import { describeMeasuredTime, listMergedFigures } from "../../src/client/text/wording";
import { LinkButton } from "../components/controls";
import { formatTimeSpan } from "../format";
import { t } from "../l10n";
import { runCommand } from "../transport/editor";
import { Figures } from "./figures";

/** Shows what each merged ticket has asked of people. */
export function MergedTickets({ overview: { merged, tickets } }: { overview: Overview }): ReactNode {
  if (!merged?.count) return null;
  const rows = tickets.filter(({ closure }) => closure && closure.how !== "discarded");
  return (
    <section className="stack merged">
      <Figures figures={listMergedFigures(t, merged, formatTimeSpan)} />
      <p className="meta">{describeMeasuredTime(t, merged)}</p>
      <details>
        <summary className="link">{t("Each merged ticket")}</summary>
        <table>
          <thead>
            <tr>
              {[t("Ticket"), t("Interruptions"), t("Time"), t("Rework")].map((heading) => (
                <th key={heading}>{heading}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(({ id, title, interruptions, attentionMs, reworked }) => (
              <tr key={id}>
                <td>
                  <LinkButton onClick={() => runCommand("showTicket", id)}>{title}</LinkButton>
                </td>
                <td>{interruptions}</td>
                <td>{attentionMs === undefined ? t("not measured") : formatTimeSpan(attentionMs)}</td>
                <td>{reworked ? t("reworked") : t("none")}</td>
              </tr>
            ))}
          </tbody>
        </table>
        {merged.count > rows.length && <p className="meta">{t("and {0} more", merged.count - rows.length)}</p>}
      </details>
    </section>
  );
}
