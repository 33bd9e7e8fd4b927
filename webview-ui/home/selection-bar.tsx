import { type ReactNode, useState } from "react";
import type { Ticket } from "../../src/api/board";
import { Button, ErrorText, IconButton } from "../components/controls";
import { t } from "../l10n";
import { callApi, describeError } from "../transport/editor";
import { discardTicket, queueResult, takeBack } from "../transport/ticket-actions";
import type { TicketSelection } from "./selection";

interface BulkAction {
  label: (count: number) => string;
  appliesTo: (ticket: Ticket) => boolean;
  /** `commit` is that of the ticket's result when the ticket was selected. */
  run: (ticket: string, commit: string | undefined) => Promise<unknown>;
}

const hasStatus =
  (...statuses: Ticket["status"][]) =>
  ({ status, stopping }: Ticket): boolean =>
    statuses.includes(status) && !stopping;

const LAND: BulkAction = {
  label: (count) => t("Land {0}", count),
  appliesTo: (ticket) => hasStatus("done")(ticket) && ticket.changedFiles > 0,
  run: (ticket, commit) =>
    commit ? queueResult(ticket, commit) : Promise.reject(new Error(t("It had no result when you selected it."))),
};
const STOP: BulkAction = {
  label: (count) => t("Stop {0}", count),
  appliesTo: hasStatus("queued", "running", "waiting"),
  run: (ticket) => callApi("stop", { ticket }),
};
const RESUME: BulkAction = {
  label: (count) => t("Resume {0}", count),
  appliesTo: hasStatus("stopped", "failed"),
  run: (ticket) => callApi("resume", { ticket }),
};
const DISCARD: BulkAction = {
  label: (count) => t("Discard {0}", count),
  appliesTo: hasStatus("waiting", "done", "failed", "stopped"),
  run: discardTicket,
};

/** Offers each action that applies to some of the selected tickets. A ticket on which it fails stays selected. */
export function SelectionBar({ tickets, selection }: { tickets: Ticket[]; selection: TicketSelection }): ReactNode {
  const { commits, deselect } = selection;
  const [problems, setProblems] = useState<string[]>([]);
  const [discarded, setDiscarded] = useState<Ticket[]>([]);
  // A ticket lands after the one that it builds on, and is discarded before it.
  const oldestFirst = tickets.filter(({ id }) => commits.has(id)).sort((a, b) => a.createdAt - b.createdAt);

  const runOnEach = async (targets: Ticket[], run: BulkAction["run"]): Promise<Ticket[]> => {
    setProblems([]);
    const done: Ticket[] = [];
    for (const ticket of targets) {
      await run(ticket.id, commits.get(ticket.id)).then(
        () => done.push(ticket),
        (error: unknown) => setProblems((last) => [...last, `${ticket.title}: ${describeError(error)}`]),
      );
    }
    return done;
  };
  const perform = async (action: BulkAction, targets: Ticket[]): Promise<void> => {
    const done = await runOnEach(action === DISCARD ? targets.toReversed() : targets, action.run);
    setDiscarded(action === DISCARD ? done.reverse() : []);
    deselect(done.map(({ id }) => id));
  };
  const clear = (): void => {
    deselect([...commits.keys()]);
    setProblems([]);
    setDiscarded([]);
  };

  if (oldestFirst.length + problems.length + discarded.length === 0) return null;
  const isSelecting = oldestFirst.length > 0 || discarded.length === 0;
  return (
    <div className="selection inset" role="group" aria-label={t("Selected tickets")}>
      <div className="summary">
        <span role="status">
          {isSelecting ? t("{0} selected", oldestFirst.length) : t("{0} discarded", discarded.length)}
        </span>
        <IconButton icon="close" label={t("Clear Selection")} onClick={clear} />
      </div>
      <div className="actions">
        {[LAND, STOP, RESUME, DISCARD].map((action, index) => {
          const targets = oldestFirst.filter(action.appliesTo);
          return (
            targets.length > 0 && (
              <Button
                key={index}
                look={action === LAND ? "primary" : "secondary"}
                onClick={() => perform(action, targets)}
              >
                {action.label(targets.length)}
              </Button>
            )
          );
        })}
        {discarded.length > 0 && (
          <Button icon="discard" onClick={() => runOnEach(discarded, takeBack).then(() => setDiscarded([]))}>
            {t("Undo Discard")}
          </Button>
        )}
      </div>
      {problems.map((problem, index) => (
        <ErrorText key={index} text={problem} />
      ))}
    </div>
  );
}
