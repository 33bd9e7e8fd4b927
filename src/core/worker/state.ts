import type { Attachment } from "../../domain/messages/attachment";
import { SET_UP_JOB } from "../../domain/sessions/device-call";
import type { EntryOf, JobProgress, SessionRecord, ToolEffect } from "../../domain/sessions/entry";
import type { ToolCall, ToolSpec } from "../../domain/sessions/model";
import type { FinishedWork, PositionedProposal, Proposal } from "../../domain/sessions/proposal";
import { editsManifest, toAssistantMessage } from "../../domain/sessions/tool-calls";
import type { Permission } from "../../domain/tickets/approval";
import { type ContextItem, ModelContext, truncateWithPointer } from "./context";
import { ResultVerification } from "./result-verification";
import { describeRebase, renderInboxMessage, renderMemoryChange } from "./runtime-notes";

/** A longer result shows as head, tail and a pointer. `read` pages instead. */
const SPILL_LENGTH = 24_000;

export interface PendingApproval {
  position: number;
  permission: Permission;
}

/** All that a Worker or a sub-agent knows. It is a function of the session's log, and of nothing else. */
export class WorkerState {
  length = 0;
  lastEntryAt = 0;
  readonly context = new ModelContext();
  /** Notes that came between a call and its result, where no provider accepts one. */
  private readonly deferred: ContextItem[] = [];
  /** The smallest request that the provider has refused as too large since a person last spoke. */
  overflowedAt = Infinity;
  mcpTools: ToolSpec[] = [];
  readonly proposals: PositionedProposal[] = [];
  prepared = false;
  /** The last evaluation whose message is in the session. */
  read = 0;
  lastMessage = "";
  readonly returnable = new Set<string>();
  /** The triggers whose messages it has, and has not been told to drop. */
  readonly heard = new Set<string>();
  /** The text of each note that it has been told of. */
  readonly memory = new Map<string, string>();
  lastFinding = 0;
  colleagues: string[] = [];
  handOvers = 0;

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
  private setUpCommand: string | undefined;

  subAgentCount = 0;
  /** The tasks of the sub-agents whose end the model has not been told of. */
  readonly subAgents = new Map<string, string>();
  /** It has answered with no call while sub-agents run, which means that it waits for them. */
  idle = false;
  /** A sub-agent's last word. */
  finalReport: string | undefined;

  asking: PendingApproval | undefined;
  /** The commands that a person has allowed, and denied, for the first open call or for the checks. */
  allowed: string[] = [];
  denied: string[] = [];
  /** Blocked hosts to ask for before the next step. Each is asked for only once. */
  wanted: string[] = [];
  private readonly askedHosts = new Set<string>();

  readonly handover = new ResultVerification();
  /** It may change nothing until a person has approved its plan. */
  mustPlan = false;
  planFirst = false;
  /** The model that a person has chosen in place of the usual one. */
  model: string | null = null;
  /** It has finished or asked, and has been told nothing since. */
  resting = false;

  /** The last question, and the messages since that it has not handed back. */
  private question: { ask: Extract<ToolEffect, { kind: "ask" }>; answers: Set<string> } | undefined;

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
        this.setUp = this.setUpCommand = record.setUp;
        this.mustPlan = this.planFirst = record.planFirst ?? false;
        this.colleagues = record.colleagues ?? [];
        return;
      case "memory":
        for (const { id, text } of record.notes) this.memory.set(id, text);
        for (const id of record.forgotten) this.memory.delete(id);
        this.hear(`[runtime] ${renderMemoryChange(record)}`, {});
        return;
      case "tools":
        this.mcpTools = record.tools;
        return;
      case "prepared":
        this.prepared = true;
        if (record.fresh) this.setUp = this.setUpCommand;
        this.propose({ kind: "prepared", worktree: record.worktree, warnings: record.warnings });
        return;
      case "message":
        this.read = record.evaluation;
        this.lastMessage = record.text;
        if (record.returnable) this.returnable.add(record.trigger);
        this.question?.answers.add(record.trigger);
        this.fruitless = this.repeats = 0;
        this.overflowedAt = Infinity;
        this.heard.add(record.trigger);
        this.handover.personSpoke(record.at);
        this.hear(this.subAgent ? record.text : renderInboxMessage(record), { pictures: record.pictures });
        return;
      case "note":
        this.mark(record.job);
        if (record.withdrawn) this.heard.delete(record.withdrawn);
        this.model = record.model ?? this.model;
        this.lastFinding = record.finding ?? this.lastFinding;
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
        if (record.retry) this.asking = undefined;
        else this.addAnswer(record.allowed);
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
        this.jobs.clear();
        this.wanted = [];
        if (this.question?.answers.size === 0 && !this.handover.summary) {
          this.handover.finishing = false;
          this.resting = true;
          this.propose({ ...this.question.ask, again: true });
        } else {
          this.deliver(this.handover.committed(record));
        }
        return;
      case "checked":
        if (record.role === "setUp" && !this.handover.verifying) this.setUp = undefined;
        return;
      case "judged":
        this.forgetAnswers();
        if (record.complaint) this.hear(`[runtime] ${record.complaint}`);
        this.deliver(this.handover.judged(record));
        return;
      case "abandoned":
        this.handover.abandon(record.because);
        this.forgetAnswers();
        return;
      case "errand":
        this.handover.begin(record.errand);
        this.forgetAnswers();
        this.question = undefined;
        for (const id of [...this.subAgents.keys()]) this.mark({ id, offset: 0, ended: true });
        return;
      case "restacked":
        this.addRestacking(record);
        return;
      case "paused":
      case "blocked":
        this.propose(record);
        return;
      case "failed":
        this.fruitless = this.repeats = 0;
        this.overflowedAt = Infinity;
        if (this.subAgent) this.finalReport = `It failed. ${record.reason}`;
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
    this.context.add({ position: this.position, message: toAssistantMessage(completion) });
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

