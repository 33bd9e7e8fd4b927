import { type MouseEvent, type ReactNode, useContext } from "react";
import type { Ticket, TicketConflict } from "../../src/api/board";
import { markdownToPlainText } from "../../src/client/text/wording";
import { Meta, StatusIcon } from "../components/controls";
import { EvidenceLabel } from "../components/evidence";
import { NavigateContext } from "../components/ticket-link";
import { formatTicketId, formatWhen, joinFacts } from "../format";
import { t, words } from "../l10n";
import { useList } from "../transport/queries";
import { PagedRows } from "./paged-rows";
import { type TicketSelection, useTicketSelection } from "./selection";
import { SelectionBar } from "./selection-bar";

/** Tickets that need a person come first, then those in progress, then the rest. */
const STATUS_ORDER = { waiting: 0, running: 1, queued: 2, failed: 3, done: 3, stopped: 3, closed: 4 };

export function TicketsTab({ conflicts }: { conflicts: TicketConflict[] }): ReactNode {
  const conflicting = new Set(conflicts.flatMap(({ tickets }) => tickets.map(({ id }) => id)));
  const { rows, showOlder } = useList("tickets");
  const tickets = rows?.filter(({ erased }) => !erased).sort(compareTickets);
  const selection = useTicketSelection(tickets ?? []);
  const emptyText = t("No tickets yet. Each request that you send becomes one, with its own Worker and worktree.");
  return (
    <div className={selection.commits.size > 0 ? "tickets selecting" : "tickets"} onKeyDown={selection.onKeyDown}>
      <PagedRows showOlder={showOlder} emptyText={emptyText}>
        {tickets?.map((ticket) => (
          <TicketItem key={ticket.id} ticket={ticket} hasConflict={conflicting.has(ticket.id)} selection={selection} />
        ))}
      </PagedRows>
      <SelectionBar tickets={tickets ?? []} selection={selection} />
    </div>
  );
}

function compareTickets(a: Ticket, b: Ticket): number {
  if (a.status === "queued" && b.status === "queued") return b.rank - a.rank || a.createdAt - b.createdAt;
  return STATUS_ORDER[a.status] - STATUS_ORDER[b.status] || b.createdAt - a.createdAt;
}

interface TicketItemProps {
  ticket: Ticket;
  hasConflict: boolean;
  selection: TicketSelection;
}

function TicketItem({ ticket, hasConflict, selection }: TicketItemProps): ReactNode {
  const navigate = useContext(NavigateContext);
  const { id, title, status, reason, evidence, changedFiles, closure } = ticket;
  const hasResult = status === "done" || closure?.how === "squashed" || closure?.how === "merged";
  const label = hasResult && evidence && changedFiles > 0 && <EvidenceLabel evidence={evidence} />;
  const facts = joinFacts(
    formatWhen(ticket.movedAt),
    ticket.requester !== "user" && ticket.requester,
    ticket.specialist,
    ticket.agent,
    ticket.silent && t("started by Superagent"),
    hasConflict && t("conflicts"),
  );
  const onClick = ({ ctrlKey, metaKey, shiftKey }: MouseEvent): void =>
    ctrlKey || metaKey || shiftKey ? selection.toggle(ticket, shiftKey) : navigate({ ticket: id });
  return (
    <li>
      <input
        type="checkbox"
        tabIndex={-1}
        aria-label={t("Select {0}", title)}
        checked={selection.commits.has(id)}
        onChange={({ nativeEvent }) => selection.toggle(ticket, (nativeEvent as PointerEvent).shiftKey)}
      />
      <button type="button" className="row" onClick={onClick}>
        <StatusIcon ticket={ticket} />
        <span className="body">
          <span className="clamp">{title}</span>
          <Meta>
            {words.status(ticket)} · {label || <code>{formatTicketId(id)}</code>} · {facts}
          </Meta>
          {reason && <span className="meta clamp">{status === "waiting" ? markdownToPlainText(reason) : reason}</span>}
        </span>
      </button>
    </li>
  );
}
