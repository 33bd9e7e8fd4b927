import { memo, type ReactNode } from "react";
import type { EntryOf, SessionRecord, Ticket, ToolCall } from "../../src/api/board";
import { isReviewer, markdownToPlainText } from "../../src/client/text/wording";
import { Collapsible, ErrorText, Icon, LinkButton } from "../components/controls";
import { CheckRunDetails } from "../components/evidence";
import { SafeMarkdown } from "../components/markdown";
import { t, words } from "../l10n";
import { useSession } from "../transport/queries";

const MARKDOWN_TOOLS = ["ask", "plan", "report", "finish"];
const MAIN_PARAMETERS = ["path", "command", "pattern", "url", "click", "into", "press", "expect"];
const getProgressIcon = (running: boolean): string => (running ? "loading" : "debug-pause");

const OUTCOME_ICONS = { ok: "check", error: "error", refused: "circle-slash", unknown: "question" };

export function SubAgentSections({ ticket }: { ticket: Ticket }): ReactNode {
  const reviewers = ticket.subAgents.filter(({ id }) => isReviewer(id));
  const others = ticket.subAgents.filter(({ id }) => !isReviewer(id));
  return (
    <>
      <SubAgentList ticket={ticket} heading={t("Sub-agents")} agents={others} />
      <SubAgentList ticket={ticket} heading={t("The Reviewer's sessions")} agents={reviewers} />
    </>
  );
}

interface SubAgentListProps {
  ticket: Ticket;
  heading: string;
  agents: Ticket["subAgents"];
}

