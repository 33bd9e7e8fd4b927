import type { EntryOf } from "../../domain/sessions/entry";

/** This part of a Worker's state says what an outside agent has been told. */
export class AgentState {
  lastPrompt: EntryOf<"prompted"> | undefined;
  /** The agent has been sent all the news before this position. */
  toldBefore = 0;
  /** The agent has ended a turn on the news before this position. Later news may be lost with its program. */
  settledBefore = 0;
  /** A prompt has joined a running turn, and agents read such a prompt only after their next tool call. */
  hasUnseenPrompt = false;
  /** The ids of the agent's own steps that have no result yet. */
  readonly openSteps = new Set<string>();
  /** The result of the last call of one of the runtime's tools. */
  lastResult: EntryOf<"result"> | undefined;
  /** The set-up has failed since the last prompt. */
  failedSetUp: EntryOf<"checked"> | undefined;

  addPrompt(prompt: EntryOf<"prompted">, position: number): void {
    this.lastPrompt = prompt;
    this.toldBefore = position;
    this.hasUnseenPrompt = prompt.joinsTurn ?? false;
    this.failedSetUp = undefined;
  }

  settle(): void {
    this.settledBefore = this.toldBefore;
    this.hasUnseenPrompt = false;
  }
}
