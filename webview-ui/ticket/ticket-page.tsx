import { type ReactNode, useContext, useEffect, useRef } from "react";
import type { Ticket } from "../../src/api/board";
import { Button, ErrorText, IconButton, Meta, PrimaryButton, StatusIcon } from "../components/controls";
import { DecisionLog } from "../components/decisions";
import { ConflictWarnings } from "../components/evidence";
import { RuleAnswers } from "../components/landing-rules";
import { NeedBanner } from "../components/need";
import { PreviewButton } from "../components/preview-button";
import { PullRequestStatus } from "../components/pull-request";
import { ResultSummary } from "../components/result-summary";
import { NavigateContext, TicketLink } from "../components/ticket-link";
import { UndoBar } from "../components/undo";
import { Composer } from "../composer/composer";
import { describeSpend, formatPerson, formatTicketId } from "../format";
import { TicketFindings } from "../knowledge/watchdog";
import { t, words } from "../l10n";
import { useAttention } from "../transport/attention";
import { askEditor, callApi, runCommand } from "../transport/editor";
import { ignoreChanges, useConflicts, useQuery } from "../transport/queries";
import { useSavedState } from "../transport/saved-state";
import { ChangedFileList } from "./changed-files";
import { ConversationView } from "./conversation";
import { LandingForm } from "./landing-form";
import { EarlierResults, RecheckLinks } from "./results";
import { SessionView, SubAgentSections } from "./session";

