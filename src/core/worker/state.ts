import type { Permission } from "../../domain/approval";
import type { Proposal, Proposed } from "../../domain/desk";
import { SET_UP_JOB } from "../../domain/device";
import type { ToolCall, ToolSpec } from "../../domain/model";
import type { Effect, EntryOf, JobMark, SessionRecord } from "../../domain/session";
import { assistantMessage } from "../../domain/tool";
import { abridge, Context, type Item } from "./context";

/** A longer result shows as head, tail and a pointer. `read` pages instead. */
const SPILL_LENGTH = 24_000;

export interface Asking {
  position: number;
  permission: Permission;
}

/** All that a Worker or a sub-agent knows. It is a function of the session's log, and of nothing else. */
export class State {
  length = 0;
  lastEntryAt = 0;
  readonly context = new Context();
  /** Notes that came between a call and its result, where no provider accepts one. */
  private readonly deferred: Item[] = [];
  /** The smallest request that the provider has refused as too large since a person last spoke. */
  overflowedAt = Infinity;
  mcpTools: ToolSpec[] = [];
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

  /** The set-up command, until it has run or been denied. */
  setUp: string | undefined;

  subAgentCount = 0;
  /** The tasks of the sub-agents whose end the model has not been told of. */
  readonly subAgents = new Map<string, string>();
  /** It has answered with no call while sub-agents run, which means that it waits for them. */
  idle = false;
  /** A sub-agent's last word. */
  report: string | undefined;

  asking: Asking | undefined;
  /** What a person has allowed for the first open call. */
  allowedCommand: string | undefined;
  /** Blocked hosts to ask for before the next step. Each is asked for only once. */
  wanted: string[] = [];
  private readonly askedHosts = new Set<string>();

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

  constructor(readonly subAgent: string | undefined) {}

  add(record: SessionRecord): void {
    this.length++;
    this.lastEntryAt = record.at;
    switch (record.kind) {
      case "system":
        this.context.add({ position: this.position, message: { role: "system", text: record.text }, verbatim: true });
        this.setUp = record.setUp;
        return;
      case "tools":
        this.mcpTools = record.tools;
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
        this.overflowedAt = Infinity;
        this.hear(this.subAgent ? record.text : render(record), true);
        return;
      case "note":
        this.mark(record.job);
        this.hear(`[runtime] ${record.text}`);
        return;
      case "completion":
        this.addCompletion(record);
        return;
      case "started":
        this.jobs.set(record.job, 0);
        if (record.job === SET_UP_JOB) return;
        this.jobCount++;
        this.startedJob = record.job;
        return;
      case "asked":
        this.asking = { position: this.position, permission: record.permission };
        if (record.permission.kind === "hosts") for (const host of record.permission.hosts) this.askedHosts.add(host);
        this.wanted = this.wanted.filter((host) => !this.askedHosts.has(host));
        return;
      case "answered":
        this.addAnswer(record.allowed);
        return;
      case "overflowed":
        this.overflowedAt = record.tokens;
        return;
      case "compacted":
        this.context.compact(record);
        if (record.call) this.propose({ kind: "spent", ...record.call });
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
        this.wanted = [];
        this.resting = true;
        return;
      case "paused":
      case "blocked":
        this.propose(record);
        return;
      case "failed":
        this.fruitless = this.repeats = 0;
        this.overflowedAt = Infinity;
        if (this.subAgent) this.report = `It failed. ${record.reason}`;
        else this.propose(record);
        return;
    }
  }

  /** Of the entry that is being added. */
  private get position(): number {
    return this.length - 1;
  }

  private addCompletion(completion: EntryOf<"completion">): void {
    const { text, calls, cutOff, model, spend } = completion;
    this.context.counted(spend.inputTokens);
    this.context.add({ position: this.position, message: assistantMessage(completion) });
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
      if (this.subAgents.size > 0) this.idle = true;
      else this.finish({ kind: "finish", summary: text.trim() });
      this.fruitless = 0;
    }
  }

  private addResult({ call, text, outcome, job, effect, wanted = [] }: EntryOf<"result">): void {
    const { position } = this;
    const paged = this.openCalls.find(({ id }) => id === call)?.name === "read";
    this.context.add({
      position,
      message: { role: "tool", call, text: paged ? text : abridge(text, SPILL_LENGTH, position) },
    });
    this.openCalls = this.openCalls.filter(({ id }) => id !== call);
    if (this.openCalls.length === 0) for (const item of this.deferred.splice(0)) this.context.add(item);
    this.startedJob = this.allowedCommand = this.asking = undefined;
    this.wanted.push(...wanted.filter((host) => !this.askedHosts.has(host) && !this.wanted.includes(host)));
    this.stumbled ||= outcome !== "ok";
    if (outcome !== "refused") this.fruitless = 0;
    if (outcome === "ok" || outcome === "error") this.progress++;
    this.mark(job);
    if (effect?.kind === "finish") this.finish(effect);
    else if (effect) this.propose(effect);
    if (effect?.kind === "delegate") {
      this.subAgentCount++;
      this.subAgents.set(effect.subAgent, effect.task);
    }
    if (effect?.kind === "ask") {
      this.resting = true;
      this.question = { ask: effect, answers: new Set() };
    }
    if (effect?.kind === "handBack") {
      this.returnable.delete(effect.trigger);
      this.question?.answers.delete(effect.trigger);
    }
  }

  /** An open call learns the answer by being run or refused. Otherwise the model is told. */
  private addAnswer(allowed: boolean): void {
    const permission = this.asking?.permission;
    this.asking = undefined;
    if (permission?.kind === "command") {
      if (allowed) this.allowedCommand = permission.command;
      else this.setUp = undefined;
    } else if (permission && this.openCalls.length === 0) {
      const verdict = allowed ? "can now be reached. Run the command again." : "stays blocked.";
      this.hear(`[runtime] ${permission.hosts.join(" and ")} ${verdict}`);
    }
  }

  private finish(effect: Extract<Effect, { kind: "finish" }>): void {
    this.finishing = effect;
    if (this.subAgent) this.report = [effect.summary, effect.details].filter(Boolean).join("\n\n");
  }

  private hear(text: string, verbatim = false): void {
    const { position } = this;
    const item: Item = {
      position,
      verbatim,
      message: { role: "user", text: verbatim ? text : abridge(text, SPILL_LENGTH, position) },
    };
    if (this.openCalls.length > 0) this.deferred.push(item);
    else this.context.add(item);
    this.resting = this.idle = false;
  }

  private mark(job: JobMark | undefined): void {
    if (!job) return;
    if (!job.ended) this.jobs.set(job.id, job.offset);
    else if (this.subAgents.delete(job.id)) this.propose({ kind: "subAgentEnded", subAgent: job.id });
    else this.jobs.delete(job.id);
    if (job.id === SET_UP_JOB && job.ended && !job.lost) this.setUp = undefined;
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
