import type { Entry, EntryOf } from "../../domain/session";
import prompt from "./prompt.md?raw";
import type { State } from "./state";
import { touchesDevice } from "./tools";
import { refused } from "./tools/tool";

/** The entries that start a run: an introduction the first time, and afterwards what an interruption left open. */
export function beginning(state: State, prepared: EntryOf<"prepared">): Entry[] {
  if (state.prepared && prepared.warnings.length === 0) return interruptedCalls(state);
  if (state.prepared) return [...interruptedCalls(state), prepared];
  const { worktree, shell, warnings } = prepared;
  const facts = [
    `Commands run in ${shell}, with no terminal and no input.`,
    ...(worktree.base.kind === "empty" ? ["There is no project here: your worktree starts empty."] : []),
    ...warnings,
  ];
  const system: Entry = { kind: "system", text: `${prompt}\n${facts.join(" ")}` };
  return state.length === 0 ? [system, prepared] : [prepared];
}

/** A call that may have reached the device is never run again. The others only touch the logs, and can go on. */
function interruptedCalls({ openCalls, startedJob }: State): Entry[] {
  const [first, ...rest] = openCalls;
  if (!first || !touchesDevice(first.name)) return [];
  return [
    {
      kind: "result",
      call: first.id,
      outcome: "unknown",
      text: "You were interrupted during this call, and any command was ended: outcome unknown, check first.",
      job: startedJob === undefined ? undefined : { id: startedJob, offset: 0, ended: true },
    },
    ...rest.map((call) => refused(call, "You were interrupted before this call.")),
  ];
}