  private addResult({ call, text, outcome, job, effect, wanted = [], reproduction }: EntryOf<"result">): void {
    const { position } = this;
    const made = this.openCalls.find(({ id }) => id === call);
    const paged = made?.name === "read";
    if (made && outcome === "ok" && editsManifest(made)) this.setUp = this.setUpCommand;
    this.context.add({
      position,
      message: { role: "tool", call, text: paged ? text : truncateWithPointer(text, SPILL_LENGTH, position) },
    });
    this.openCalls = this.openCalls.filter(({ id }) => id !== call);
    if (this.openCalls.length === 0) for (const item of this.deferred.splice(0)) this.context.add(item);
    this.startedJob = undefined;
    this.forgetAnswers();
    this.wanted.push(...wanted.filter((host) => !this.askedHosts.has(host) && !this.wanted.includes(host)));
    this.stumbled ||= outcome !== "ok";
    if (outcome !== "refused") this.fruitless = 0;
    if (outcome === "ok" || outcome === "error") this.progress++;
    this.mark(job);
    if (reproduction) this.handover.claim({ reproduction });
    if (effect?.kind === "finish") this.finish(effect);
    else if (effect) this.propose(effect);
    if (effect?.kind === "delegate") {
      this.subAgentCount++;
      this.subAgents.set(effect.subAgent, effect.task);
    }
    if (effect?.kind === "handOver") this.handOvers++;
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
      (allowed ? this.allowed : this.denied).push(permission.command);
      if (!allowed && !this.handover.verifying) this.setUp = undefined;
    } else if (permission?.kind === "setUp") {
      if (!allowed) this.handover.verifying?.waived.push(permission.fault.subject);
    } else if (permission?.kind === "plan") {
      this.mustPlan = !allowed;
    } else if (permission && this.openCalls.length === 0) {
      const verdict = allowed ? "can now be reached. Run the command again." : "stays blocked.";
      this.hear(`[runtime] ${permission.hosts.join(" and ")} ${verdict}`);
    }
  }

  private forgetAnswers(): void {
    this.asking = undefined;
    this.allowed = [];
    this.denied = [];
  }

  private addRestacking({ conflicts, moved }: EntryOf<"restacked">): void {
    const { errand } = this.handover;
    if (!errand) return;
    this.handover.restacked(conflicts);
    this.propose({ kind: "rebased", base: errand.onto, absorbed: errand.absorb?.to });
    if (errand.backTo !== undefined || moved) this.setUp = this.setUpCommand;
    else this.handover.notBefore = this.lastEntryAt;
    this.hear(`[runtime] ${describeRebase(errand, conflicts)}`);
  }

  private deliver(finish: FinishedWork | undefined): void {
    if (!finish) return;
    this.propose({ kind: "finish", ...finish });
    this.question = undefined;
    this.resting = true;
  }

  private finish(effect: Extract<ToolEffect, { kind: "finish" }>): void {
    this.handover.finish(effect);
    if (this.subAgent) this.finalReport = [effect.summary, effect.details].filter(Boolean).join("\n\n");
  }

  private hear(text: string, fromPerson?: { pictures?: Attachment[] }): void {
    const { position } = this;
    const verbatim = fromPerson !== undefined;
    const item: ContextItem = {
      position,
      verbatim,
      message: {
        role: "user",
        text: verbatim ? text : truncateWithPointer(text, SPILL_LENGTH, position),
        ...fromPerson,
      },
    };
    if (this.openCalls.length > 0) this.deferred.push(item);
    else this.context.add(item);
    this.resting = this.idle = false;
  }

  private mark(job: JobProgress | undefined): void {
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