function SubAgentList({ ticket: { id, status }, heading, agents }: SubAgentListProps): ReactNode {
  if (agents.length === 0) return null;
  return (
    <>
      <h2>{heading}</h2>
      <ul className="session sub-agents">
        {agents.map((agent) => {
          const running = status === "running" && !agent.ended;
          return (
            <li key={agent.id}>
              <Collapsible
                icon={agent.ended ? "check" : getProgressIcon(running)}
                iconLabel={agent.ended ? t("done") : running ? t("running") : t("paused")}
                title={agent.id}
                subject={isReviewer(agent.id) ? undefined : agent.task}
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
    </>
  );
}

interface SessionViewProps {
  ticket: string;
  subAgent?: string;
  running: boolean;
}

export function SessionView({ ticket, subAgent, running }: SessionViewProps): ReactNode {
  const { from, entries, isEmpty, showOlder, error } = useSession(ticket, subAgent);
  const last = entries.at(-1);
  const lastCompletion = entries.findLastIndex(({ kind }) => kind === "completion");
  const isCallingTool =
    entries[lastCompletion]?.kind === "completion" &&
    entries[lastCompletion].calls.some(({ id }) => !findResult(entries, lastCompletion, id));
  return (
    <>
      <ErrorText text={error} />
      {showOlder && <LinkButton onClick={showOlder}>{t("Show earlier")}</LinkButton>}
      <ol className="session">
        {entries.map((entry, index) =>
          entry.kind === "completion" ? (
            <li key={from + index}>
              {entry.reasoning && (
                <Collapsible icon="lightbulb" title={t("Reasoning")} body={() => <pre>{entry.reasoning?.text}</pre>} />
              )}
              {entry.text.trim() && <SafeMarkdown text={entry.text} />}
              {entry.calls.map((call) => (
                <CallView key={call.id} call={call} result={findResult(entries, index, call.id)} running={running} />
              ))}
            </li>
          ) : (
            <EntryView key={from + index} entry={entry} />
          ),
        )}
        {running && !isCallingTool && (last ?? isEmpty) && (
          <li className="line meta">
            <Icon name="loading" /> {last ? describeActivity(last) : t("Preparing the worktree…")}
          </li>
        )}
      </ol>
      {isEmpty && !running && <p className="meta">{t("The Worker has not started yet.")}</p>}
    </>
  );
}

function describeActivity({ kind }: SessionRecord): string {
  if (kind === "reviewStarted") return t("The Reviewer is reading the changes…");
  return kind === "committed" || kind === "checked" ? t("Checking the result…") : t("Thinking…");
}

/** A model's call has an id that is unique only within its completion. An agent's steps overlap, and have unique ids. */
function findResult(entries: SessionRecord[], completion: number, call: string): EntryOf<"result"> | undefined {
  const start = entries[completion];
  const isObserved = start?.kind === "completion" && start.isObserved;
  for (let index = completion + 1; index < entries.length; index++) {
    const entry = entries[index];
    if (entry?.kind === "completion" && !entry.isObserved && !isObserved) break;
    if (entry?.kind === "result" && entry.call === call) return entry;
  }
  return undefined;
}

interface CallViewProps {
  call: ToolCall;
  result?: EntryOf<"result">;
  running: boolean;
}

const CallView = memo(function CallView({ call, result, running }: CallViewProps): ReactNode {
  const parameters = parseParameters(call);
  const [, main] = parameters.find(([name]) => MAIN_PARAMETERS.includes(name)) ?? parameters[0] ?? [];
  const subject = main && MARKDOWN_TOOLS.includes(call.name) ? markdownToPlainText(main) : main;
  return (
    <Collapsible
      icon={result ? OUTCOME_ICONS[result.outcome] : getProgressIcon(running)}
      iconLabel={result?.outcome}
      title={call.name}
      subject={subject}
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

type PlainEntry = Exclude<SessionRecord, { kind: "completion" }>;

const EntryView = memo(function EntryView({ entry }: { entry: PlainEntry }): ReactNode {
  const row = (icon: string, title: string, text: string): ReactNode => (
    <li>
      <Collapsible icon={icon} title={title} subject={text} body={() => <pre>{text}</pre>} />
    </li>
  );
  switch (entry.kind) {
    case "system":
    case "started":
    case "result":
    case "paused":
    case "abandoned":
    case "overflowed":
    case "turnEnded":
    case "reviewStarted":
      return null;
    case "prompted":
      return (
        <li className="line meta">
          <Icon name="hubot" /> {t("Sent to the agent {0}", entry.agent)}
        </li>
      );
    case "tools":
      return row("plug", t("tools"), entry.tools.map(({ name }) => name).join("\n"));
    case "asked": {
      const { permission } = entry;
      if (permission.kind === "setUp") return row("tools", t("Set-up"), words.setUpFault(permission.fault));
      if (permission.kind === "hosts") return row("shield", t("approval"), permission.hosts.join(", "));
      return row("shield", t("approval"), permission.kind === "plan" ? permission.text : permission.command);
    }
    case "checked":
      return (
        <li>
          <CheckRunDetails run={entry} />
        </li>
      );
    case "judged": {
      const explanation = [words.meaning(entry.evidence), ...words.warnings(entry.evidence)].join("\n");
      return row("law", words.label(entry.evidence), entry.complaint ?? explanation);
    }
    case "reviewed":
      return (
        entry.review && row("comment-discussion", words.verdict(entry.review), entry.complaint ?? entry.review.summary)
      );
    case "errand":
      if (entry.errand.backTo) return row("sync", t("going back to an earlier result"), entry.errand.backTo);
      return row("sync", t("update"), "");
    case "restacked":
      return entry.conflicts.length > 0 && row("warning", t("conflicts"), entry.conflicts.join("\n"));
    case "answered":
      return (
        <li className="line meta">
          <Icon name="shield" /> {entry.allowed ? t("Allowed") : t("Not allowed")}
        </li>
      );
    case "compacted":
      return row("fold", t("shortened"), entry.summary ?? t("Old steps were shortened to fit the model's context."));
    case "prepared":
      return row("git-branch", t("worktree"), [entry.worktree.path, ...entry.warnings].join("\n"));
    case "message":
      return row("comment", t("message"), entry.text);
    case "memory": {
      const notes = entry.notes.map(({ id, text }) => `${id}: ${text}`);
      return row("bookmark", t("Memory"), [...notes, ...entry.forgotten.map((id) => `− ${id}`)].join("\n"));
    }
    case "note":
      return entry.finding ? row("eye", t("Watchdog"), entry.text) : row("info", t("note"), entry.text);
    case "committed":
      return entry.changed && row("git-commit", t("commit"), entry.commit);
    case "blocked":
      return row("warning", t("waiting"), entry.problem);
    case "failed":
      return row("error", t("failed"), entry.reason);
  }
});
