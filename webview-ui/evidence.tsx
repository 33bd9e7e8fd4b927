import type { ReactNode } from "react";
import type { CheckRun, Conflict, Evidence } from "../src/api/board";
import { Button, Fold, Icon } from "./controls";
import type { Open } from "./navigation";
import { t, words } from "./words";

const ICONS = { verified: "verified", checked: "check", failing: "error", unchecked: "unverified" };

export function Label({ evidence }: { evidence: Evidence }): ReactNode {
  return (
    <span className={`label ${evidence.label}`} title={words.meaning(evidence)}>
      <Icon name={evidence.proven ? "verified-filled" : ICONS[evidence.label]} />
      {words.label(evidence)}
    </span>
  );
}

export function CheckFold({ run }: { run: CheckRun }): ReactNode {
  const { role, exitCode, command, text } = run;
  // Failing before the fix is what a reproduction is meant to do.
  const icon = exitCode === null ? "circle-slash" : exitCode === 0 ? "check" : role === "before" ? "bug" : "error";
  return (
    <Fold
      icon={icon}
      iconLabel={words.outcome(run)}
      title={words.role(run)}
      subject={command}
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
  return conflicts.flatMap(({ tickets, files }) => {
    const other = tickets.some(({ id }) => id === ticket) && tickets.find(({ id }) => id !== ticket);
    if (!other) return [];
    return (
      <p key={other.id} className="conflict meta">
        <Icon name="warning" />
        <span>
          {t("Conflicts in {0} with", files.slice(0, 3).join(", ") + (files.length > 3 ? ", …" : ""))}{" "}
          <Button look="link" onClick={() => open(other.id)}>
            {other.title}
          </Button>
        </span>
      </p>
    );
  });
}
