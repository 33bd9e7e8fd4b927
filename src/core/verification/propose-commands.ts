import * as z from "zod";
import type { Model, ModelMessage, ToolCall } from "../../domain/model";
import type { Attempt, SetUpReport } from "../../domain/project";
import { bothEnds, clip } from "../../domain/text";
import { assistantMessage, parseArguments, toolSpec } from "../../domain/tool";
import { attempt, reportOf, type TryCommands } from "./find-commands";
import prompt from "./propose-commands.md?raw";

const MAX_CALLS = 12;
const MAX_TEXT = 12_000;

const Read = z.object({ path: z.string() });
const Proposal = z.object({ setUp: z.string().default(""), verify: z.string().trim().min(1) });
const tools = [
  toolSpec("read", "Read a file of the repository.", Read),
  toolSpec("propose", "Have these commands tried.", Proposal),
];

interface Parts {
  model: Model;
  paths: string[];
  read: (path: string) => Promise<string | undefined>;
  tryCommands: TryCommands;
}

/** Lets a model propose commands where the rules have found none. Only trying them decides whether they work. */
export async function proposeCommands(earlier: SetUpReport, parts: Parts, signal: AbortSignal): Promise<SetUpReport> {
  const attempts = [...earlier.attempts];
  const shallowFirst = parts.paths.toSorted((a, b) => a.split("/").length - b.split("/").length);
  const briefing = [
    `The files:\n${clip(shallowFirst.join("\n"), MAX_TEXT)}`,
    ...attempts.slice(0, 4).map(describeAttempt),
  ];
  const messages: ModelMessage[] = [
    { role: "system", text: prompt },
    { role: "user", text: briefing.join("\n\n") },
  ];
  const answer = async (call: ToolCall): Promise<string> => {
    if (call.name === "read") {
      const wanted = parseArguments(call, Read);
      return wanted.ok
        ? clip((await parts.read(wanted.value.path)) ?? "There is no such file.", MAX_TEXT)
        : wanted.problem;
    }
    const proposal = parseArguments(call, Proposal);
    if (!proposal.ok) return proposal.problem;
    const tried = await attempt("", proposal.value.setUp, proposal.value.verify, parts.tryCommands);
    attempts.push(tried);
    return describeAttempt(tried);
  };

  let costUsd = 0;
  for (let calls = 0; calls < MAX_CALLS && !attempts.some(({ works }) => works); calls++) {
    const completion = await parts.model.complete({ role: "worker", messages, tools }, signal);
    costUsd += completion.spend.costUsd;
    if (completion.calls.length === 0) break;
    messages.push(assistantMessage(completion));
    for (const call of completion.calls) messages.push({ role: "tool", call: call.id, text: await answer(call) });
  }
  return reportOf(attempts, attempts.filter(({ works }) => works).slice(0, 1), costUsd);
}

function describeAttempt({ setUp, verify, run }: Attempt): string {
  const { command, exitCode, text } = run.setUp?.exitCode ? run.setUp : run;
  const outcome = exitCode === 0 ? "ran no test" : `exited with ${exitCode}`;
  return `Tried setUp \`${setUp}\` and verify \`${verify}\`. \`${command}\` ${outcome}:\n${bothEnds(text, 3000, "[…]")}`;
}
