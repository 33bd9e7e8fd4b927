import { type ReactNode, useEffect, useRef } from "react";
import type { Ticket } from "../../src/api/board";
import { Button, ErrorText, StatusIcon } from "../components/controls";
import { DecisionLog } from "../components/decisions";
import { ConflictWarnings } from "../components/evidence";
import { NeedBanner } from "../components/need";
import { UndoBar } from "../components/undo";
import { Composer } from "../composer/composer";
import { describeSpend, formatTicketId } from "../format";
import { PullRequestStatus } from "../home/channels";
import { TicketFindings } from "../knowledge/watchdog";
import { t, words } from "../l10n";
import type { OpenTicket } from "../navigation";
import { askEditor, callApi, runCommand } from "../transport/editor";
import { useConflicts, useQuery, useSavedState, useVersionedQuery } from "../transport/queries";
import { ChangedFileList } from "./changed-files";
import { ConversationView } from "./conversation";
import { LandingForm } from "./landing-form";
import { EarlierResults, LatestResult } from "./results";
import { SessionView, SubAgentList } from "./session";

export function TicketPage({ id, landing, open }: { id: string; landing?: number; open: OpenTicket }): ReactNode {
  const { value: ticket, error } = useQuery("ticket", { ticket: id });
  const page = useRef<HTMLDivElement>(null);
  useEffect(() => {
    // The row that had the focus is gone.
    if (document.hasFocus()) page.current?.focus();
  }, []);
  return (
    <>
      <nav className="inset summary">
        <Button look="quiet" icon="arrow-left" onClick={() => open(undefined)}>
          {t("Board")}
        </Button>
        <div className="summary">
          {ticket && <TicketActions ticket={ticket} landing={landing !== undefined} open={open} />}
        </div>
      </nav>
      <div className="scroll inset ticket" ref={page} tabIndex={-1}>
        <ErrorText text={error} />
        {ticket?.erased ? (
          <TicketHeading ticket={ticket} open={open} />
        ) : (
          ticket && <TicketSections ticket={ticket} open={open} />
        )}
      </div>
      {ticket && (
        <footer className="inset stack">
          <TicketNeed ticket={id} />
          {landing && !ticket.closure ? (
            <LandingForm key={landing} ticket={ticket} close={() => open(id)} />
          ) : (
            <FollowUpComposer ticket={ticket} open={open} />
          )}
        </footer>
      )}
    </>
  );
}

function TicketNeed({ ticket }: { ticket: string }): ReactNode {
  const need = useQuery("needsOf", { ticket }).value?.find(({ kind }) => kind !== "review" && kind !== "failure");
  return need && <NeedBanner key={need.id} need={need} />;
}

function FollowUpComposer({ ticket: { id, status, closure }, open }: { ticket: Ticket; open: OpenTicket }): ReactNode {
  const [checked, setNext] = useSavedState(`next ${id}`, false);
  const next = checked && !closure;
  if (status === "stopped")
    return (
      <p className="meta">{t("This ticket is stopped. Resume it to continue the work or to send it a message.")}</p>
    );
  const placeholder = closure
    ? t("This ticket is closed. A message starts a new, linked ticket")
    : next
      ? t("What should be done after this ticket?")
      : t("Send a follow-up");
  return (
    <>
      <Composer
        label={next ? t("New request") : t("Follow-up")}
        placeholder={placeholder}
        {...(next ? { after: id } : { ticket: id })}
        onSent={() => {
          setNext(false);
          if (next || closure) open(undefined);
        }}
      />
      {!closure && (
        <label className="line meta">
          <input type="checkbox" checked={next} onChange={({ target }) => setNext(target.checked)} />
          {t("Send as a new ticket that builds on this one")}
        </label>
      )}
    </>
  );
}

function TicketActions({ ticket, landing, open }: { ticket: Ticket; landing: boolean; open: OpenTicket }): ReactNode {
  const { id, status, stopping, awaiting, changedFiles, branch } = ticket;
  if (status === "closed") return null;
  if (status === "stopped" || status === "failed") {
    return (
      <Button key="resume" look="primary" icon="play" onClick={() => callApi("resume", { ticket: id })}>
        {t("Resume")}
      </Button>
    );
  }
  if (status === "done") {
    return (
      changedFiles > 0 && (
        <>
          <Button onClick={() => askEditor({ kind: "review", ticket: id })}>{t("Review")}</Button>
          {branch && !landing && (
            <Button look="primary" onClick={() => open(id, true)}>
              {t("Merge…")}
            </Button>
          )}
        </>
      )
    );
  }
  return (
    <>
      {(status === "queued" || awaiting) && (
        <Button onClick={() => callApi("prioritise", { ticket: id })}>
          {awaiting ? t("Start Now") : t("Move to Front")}
        </Button>
      )}
      <Button key="stop" icon="debug-stop" onClick={() => callApi("stop", { ticket: id })}>
        {stopping ? t("Stopping…") : t("Stop")}
      </Button>
    </>
  );
}

