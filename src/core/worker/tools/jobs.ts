import * as z from "zod";
import type { ToolCall } from "../../../domain/model";
import { refuse, run, type Situation, type Step, tool, type Tool } from "./tool";

const START_WAIT_SECONDS = 60;
const WAIT_SECONDS = 600;
const MAX_WAIT_SECONDS = 3600;

const seconds = z.number().min(0).optional();

export const jobTools: Tool[] = [
  tool({
    name: "start",
    description: `Run a shell command. Returns its exit code, stdout and stderr (head and tail, if long) if it ends within wait seconds (default ${START_WAIT_SECONDS}). Otherwise it goes on as a job, and you are told when it ends.`,
    reach: "changes",
    parameters: z.object({ command: z.string().min(1), wait: seconds }),
    plan({ command, wait = START_WAIT_SECONDS }, call, situation): Step {
      const { startedJob, jobCount } = situation.state;
      if (startedJob) return watch(call, startedJob, wait, situation);
      return run({ op: "start", call: call.id, job: `j${jobCount + 1}`, command });
    },
  }),
  tool({
    name: "wait",
    description: `Wait for a job to end, for at most this many seconds (default ${WAIT_SECONDS}). Returns its new output.`,
    reach: "changes",
    parameters: z.object({ job: z.string(), seconds }),
    plan: ({ job, seconds = WAIT_SECONDS }, call, situation) => watch(call, job, seconds, situation),
  }),
  tool({
    name: "stop",
    description: "End a job and all that it started. Returns its new output.",
    reach: "changes",
    parameters: z.object({ job: z.string() }),
    plan({ job }, call, situation): Step {
      const offset = situation.state.jobs.get(job);
      return offset === undefined ? noSuchJob(call, job, situation) : run({ op: "stop", call: call.id, job, offset });
    },
  }),
];

function watch(call: ToolCall, job: string, seconds: number, situation: Situation): Step {
  const { state, hasNews, now } = situation;
  const offset = state.jobs.get(job);
  if (offset === undefined) return noSuchJob(call, job, situation);
  const untilMs = state.lastEntryAt + Math.min(seconds, MAX_WAIT_SECONDS) * 1000;
  if (hasNews || now >= untilMs) return run({ op: "look", call: call.id, job, offset });
  return { kind: "wait", jobs: [...state.jobs.keys()], untilMs };
}

function noSuchJob(call: ToolCall, job: string, { state }: Situation): Step {
  return refuse(call, `No job ${job} is running. Running jobs: ${[...state.jobs.keys()].join(", ") || "none"}.`);
}
