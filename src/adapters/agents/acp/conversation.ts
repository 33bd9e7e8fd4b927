import { setImmediate } from "node:timers/promises";
import type { ClientContext, ContentBlock, PromptResponse, StopReason } from "@agentclientprotocol/sdk";
import type { EntryOf, SessionEntry } from "../../../domain/sessions/entry";
import type { Clock } from "../../../ports/clock";
import type { AgentPrompt, RunningAgent } from "../../../ports/outside-agent";
import type { AgentProgram } from "../program";
import type { EntryQueue } from "./entry-queue";
import { describeRequestError } from "./failures";
import type { OpenedSession } from "./open-session";
import type { StepRecorder } from "./step-recorder";
import type { ToolAnswer } from "./tool-server";

const TURN_END_TIMEOUT_MS = 15_000;
const TOO_LATE: ToolAnswer = { text: "Not run. It came after finish or ask. End your turn.", isError: true };

const STOP_PROBLEMS: Partial<Record<StopReason, string>> = {
  refusal: "refused to go on.",
  max_tokens: "stopped at its model's limit of tokens.",
  max_turn_requests: "stopped at its own limit of steps.",
};

interface AgentConversationDeps {
  agent: ClientContext;
  opened: OpenedSession;
  followUp: AgentProgram["followUp"];
  queue: EntryQueue;
  recorder: StepRecorder;
  clock: Clock;
  readPicture(id: string): Promise<Buffer>;
  fail(problem: string): void;
}

/** The turns of an agent whose session is open. */
export class AgentConversation implements RunningAgent {
  readonly session: string;
  readonly isLoaded: boolean;
  /** A turn lasts until all of its prompts have been answered. */
  private openPrompts = 0;
  private isEnding = false;
  private readonly answerers = new Map<string, (answer: ToolAnswer) => void>();

  constructor(private readonly deps: AgentConversationDeps) {
    this.session = deps.opened.id;
    this.isLoaded = deps.opened.isLoaded;
  }

  get isInTurn(): boolean {
    return this.openPrompts > 0;
  }

  get closingText(): string {
    return this.deps.recorder.closingText.trim();
  }

  get acceptsPrompt(): boolean {
    const { queue, followUp } = this.deps;
    // A call that waits for its answer was made without the prompt, and may be `finish`.
    return !queue.ending && this.answerers.size === 0 && (!this.isInTurn || followUp !== "afterTurn");
  }

  async prompt({ text, pictures }: AgentPrompt): Promise<void> {
    const { opened, queue, recorder } = this.deps;
    const images = (opened.seesPictures ? pictures : []).map(async ({ id, type: mimeType }): Promise<ContentBlock> => ({
      type: "image",
      mimeType,
      data: (await this.deps.readPicture(id)).toString("base64"),
    }));
    const prompt: ContentBlock[] = [{ type: "text", text }, ...(await Promise.all(images))];
    this.isEnding = false;
    if (!this.isInTurn) recorder.closingText = "";
    const turn = this.runTurn(prompt);
    this.openPrompts++;
    void turn
      .catch((error: unknown) => this.deps.fail(describeRequestError(error)))
      // The SDK delivers an answer sooner than the updates that came just before it.
      .then(() => setImmediate())
      .then(() => {
        this.openPrompts--;
        if (recorder.isInErrorState && !this.isEnding) this.deps.fail(describeRequestError(this.closingText));
        recorder.flushText();
        queue.changed.notify();
      });
  }

  /** Resolves when the Worker has answered the call. */
  callTool(name: string, input: unknown): Promise<ToolAnswer> {
    if (this.isEnding) return Promise.resolve(TOO_LATE);
    const { id } = this.deps.recorder.addRuntimeCall(name, input);
    return new Promise((resolve) => this.answerers.set(id, resolve));
  }

  answer({ call, outcome, text, screenshot }: EntryOf<"result">): void {
    this.answerers.get(call)?.({ text, isError: outcome !== "ok", screenshot });
    this.answerers.delete(call);
  }

  takeEntries(): SessionEntry[] {
    const { queue } = this.deps;
    const entries = queue.take();
    return entries.length === 0 && queue.ending ? [queue.ending] : entries;
  }

  waitForEntries(signal: AbortSignal): Promise<void> {
    return this.deps.queue.changed.wait(signal);
  }

  async awaitTurnEnd(signal: AbortSignal): Promise<SessionEntry[]> {
    const { queue, clock } = this.deps;
    if (this.isEnding) return [];
    this.isEnding = true;
    for (const answer of this.answerers.values()) answer(TOO_LATE);
    this.answerers.clear();
    const deadline = clock.now() + TURN_END_TIMEOUT_MS;
    while (this.isInTurn && !queue.ending && !signal.aborted && clock.now() < deadline)
      await queue.changed.waitAtMost(deadline - clock.now(), clock, signal);
    return queue.takeObserved();
  }

  private async runTurn(prompt: ContentBlock[]): Promise<void> {
    const { agent, followUp } = this.deps;
    const request = { sessionId: this.session, prompt };
    if (followUp === "steer" && this.isInTurn && (await this.steer(request))) return;
    const { stopReason } = await agent.request<PromptResponse>("session/prompt", request);
    const problem = STOP_PROBLEMS[stopReason];
    if (problem) this.deps.fail(problem);
  }

  /** Returns false if the agent did not take the prompt, as when its turn has just ended. */
  private steer(request: { sessionId: string; prompt: ContentBlock[] }): Promise<boolean> {
    return this.deps.agent.request("_session/steering", request).then(
      () => true,
      () => false,
    );
  }
}
