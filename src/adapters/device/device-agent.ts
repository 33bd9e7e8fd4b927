import { statSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import type { Approval, Permission } from "../../domain/tickets/approval";
import { rejectOnAbort } from "../../lib/abort";
import { UserError } from "../../lib/errors";
import type { Clock } from "../../ports/clock";
import type { AgentAssignment, AgentStart, OutsideAgent, RunningAgent } from "../../ports/outside-agent";
import { AgentProcess } from "../agents/acp/agent-process";
import type { AgentProgram, FindAgent } from "../agents/program";
import type { Machine } from "../machine/machine";
import { describeRunaway } from "../machine/runaway";
import { JOB_TAG_VARIABLE, toJobTag } from "../process/process-table";
import { toolchainVariables } from "../sandbox/tool-paths";
import { getTicketHome } from "./ticket-home";
import type { TicketRun } from "./ticket-run";

const AGENT_JOB = "agent";

interface DeviceAgentDeps {
  findAgent: FindAgent;
  clock: Clock;
  machine: Machine;
  store: string;
  programs: string;
  getRun: () => Promise<TicketRun>;
}

/** Runs a ticket's outside agent where the ticket's commands run. */
export class DeviceAgent implements OutsideAgent {
  readonly name: string;
  private current: { agent: AgentProcess; program: AgentProgram; run: TicketRun } | undefined;

  constructor(
    private readonly assignment: AgentAssignment,
    private readonly deps: DeviceAgentDeps,
  ) {
    this.name = assignment.name;
  }

  get running(): RunningAgent | undefined {
    return this.current?.agent.conversation;
  }

  /** Changes while the agent shows any sign of life. */
  get activityMarker(): string {
    return String(this.current?.agent.updateCount ?? "");
  }

  async applyApprovals(approvals: Approval[], signal: AbortSignal): Promise<Permission | undefined> {
    const { program, run } = await this.prepare();
    // Allowing commands that start like the agent's says nothing of all that the agent would run.
    const applicable = approvals.filter(({ kind }) => kind !== "prefix");
    const request = { job: AGENT_JOB, command: program.command.join(" "), approvals: applicable };
    const permission = await rejectOnAbort(run.commands.applyApprovals(request), signal);
    return permission?.kind === "command" ? { ...permission, agent: this.name } : permission;
  }

  async start(start: AgentStart, signal: AbortSignal): Promise<RunningAgent> {
    const { store, programs, machine } = this.deps;
    const { ticket } = this.assignment;
    const { agent, program, run } = await this.prepare();
    await machine.waitForMemory(ticket, program.memoryBytes, signal);
    // The sandbox may have been lost during the wait, and then nobody has agreed to run without it.
    if (await this.applyApprovals(start.approvals, signal))
      throw new UserError(`The sandbox was lost before the agent ${this.name} could start. Resume the ticket.`);
    const { environment } = run;
    const { executor, whyNoSandbox } = await environment.getProgramExecutor();
    const home = getTicketHome(store, ticket);
    const tag = toJobTag(join(store, "output", ticket), AGENT_JOB);
    const place = {
      worktree: environment.worktree.path,
      home,
      programs,
      env: { HOME: home, [JOB_TAG_VARIABLE]: tag, ...(whyNoSandbox !== undefined && buildUnconfinedVariables(home)) },
      startServer: executor.startServer.bind(executor),
      takeBlockedHosts: () => environment.network.takeBlockedHosts(),
    };
    const started = agent.start(program, place, start, signal);
    machine.watchCommand(ticket, {
      tag,
      ended: agent.waitForExit(),
      turn: undefined,
      onRunaway: (runaway) => agent.fail(`was ended with its commands. ${describeRunaway(runaway)}`),
    });
    return started;
  }

  /** Ends the program. It can be started again. */
  async close(): Promise<void> {
    const agent = this.current?.agent;
    this.current = undefined;
    await agent?.close();
  }

  private async prepare(): Promise<NonNullable<DeviceAgent["current"]>> {
    if (this.current) return this.current;
    const { findAgent, clock, getRun } = this.deps;
    if (process.platform === "win32") throw new UserError("On Windows, outside agents run only in WSL 2.");
    const agent = new AgentProcess(this.assignment, clock);
    const program = await findAgent(this.name, agent.context);
    const run = await getRun();
    // The person has named these files in their own settings, as the agent's program or its script.
    for (const word of program.command)
      if (isAbsolute(word) && statSync(word, { throwIfNoEntry: false })?.isFile()) run.environment.readable.add(word);
    run.environment.keepOpen();
    return (this.current = { agent, program, run });
  }
}

/** With no sandbox too, the agent keeps its state in the ticket's home, and does not find the person's login. */
function buildUnconfinedVariables(home: string): Record<string, string> {
  return {
    ...toolchainVariables(),
    XDG_CONFIG_HOME: join(home, ".config"),
    XDG_DATA_HOME: join(home, ".local", "share"),
    XDG_STATE_HOME: join(home, ".local", "state"),
    XDG_CACHE_HOME: join(home, ".cache"),
  };
}
