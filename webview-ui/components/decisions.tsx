import type { ReactNode } from "react";
import { formatTicketId, formatWhen, joinFacts } from "../format";
import { t } from "../l10n";
import { useQuery } from "../transport/queries";

const MAX_DECISIONS = 30;

const SENTENCES: Partial<Record<string, (person: string) => string>> = {
  stopped: (person) => t("Stopped by {0}", person),
  resumed: (person) => t("Resumed by {0}", person),
  prioritised: (person) => t("Moved to the front by {0}", person),
  rechecked: (person) => t("Checked again for {0}", person),
  wentBack: (person) => t("Put back to an earlier result by {0}", person),
  published: (person) => t("Sent to a pull request by {0}", person),
  merged: (person) => t("Merged by {0}", person),
  squashed: (person) => t("Squashed by {0}", person),
  applied: (person) => t("Applied by {0}", person),
  discarded: (person) => t("Discarded by {0}", person),
  undid: (person) => t("Undone by {0}", person),
  erased: (person) => t("Erased by {0}", person),
  allowed: (person) => t("Allowed by {0}", person),
  denied: (person) => t("Denied by {0}", person),
  revoked: (person) => t("Revoked by {0}", person),
  dismissed: (person) => t("Dismissed by {0}", person),
  reverted: (person) => t("Reverted by {0}", person),
  placed: (person) => t("Message routed by {0}", person),
  withdrew: (person) => t("Message withdrawn by {0}", person),
  remembered: (person) => t("Note written by {0}", person),
  forgot: (person) => t("Note forgotten by {0}", person),
  paused: (person) => t("Routing paused by {0}", person),
  unpaused: (person) => t("Routing resumed by {0}", person),
  addedRule: (person) => t("Landing rule added by {0}", person),
  removedRule: (person) => t("Landing rule removed by {0}", person),
  queued: (person) => t("Queued to land by {0}", person),
  readied: (person) => t("Marked ready for review by {0}", person),
  moved: (person) => t("Moved to another device by {0}", person),
  retired: (person) => t("Device retired by {0}", person),
  reinstated: (person) => t("Device taken back into use by {0}", person),
};

/** Lists who decided what, for one ticket or for all. Renders nothing while only the local user has decided. */
export function DecisionLog({ ticket }: { ticket?: string }): ReactNode {
  const rows = useQuery("decisions", { ticket, limit: MAX_DECISIONS }).value ?? [];
  if (rows.every(({ by }) => by === "user")) return null;
  return (
    <details open={ticket !== undefined}>
      <summary className="link">{t("Latest decisions")}</summary>
      {rows.toReversed().map(({ id, at, by, action, ticket: affected, subject, rule }) => {
        const target = !ticket && (affected ? formatTicketId(affected) : subject);
        return (
          <div key={id} className="meta">
            {joinFacts(
              SENTENCES[action]?.(by) ?? `${action}: ${by}`,
              rule && t("Rule {0}", rule),
              target,
              formatWhen(at),
            )}
          </div>
        );
      })}
    </details>
  );
}
