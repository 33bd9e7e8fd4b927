import { memo, type ReactNode } from "react";
import type { EntryOf, SessionRecord, Ticket, ToolCall } from "../../src/api/board";
import { markdownToPlainText } from "../../src/client/text/wording";
import { Button, Collapsible, ErrorText, Icon } from "../components/controls";
import { CheckRunDetails } from "../components/evidence";
import { SafeMarkdown } from "../components/markdown";
import { t, words } from "../l10n";
import { useSession } from "../transport/queries";

const MARKDOWN_TOOLS = ["ask", "plan", "report", "finish"];
type ToolResultEntry = EntryOf<"result">;

const OUTCOME_ICONS: Record<ToolResultEntry["outcome"], string> = {
  ok: "check",
  error: "error",
  refused: "circle-slash",
  unknown: "question",
};

export function SubAgentList({ ticket: { id, status, subAgents } }: { ticket: Ticket }): ReactNode {
  return (
    <ul className="session sub-agents">
      {subAgents.map((agent) => {
        const running = status === "running" && !agent.ended;
        return (
          <li key={agent.id}>
            <Collapsible
              icon={agent.ended ? "check" : running ? "loading" : "debug-pause"}
              iconLabel={agent.ended ? t("done") : running ? t("running") : t("paused")}
              title={agent.id}
              subject={agent.task.slice(0, 200)}
              body={() => (
                <div>
                  <SessionView ticket={id} subAgent={agent.id} running={running} />
                </div>
              )}
            />
          </li>
        );
      })}
    </ul>
  );
}

export function SessionView({
  ticket,
  subAgent,
  running,
}: {
  ticket: string;
  subAgent?: string;
  running: boolean;
}): ReactNode {
  const { from, entries, showOlder, error } = useSession(ticket, subAgent);
  const last = entries.at(-1);
  const lastCompletion = entries.findLastIndex(({ kind }) => kind === "completion");
  const calling =
    entries[lastCompletion]?.kind === "completion" &&
    entries[lastCompletion].calls.some(({ id }) => !findToolResult(entries, lastCompletion, id));
  return (
    <>
      <ErrorText text={error} />
      {showOlder && (
        <Button look="link" onClick={showOlder}>
          {t("Show earlier")}
        </Button>
      )}
      <ol className="session">
        {entries.map((entry, index) =>
          entry.kind === "completion" ? (
            <li key={from + index}>
              {entry.reasoning && (
                <Collapsible icon="lightbulb" title={t("Reasoning")} body={() => <pre>{entry.reasoning?.text}</pre>} />
              )}
              {entry.text.trim() && <SafeMarkdown text={entry.text} />}
              {entry.calls.map((call) => (
                <ToolCallView
                  key={call.id}
                  call={call}
                  result={findToolResult(entries, index, call.id)}
                  running={running}
                />
              ))}
            </li>
          ) : (
            <OtherEntryView key={from + index} entry={entry} />
          ),
        )}
        {running && !calling && (
          <li className="line meta">
            <Icon name="loading" />{" "}
            {!last
              ? t("Preparing the worktree…")
              : ["committed", "checked"].includes(last.kind)
                ? t("Checking the result…")
                : t("Thinking…")}
          </li>
        )}
      </ol>
      {!last && !running && <p className="meta">{t("The Worker has not started yet.")}</p>}
    </>
  );
}

/** Ids are unique only within one completion, so the search ends at the next. */
function findToolResult(entries: SessionRecord[], completion: number, call: string): ToolResultEntry | undefined {
  for (let index = completion + 1; index < entries.length; index++) {
    const entry = entries[index];
    if (entry?.kind === "completion") break;
    if (entry?.kind === "result" && entry.call === call) return entry;
  }
  return undefined;
}

