import * as z from "zod";
import type { ModelMessage, ToolCall } from "../../../domain/sessions/model";
import { addSpend, NO_SPEND } from "../../../domain/sessions/spend";
import { createToolSpec, parseToolArguments, toAssistantMessage } from "../../../domain/sessions/tool-calls";
import { hasWrittenCall, WRITTEN_CALL_NOTE } from "../../../domain/sessions/tool-calls-in-text";
import type { SetUpAttempt, SetUpReport } from "../../../domain/verification/project";
import { truncate, truncateMiddle } from "../../../lib/text";
import type { Model } from "../../../ports/model";
import { attemptCommands, buildSetUpReport, type TryCommands } from "./find-commands";
import prompt from "./propose-commands.md?raw";

const MAX_MODEL_CALLS = 12;
const MAX_TEXT_LENGTH = 12_000;

const ReadFileArguments = z.object({ path: z.string() });
const ProposedCommands = z.object({ setUp: z.string().default(""), verify: z.string().trim().min(1) });
const tools = [
  createToolSpec("read", "Read a file of the repository.", ReadFileArguments),
  createToolSpec("propose", "Have these commands tried.", ProposedCommands),
];

interface ProposeCommandsDeps {
  model: Model;
  paths: string[];
  read: (path: string) => Promise<string | undefined>;
  tryCommands: TryCommands;
}

/** Lets a model propose commands where the rules have found none. Only trying them decides whether they work. */
export async function proposeCommands(
  earlier: SetUpReport,
  deps: ProposeCommandsDeps,
  signal: AbortSignal,
): Promise<SetUpReport> {
  const attempts = [...earlier.attempts];
  const shallowFirst = deps.paths.toSorted((a, b) => a.split("/").length - b.split("/").length);
  const briefing = [
    `The files:\n${truncate(shallowFirst.join("\n"), MAX_TEXT_LENGTH)}`,
    ...attempts.slice(0, 4).map(describeAttempt),
  ];
  const messages: ModelMessage[] = [
    { role: "system", text: prompt },
    { role: "user", text: briefing.join("\n\n") },
  ];
  const runTool = async (call: ToolCall): Promise<string> => {
    if (call.name === "read") {
      const parsed = parseToolArguments(call, ReadFileArguments);
      if (!parsed.ok) return parsed.problem;
      return truncate((await deps.read(parsed.value.path)) ?? "There is no such file.", MAX_TEXT_LENGTH);
    }
    const proposal = parseToolArguments(call, ProposedCommands);
    if (!proposal.ok) return proposal.problem;
    const tried = await attemptCommands("", proposal.value, deps.tryCommands);
    attempts.push(tried);
    return describeAttempt(tried);
  };

  let spend = NO_SPEND;
  for (let calls = 0; calls < MAX_MODEL_CALLS && !attempts.some(({ works }) => works); calls++) {
    const completion = await deps.model.complete({ role: "worker", messages, tools }, signal);
    spend = addSpend(spend, completion.spend);
    messages.push(toAssistantMessage(completion));
    if (hasWrittenCall(completion, tools)) messages.push({ role: "user", text: WRITTEN_CALL_NOTE });
    else if (completion.calls.length === 0) break;
    for (const call of completion.calls) messages.push({ role: "tool", call: call.id, text: await runTool(call) });
  }
  return buildSetUpReport(attempts, attempts.filter(({ works }) => works).slice(0, 1), spend);
}

function describeAttempt({ setUp, verify, run }: SetUpAttempt): string {
  const { command, exitCode, text } = run.setUp?.exitCode ? run.setUp : run;
  const outcome = exitCode === 0 ? "ran no test" : `exited with ${exitCode}`;
  return `Tried setUp \`${setUp}\` and verify \`${verify}\`. \`${command}\` ${outcome}:\n${truncateMiddle(text, 3000, "[…]")}`;
}
