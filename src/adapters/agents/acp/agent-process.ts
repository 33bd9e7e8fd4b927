import { randomUUID } from "node:crypto";
import type { RequestListener } from "node:http";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { ClientConnection, RequestPermissionRequest, RequestPermissionResponse } from "@agentclientprotocol/sdk";
import type { SessionEntry } from "../../../domain/sessions/entry";
import { NO_SPEND } from "../../../domain/sessions/spend";
import { rejectOnAbort } from "../../../lib/abort";
import { getErrorMessage, UserError } from "../../../lib/errors";
import type { Clock } from "../../../ports/clock";
import type { AgentAssignment, AgentStart } from "../../../ports/outside-agent";
import type { ServerStreams } from "../../executor/executor";
import type { AgentContext, AgentProgram } from "../program";
import { AgentBridge } from "./bridge";
import { AgentConversation } from "./conversation";
import { EntryQueue } from "./entry-queue";
import { describeExit, describeFailure, describeRequestError } from "./failures";
import { openSession } from "./open-session";
import { StepRecorder } from "./step-recorder";
import { createToolServer, MCP_PATH } from "./tool-server";

const START_TIMEOUT_MINUTES = 3;
/** One start of a program may add this much to the session, which is far more than a ticket's budget buys. */
const MAX_RECORDED_LENGTH = 20_000_000;

/** Where an agent's program runs. */
interface AgentPlace {
  worktree: string;
  home: string;
  /** The folder of Superagent's own helper programs. */
  programs: string;
  env: Record<string, string>;
  startServer(command: string[]): ServerStreams;
  takeBlockedHosts(): string[];
}

/** One start of an agent's program, from its launch to its end. */
export class AgentProcess {
  readonly context: AgentContext;
  conversation: AgentConversation | undefined;
  /** Grows while the agent shows any sign of life. */
  updateCount = 0;
  private readonly queue = new EntryQueue();
  /** Aborted with the reason for which the agent cannot go on. */
  private readonly failure = new AbortController();
  private recorder: StepRecorder | undefined;
  private bridge: AgentBridge | undefined;
  private connection: ClientConnection | undefined;
  private proxy: AgentProgram["proxy"];

  constructor(
    private readonly assignment: AgentAssignment,
    private readonly clock: Clock,
  ) {
    const mayCall = async (): Promise<boolean> => {
      const need = await assignment.findBudgetNeed();
      if (need) this.end({ kind: "paused", need });
      return !need;
    };
    this.context = {
      key: randomUUID(),
      model: assignment.model,
      meter: { mayCall, record: (call) => assignment.recordSpend(call) },
      fail: (reason): void => {
        this.end({ kind: "failed", reason });
        this.failure.abort(new UserError(reason));
      },
    };
  }

  readonly fail = (problem: string): void => this.context.fail(describeFailure(this.assignment.name, problem));

  async start(
    program: AgentProgram,
    place: AgentPlace,
    start: AgentStart,
    signal: AbortSignal,
  ): Promise<AgentConversation> {
    const timer = new AbortController();
    const hung = `did not open a session within ${START_TIMEOUT_MINUTES} minutes. Check that its command starts it in the mode for the Agent Client Protocol.`;
    void this.clock
      .sleep(START_TIMEOUT_MINUTES * 60_000, timer.signal)
      .then(() => timer.signal.aborted || this.fail(hung));
    const connected = this.connect(program, place, start).catch((error: unknown) => {
      this.fail(describeRequestError(error));
      throw this.failure.signal.reason;
    });
    return rejectOnAbort(connected, AbortSignal.any([signal, this.failure.signal])).finally(() => timer.abort());
  }

  /** Resolves when the started program has ended, whoever ended it. */
  async waitForExit(): Promise<void> {
    await this.bridge?.exited;
  }

  /** Resolves when the program is gone, and all its model calls are metered. */
  async close(): Promise<void> {
    await this.bridge?.close();
    this.connection?.close();
    await this.proxy?.close();
  }

  private async connect(program: AgentProgram, place: AgentPlace, start: AgentStart): Promise<AgentConversation> {
    const { worktree, home } = place;
    const bridgeProgram = join(place.programs, "agent-bridge.js");
    const bridge = (this.bridge = new AgentBridge(place.startServer(["node", bridgeProgram])));
    this.proxy = program.proxy;
    void bridge.exited.then((exit) => this.fail(describeExit(exit)));
    const authorization = `Bearer ${this.context.key}`;
    const [{ client }, listener] = await Promise.all([
      import("@agentclientprotocol/sdk"),
      this.createListener(start, authorization),
    ]);
    const url = await bridge.serve(listener);
    const { env = {}, files = {} } = program.configure?.({ url, home }) ?? {};
    await bridge.launch({ command: program.command, env: { ...place.env, ...env }, files });
    this.connection = client({ name: "superagent" })
      .onNotification("session/update", ({ params }) => {
        this.updateCount++;
        this.recorder?.add(params.update);
      })
      .onRequest("session/request_permission", ({ params }) => allowOnce(params))
      .connect(bridge.messages);
    const { agent } = this.connection;
    const tools = { url: url + MCP_PATH, authorization, bridge: bridgeProgram };
    const opened = await openSession(agent, { session: start.session, cwd: worktree, mode: program.mode, tools });
    // Updates before this point replay the history, which the ticket's session has already.
    await setImmediate();
    const recorder = (this.recorder = new StepRecorder({
      ...place,
      agent: this.assignment.name,
      toolNames: start.tools.map(({ name }) => name),
      record: (entry): void => this.record(entry),
    }));
    const { queue, clock, fail, assignment } = this;
    const { followUp } = program;
    this.conversation = new AgentConversation({ ...assignment, agent, opened, followUp, queue, recorder, clock, fail });
    return this.conversation;
  }

  private async createListener({ tools }: AgentStart, authorization: string): Promise<RequestListener> {
    const serveTools = await createToolServer({
      tools,
      authorization,
      call: async (name, input) => this.conversation?.callTool(name, input) ?? { text: "Not yet.", isError: true },
    });
    return (request, response) => {
      if (request.url === MCP_PATH) serveTools(request, response);
      else if (this.proxy) this.proxy.handle(request, response);
      else response.writeHead(404).end();
    };
  }

  private record(entry: SessionEntry): void {
    this.queue.add(entry);
    if (!this.proxy && entry.kind === "result")
      this.countStep().catch((error: unknown) => this.context.fail(getErrorMessage(error)));
    if (this.queue.totalLength > MAX_RECORDED_LENGTH && !this.queue.ending)
      this.fail(describeExit({ cause: "flood", output: "" }));
  }

  /** An agent that does not use the proxy has no known cost, so each of its steps counts as a call, for the budget. */
  private async countStep(): Promise<void> {
    const { meter } = this.context;
    await meter.record({ model: this.assignment.name, spend: { ...NO_SPEND, calls: 1 } });
    await meter.mayCall();
  }

  private end(entry: SessionEntry): void {
    if (this.queue.ending) return;
    this.recorder?.flushText();
    this.queue.end(entry);
  }
}

/** The sandbox, or a person's yes to the whole ticket, has already decided what the agent may do. */
function allowOnce({ options }: RequestPermissionRequest): RequestPermissionResponse {
  const option =
    options.find(({ kind }) => kind === "allow_once") ?? options.find(({ kind }) => kind === "allow_always");
  return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
}
