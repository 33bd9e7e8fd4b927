import { type ReactNode, useEffect, useRef } from "react";
import type { ChangedFile, Need, Reply, Ticket } from "../src/api/board";
import { Composer } from "./composer";
import { Button, Problem, StatusIcon } from "./controls";
import { call, request } from "./editor";
import { shortId, spent, when } from "./format";
import { useConcerns, useQuery } from "./live";
import { NeedBanner } from "./need";
import { Prose } from "./prose";
import { Session, SubAgents } from "./session";

const MAX_FILES = 200;
/** Listing the changed files runs git, so a busy Worker's are listed only this often. */
const CHANGES_PAUSE_MS = 1000;

export function TicketPage({ id, needs, back }: { id: string; needs: Need[]; back: () => void }): ReactNode {
  const { value: ticket, error } = useQuery("ticket", { ticket: id });
  const page = useRef<HTMLDivElement>(null);
  useEffect(() => {
    // The row that had the focus is gone.
    if (document.hasFocus()) page.current?.focus();
  }, []);
  const need = needs.find((one) => one.ticket === id);
  return (
    <>
      <nav className="inset summary">
        <Button look="quiet" icon="arrow-left" onClick={back}>
          Board
        </Button>
        {ticket && <Controls ticket={ticket} />}
      </nav>
      <div className="scroll inset ticket" ref={page} tabIndex={-1}>
        <Problem text={error} />
        {ticket && <Sections ticket={ticket} />}
      </div>
      <footer className="inset stack">
        {need && <NeedBanner key={need.id} need={need} />}
        {ticket?.status === "stopped" ? (
          <p className="meta">This ticket is stopped. Resume it to go on or to send it a message.</p>
        ) : (
          <Composer
            label="Follow-up"
            placeholder={need?.kind === "answer" ? "Your answer" : "Send a follow-up"}
            ticket={id}
          />
        )}
      </footer>
    </>
  );
}

function Controls({ ticket: { id, status, stopping } }: { ticket: Ticket }): ReactNode {
  if (status === "stopped" || status === "failed") {
    return (
      <Button key="resume" look="primary" icon="play" onClick={() => call("resume", { ticket: id })}>
        Resume
      </Button>
    );
  }
  return (
    status !== "done" && (
      <Button key="stop" icon="debug-stop" onClick={() => call("stop", { ticket: id })}>
        {stopping ? "Stopping…" : "Stop"}
      </Button>
    )
  );
}

function Sections({ ticket }: { ticket: Ticket }): ReactNode {
  const { id, title, status, branch, spend, request: text, scope } = ticket;
  return (
    <>
      <div className="heading">
        <StatusIcon status={status} />
        <div className="body">
          <h1>{title}</h1>
          <span className="meta">
            {status} · <code>{branch ?? shortId(id)}</code>
          </span>
          {spend.calls > 0 &&
            spent(spend).map((line) => (
              <span key={line} className="meta">
                {line}
              </span>
            ))}
        </div>
      </div>
      <h2>Request</h2>
      <p className="verbatim">{text}</p>
      <h2>Scope</h2>
      <p>{scope}</p>
      <h2>Replies</h2>
      <Conversation ticket={id} />
      <Changes ticket={id} />
      {ticket.subAgents.length > 0 && <h2>Sub-agents</h2>}
      <SubAgents ticket={ticket} />
      <h2>Session</h2>
      <Session ticket={id} running={status === "running"} />
    </>
  );
}

const KIND_NAMES: Record<Reply["kind"], string> = {
  ack: "Received",
  progress: "Progress",
  question: "Question",
  result: "Result",
  notice: "Notice",
};

function Conversation({ ticket }: { ticket: string }): ReactNode {
  const { triggers = [], replies = [] } = useQuery("conversation", { ticket }).value ?? {};
  return (
    <ol className="conversation">
      {[...triggers, ...replies]
        .sort((a, b) => a.at - b.at)
        .map((item) => (
          <li key={item.id} className={"kind" in item ? item.kind : "person"}>
            <span className="meta">
              {"kind" in item ? KIND_NAMES[item.kind] : "You"} · {when(item.at)}
            </span>
            {"kind" in item ? (
              <Prose text={[item.text, item.details].filter(Boolean).join("\n\n")} />
            ) : (
              <p className="verbatim">{item.text}</p>
            )}
          </li>
        ))}
    </ol>
  );
}

function Changes({ ticket }: { ticket: string }): ReactNode {
  const { value: files = [], error } = useQuery("changes", { ticket }, useConcerns(ticket), CHANGES_PAUSE_MS);
  const row = ({ path, change }: ChangedFile): ReactNode => (
    <li key={path} className="line">
      <span className={`change ${change}`} role="img" aria-label={change} title={change}>
        {change[0]?.toUpperCase()}
      </span>
      {change === "deleted" ? (
        <del>{path}</del>
      ) : (
        <Button look="link" onClick={() => request({ kind: "openFile", ticket, path })}>
          {path}
        </Button>
      )}
    </li>
  );
  return (
    <>
      <h2>Changed files</h2>
      <Problem text={error} />
      {files.length === 0 ? (
        <p className="meta">None.</p>
      ) : (
        <ul className="files">{files.slice(0, MAX_FILES).map(row)}</ul>
      )}
      {files.length > MAX_FILES && <p className="meta">and {files.length - MAX_FILES} more</p>}
    </>
  );
}
