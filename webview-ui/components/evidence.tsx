import type { ReactNode } from "react";
import type { CheckWithOutput, Evidence, TicketConflict } from "../../src/api/board";
import { t, words } from "../l10n";
import { Collapsible, Icon } from "./controls";
import { TicketLink } from "./ticket-link";

const LABEL_ICONS = { verified: "verified", checked: "check", failing: "error", unchecked: "unverified" };
const REMARK_ICONS: Partial<Record<string, string>> = { broken: "error", provenBy: "beaker", exitCodeOnly: "info" };
const MAX_NAMES_SHOWN_OPEN = 3;

/** Shows a result's label, followed by its warnings unless `bare` is set. */
export function EvidenceLabel({ evidence, bare }: { evidence: Evidence; bare?: boolean }): ReactNode {
  return (
    <>
      <span className={`label ${evidence.label}`} title={words.meaning(evidence)}>
        <Icon name={evidence.proven ? "verified-filled" : LABEL_ICONS[evidence.label]} />
        {words.label(evidence)}
      </span>
      {!bare && words.warnings(evidence).map((text) => ` · ${text}`)}
    </>
  );
}

export function EvidenceRemarks({ evidence }: { evidence: Evidence }): ReactNode {
  return words.remarks(evidence).map(({ kind, text, names, count }) => (
    <details key={kind} className="remark" open={count <= MAX_NAMES_SHOWN_OPEN && kind !== "exitCodeOnly"}>
      <summary>
        <Icon name={REMARK_ICONS[kind] ?? "warning"} /> {text}
      </summary>
      <ul>
        {names.map((name) => (
          <li key={name}>
            <code>{name}</code>
          </li>
        ))}
        {count > names.length && <li>{t("and {0} more", count - names.length)}</li>}
      </ul>
    </details>
  ));
}

export function CheckRunDetails({ run }: { run: CheckWithOutput }): ReactNode {
  const { role, exitCode, command, text, tests } = run;
  // Failing before the fix is what a reproduction is meant to do.
  const failedIcon = role === "before" ? "bug" : "error";
  const outcomeIcon = exitCode === 0 && !tests?.failed ? "check" : failedIcon;
  const output = [`$ ${command}`, text, `[${words.checkOutcome(run)}]`].filter(Boolean);
  return (
    <Collapsible
      icon={exitCode === null ? "circle-slash" : outcomeIcon}
      iconLabel={words.checkOutcome(run)}
      title={words.checkRole(run)}
      subject={tests ? `${words.testCounts(tests)} · ${command}` : command}
      body={() => <pre tabIndex={0}>{output.join("\n")}</pre>}
    />
  );
}

export function ConflictWarnings({ ticket, conflicts }: { ticket: string; conflicts: TicketConflict[] }): ReactNode {
  return conflicts.flatMap(({ tickets, files, branch, problem }) => {
    if (!tickets.some(({ id }) => id === ticket)) return [];
    const other = tickets.find(({ id }) => id !== ticket);
    const names = files.slice(0, 3).join(", ") + (files.length > 3 ? ", …" : "");
    return (
      <p key={other?.id ?? "branch"} className="conflict meta" title={problem}>
        <Icon name="warning" />
        <span>
          {problem ? t("Could not check for conflicts in {0} with", names) : t("Conflicts in {0} with", names)}{" "}
          {other ? <TicketLink ticket={other.id}>{other.title}</TicketLink> : <code>{branch}</code>}
        </span>
      </p>
    );
  });
}

export function hasVerifyRun({ checks }: Evidence): boolean {
  return checks.some(({ role }) => role === "verify");
}
