import type { ReactNode } from "react";
import type { Conflict, Output, Placement, Status, Ticket, Trigger } from "../src/api/board";
import { plainText } from "../src/api/words";
import { Button, Icon, StatusIcon } from "./controls";
import { call, command, request } from "./editor";
import { Label } from "./evidence";
import { shortId, when } from "./format";
import { type Paged, useList } from "./live";
import type { Open } from "./navigation";
import { Stored } from "./unrouted";
import { t, words } from "./words";

export interface ListProps {
  conflicts: Conflict[];
  open: Open;
}

function Rows<T>({
  list,
  empty,
  children,
}: {
  list: Paged<T>;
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
const RANKS: Record<Status, number> = { waiting: 0, running: 1, queued: 2, failed: 3, done: 3, stopped: 3, closed: 4 };

function inOrder(a: Ticket, b: Ticket): number {
  if (a.status === "queued" && b.status === "queued") return b.rank - a.rank || a.createdAt - b.createdAt;
  return RANKS[a.status] - RANKS[b.status] || b.createdAt - a.createdAt;
}

export function Tickets({ conflicts, open }: ListProps): ReactNode {
  const conflicting = new Set(conflicts.flatMap(({ tickets }) => tickets.map(({ id }) => id)));
  const list = useList("tickets");
  return (
    <Rows
      list={{ ...list, rows: list.rows?.filter(({ erased }) => !erased) }}
      empty={t("No tickets yet. Each request that you send becomes one, with its own Worker and worktree.")}
    >
      {(rows) =>
        rows.toSorted(inOrder).map((ticket) => {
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
                      <Label evidence={evidence} />
                    ) : (
                      <code>{shortId(id)}</code>
                    )}{" "}
                    · {when(movedAt)}
                    {ticket.requester !== "user" && ` · ${ticket.requester}`}
                    {ticket.specialist && ` · ${ticket.specialist}`}
                    {ticket.silent && ` · ${t("unasked")}`}
                    {conflicting.has(id) && ` · ${t("conflicts")}`}
                  </span>
                  {reason && <span className="meta clamp">{status === "waiting" ? plainText(reason) : reason}</span>}
                </span>
              </button>
            </li>
          );
        })
      }
    </Rows>
  );
}

const TRIGGERS: Record<Trigger["status"], { icon: string; name: string }> = {
  stored: { icon: "inbox", name: t("stored") },
  held: { icon: "question", name: t("held") },
  evaluated: { icon: "check", name: t("evaluated") },
};

interface DecisionProps {
  evaluation: Output<"outcome">["evaluations"][number];
  open: Open;
  /** Shown in place of the sentence. */
  children?: ReactNode;
}

/** What became of a message, with a link to its ticket. */
export function Decision({ evaluation: { action, reason, ticket, part }, open, children }: DecisionProps): ReactNode {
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
          <code>{shortId(ticket)}</code>
        </Button>
      )}
    </>
  );
}

export function Triggers({ open }: ListProps): ReactNode {
  const number = ({ id }: Trigger): number => Number(id.slice(1));
  return (
    <Rows
      list={useList("triggers")}
      empty={t("Nothing has arrived yet. Every message is stored here before anything is decided.")}
    >
      {(rows) =>
        rows
          .toSorted((a, b) => number(b) - number(a))
          .map(({ id, text, status, channel, from, at, thread, handedBack, handedOver, decisions = [] }) => (
            <li key={id} className="row">
              <span className={`status ${status}`}>
                <Icon name={TRIGGERS[status].icon} />
              </span>
              <div className="body">
                <span className="clamp three">{text}</span>
                <span className="meta">
                  {TRIGGERS[status].name} · <code>{id}</code> · {from.includes(":") ? from : channel} · {when(at)}
                </span>
                {status === "stored" && (
                  <div className="meta">
                    <Stored trigger={id} />
                  </div>
                )}
                {status === "held" && <span className="meta">{t("It waits for you, under Needs you.")}</span>}
                {decisions.map((evaluation) => (
                  <div key={evaluation.id} className="meta">
                    <Decision evaluation={evaluation} open={open} />
                  </div>
                ))}
                {handedBack && <span className="meta">{t("Handed back: {0}", handedBack.reason)}</span>}
                {handedOver && <span className="meta">{t("Handed over by ticket {0}", shortId(handedOver))}</span>}
              </div>
              <span className="on-hover">
                <Button
                  look="quiet"
                  icon="trash"
                  label={t("Erase Thread")}
                  onClick={() => command("eraseThread", thread)}
                />
              </span>
            </li>
          ))
      }
    </Rows>
  );
}

/** Where a person can put a trigger that is `held`, or one that was decided `as` something else. */
export function Placements({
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
  const place = (placement: Placement) => () => call("place", { trigger, placement, evaluation });
  return (
    <div className="actions">
      {as !== "accept" && (
        <Button look={held ? "primary" : "secondary"} onClick={place({ action: "accept" })}>
          {t("New Ticket")}
        </Button>
      )}
      <Button onClick={() => request({ kind: "pickTicket", trigger, evaluation })}>{t("Give to Ticket…")}</Button>
      {held && <Button onClick={place({ action: "retry" })}>{t("Route Again")}</Button>}
      {as !== "ignore" && <Button onClick={place({ action: "ignore" })}>{t("Ignore")}</Button>}
    </div>
  );
}

export const ACTIONS = {
  accept: { icon: "add", name: t("accept") },
  attach: { icon: "link", name: t("attach") },
  stop: { icon: "stop-circle", name: t("stop") },
  ignore: { icon: "circle-slash", name: t("ignore") },
};
const OVERRULING = {
  accept: t("This stops the ticket that it made, unless that is closed."),
  attach: t("The ticket's Worker is told to undo what it did for this message, unless the ticket is closed."),
  stop: t("This resumes the ticket, if this message is what stopped it."),
};
const DECIDERS = { rule: t("by rule"), model: t("by model"), human: t("by human") };

export function Evaluations({ open }: ListProps): ReactNode {
  return (
    <Rows
      list={useList("evaluations")}
      empty={t("Nothing has been decided yet. The Router's decisions show here, each with its reason.")}
    >
      {(rows) =>
        rows
          .toSorted((a, b) => b.id - a.id)
          .map(({ id, trigger, excerpt, action, by, person = "user", reason, ticket, part, current, at }) => (
            <li key={id} className={current ? "row" : "row superseded"}>
              <span className="status">
                <Icon name={ACTIONS[action].icon} />
              </span>
              <div className="body">
                <span>
                  <strong>{ACTIONS[action].name}</strong>{" "}
                  {ticket && (
                    <Button look="link" onClick={() => open(ticket)}>
                      <code>{shortId(ticket)}</code>
                    </Button>
                  )}
                </span>
                <q className="clamp">{excerpt}</q>
                {part && <span>{t("Its part: {0}", part)}</span>}
                <span>{reason}</span>
                <span className="meta">
                  {person === "user" ? DECIDERS[by] : t("by {0}", person)} · <code>{trigger}</code> · {when(at)}
                  {!current && ` · ${t("no longer holds")}`}
                </span>
                {current && (
                  <details className="overrule">
                    <summary className="link">{t("Overrule")}</summary>
                    {action !== "ignore" && <p className="meta">{OVERRULING[action]}</p>}
                    <Placements trigger={trigger} as={action} evaluation={id} />
                  </details>
                )}
              </div>
            </li>
          ))
      }
    </Rows>
  );
}