export function TicketPage({ id, landing }: { id: string; landing?: number }): ReactNode {
  const { value: ticket, error } = useQuery("ticket", { ticket: id });
  const navigate = useContext(NavigateContext);
  const page = useRef<HTMLDivElement>(null);
  useAttention(id);
  useEffect(() => {
    // The row that opened this page had the focus and is gone, so the page takes the focus.
    if (document.hasFocus()) page.current?.focus();
  }, []);
  return (
    <>
      <nav className="inset summary">
        <Button look="quiet" icon="arrow-left" onClick={() => navigate({})}>
          {t("Board")}
        </Button>
        <div className="summary">{ticket && <TicketActions ticket={ticket} landing={landing !== undefined} />}</div>
      </nav>
      <div className="scroll inset ticket" ref={page} tabIndex={-1}>
        <ErrorText text={error} />
        {ticket?.erased ? <TicketHeading ticket={ticket} /> : ticket && <TicketSections ticket={ticket} />}
      </div>
      {ticket && (
        <footer className="inset stack">
          <TicketNeed ticket={id} />
          {landing && !ticket.closure ? (
            <LandingForm key={landing} ticket={ticket} close={() => navigate({ ticket: id })} />
          ) : (
            <FollowUpComposer ticket={ticket} />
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

function FollowUpComposer({ ticket: { id, status, closure } }: { ticket: Ticket }): ReactNode {
  const navigate = useContext(NavigateContext);
  const [isChecked, setIsChecked] = useSavedState(`next ${id}`, false);
  const isNewTicket = isChecked && !closure;
  const stoppedHint = t("This ticket is stopped. Resume it to continue the work or to send it a message.");
  if (status === "stopped") return <p className="meta">{stoppedHint}</p>;
  const placeholder = isNewTicket ? t("What should be done after this ticket?") : t("Send a follow-up");
  return (
    <>
      <Composer
        label={isNewTicket ? t("New request") : t("Follow-up")}
        placeholder={closure ? t("This ticket is closed. A message starts a new, linked ticket") : placeholder}
        {...(isNewTicket ? { after: id } : { ticket: id })}
        onSent={() => {
          setIsChecked(false);
          if (isNewTicket || closure) navigate({});
        }}
      />
      {!closure && (
        <label className="line meta">
          <input type="checkbox" checked={isNewTicket} onChange={({ target }) => setIsChecked(target.checked)} />
          {t("Send as a new ticket that builds on this one")}
        </label>
      )}
    </>
  );
}

function TicketActions({ ticket, landing }: { ticket: Ticket; landing: boolean }): ReactNode {
  const navigate = useContext(NavigateContext);
  const { id, status, stopping, awaiting, changedFiles, branch } = ticket;
  if (status === "closed") return null;
  if (status === "stopped" || status === "failed") {
    return (
      <PrimaryButton key="resume" icon="play" onClick={() => callApi("resume", { ticket: id })}>
        {t("Resume")}
      </PrimaryButton>
    );
  }
  if (status === "done") {
    return (
      changedFiles > 0 && (
        <>
          <Button onClick={() => askEditor({ kind: "review", ticket: id })}>{t("Review")}</Button>
          <PreviewButton ticket={id} />
          {branch && !landing && (
            <PrimaryButton onClick={() => navigate({ ticket: id, landing: true })}>{t("Merge…")}</PrimaryButton>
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

function TicketSections({ ticket }: { ticket: Ticket }): ReactNode {
  const { id, status, evidence, request, scope } = ticket;
  // Results are large, so they are loaded again only when the evidence changes.
  const results = useQuery("results", { ticket: id }, { isRelevant: ignoreChanges, version: evidence }).value ?? [];
  const latest = results.at(-1);
  const needs = useQuery("needsOf", { ticket: id }).value;
  return (
    <>
      <TicketHeading ticket={ticket} />
      {(ticket.silent || ticket.closure || status === "queued" || (status === "waiting" && needs?.length === 0)) &&
        ticket.reason && <p className="meta">{ticket.reason}</p>}
      <UndoBar ticket={id} />
      <PullRequestStatus ticket={ticket} />
      <RuleAnswers ticket={id} />
      <ConflictWarnings ticket={id} conflicts={useConflicts()} />
      <ResultSummary ticket={id} />
      <RecheckLinks ticket={ticket} />
      <TicketFindings ticket={id} />
      <ChangedFileList ticket={ticket} delivered={latest?.files} />
      {ticket.changedFiles === 0 && (
        <>
          <h2>{t("Request")}</h2>
          <p className="verbatim" tabIndex={0}>
            {request}
          </p>
        </>
      )}
      <h2>{t("Scope")}</h2>
      <p>{scope}</p>
      <h2>{t("Replies")}</h2>
      <ConversationView ticket={id} />
      <EarlierResults ticket={ticket} results={results} />
      <SubAgentSections ticket={ticket} />
      <h2>{t("Session")}</h2>
      <SessionView ticket={id} running={status === "running"} />
    </>
  );
}

function TicketHeading({ ticket }: { ticket: Ticket }): ReactNode {
  const { id, title, status, branch, spend, closure, model, specialist, handedOver, worktree } = ticket;
  const earlier = ticket.after ?? ticket.follows;
  const gitRef = closure
    ? [closure.branch, closure.commit?.slice(0, 8)].filter(Boolean).join(" ")
    : (branch ?? formatTicketId(id));
  const isIdle = ["done", "failed", "stopped"].includes(status);
  const tool = (icon: string, label: string, name: Parameters<typeof runCommand>[0]): ReactNode => (
    <IconButton icon={icon} label={label} onClick={() => runCommand(name, id)} />
  );
  const link = (other: string, text: string): ReactNode => (
    <Meta>
      <TicketLink ticket={other}>{text}</TicketLink>
    </Meta>
  );
  return (
    <div className="heading">
      <StatusIcon ticket={ticket} />
      <div className="body">
        <h1>{title}</h1>
        <span className="meta" role="status">
          {words.status(ticket)}
          {gitRef && " · "}
          <code>{gitRef}</code>
          {specialist && ` · ${specialist}`}
          {ticket.agent && ` · ${t("agent {0}", ticket.agent)}`}
          {model && ` · ${model}`}
        </span>
        <Meta>{ticket.silent && t("Superagent started this by itself, and replies only with a proven fix.")}</Meta>
        <Meta>{ticket.place.includes(":") && t("From {0} in {1}", formatPerson(ticket.requester), ticket.place)}</Meta>
        <Meta>{ticket.device && t("Requested by {0}, runs on {1}", ticket.requester, ticket.device)}</Meta>
        <Meta>{spend.calls > 0 && describeSpend(spend)}</Meta>
        {earlier && earlier !== handedOver && link(earlier, t("After ticket {0}", formatTicketId(earlier)))}
        {handedOver && link(handedOver, t("Handed over by ticket {0}", formatTicketId(handedOver)))}
        <DecisionLog ticket={id} />
        <div className="tools">
          {worktree && tool("folder-opened", t("Open Worktree"), "openWorktree")}
          {worktree && tool("terminal", t("Open Terminal in Worktree"), "openTerminal")}
          {isIdle && tool("debug-restart", t("Retry with Another Agent or Model"), "retryTicket")}
          {(isIdle || status === "waiting") && tool("trash", t("Discard Ticket"), "discardTicket")}
          {(isIdle || closure) && !ticket.erased && tool("clear-all", t("Erase Ticket"), "eraseTicket")}
        </div>
      </div>
    </div>
  );
}
