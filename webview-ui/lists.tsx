import type { ReactNode } from "react";
import type { Need, Placement, Status, Ticket, Trigger } from "../src/api/board";
import { Button, Icon, StatusIcon } from "./controls";
import { call, request } from "./editor";
import { shortId, when } from "./format";
import { type Paged, useList, useQuery } from "./live";

export interface ListProps {
  needs: Need[];
  open: (ticket: string) => void;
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
  if (list.rows.length === 0) return <p className="empty">{empty}</p>;
  return (
    <>
      <ul className="rows">{children(list.rows)}</ul>
      {list.showOlder && (
        <p className="empty">
          <Button look="link" onClick={list.showOlder}>
            Show older
          </Button>
        </p>
      )}
    </>
  );
}

/** What needs a person comes first, then what is going on, then the rest. */
const RANKS: Record<Status, number> = { waiting: 0, running: 1, queued: 2, failed: 3, done: 3, stopped: 3 };

export function Tickets({ open }: ListProps): ReactNode {
  const list = useList("tickets");
  // An open ticket may be older than any on the page.
  const unfinished = useQuery("openTickets", {}).value ?? [];
  const ordered = (rows: Ticket[]): Ticket[] =>
    [...new Map([...unfinished, ...rows].map((ticket) => [ticket.id, ticket])).values()].sort(
      (a, b) => RANKS[a.status] - RANKS[b.status] || b.createdAt - a.createdAt,
    );
  return (
    <Rows list={list} empty="No tickets yet. Each request that you send becomes one, with its own Worker and worktree.">
      {(rows) =>
        ordered(rows).map(({ id, title, status, stopping, reason, movedAt }) => (
          <li key={id}>
            <button type="button" className="row" onClick={() => open(id)}>
              <StatusIcon status={status} />
              <span className="body">
                <span className="clamp">{title}</span>
                <span className="meta">
                  {stopping ? "stopping" : status} · <code>{shortId(id)}</code> · {when(movedAt)}
                </span>
                {reason && <span className="meta clamp">{reason}</span>}
              </span>
            </button>
          </li>
        ))
      }
    </Rows>
  );
}

const TRIGGER_ICONS: Record<Trigger["status"], string> = { stored: "inbox", held: "question", evaluated: "check" };

export function Triggers({ needs }: ListProps): ReactNode {
  const number = ({ id }: Trigger): number => Number(id.slice(1));
  return (
    <Rows
      list={useList("triggers")}
      empty="Nothing has arrived yet. Every message is stored here before anything is decided."
    >
      {(rows) =>
        rows
          .toSorted((a, b) => number(b) - number(a))
          .map(({ id, text, status, channel, at, handedBack }) => (
            <li key={id} className="row">
              <span className={`status ${status}`}>
                <Icon name={TRIGGER_ICONS[status]} />
              </span>
              <div className="body">
                <span className="clamp three">{text}</span>
                <span className="meta">
                  {status} · <code>{id}</code> · {channel} · {when(at)}
                </span>
                {handedBack && <span className="meta">Handed back: {handedBack.reason}</span>}
                {status === "held" && <span className="meta">{needs.find(({ trigger }) => trigger === id)?.text}</span>}
                {status === "held" && <Placements trigger={id} />}
              </div>
            </li>
          ))
      }
    </Rows>
  );
}

export function Placements({ trigger }: { trigger: string }): ReactNode {
  const place = (placement: Placement) => () => call("place", { trigger, placement });
  return (
    <div className="actions">
      <Button look="primary" onClick={place({ action: "accept" })}>
        New Ticket
      </Button>
      <Button onClick={() => request({ kind: "pickTicket", trigger })}>Give to Ticket…</Button>
      <Button onClick={place({ action: "retry" })}>Route Again</Button>
      <Button onClick={place({ action: "ignore" })}>Ignore</Button>
    </div>
  );
}

const ACTION_ICONS = { accept: "add", attach: "link", stop: "stop-circle", ignore: "circle-slash" };

export function Evaluations({ open }: ListProps): ReactNode {
  return (
    <Rows
      list={useList("evaluations")}
      empty="Nothing has been decided yet. The Router's decisions show here, each with its reason."
    >
      {(rows) =>
        rows
          .toSorted((a, b) => b.id - a.id)
          .map(({ id, trigger, excerpt, action, by, reason, ticket, current, at }) => (
            <li key={id} className={current ? "row" : "row superseded"}>
              <span className="status">
                <Icon name={ACTION_ICONS[action]} />
              </span>
              <div className="body">
                <span>
                  <strong>{action}</strong>{" "}
                  {ticket && (
                    <Button look="link" onClick={() => open(ticket)}>
                      <code>{shortId(ticket)}</code>
                    </Button>
                  )}
                </span>
                <q className="clamp">{excerpt}</q>
                <span>{reason}</span>
                <span className="meta">
                  by {by} · <code>{trigger}</code> · {when(at)}
                  {!current && " · handed back since"}
                </span>
              </div>
            </li>
          ))
      }
    </Rows>
  );
}
