import type { ReactNode } from "react";
import type { CheckRun, Conflict, Evidence } from "../src/api/board";
import { Button, Fold, Icon } from "./controls";
import type { Open } from "./navigation";
import { t, words } from "./words";

const ICONS = { verified: "verified", checked: "check", failing: "error", unchecked: "unverified" };
const REMARK_ICONS: Partial<Record<string, string>> = { broken: "error", provenBy: "beaker", exitCodeOnly: "info" };
const FEW_NAMES = 3;

/** With what qualifies it, unless that is listed beside it. */
export function Label({ evidence, bare }: { evidence: Evidence; bare?: boolean }): ReactNode {
  return (
    <>
      <span className={`label ${evidence.label}`} title={words.meaning(evidence)}>
        <Icon name={evidence.proven ? "verified-filled" : ICONS[evidence.label]} />
        {words.label(evidence)}
      </span>
      {!bare && words.warnings(evidence).map((text) => ` · ${text}`)}
    </>
  );
}

export function Remarks({ evidence }: { evidence: Evidence }): ReactNode {
  return words.remarks(evidence).map(({ kind, text, names, count }) => (
    <details key={kind} className="remark" open={count <= FEW_NAMES && kind !== "exitCodeOnly"}>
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

export function CheckFold({ run }: { run: CheckRun }): ReactNode {
  const { role, exitCode, command, text, tests } = run;
  // Failing before the fix is what a reproduction is meant to do.
  const failed = role === "before" ? "bug" : "error";
  const icon = exitCode === null ? "circle-slash" : exitCode === 0 && !tests?.failed ? "check" : failed;
  return (
    <Fold
      icon={icon}
      iconLabel={words.outcome(run)}
      title={words.role(run)}
      subject={tests ? `${words.tests(tests)} · ${command}` : command}
      body={() => (
        <pre tabIndex={0}>{[`$ ${command}`, text, `[${words.outcome(run)}]`].filter(Boolean).join("\n")}</pre>
      )}
    />
  );
}

export function Conflicts({
  ticket,
  conflicts,
  open,
}: {
  ticket: string;
  conflicts: Conflict[];
  open: Open;
}): ReactNode {
  return conflicts.flatMap(({ tickets, files, branch, problem }) => {
    if (!tickets.some(({ id }) => id === ticket)) return [];
    const other = tickets.find(({ id }) => id !== ticket);
    const names = files.slice(0, 3).join(", ") + (files.length > 3 ? ", …" : "");
    return (
      <p key={other?.id ?? "branch"} className="conflict meta" title={problem}>
        <Icon name="warning" />
        <span>
          {problem ? t("Could not be compared in {0} with", names) : t("Conflicts in {0} with", names)}{" "}
          {other ? (
            <Button look="link" onClick={() => open(other.id)}>
              {other.title}
            </Button>
          ) : (
            <code>{branch}</code>
          )}
        </span>
      </p>
    );
  });
}

export function hasVerifyRun({ checks }: Evidence): boolean {
  return checks.some(({ role }) => role === "verify");
}
