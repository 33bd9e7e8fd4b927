import type { Proposal, Proposed } from "../../domain/desk";
import type { ModelMessage, ToolCall } from "../../domain/model";
import type { Effect, EntryOf, SessionRecord } from "../../domain/session";
import { assistantMessage } from "../../domain/tool";

/** All that a Worker knows. It is a function of the session's log, and of nothing else. */
export class State {
  length = 0;
  lastEntryAt = 0;
  /** What the model sees. It only ever grows at the end, so that providers' caches hit. */
  readonly messages: ModelMessage[] = [];
  readonly proposals: Proposed[] = [];
  prepared = false;
  /** The last evaluation whose message is in the session. */
  read = 0;
  readonly returnable = new Set<string>();

  /** The calls of the last completion that have no result yet, in order. */
  openCalls: ToolCall[] = [];
  cutOff = false;
  /** A call of the last completion went wrong. */
  stumbled = false;
  /** The job that the first open call has started. */
  startedJob: string | undefined;
  jobCount = 0;
  /** The jobs whose end the model has not been told of, each with how much of its output the model has seen. */
  readonly jobs = new Map<string, number>();

  /** The model has finished, and its work is yet to be committed. */
  finishing: Extract<Effect, { kind: "finish" }> | undefined;
  lastCommit: string | undefined;
  /** It has finished or asked, and has been told nothing since. */
  resting = false;

  /** The last question, and the messages since that it has not handed back. */
  private question: { ask: Extract<Effect, { kind: "ask" }>; answers: Set<string> } | undefined;

  /** How many calls have run to their end. */
  progress = 0;
  /** Completions in a row from which nothing could be run. */
  fruitless = 0;
  /** Completions in a row that made the same calls. */
  repeats = 0;
  private lastCalls = "";

  add(record: SessionRecord): void {
    this.length++;
    this.lastEntryAt = record.at;
    switch (record.kind) {
      case "system":
        this.messages.push({ role: "system", text: record.text });
        return;
      case "prepared":
        this.prepared = true;
        this.propose({ kind: "prepared", worktree: record.worktree, warnings: record.warnings });
        return;
      case "message":
        this.read = record.evaluation;
        if (record.returnable) this.returnable.add(record.trigger);
        this.question?.answers.add(record.trigger);
        this.fruitless = this.repeats = 0;
        this.hear(render(record));
        return;
      case "note":
        this.mark(record.job);
        this.hear(`[runtime] ${record.text}`);
        return;
      case "completion":
        this.addCompletion(record);
        return;
      case "started":
        this.jobCount++;
        this.jobs.set(record.job, 0);
        this.startedJob = record.job;
        return;
      case "result":
        this.addResult(record);
        return;
      case "committed":
        if (this.question?.answers.size === 0 && !this.finishing?.summary) {
          this.propose({ ...this.question.ask, again: true });
        } else {
          this.propose({ ...record, ...this.finishing, kind: "finish" });
          this.question = undefined;
        }
        this.finishing = undefined;
        this.lastCommit = record.commit;
        this.jobs.clear();
        this.resting = true;
        return;
      case "blocked":
        this.propose(record);
        return;
      case "failed":
        this.fruitless = this.repeats = 0;
        this.propose(record);
        return;
    }
  }

  private addCompletion(completion: EntryOf<"completion">): void {
    const { text, calls, cutOff, model, spend } = completion;
    this.messages.push(assistantMessage(completion));
    this.propose({ kind: "spent", model, spend });
    this.openCalls = calls;
    this.cutOff = cutOff;
    this.stumbled = false;
    this.fruitless++;
    // Waiting again and again for a long build is patience, not a loop.
    const signature = JSON.stringify(calls.map((call) => [call.name, call.arguments]));
    const repeated = signature === this.lastCalls && calls.some(({ name }) => name !== "wait");
    this.repeats = repeated ? this.repeats + 1 : 1;
    this.lastCalls = signature;
    if (calls.length === 0 && !cutOff && text.trim()) {
      this.finishing = { kind: "finish", summary: text.trim() };
      this.fruitless = 0;
    }
  }

  private addResult({ call, text, outcome, job, effect }: EntryOf<"result">): void {
    this.messages.push({ role: "tool", call, text });
    this.openCalls = this.openCalls.filter(({ id }) => id !== call);
    this.startedJob = undefined;
    this.stumbled ||= outcome !== "ok";
    if (outcome !== "refused") this.fruitless = 0;
    if (outcome === "ok" || outcome === "error") this.progress++;
    this.mark(job);
    if (effect?.kind === "finish") this.finishing = effect;
    else if (effect) this.propose(effect);
    if (effect?.kind === "ask") {
      this.resting = true;
      this.question = { ask: effect, answers: new Set() };
    }
    if (effect?.kind === "handBack") {
      this.returnable.delete(effect.trigger);
      this.question?.answers.delete(effect.trigger);
    }
  }

  private hear(text: string): void {
    this.messages.push({ role: "user", text });
    this.resting = false;
  }

  private mark(job: EntryOf<"result">["job"]): void {
    if (job?.ended) this.jobs.delete(job.id);
    else if (job) this.jobs.set(job.id, job.offset);
  }

  private propose(proposal: Proposal): void {
    this.proposals.push({ position: this.length, read: this.read, proposal });
  }
}

function render({ trigger, from, text, scope }: EntryOf<"message">): string {
  return scope === undefined
    ? `Message from ${from} (trigger ${trigger}):\n\n${text}`
    : `Request from ${from} (trigger ${trigger}):\n\n${text}\n\nThe scope of your ticket: ${scope}`;
}
