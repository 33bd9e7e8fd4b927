import type { ReactNode } from "react";
import type { ManualRouting, MethodOutput, Ticket, TicketConflict, TicketStatus, Trigger } from "../../src/api/board";
import { markdownToPlainText } from "../../src/client/text/wording";
import { Button, Icon, StatusIcon } from "../components/controls";
import { EvidenceLabel } from "../components/evidence";
import { StoredMessageStatus } from "../composer/unrouted";
import { formatTicketId, formatWhen } from "../format";
import { t, words } from "../l10n";
import type { OpenTicket } from "../navigation";
import { askEditor, callApi, runCommand } from "../transport/editor";
import { type PagedList, useList } from "../transport/queries";

export interface TabProps {
  conflicts: TicketConflict[];
  open: OpenTicket;
}

function PagedRows<T>({
  list,
  empty,
  children,
}: {
  list: PagedList<T>;
  empty: string;
  children: (rows: T[]) => ReactNode;
}): ReactNode {
  if (!list.rows) return null;
  if (list.rows.length === 0 && !list.showOlder) return <p className="empty">{empty}</p>;
  return (
    <>
      <ul className="rows">{children(list.rows)}</ul>
      {list.showOlder && (
        <p className="empty">
          <Button look="link" onClick={list.showOlder}>
            {t("Show older")}
          </Button>
        </p>
      )}
    </>
  );
}

/** What needs a person comes first, then what is going on, then the rest. */
const STATUS_ORDER: Record<TicketStatus, number> = {
  waiting: 0,
  running: 1,
  queued: 2,
  failed: 3,
  done: 3,
  stopped: 3,
  closed: 4,
};

function compareTickets(a: Ticket, b: Ticket): number {
  if (a.status === "queued" && b.status === "queued") return b.rank - a.rank || a.createdAt - b.createdAt;
  return STATUS_ORDER[a.status] - STATUS_ORDER[b.status] || b.createdAt - a.createdAt;
}

export function TicketsTab({ conflicts, open }: TabProps): ReactNode {
  const conflicting = new Set(conflicts.flatMap(({ tickets }) => tickets.map(({ id }) => id)));
  const list = useList("tickets");
  return (
    <PagedRows
      list={{ ...list, rows: list.rows?.filter(({ erased }) => !erased) }}
      empty={t("No tickets yet. Each request that you send becomes one, with its own Worker and worktree.")}
    >
      {(rows) =>
        rows.toSorted(compareTickets).map((ticket) => {
          const { id, title, status, reason, movedAt, evidence, changedFiles, closure } = ticket;
          const hasResult = status === "done" || closure?.how === "squashed" || closure?.how === "merged";
          return (
            <li key={id}>
              <button type="button" className="row" onClick={() => open(id)}>
                <StatusIcon ticket={ticket} />
                <span className="body">
                  <span className="clamp">{title}</span>
                  <span className="meta">
                    {words.status(ticket)} ·{" "}
                    {hasResult && evidence && changedFiles > 0 ? (
                      <EvidenceLabel evidence={evidence} />
                    ) : (
                      <code>{formatTicketId(id)}</code>
                    )}{" "}
                    · {formatWhen(movedAt)}
                    {ticket.requester !== "user" && ` · ${ticket.requester}`}
                    {ticket.specialist && ` · ${ticket.specialist}`}
                    {ticket.silent && ` · ${t("started by Superagent")}`}
                    {conflicting.has(id) && ` · ${t("conflicts")}`}
                  </span>
                  {reason && (
                    <span className="meta clamp">{status === "waiting" ? markdownToPlainText(reason) : reason}</span>
                  )}
                </span>
              </button>
            </li>
          );
        })
      }
    </PagedRows>
  );
}

const TRIGGER_STATUSES: Record<Trigger["status"], { icon: string; name: string }> = {
  stored: { icon: "inbox", name: t("stored") },
  held: { icon: "question", name: t("held") },
  evaluated: { icon: "check", name: t("evaluated") },
};

interface EvaluationSummaryProps {
  evaluation: MethodOutput<"outcome">["evaluations"][number];
  open: OpenTicket;
  /** Shown in place of the sentence. */
  children?: ReactNode;
}

/** What became of a message, with a link to its ticket. */
export function EvaluationSummary({
  evaluation: { action, reason, ticket, part },
  open,
  children,
}: EvaluationSummaryProps): ReactNode {
  const sentence = {
    accept: t("Received as ticket"),
    attach: t("Given to ticket"),
    stop: t("Stopped ticket"),
    ignore: part ? t("This part is ignored: {0}", part) : t("No work was started: {0}", reason),
  }[action];
  return (
    <>
      {children || sentence}{" "}
      {ticket && (
        <Button look="link" onClick={() => open(ticket)}>
          <code>{formatTicketId(ticket)}</code>
        </Button>
      )}
    </>
  );
}

