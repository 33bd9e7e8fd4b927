import * as z from "zod";
import { SET_UP_JOB } from "../../../domain/device";
import { hostOf } from "../../../domain/host";
import type { ToolCall } from "../../../domain/model";
import { stopSubAgent, watchSubAgent } from "./sub-agents";
import { consentOf, refuse, run, type Situation, type Step, type Tool, tool } from "./tool";

const START_WAIT_SECONDS = 60;
const WAIT_SECONDS = 600;
const MAX_WAIT_SECONDS = 3600;

const seconds = z.number().min(0).optional();

export const jobTools: Tool[] = [
  tool({
    name: "start",
    description: `Run a shell command. Returns its exit code and output (head and tail, if long) if it ends within wait seconds (default ${START_WAIT_SECONDS}). Otherwise it goes on as a job, and you are told when it ends. The network is closed but for package registries and approved hosts: hosts asks a person for more, such as example.com or their own service at localhost:5432. Servers that you start need none.`,
    reach: "acts",
    parameters: z.object({ command: z.string().min(1), wait: seconds, hosts: z.array(z.string()).optional() }),
    plan({ command, wait = START_WAIT_SECONDS, hosts = [] }, call, situation): Step | Promise<Step> {
      const { startedJob, jobCount, setUp, subAgent } = situation.state;
      if (startedJob) return watch(call, startedJob, wait, situation);
      const wrong = hosts.find((host) => !hostOf(host));
      if (wrong !== undefined)
        return refuse(call, `"${wrong}" is not a host. Give a name, with a port if it needs one.`);
      if (setUp) return awaitSetUp(call, setUp, situation);
      const job = `${subAgent ? `${subAgent}-` : ""}j${jobCount + 1}`;
      return start(call, { job, command, hosts: hosts.flatMap((host) => hostOf(host) ?? []) }, situation);
    },
  }),
  tool({
    name: "wait",
    description: `Wait for a job to end, for at most this many seconds (default ${WAIT_SECONDS}). Returns its new output.`,
    reach: "repeatable",
    parameters: z.object({ job: z.string(), seconds }),
    plan: ({ job, seconds = WAIT_SECONDS }, call, situation) => watch(call, job, seconds, situation),
  }),
  tool({
    name: "stop",
    description: "End a job and all that it started. Returns its new output.",
    reach: "repeatable",
    parameters: z.object({ job: z.string() }),
    plan({ job }, call, situation): Step {
      if (situation.state.subAgents.has(job)) return stopSubAgent(call, job);
      const offset = situation.state.jobs.get(job);
      return offset === undefined ? noSuchJob(call, job, situation) : run({ op: "stop", call: call.id, job, offset });
    },
  }),
];

export const reproduceTool: Tool = tool({
  name: "reproduce",
  description:
    "Before you fix a bug that no test can show, give a command that fails because of it. It runs on a clean copy of your files, and again when you finish.",
  reach: "acts",
  parameters: z.object({ command: z.string().min(1) }),
  async plan({ command }, call, situation): Promise<Step> {
    const { state } = situation;
    const running = [...state.jobs.keys(), ...state.subAgents.keys()];
    if (running.length > 0) return refuse(call, `Wait for ${running.join(", ")} first, or stop them.`);
    return run({ op: "reproduce", call: call.id, command, ...(await consentOf(situation)) });
  },
});

async function start(
  call: ToolCall,
  what: { job: string; command: string; hosts?: string[] },
  { desk, state }: Situation,
): Promise<Step> {
  const allowed = state.allowed.includes(what.command);
  return run({ op: "start", call: call.id, ...what, approvals: await desk.approvals(), allowed });
}

/** The model's first command waits for the set-up, and then runs whether or not that went well. */
function awaitSetUp(call: ToolCall, command: string, situation: Situation): Step | Promise<Step> {
  const { state, sight, hasMessage } = situation;
  const offset = state.jobs.get(SET_UP_JOB);
  if (offset === undefined) return start(call, { job: SET_UP_JOB, command }, situation);
  if (!sight.isLive(SET_UP_JOB)) return run({ op: "look", job: SET_UP_JOB, offset });
  if (hasMessage) return refuse(call, `A message came while it waited for the job ${SET_UP_JOB}.`);
  return { kind: "wait", jobs: [SET_UP_JOB] };
}

function watch(call: ToolCall, job: string, seconds: number, situation: Situation): Step {
  const { state, hasNews, now } = situation;
  const untilMs = state.lastEntryAt + Math.min(seconds, MAX_WAIT_SECONDS) * 1000;
  if (state.subAgents.has(job)) return watchSubAgent(call, job, untilMs, situation);
  const offset = state.jobs.get(job);
  if (offset === undefined) return noSuchJob(call, job, situation);
  if (hasNews || now >= untilMs) return run({ op: "look", call: call.id, job, offset });
  return { kind: "wait", jobs: [...state.jobs.keys()], untilMs };
}

function noSuchJob(call: ToolCall, job: string, { state }: Situation): Step {
  return refuse(
    call,
    `No job ${job} is running. Running jobs: ${[...state.jobs.keys(), ...state.subAgents.keys()].join(", ") || "none"}.`,
  );
}