function TicketSections({ ticket, open }: { ticket: Ticket; open: OpenTicket }): ReactNode {
  const { id, status, evidence, request: text, scope } = ticket;
  const results = useVersionedQuery("results", { ticket: id }, evidence) ?? [];
  const latest = results.at(-1);
  const needs = useQuery("needsOf", { ticket: id }).value;
  return (
    <>
      <TicketHeading ticket={ticket} open={open} />
      {(ticket.silent || ticket.closure || (status === "waiting" && needs?.length === 0)) && ticket.reason && (
        <p className="meta">{ticket.reason}</p>
      )}
      <UndoBar ticket={id} />
      <PullRequestStatus ticket={ticket} />
      <ConflictWarnings ticket={id} conflicts={useConflicts()} open={open} />
      {latest && latest.files.length > 0 && <LatestResult ticket={ticket} result={latest} />}
      <TicketFindings ticket={id} />
      <ChangedFileList ticket={ticket} delivered={latest?.files} />
      <h2>{t("Request")}</h2>
      <p className="verbatim" tabIndex={0}>
        {text}
      </p>
      <h2>{t("Scope")}</h2>
      <p>{scope}</p>
      <h2>{t("Replies")}</h2>
      <ConversationView ticket={id} />
      <EarlierResults ticket={ticket} results={results} />
      {ticket.subAgents.length > 0 && <h2>{t("Sub-agents")}</h2>}
      <SubAgentList ticket={ticket} />
      <h2>{t("Session")}</h2>
      <SessionView ticket={id} running={status === "running"} />
    </>
  );
}

function TicketHeading({ ticket, open }: { ticket: Ticket; open: OpenTicket }): ReactNode {
  const { id, title, status, branch, spend, closure, model, specialist, handedOver, worktree } = ticket;
  const earlier = ticket.after ?? ticket.follows;
  const where = closure
    ? [closure.branch, closure.commit?.slice(0, 8)].filter(Boolean).join(" ")
    : (branch ?? formatTicketId(id));
  const resting = ["done", "failed", "stopped"].includes(status);
  const tool = (icon: string, label: string, name: Parameters<typeof runCommand>[0]): ReactNode => (
    <Button look="quiet" icon={icon} label={label} onClick={() => runCommand(name, id)} />
  );
  return (
    <div className="heading">
      <StatusIcon ticket={ticket} />
      <div className="body">
        <h1>{title}</h1>
        <span className="meta" role="status">
          {words.status(ticket)}
          {where && " · "}
          <code>{where}</code>
          {specialist && ` · ${specialist}`}
          {model && ` · ${model}`}
        </span>
        {ticket.silent && (
          <span className="meta">
            {t("Superagent started this investigation by itself. It replies only if it has a proven fix.")}
          </span>
        )}
        {ticket.place.includes(":") && (
          <span className="meta">
            {t("From {0} in {1}", ticket.requester === "user" ? t("You") : ticket.requester, ticket.place)}
          </span>
        )}
        {ticket.device && (
          <span className="meta">{t("Requested by {0}, runs on {1}", ticket.requester, ticket.device)}</span>
        )}
        {spend.calls > 0 && <span className="meta">{describeSpend(spend).join(" · ")}</span>}
        {earlier && earlier !== handedOver && (
          <span className="meta">
            <Button look="link" onClick={() => open(earlier)}>
              {t("After ticket {0}", formatTicketId(earlier))}
            </Button>
          </span>
        )}
        {handedOver && (
          <span className="meta">
            <Button look="link" onClick={() => open(handedOver)}>
              {t("Handed over by ticket {0}", formatTicketId(handedOver))}
            </Button>
          </span>
        )}
        <DecisionLog ticket={id} />
        <div className="tools">
          {worktree && tool("folder-opened", t("Open Worktree"), "openWorktree")}
          {worktree && tool("terminal", t("Open Terminal in Worktree"), "openTerminal")}
          {resting && tool("debug-restart", t("Retry with Another Model"), "retryTicket")}
          {(resting || status === "waiting") && tool("trash", t("Discard Ticket"), "discardTicket")}
          {(resting || closure) && !ticket.erased && tool("clear-all", t("Erase Ticket"), "eraseTicket")}
        </div>
      </div>
    </div>
  );
}
