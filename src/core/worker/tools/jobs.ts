import * as z from "zod";
import { SET_UP_JOB } from "../../../domain/sessions/device-call";
import type { ToolCall } from "../../../domain/sessions/model";
import { normalizeHost } from "../../../lib/url";
import { runOnDevice, type WorkerStep } from "../step";
import { stopSubAgent, watchSubAgent } from "./sub-agents";
import { defineTool, getCheckConsent, refuseCall, type ToolContext, type WorkerTool } from "./tool";

const START_WAIT_SECONDS = 60;
const WAIT_SECONDS = 600;
const MAX_WAIT_SECONDS = 3600;

const seconds = z.number().min(0).optional();

export const jobTools: WorkerTool[] = [
  defineTool({
    name: "start",
    description: `Run a shell command. Returns its exit code and output (head and tail, if long) if it ends within wait seconds (default ${START_WAIT_SECONDS}). Otherwise it goes on as a job, and you are told when it ends. The network is closed but for package registries and approved hosts: hosts asks a person for more, such as example.com or their own service at localhost:5432. Servers that you start need none.`,
    reach: "acts",
    parameters: z.object({ command: z.string().min(1), wait: seconds, hosts: z.array(z.string()).optional() }),
    plan({ command, wait = START_WAIT_SECONDS, hosts = [] }, call, situation): WorkerStep | Promise<WorkerStep> {
      const { startedJob, jobCount, setUp, subAgent } = situation.state;
      if (startedJob) return watch(call, startedJob, wait, situation);
      const wrong = hosts.find((host) => !normalizeHost(host));
      if (wrong !== undefined)
        return refuseCall(call, `"${wrong}" is not a host. Give a name, with a port if it needs one.`);
      if (setUp) return awaitSetUp(call, setUp, situation);
      const job = `${subAgent ? `${subAgent}-` : ""}j${jobCount + 1}`;
      return start(call, { job, command, hosts: hosts.flatMap((host) => normalizeHost(host) ?? []) }, situation);
    },
  }),
  defineTool({
    name: "wait",
    description: `Wait for a job to end, for at most this many seconds (default ${WAIT_SECONDS}). Returns its new output.`,
    reach: "repeatable",
    parameters: z.object({ job: z.string(), seconds }),
    plan: ({ job, seconds = WAIT_SECONDS }, call, situation) => watch(call, job, seconds, situation),
  }),
  defineTool({
    name: "stop",
    description: "End a job and all that it started. Returns its new output.",
    reach: "repeatable",
    parameters: z.object({ job: z.string() }),
    plan({ job }, call, situation): WorkerStep {
      if (situation.state.subAgents.has(job)) return stopSubAgent(call, job);
      const offset = situation.state.jobs.get(job);
      return offset === undefined
        ? noSuchJob(call, job, situation)
        : runOnDevice({ op: "stop", call: call.id, job, offset });
    },
  }),
];

export const reproduceTool: WorkerTool = defineTool({
  name: "reproduce",
  description:
    "Before you fix a bug that no test can show, give a command that fails because of it. It runs on a clean copy of your files, and again when you finish.",
  reach: "acts",
  parameters: z.object({ command: z.string().min(1) }),
  async plan({ command }, call, situation): Promise<WorkerStep> {
    const { state } = situation;
    const running = [...state.jobs.keys(), ...state.subAgents.keys()];
    if (running.length > 0) return refuseCall(call, `Wait for ${running.join(", ")} first, or stop them.`);
    return runOnDevice({ op: "reproduce", call: call.id, command, ...(await getCheckConsent(situation)) });
  },
});

async function start(
  call: ToolCall,
  what: { job: string; command: string; hosts?: string[] },
  { host: desk, state }: ToolContext,
): Promise<WorkerStep> {
  const allowed = state.allowed.includes(what.command);
  return runOnDevice({ op: "start", call: call.id, ...what, approvals: await desk.listApprovals(), allowed });
}

/** The model's first command waits for the set-up, and then runs whether or not that went well. */
function awaitSetUp(call: ToolCall, command: string, situation: ToolContext): WorkerStep | Promise<WorkerStep> {
  const { state, jobStatus: sight, hasMessage } = situation;
  const offset = state.jobs.get(SET_UP_JOB);
  if (offset === undefined) return start(call, { job: SET_UP_JOB, command }, situation);
  if (!sight.isJobRunning(SET_UP_JOB)) return runOnDevice({ op: "look", job: SET_UP_JOB, offset });
  if (hasMessage) return refuseCall(call, `A message came while it waited for the job ${SET_UP_JOB}.`);
  return { kind: "wait", jobs: [SET_UP_JOB] };
}

function watch(call: ToolCall, job: string, seconds: number, situation: ToolContext): WorkerStep {
  const { state, hasNews, now } = situation;
  const untilMs = state.lastEntryAt + Math.min(seconds, MAX_WAIT_SECONDS) * 1000;
  if (state.subAgents.has(job)) return watchSubAgent(call, job, untilMs, situation);
  const offset = state.jobs.get(job);
  if (offset === undefined) return noSuchJob(call, job, situation);
  if (hasNews || now >= untilMs) return runOnDevice({ op: "look", call: call.id, job, offset });
  return { kind: "wait", jobs: [...state.jobs.keys()], untilMs };
}

function noSuchJob(call: ToolCall, job: string, { state }: ToolContext): WorkerStep {
  return refuseCall(
    call,
    `No job ${job} is running. Running jobs: ${[...state.jobs.keys(), ...state.subAgents.keys()].join(", ") || "none"}.`,
  );
}