const ToolCallView = memo(function Call({
  call,
  result,
  running,
}: {
  call: ToolCall;
  result?: ToolResultEntry;
  running: boolean;
}): ReactNode {
  const parameters = parseParameters(call);
  const subject = parameters.find(([name]) => ["path", "command", "pattern", "url"].includes(name)) ?? parameters[0];
  return (
    <Collapsible
      icon={result ? OUTCOME_ICONS[result.outcome] : running ? "loading" : "debug-pause"}
      iconLabel={result?.outcome}
      title={call.name}
      subject={
        subject && (MARKDOWN_TOOLS.includes(call.name) ? markdownToPlainText(subject[1]) : subject[1]).slice(0, 200)
      }
      body={() => (
        <dl>
          {[...parameters, ...(result ? [["result", result.text] as const] : [])].map(([name, value], index) => (
            <div key={index}>
              <dt>{name}</dt>
              <dd>
                <pre>{value}</pre>
              </dd>
            </div>
          ))}
        </dl>
      )}
    />
  );
});

function parseParameters(call: ToolCall): (readonly [string, string])[] {
  try {
    return Object.entries(JSON.parse(call.arguments) as object).map(([name, value]) => [
      name,
      typeof value === "string" ? value : JSON.stringify(value),
    ]);
  } catch {
    return [["arguments", call.arguments]];
  }
}

const OtherEntryView = memo(function Other({
  entry,
}: {
  entry: Exclude<SessionRecord, { kind: "completion" }>;
}): ReactNode {
  const fold = (icon: string, title: string, text: string): ReactNode => (
    <li>
      <Collapsible icon={icon} title={title} subject={text.slice(0, 200)} body={() => <pre>{text}</pre>} />
    </li>
  );
  switch (entry.kind) {
    case "system":
    case "started":
    case "result":
    case "paused":
    case "abandoned":
    case "overflowed":
      return null;
    case "tools":
      return fold("plug", t("tools"), entry.tools.map(({ name }) => name).join("\n"));
    case "asked": {
      const { permission: what } = entry;
      if (what.kind === "setUp") return fold("tools", t("Set-up"), words.setUpFault(what.fault));
      return fold(
        "shield",
        t("approval"),
        what.kind === "hosts" ? what.hosts.join(", ") : what.kind === "plan" ? what.text : what.command,
      );
    }
    case "checked":
      return (
        <li>
          <CheckRunDetails run={entry} />
        </li>
      );
    case "judged":
      return fold(
        "law",
        words.label(entry.evidence),
        entry.complaint ?? [words.meaning(entry.evidence), ...words.warnings(entry.evidence)].join("\n"),
      );
    case "errand":
      return fold(
        "sync",
        entry.errand.backTo ? t("going back to an earlier result") : t("update"),
        entry.errand.backTo ?? "",
      );
    case "restacked":
      return entry.conflicts.length > 0 && fold("warning", t("conflicts"), entry.conflicts.join("\n"));
    case "answered":
      return (
        <li className="line meta">
          <Icon name="shield" /> {entry.allowed ? t("Allowed") : t("Not allowed")}
        </li>
      );
    case "compacted":
      return fold(
        "fold",
        t("shortened"),
        entry.summary ?? t("Old steps were shortened to make room in the model's context."),
      );
    case "prepared":
      return fold("git-branch", t("worktree"), [entry.worktree.path, ...entry.warnings].join("\n"));
    case "message":
      return fold("comment", t("message"), entry.text);
    case "memory":
      return fold(
        "bookmark",
        t("Memory"),
        [...entry.notes.map(({ id, text }) => `${id}: ${text}`), ...entry.forgotten.map((id) => `− ${id}`)].join("\n"),
      );
    case "note":
      return entry.finding ? fold("eye", t("Watchdog"), entry.text) : fold("info", t("note"), entry.text);
    case "committed":
      return entry.changed && fold("git-commit", t("commit"), entry.commit);
    case "blocked":
      return fold("warning", t("waiting"), entry.problem);
    case "failed":
      return fold("error", t("failed"), entry.reason);
  }
});
