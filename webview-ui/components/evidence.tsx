import type { ReactNode } from "react";
import type { CheckWithOutput, Evidence, Review, TicketConflict, TicketResult } from "../../src/api/board";
import { t, words } from "../l10n";
import { Collapsible, Icon } from "./controls";
import { TicketLink } from "./ticket-link";

const LABEL_ICONS = { verified: "verified", checked: "check", failing: "error", unchecked: "unverified" };
const REMARK_ICONS: Partial<Record<string, string>> = {
  broken: "error",
  failedFlows: "error",
  provenBy: "beaker",
  fixedFlows: "beaker",
  exitCodeOnly: "info",
};
const VERDICT_ICONS = {
  approve: "thumbsup",
  revise: "request-changes",
  escalate: "question",
  unreviewed: "eye-closed",
};
const NOTE_KINDS = ["provenBy", "fixedFlows", "exitCodeOnly"];
const MAX_NAMES_SHOWN_OPEN = 3;

interface EvidenceLabelProps {
  evidence: Evidence;
  review?: Review;
  /** Leaves out the warnings. */
  bare?: boolean;
}

/** Shows a result's label, followed by the Reviewer's verdict and the label's warnings. */
export function EvidenceLabel({ evidence, review, bare }: EvidenceLabelProps): ReactNode {
  return (
    <>
      <span className={`label ${evidence.label}`} title={words.meaning(evidence)}>
        <Icon name={evidence.proven ? "verified-filled" : LABEL_ICONS[evidence.label]} />
        {words.label(evidence)}
      </span>
      {review && " · "}
      {review && <VerdictLabel review={review} />}
      {!bare && words.warnings(evidence).map((text) => ` · ${text}`)}
    </>
  );
}

export function VerdictLabel({ review }: { review: Review | undefined }): ReactNode {
  const verdict = review?.verdict ?? "unreviewed";
  return (
    <span className={`verdict ${verdict}`} title={words.verdictReason(review)}>
      <Icon name={VERDICT_ICONS[verdict]} />
      {words.verdict(review)}
    </span>
  );
}

/** Shows the label and what qualifies it. The checks, and the remarks that are no warnings, open on request. */
export function EvidenceDetails({ evidence }: { evidence: TicketResult["evidence"] }): ReactNode {
  const { label, checks, commit, altered } = evidence;
  const renderRemarks = (areWarnings: boolean): ReactNode =>
    words
      .remarks(evidence)
      .filter(({ kind }) => NOTE_KINDS.includes(kind) !== areWarnings)
      .map((remark) => <RemarkDetails key={remark.kind} remark={remark} text={remark.text} />);
  const counts = checks.flatMap(({ role, tests }) => (role === "verify" && tests ? words.testCounts(tests) : []));
  const needsNoExplanation = label === "verified" && altered.length === 0;
  const meaning = <p className="meta">{words.meaning(evidence)}</p>;
  return (
    <div className="evidence">
      <h2>{t("Evidence")}</h2>
      <details key={commit} open={label === "failing"}>
        <summary className="line">
          <EvidenceLabel evidence={evidence} bare />
          <span className="subject">{counts.join("; ")}</span>
          <code className="meta" title={commit}>
            {commit.slice(0, 8)}
          </code>
          <Icon name="chevron-right" />
        </summary>
        {needsNoExplanation && meaning}
        {renderRemarks(false)}
        <div className="session">
          {checks.map((run, index) => (
            <CheckRunDetails key={index} run={run} />
          ))}
        </div>
      </details>
      {!needsNoExplanation && meaning}
      {renderRemarks(true)}
    </div>
  );
}

interface RemarkDetailsProps {
  remark: { kind: string; count: number; names: string[] };
  text: string;
}

/** Shows a remark or a risk, with the tests, files or packages that it names. */
export function RemarkDetails({ remark: { kind, count, names }, text }: RemarkDetailsProps): ReactNode {
  const icon = <Icon name={REMARK_ICONS[kind] ?? "warning"} />;
  if (names.length === 0)
    return (
      <p className="remark">
        {icon} {text}
      </p>
    );
  return (
    <details className="remark" open={count <= MAX_NAMES_SHOWN_OPEN && kind !== "exitCodeOnly"}>
      <summary>
        {icon} {text}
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
  );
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
