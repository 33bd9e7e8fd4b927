import { type ReactNode, useState } from "react";
import type { Ticket, TicketStatus } from "../../src/api/board";

export function Icon({ name, label }: { name: string; label?: string }): ReactNode {
  const spin = name === "loading" ? " codicon-modifier-spin" : "";
  return (
    <span
      className={`codicon codicon-${name}${spin}`}
      {...(label ? { role: "img", "aria-label": label, title: label } : { "aria-hidden": true })}
    />
  );
}

const STATUS_ICONS: Record<TicketStatus, string> = {
  queued: "circle-large-outline",
  running: "loading",
  waiting: "question",
  done: "pass",
  failed: "error",
  stopped: "stop-circle",
  closed: "git-merge",
};

export function StatusIcon({
  ticket,
}: {
  ticket: Pick<Ticket, "status" | "closure"> & Partial<Pick<Ticket, "evidence" | "reason">>;
}): ReactNode {
  const { closure, evidence } = ticket;
  // A result whose checks fail must not look like a success.
  const hasFailed = ticket.status === "done" && evidence?.label === "failing";
  const status = hasFailed ? "failed" : ticket.status === "running" && ticket.reason ? "waiting" : ticket.status;
  return (
    <span className={`status ${status}`}>
      <Icon name={closure?.how === "discarded" ? "trash" : STATUS_ICONS[status]} />
    </span>
  );
}

interface ButtonProps {
  onClick: () => unknown;
  look?: "primary" | "secondary" | "quiet" | "link";
  icon?: string;
  /** Its name, if it shows only an icon. */
  label?: string;
  children?: ReactNode;
}

/** It is disabled while its action runs, and shows the error if that fails. */
export function Button({ onClick, look = "secondary", icon, label, children }: ButtonProps): ReactNode {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();
  const act = async (): Promise<void> => {
    if (busy) return;
    setBusy(true);
    setError(undefined);
    try {
      await onClick();
    } catch (reason) {
      setError((reason as Error).message);
    }
    setBusy(false);
  };
  return (
    <>
      <button
        type="button"
        className={look}
        aria-disabled={busy}
        aria-label={label}
        title={label}
        onClick={() => void act()}
      >
        {icon && <Icon name={icon} />}
        {children}
      </button>
      <ErrorText text={error} />
    </>
  );
}

export function ErrorText({ text }: { text: string | undefined }): ReactNode {
  return (
    text && (
      <p className="problem" role="alert">
        {text}
      </p>
    )
  );
}

export function Banner({
  tone,
  children,
  actions,
}: {
  tone: "info" | "warning" | "error";
  children: ReactNode;
  actions?: ReactNode;
}): ReactNode {
  return (
    <div className={`banner ${tone}`} role="status">
      <Icon name={tone} />
      <div>
        {children}
        {actions && <div className="actions">{actions}</div>}
      </div>
    </div>
  );
}

interface CollapsibleProps {
  icon: string;
  iconLabel?: string;
  title: string;
  subject?: string;
  /** Rendered only while it is open, since a result can be long. */
  body: () => ReactNode;
}

export function Collapsible({ icon, iconLabel, title, subject, body }: CollapsibleProps): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary className="line">
        <Icon name={icon} label={iconLabel} />
        <strong>{title}</strong>
        <span className="subject">{subject}</span>
        <Icon name={open ? "chevron-down" : "chevron-right"} />
      </summary>
      {open && body()}
    </details>
  );
}