export function TriggersTab({ open }: TabProps): ReactNode {
  const number = ({ id }: Trigger): number => Number(id.slice(1));
  return (
    <PagedRows
      list={useList("triggers")}
      empty={t("Nothing has arrived yet. Every message is stored here before anything is decided.")}
    >
      {(rows) =>
        rows
          .toSorted((a, b) => number(b) - number(a))
          .map(({ id, text, status, channel, from, at, thread, handedBack, handedOver, decisions = [] }) => (
            <li key={id} className="row">
              <span className={`status ${status}`}>
                <Icon name={TRIGGER_STATUSES[status].icon} />
              </span>
              <div className="body">
                <span className="clamp three">{text}</span>
                <span className="meta">
                  {TRIGGER_STATUSES[status].name} · <code>{id}</code> · {from.includes(":") ? from : channel} ·{" "}
                  {formatWhen(at)}
                </span>
                {status === "stored" && (
                  <div className="meta">
                    <StoredMessageStatus trigger={id} />
                  </div>
                )}
                {status === "held" && (
                  <span className="meta">{t('Decide where this message goes, under "Needs you".')}</span>
                )}
                {decisions.map((evaluation) => (
                  <div key={evaluation.id} className="meta">
                    <EvaluationSummary evaluation={evaluation} open={open} />
                  </div>
                ))}
                {handedBack && (
                  <span className="meta">{t("The Worker handed this message back: {0}", handedBack.reason)}</span>
                )}
                {handedOver && (
                  <span className="meta">{t("Handed over by ticket {0}", formatTicketId(handedOver))}</span>
                )}
              </div>
              <span className="on-hover">
                <Button
                  look="quiet"
                  icon="trash"
                  label={t("Erase Thread")}
                  onClick={() => runCommand("eraseThread", thread)}
                />
              </span>
            </li>
          ))
      }
    </PagedRows>
  );
}

/** Where a person can put a trigger that is `held`, or one that was decided `as` something else. */
export function PlacementButtons({
  trigger,
  held,
  as,
  evaluation,
}: {
  trigger: string;
  held?: boolean;
  as?: string;
  evaluation?: number;
}): ReactNode {
  const place = (placement: ManualRouting) => () => callApi("place", { trigger, placement, evaluation });
  return (
    <div className="actions">
      {as !== "accept" && (
        <Button look={held ? "primary" : "secondary"} onClick={place({ action: "accept" })}>
          {t("New Ticket")}
        </Button>
      )}
      <Button onClick={() => askEditor({ kind: "pickTicket", trigger, evaluation })}>{t("Give to Ticket…")}</Button>
      {held && <Button onClick={place({ action: "retry" })}>{t("Route Again")}</Button>}
      {as !== "ignore" && <Button onClick={place({ action: "ignore" })}>{t("Ignore")}</Button>}
    </div>
  );
}

export const EVALUATION_ACTIONS = {
  accept: { icon: "add", name: t("accept") },
  attach: { icon: "link", name: t("attach") },
  stop: { icon: "stop-circle", name: t("stop") },
  ignore: { icon: "circle-slash", name: t("ignore") },
};
const OVERRULE_EFFECTS = {
  accept: t("Overruling stops the ticket that this message started, unless the ticket is closed."),
  attach: t("Overruling tells the ticket's Worker to undo what it did for this message, unless the ticket is closed."),
  stop: t("Overruling resumes the ticket, if this message is what stopped it."),
};
const DECIDERS = { rule: t("by rule"), model: t("by model"), human: t("by human") };

export function EvaluationsTab({ open }: TabProps): ReactNode {
  return (
    <PagedRows
      list={useList("evaluations")}
      empty={t("Nothing has been decided yet. The Router's decisions show here, each with its reason.")}
    >
      {(rows) =>
        rows
          .toSorted((a, b) => b.id - a.id)
          .map(({ id, trigger, excerpt, action, by, person = "user", reason, ticket, part, current, at }) => (
            <li key={id} className={current ? "row" : "row superseded"}>
              <span className="status">
                <Icon name={EVALUATION_ACTIONS[action].icon} />
              </span>
              <div className="body">
                <span>
                  <strong>{EVALUATION_ACTIONS[action].name}</strong>{" "}
                  {ticket && (
                    <Button look="link" onClick={() => open(ticket)}>
                      <code>{formatTicketId(ticket)}</code>
                    </Button>
                  )}
                </span>
                <q className="clamp">{excerpt}</q>
                {part && <span>{t("Part of the message: {0}", part)}</span>}
                <span>{reason}</span>
                <span className="meta">
                  {person === "user" ? DECIDERS[by] : t("by {0}", person)} · <code>{trigger}</code> · {formatWhen(at)}
                  {!current && ` · ${t("no longer applies")}`}
                </span>
                {current && (
                  <details className="overrule">
                    <summary className="link">{t("Overrule")}</summary>
                    {action !== "ignore" && <p className="meta">{OVERRULE_EFFECTS[action]}</p>}
                    <PlacementButtons trigger={trigger} as={action} evaluation={id} />
                  </details>
                )}
              </div>
            </li>
          ))
      }
    </PagedRows>
  );
}
