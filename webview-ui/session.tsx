import { memo, type ReactNode } from "react";
import type { EntryOf, SessionRecord, Ticket, ToolCall } from "../src/api/board";
import { plainText } from "../src/api/words";
import { Button, Fold, Icon, Problem } from "./controls";
import { CheckFold } from "./evidence";
import { useSession } from "./live";
import { Prose } from "./prose";
import { t, words } from "./words";

const MARKDOWN_TOOLS = ["ask", "plan", "report", "finish"];
type Result = EntryOf<"result">;

const OUTCOME_ICONS: Record<Result["outcome"], string> = {
  ok: "check",
  error: "error",
  refused: "circle-slash",
  unknown: "question",
};

export function SubAgents({ ticket: { id, status, subAgents } }: { ticket: Ticket }): ReactNode {
  return (
    <ul className="session sub-agents">
      {subAgents.map((agent) => {
        const running = status === "running" && !agent.ended;
        return (
          <li key={agent.id}>
            <Fold
              icon={agent.ended ? "check" : running ? "loading" : "debug-pause"}
              iconLabel={agent.ended ? t("done") : running ? t("running") : t("paused")}
              title={agent.id}
              subject={agent.task.slice(0, 200)}
              body={() => (
                <div>
                  <Session ticket={id} subAgent={agent.id} running={running} />
                </div>
              )}
            />
          </li>
        );
      })}
    </ul>
  );
}

export function Session({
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
    entries[lastCompletion].calls.some(({ id }) => !resultOf(entries, lastCompletion, id));
  return (
    <>
      <Problem text={error} />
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
                <Fold icon="lightbulb" title={t("Reasoning")} body={() => <pre>{entry.reasoning?.text}</pre>} />
              )}
              {entry.text.trim() && <Prose text={entry.text} />}
              {entry.calls.map((call) => (
                <Call key={call.id} call={call} result={resultOf(entries, index, call.id)} running={running} />
              ))}
            </li>
          ) : (
            <Other key={from + index} entry={entry} />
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
function resultOf(entries: SessionRecord[], completion: number, call: string): Result | undefined {
  for (let index = completion + 1; index < entries.length; index++) {
    const entry = entries[index];
    if (entry?.kind === "completion") break;
    if (entry?.kind === "result" && entry.call === call) return entry;
  }
  return undefined;
}

const Call = memo(function Call({
  call,
  result,
  running,
}: {
  call: ToolCall;
  result?: Result;
  running: boolean;
}): ReactNode {
  const parameters = parametersOf(call);
  const subject = parameters.find(([name]) => ["path", "command", "pattern", "url"].includes(name)) ?? parameters[0];
  return (
    <Fold
      icon={result ? OUTCOME_ICONS[result.outcome] : running ? "loading" : "debug-pause"}
      iconLabel={result?.outcome}
      title={call.name}
      subject={subject && (MARKDOWN_TOOLS.includes(call.name) ? plainText(subject[1]) : subject[1]).slice(0, 200)}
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

function parametersOf(call: ToolCall): (readonly [string, string])[] {
  try {
    return Object.entries(JSON.parse(call.arguments) as object).map(([name, value]) => [
      name,
      typeof value === "string" ? value : JSON.stringify(value),
    ]);
  } catch {
    return [["arguments", call.arguments]];
  }
}

const Other = memo(function Other({ entry }: { entry: Exclude<SessionRecord, { kind: "completion" }> }): ReactNode {
  const fold = (icon: string, title: string, text: string): ReactNode => (
    <li>
      <Fold icon={icon} title={title} subject={text.slice(0, 200)} body={() => <pre>{text}</pre>} />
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
      if (what.kind === "setUp") return fold("tools", t("Set-up"), words.fault(what.fault));
      return fold(
        "shield",
        t("approval"),
        what.kind === "hosts" ? what.hosts.join(", ") : what.kind === "plan" ? what.text : what.command,
      );
    }
    case "checked":
      return (
        <li>
          <CheckFold run={entry} />
        </li>
      );
    case "judged":
      return fold(
        "law",
        words.label(entry.evidence),
        entry.complaint ?? [words.meaning(entry.evidence), ...words.warnings(entry.evidence)].join("\n"),
      );
    case "errand":
      return fold("sync", entry.errand.backTo ? t("going back") : t("update"), entry.errand.backTo ?? "");
    case "restacked":
      return entry.conflicts.length > 0 && fold("warning", t("conflicts"), entry.conflicts.join("\n"));
    case "answered":
      return (
        <li className="line meta">
          <Icon name="shield" /> {entry.allowed ? t("Allowed") : t("Not allowed")}
        </li>
      );
    case "compacted":
      return fold("fold", t("compacted"), entry.summary ?? t("Old steps were pruned to pointers."));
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
