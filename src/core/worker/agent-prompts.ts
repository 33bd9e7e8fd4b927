import { joinParagraphs, truncateMiddle } from "../../lib/text";
import type { AgentPrompt } from "../../ports/outside-agent";
import type { ContextItem } from "./context";
import agentPrompt from "./prompts/agent.md?raw";
import type { WorkerState } from "./state";

/** A new session is told this much of the latest steps, besides all of people's messages. */
const MAX_HISTORY_LENGTH = 40_000;
const MAX_STEP_LENGTH = 2000;

const TAKE_OVER_NOTE =
  "[runtime] This ticket is under way, and your files hold the work so far. Its messages and latest steps follow, oldest first. Go on from where they end, and do not repeat what is done.";
const INTERRUPTED_NOTE =
  "[runtime] You were interrupted, and any command was ended. Check what is done, and go on. You may have seen some of what follows.";

/** Returns what a running agent has not been told, if anything. */
export function buildNewsPrompt(state: WorkerState): AgentPrompt | undefined {
  const news = listNews(state, state.agent.toldBefore);
  return news.length > 0 ? toPrompt(state, [], news) : undefined;
}

/** Returns the first prompt for an agent that has loaded its session again. */
export function buildResumePrompt(state: WorkerState): AgentPrompt {
  const { settledBefore, toldBefore } = state.agent;
  const news = listNews(state, settledBefore);
  return toPrompt(state, settledBefore < toldBefore || news.length === 0 ? [INTERRUPTED_NOTE] : [], news);
}

/** Returns the first prompt of a new session: the instructions, people's messages, and any work so far. */
export function buildBriefingPrompt(state: WorkerState): AgentPrompt {
  const [system, ...items] = state.context.items;
  const isUnderWay = !items.every(isNews);
  let room = MAX_HISTORY_LENGTH;
  const fits = (item: ContextItem): boolean => item.verbatim === true || (room -= renderItem(item).length) >= 0;
  const kept = items.toReversed().filter(fits).reverse();
  return toPrompt(
    state,
    [system?.message.text ?? "", agentPrompt.trim(), ...(isUnderWay ? [TAKE_OVER_NOTE] : [])],
    kept,
  );
}

function listNews({ context }: WorkerState, from: number): ContextItem[] {
  const start = context.items.findLastIndex(({ position }) => position < from) + 1;
  return context.items.slice(start).filter(isNews);
}

function isNews({ message, isObserved }: ContextItem): boolean {
  return message.role === "user" && !isObserved;
}

function toPrompt({ agent: { failedSetUp } }: WorkerState, opening: string[], items: ContextItem[]): AgentPrompt {
  const setUpNote =
    failedSetUp &&
    `[runtime] The set-up \`${failedSetUp.command}\` failed:\n${truncateMiddle(failedSetUp.text, MAX_STEP_LENGTH)}`;
  return {
    text: joinParagraphs(...opening, setUpNote, ...items.map(renderItem)),
    pictures: items.flatMap(({ message }) => (message.role === "user" && message.pictures) || []),
  };
}

function renderItem(item: ContextItem): string {
  const { message } = item;
  if (isNews(item)) return message.text;
  const calls = message.role === "assistant" ? message.calls.map((call) => `${call.name} ${call.arguments}`) : [];
  const label = { assistant: "[earlier step] ", tool: "[earlier output] ", user: "", system: "" }[message.role];
  return truncateMiddle(label + [message.text, ...calls].filter(Boolean).join("\n"), MAX_STEP_LENGTH);
}
