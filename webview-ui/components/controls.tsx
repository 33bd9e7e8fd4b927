import { type PropsWithChildren, type ReactNode, useState } from "react";
import type { Ticket, TicketStatus } from "../../src/api/board";
import { describeError } from "../transport/editor";

const MAX_SUBJECT_CHARS = 200;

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
  // Fifty icons that spin for hours would draw the eye, and keep the window drawing.
  running: "pulse",
  waiting: "question",
  done: "pass",
  failed: "error",
  stopped: "stop-circle",
  closed: "git-merge",
};

type TicketForIcon = Pick<Ticket, "status" | "closure"> & Partial<Pick<Ticket, "evidence" | "reason">>;

export function StatusIcon({ ticket }: { ticket: TicketForIcon }): ReactNode {
  const { closure, evidence } = ticket;
  // A result whose checks fail must not look like a success.
  const hasFailed = ticket.status === "done" && evidence?.label === "failing";
  // A ticket that waits for the machine or a provider needs no person, so it must not look like a question.
  const activity = ticket.status === "running" && ticket.reason ? "queued" : ticket.status;
  const status = hasFailed ? "failed" : activity;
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
  /** The tooltip, and the name for screen readers. */
  label?: string;
  /** The key that does the same. The caller listens for it. */
  shortcut?: string;
  disabled?: boolean;
  children?: ReactNode;
}

/** A button that is disabled while its action runs, and shows the error below itself if the action fails. */
export function Button(props: ButtonProps): ReactNode {
  const { onClick, look = "secondary", icon, label, shortcut, disabled = false, children } = props;
  const [isBusy, setIsBusy] = useState(false);
  const [error, setError] = useState<string>();
  const runAction = async (): Promise<void> => {
    if (isBusy || disabled) return;
    setIsBusy(true);
    setError(undefined);
    try {
      await onClick();
    } catch (reason) {
      setError(describeError(reason));
    }
    setIsBusy(false);
  };
  return (
    <>
      <button
        type="button"
        className={look}
        aria-disabled={isBusy || disabled}
        aria-keyshortcuts={shortcut}
        aria-label={label}
        title={label}
        onClick={() => void runAction()}
      >
        {icon && <Icon name={icon} />}
        {children}
        {shortcut && <kbd aria-hidden>{shortcut.toUpperCase()}</kbd>}
      </button>
      <ErrorText text={error} />
    </>
  );
}

export function PrimaryButton(props: ButtonProps): ReactNode {
  return <Button look="primary" {...props} />;
}

export function LinkButton(props: ButtonProps): ReactNode {
  return <Button look="link" {...props} />;
}

export function IconButton(props: Required<Pick<ButtonProps, "icon" | "label" | "onClick">>): ReactNode {
  return <Button look="quiet" {...props} />;
}

interface SelectProps<T> {
  label: string;
  value: T;
  options: (readonly [value: T, name: string])[];
  onChange: (value: T) => void;
}

export function Select<T extends string>({ label, value, options, onChange }: SelectProps<T>): ReactNode {
  return (
    <select aria-label={label} value={value} onChange={({ target }) => onChange(target.value as T)}>
      {options.map(([key, name]) => (
        <option key={key} value={key}>
          {name}
        </option>
      ))}
    </select>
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

export function Caution({ children, role }: { children: ReactNode; role?: "status" }): ReactNode {
  return (
    <p className="conflict" role={role}>
      <Icon name="warning" /> {children}
    </p>
  );
}

/** A secondary line of text. Renders nothing if `children` is empty or false. */
export function Meta({ children }: { children: ReactNode }): ReactNode {
  return children ? <span className="meta">{children}</span> : null;
}

interface IconRowProps {
  icon: string;
  /** The CSS class that colours the icon. */
  status?: string;
  className?: string;
  /** A button that shows while the pointer or the focus is on the row. */
  hoverAction?: ReactNode;
  children: ReactNode;
}

export function IconRow({ icon, status = "", className = "", hoverAction, children }: IconRowProps): ReactNode {
  return (
    <li className={`row ${className}`}>
      <span className={`status ${status}`}>
        <Icon name={icon} />
      </span>
      <div className="body">{children}</div>
      {hoverAction && <span className="on-hover">{hoverAction}</span>}
    </li>
  );
}

type BannerProps = PropsWithChildren<{ tone: "info" | "warning" | "error"; actions?: ReactNode }>;

export function Banner({ tone, children, actions }: BannerProps): ReactNode {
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
  /** The body is rendered only while it is open, since it can be long. */
  body: () => ReactNode;
}

export function Collapsible({ icon, iconLabel, title, subject, body }: CollapsibleProps): ReactNode {
  const [isOpen, setIsOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setIsOpen(currentTarget.open)}>
      <summary className="line">
        <Icon name={icon} label={iconLabel} />
        <strong>{title}</strong>
        <span className="subject">{subject?.slice(0, MAX_SUBJECT_CHARS)}</span>
        <Icon name={isOpen ? "chevron-down" : "chevron-right"} />
      </summary>
      {isOpen && body()}
    </details>
  );
}
