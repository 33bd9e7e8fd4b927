import * as z from "zod";
import { SET_UP_JOB } from "../../../domain/sessions/device-call";
import type { ToolCall } from "../../../domain/sessions/model";
import { normalizeHost } from "../../../lib/url";
import { runOnDevice, type StepContext, type WorkerStep } from "../step";
import { stopSubAgent, watchSubAgent } from "./sub-agents";
import { defineTool, getCheckConsent, refuseCall } from "./tool";

const START_WAIT_SECONDS = 60;
const WAIT_SECONDS = 600;
const MAX_WAIT_SECONDS = 3600;

const seconds = z.number().min(0).optional();

export const jobTools = [
  defineTool({
    name: "start",
    description: `Run a shell command. Returns its exit code and output (head and tail, if long) if it ends within wait seconds (default ${START_WAIT_SECONDS}). Otherwise it goes on as a job, and you are told when it ends. The network is closed but for package registries and approved hosts: hosts asks a person for more, such as example.com or their own service at localhost:5432. Servers that you start need none.`,
    sideEffects: "acts",
    parameters: z.object({ command: z.string().min(1), wait: seconds, hosts: z.array(z.string()).optional() }),
    plan({ command, wait = START_WAIT_SECONDS, hosts = [] }, call, context): WorkerStep | Promise<WorkerStep> {
      const { startedJob, jobCount, pendingSetUp, subAgent } = context.state;
      if (startedJob) return watchJob(call, startedJob, wait, context);
      const invalid = hosts.find((host) => !normalizeHost(host));
      if (invalid !== undefined)
        return refuseCall(call, `"${invalid}" is not a host. Give a name, with a port if it needs one.`);
      if (pendingSetUp) return awaitSetUp(call, pendingSetUp, context);
      const job = `${subAgent ? `${subAgent}-` : ""}j${jobCount + 1}`;
      return startJob(call, { job, command, hosts: hosts.flatMap((host) => normalizeHost(host) ?? []) }, context);
    },
  }),
  defineTool({
    name: "wait",
    description: `Wait for a job to end, for at most this many seconds (default ${WAIT_SECONDS}). Returns its new output.`,
    sideEffects: "repeatable",
    parameters: z.object({ job: z.string(), seconds }),
    plan: ({ job, seconds = WAIT_SECONDS }, call, context) => watchJob(call, job, seconds, context),
  }),
  defineTool({
    name: "stop",
    description: "End a job and all that it started. Returns its new output.",
    sideEffects: "repeatable",
    parameters: z.object({ job: z.string() }),
    plan({ job }, call, context): WorkerStep {
      if (context.state.subAgents.has(job)) return stopSubAgent(call, job);
      const offset = context.state.jobs.get(job);
      if (offset === undefined) return refuseUnknownJob(call, job, context);
      return runOnDevice({ op: "stop", call: call.id, job, offset });
    },
  }),
];

export const reproduceTool = defineTool({
  name: "reproduce",
  description:
    "Before you fix a bug that no test can show, give a command that fails because of it. It runs on a clean copy of your files, and again when you finish.",
  sideEffects: "acts",
  parameters: z.object({ command: z.string().min(1) }),
  async plan({ command }, call, context): Promise<WorkerStep> {
    const running = listRunningJobs(context);
    if (running.length > 0)
      return refuseCall(
        call,
        `Nothing may run meanwhile. Wait for ${running.join(", ")} or stop them, also a server, and let the command start what it needs.`,
      );
    return runOnDevice({ op: "reproduce", call: call.id, command, ...(await getCheckConsent(context)) });
  },
});

async function startJob(
  call: ToolCall,
  job: { job: string; command: string; hosts?: string[] },
  { host, state }: StepContext,
): Promise<WorkerStep> {
  const allowed = state.allowedCommands.includes(job.command);
  return runOnDevice({ op: "start", call: call.id, ...job, approvals: await host.listApprovals(), allowed });
}

/** The model's command waits for the set-up command, and then runs whether or not the set-up succeeded. */
function awaitSetUp(call: ToolCall, command: string, context: StepContext): WorkerStep | Promise<WorkerStep> {
  const offset = context.state.jobs.get(SET_UP_JOB);
  if (offset === undefined) return startJob(call, { job: SET_UP_JOB, command }, context);
  if (!context.jobStatus.isJobRunning(SET_UP_JOB)) return runOnDevice({ op: "look", job: SET_UP_JOB, offset });
  if (context.hasMessage) return refuseCall(call, `A message came while it waited for the job ${SET_UP_JOB}.`);
  return { kind: "wait", jobs: [SET_UP_JOB] };
}

function watchJob(call: ToolCall, job: string, seconds: number, context: StepContext): WorkerStep {
  const { state, hasNews, clock } = context;
  const untilMs = state.lastEntryAt + Math.min(seconds, MAX_WAIT_SECONDS) * 1000;
  if (state.subAgents.has(job)) return watchSubAgent(call, job, untilMs, context);
  const offset = state.jobs.get(job);
  if (offset === undefined) return refuseUnknownJob(call, job, context);
  if (hasNews || clock.now() >= untilMs) return runOnDevice({ op: "look", call: call.id, job, offset });
  return { kind: "wait", jobs: [...state.jobs.keys()], untilMs };
}

function refuseUnknownJob(call: ToolCall, job: string, context: StepContext): WorkerStep {
  return refuseCall(call, `No job ${job} is running. Running jobs: ${listRunningJobs(context).join(", ") || "none"}.`);
}

function listRunningJobs({ state }: StepContext): string[] {
  return [...state.jobs.keys(), ...state.subAgents.keys()];
}
