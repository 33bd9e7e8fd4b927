import type { Attachment } from "../../domain/messages/attachment";
import { isReviewer } from "../../domain/review/review";
import { SET_UP_JOB } from "../../domain/sessions/device-call";
import type { EntryOf, JobProgress, SessionRecord, ToolEffect } from "../../domain/sessions/entry";
import type { ToolCall, ToolSpec } from "../../domain/sessions/model";
import type { FinishedWork, PositionedProposal, Proposal } from "../../domain/sessions/proposal";
import { editsManifest, toAssistantMessage } from "../../domain/sessions/tool-calls";
import type { Permission } from "../../domain/tickets/approval";
import { Conversation } from "../review/conversation";
import { TicketReviews } from "../review/ticket-reviews";
import { AgentState } from "./agent-state";
import { type ContextItem, ModelContext, truncateWithPointer } from "./context";
import { ResultVerification } from "./result-verification";
import { describeRebase, renderInboxMessage, renderMemoryChange } from "./runtime-notes";

/** The model sees only the head and the tail of a longer result or note. The `read` tool is exempt, since it pages. */
const MAX_SHOWN_LENGTH = 24_000;
const MAX_RETOLD_LENGTH = 2000;
const REVIEWER_TASK = "Review the result.";

export interface PendingApproval {
  position: number;
  permission: Permission;
}

export function endedJob(id: string): JobProgress {
  return { id, offset: 0, ended: true };
}

/** All that a Worker or a sub-agent knows. `add` builds it from the session's entries, and from nothing else. */
export class WorkerState {
  /** The session has this many entries. */
  length = 0;
  lastEntryAt = 0;
  readonly verification = new ResultVerification();
  readonly reviews = new TicketReviews();
  readonly agent = new AgentState();
  private readonly proposals: PositionedProposal[] = [];
  /** The Worker has finished or asked a question, and has been told nothing since. */
  isResting = false;

  // What the model sees
  readonly context = new ModelContext();
  /** Providers accept no message between a call and its result, so such messages wait here. */
  private readonly deferredItems: ContextItem[] = [];
  /** The provider has refused a request of this size since a person last wrote. */
  overflowTokens = Infinity;
  mcpTools: ToolSpec[] = [];
  hasBrowser = false;
  /** Maps the id of each note of the team's memory to the text that the model was given. */
  readonly memory = new Map<string, string>();
  lastFinding = 0;
  /** The model was last told that a person has chosen this model to take over. */
  chosenModel: string | null = null;
  lastTakeOver: number | undefined;

  // People's messages
  readonly conversation = new Conversation();
  lastEvaluationRead = 0;
  lastMessage = "";
  /** The model has read the messages of these triggers, and no person has withdrawn them. */
  readonly knownTriggers = new Set<string>();
  /** The `hand_back` tool accepts these triggers. */
  readonly returnableTriggers = new Set<string>();
  /** `answers` holds the triggers that have come since the question, except any that were handed back. */
  private openQuestion: { ask: Extract<ToolEffect, { kind: "ask" }>; answers: Set<string> } | undefined;

  // The model's replies
  /** These calls of the last reply have no result yet. They are in the reply's order. */
  openCalls: ToolCall[] = [];
  wasCutOff = false;
  hasWrittenCall = false;
  hasFailedCall = false;
  completedCalls = 0;
  /** Counts the replies in a row from which nothing could be run. */
  invalidReplies = 0;
  /** Counts the replies in a row that made the same calls. */
  identicalReplies = 0;
  private lastCallsJson = "";

  // The worktree and its jobs
  isPrepared = false;
  takesPictures = false;
  private setUpCommand: string | undefined;
  /** Holds the set-up command while it is due, until it has run or been denied. */
  pendingSetUp: string | undefined;
  /** Maps each job whose end the model has not seen to the offset up to which the model has seen its output. */
  readonly jobs = new Map<string, number>();
  jobCount = 0;
  /** The first open call has started this job. */
  startedJob: string | undefined;

  // Sub-agents and specialists
  /** Maps each sub-agent whose end the model has not seen to its task. */
  readonly subAgents = new Map<string, string>();
  subAgentCount = 0;
  /** The model has replied with no call while sub-agents run, which means that it waits for them. */
  isAwaitingSubAgents = false;
  /** A sub-agent's session ends with this report to its Worker. A Reviewer's report is its review, in JSON. */
  finalReport: string | undefined;
  colleagues: string[] = [];
  handOverCount = 0;

  // Approvals
  pendingApproval: PendingApproval | undefined;
  /** A person's answers hold only for the first open call, or for the checks that are running. */
  allowedCommands: string[] = [];
  deniedCommands: string[] = [];
  /** The sandbox has blocked these hosts. A person is asked about each host only once. */
  hostsToRequest: string[] = [];
  private readonly requestedHosts = new Set<string>();
  planFirst = false;
  needsPlanApproval = false;

  constructor(readonly subAgent: string | undefined) {}

  listProposalsAfter(position: number): PositionedProposal[] {
    return this.proposals.slice(this.proposals.findLastIndex((proposal) => proposal.position <= position) + 1);
  }

  add(record: SessionRecord): void {
    this.length++;
    this.lastEntryAt = record.at;
    switch (record.kind) {
      case "system":
        this.context.add({ position: this.position, message: { role: "system", text: record.text }, verbatim: true });
        this.pendingSetUp = this.setUpCommand = record.setUp;
        this.needsPlanApproval = this.planFirst = record.planFirst ?? false;
        this.colleagues = record.colleagues ?? [];
        return;
      case "memory":
        for (const { id, text } of record.notes) this.memory.set(id, text);
        for (const id of record.forgotten) this.memory.delete(id);
        return this.showToModel(`[runtime] ${renderMemoryChange(record)}`, { verbatim: true });
      case "tools":
        this.mcpTools = record.tools;
        this.hasBrowser = record.hasBrowser ?? false;
        return;
      case "prepared":
        this.isPrepared = true;
        this.takesPictures = record.takesPictures ?? false;
        if (record.fresh) this.pendingSetUp = this.setUpCommand;
        return this.propose({ kind: "prepared", worktree: record.worktree, warnings: record.warnings });
      case "message":
        return this.addMessage(record);
      case "note":
        if (record.job) this.updateJob(record.job);
        if (record.withdrawn) this.knownTriggers.delete(record.withdrawn);
        if (record.withdrawn) this.conversation.removeMessage(record.withdrawn);
        this.chosenModel = record.model ?? this.chosenModel;
        this.lastTakeOver = record.takeOver ?? this.lastTakeOver;
        // An agent's own session lacks what others have done since, so whoever takes over is briefed anew.
        if (record.takeOver) this.agent.lastPrompt = undefined;
        this.lastFinding = record.finding ?? this.lastFinding;
        if (record.asksForPages) {
          this.endReviewer();
          this.verification.askForPages();
        }
        return this.showRuntimeNote(record.text);
      case "completion":
        return record.isObserved ? this.addAgentStep(record) : this.addCompletion(record);
      case "prompted":
        return this.agent.addPrompt(record, this.position);
      case "turnEnded":
        this.reviews.addWork();
        return this.addEffect({ kind: "finish", summary: record.text || undefined });
      case "started":
        this.jobs.set(record.job, 0);
        if (record.job === SET_UP_JOB) return;
        this.jobCount++;
        this.startedJob = record.job;
        return;
      case "result":
        return this.agent.openSteps.delete(record.call) ? this.addAgentResult(record) : this.addResult(record);
      case "asked":
        this.pendingApproval = { position: this.position, permission: record.permission };
        if (record.permission.kind === "hosts")
          for (const host of record.permission.hosts) this.requestedHosts.add(host);
        this.hostsToRequest = this.hostsToRequest.filter((host) => !this.requestedHosts.has(host));
        return;
      case "answered":
        if (this.pendingApproval && !record.retry) this.addAnswer(this.pendingApproval.permission, record.allowed);
        this.pendingApproval = undefined;
        return;
      case "overflowed":
        this.overflowTokens = record.tokens;
        return;
      case "compacted":
        if (record.call) this.propose({ kind: "spent", ...record.call });
        return this.context.compact(record);
      case "committed":
        return this.addCommit(record);
      case "checked":
        if (record.role !== "setUp" || this.verification.current) return;
        this.pendingSetUp = undefined;
        this.agent.failedSetUp = record.exitCode ? record : undefined;
        return;
      case "judged":
        this.clearApprovals();
        if (record.complaint) this.showRuntimeNote(record.complaint);
        return this.deliver(this.verification.addVerdict(record));
      case "reviewStarted":
        this.reviews.addStart(record.subAgent);
        this.subAgents.set(record.subAgent, REVIEWER_TASK);
        return this.propose({ kind: "delegate", subAgent: record.subAgent, task: REVIEWER_TASK });
      case "reviewed":
        return this.addReview(record);
      case "abandoned":
        this.clearApprovals();
        this.endReviewer();
        return this.verification.abandon(record.because);
      case "errand":
        this.clearApprovals();
        this.openQuestion = undefined;
        this.endReviewer();
        if (record.errand.backTo) this.reviews.goBack();
        for (const id of [...this.subAgents.keys()]) this.updateJob(endedJob(id));
        return this.verification.startRebase(record.errand);
      case "restacked":
        return this.addRebaseOutcome(record);
      case "paused":
      case "blocked":
        return this.propose(record);
      case "failed":
        this.resetFailureLimits();
        if (this.subAgent) this.finalReport = `It failed. ${record.reason}`;
        if (!this.subAgent) this.propose(record);
        else if (record.call) this.propose({ kind: "spent", ...record.call });
        return;
    }
  }

  /** Returns the position of the entry that is being added. */
  private get position(): number {
    return this.length - 1;
  }

  private addMessage(message: EntryOf<"message">): void {
    const { evaluation, trigger, text, returnable, pictures } = message;
    this.lastEvaluationRead = evaluation;
    this.lastMessage = text;
    this.knownTriggers.add(trigger);
    if (returnable) this.returnableTriggers.add(trigger);
    this.openQuestion?.answers.add(trigger);
    this.resetFailureLimits();
    this.verification.addPersonMessage(this.lastEntryAt);
    this.reviews.addPersonMessage();
    this.conversation.addMessage(message);
    this.showToModel(this.subAgent ? text : renderInboxMessage(message), { verbatim: true, pictures });
  }

  private addCompletion(completion: EntryOf<"completion">): void {
    const { text, calls, cutOff, model, spend } = completion;
    this.context.calibrate(spend.inputTokens);
    this.context.add({ position: this.position, message: toAssistantMessage(completion) });
    if (spend.calls > 0) this.propose({ kind: "spent", model, spend });
    if (isReviewer(this.subAgent)) return;
    this.reviews.addWork();
    this.openCalls = calls;
    this.wasCutOff = cutOff;
    this.hasWrittenCall = completion.hasWrittenCall ?? false;
    this.hasFailedCall = false;
    // Repeated `wait` calls do not count as a loop, since a long build needs them.
    const callsJson = JSON.stringify(calls.map((call) => [call.name, call.arguments]));
    const isRepeat = callsJson === this.lastCallsJson && calls.some(({ name }) => name !== "wait");
    this.identicalReplies = isRepeat ? this.identicalReplies + 1 : 1;
    this.lastCallsJson = callsJson;
    // A reply with calls counts as invalid until one of its calls runs.
    const isPlainAnswer = calls.length === 0 && !cutOff && !this.hasWrittenCall && text.trim() !== "";
    this.invalidReplies = isPlainAnswer ? 0 : this.invalidReplies + 1;
    if (isPlainAnswer && this.subAgents.size > 0) this.isAwaitingSubAgents = true;
    else if (isPlainAnswer) this.addEffect({ kind: "finish", summary: text.trim() });
  }

  private addResult(result: EntryOf<"result">): void {
    const { outcome, job, effect, wanted = [], reproduction, screenshot } = result;
    const call = this.openCalls.find(({ id }) => id === result.call);
    const text =
      call?.name === "read" ? result.text : truncateWithPointer(result.text, MAX_SHOWN_LENGTH, this.position);
    this.context.add({ position: this.position, message: { role: "tool", call: result.call, text, screenshot } });
    this.openCalls = this.openCalls.filter(({ id }) => id !== result.call);
    if (this.openCalls.length === 0) for (const item of this.deferredItems.splice(0)) this.context.add(item);
    if (call && outcome === "ok" && editsManifest(call)) this.pendingSetUp = this.setUpCommand;
    this.startedJob = undefined;
    this.clearApprovals();
    this.requestHosts(wanted);
    this.agent.lastResult = { ...result, text };
    this.agent.hasUnseenPrompt = false;
    this.hasFailedCall ||= outcome !== "ok";
    if (outcome !== "refused") this.invalidReplies = 0;
    if (outcome === "ok" || outcome === "error") this.completedCalls++;
    if (job) this.updateJob(job);
    if (reproduction) this.verification.addClaims({ reproduction });
    if (effect) this.addEffect(effect);
  }

  private addAgentStep({ text, calls }: EntryOf<"completion">): void {
    for (const { id } of calls) this.agent.openSteps.add(id);
    this.reviews.addWork();
    this.retell("step", [text, ...calls.map((call) => `${call.name} ${call.arguments}`)].join("\n").trim());
  }

  private addAgentResult({ outcome, text, wanted = [] }: EntryOf<"result">): void {
    if (outcome !== "unknown") this.completedCalls++;
    this.agent.hasUnseenPrompt = false;
    this.requestHosts(wanted);
    this.retell("output", text);
  }

  /** Whoever takes over from an outside agent lacks its tools, and so gets its steps as plain text. */
  private retell(label: string, text: string): void {
    const retold = truncateWithPointer(`[earlier ${label}] ${text}`, MAX_RETOLD_LENGTH, this.position);
    this.addOrDefer({ position: this.position, isObserved: true, message: { role: "user", text: retold } });
  }

  private requestHosts(hosts: string[]): void {
    const isNewHost = (host: string): boolean => !this.requestedHosts.has(host) && !this.hostsToRequest.includes(host);
    this.hostsToRequest.push(...hosts.filter(isNewHost));
  }

  private addEffect(effect: ToolEffect): void {
    if (effect.kind === "finish" || effect.kind === "ask") this.agent.settle();
    if (effect.kind === "finish") {
      if (this.subAgent) this.finalReport = [effect.summary, effect.details].filter(Boolean).join("\n\n");
      return this.verification.finish(effect);
    }
    this.propose(effect);
    if (effect.kind === "delegate") {
      this.subAgentCount++;
      this.subAgents.set(effect.subAgent, effect.task);
    } else if (effect.kind === "ask") {
      this.isResting = true;
      this.conversation.addQuestion(effect.question, effect.options);
      this.openQuestion = { ask: effect, answers: new Set() };
    } else if (effect.kind === "handBack") {
      this.returnableTriggers.delete(effect.trigger);
      this.conversation.removeMessage(effect.trigger);
      this.openQuestion?.answers.delete(effect.trigger);
    } else if (effect.kind === "handOver") {
      this.handOverCount++;
    }
  }

  private addAnswer(permission: Permission, allowed: boolean): void {
    if (permission.kind === "command" && permission.agent) {
      const reason = `The agent ${permission.agent} was not allowed to run with no sandbox. Retry the ticket with Superagent's own Worker, which asks before each command.`;
      if (!allowed) this.propose({ kind: "failed", reason });
    } else if (permission.kind === "command") {
      (allowed ? this.allowedCommands : this.deniedCommands).push(permission.command);
      if (!allowed && !this.verification.current) this.pendingSetUp = undefined;
    } else if (permission.kind === "setUp") {
      if (!allowed) this.verification.current?.waivedFaults.push(permission.fault.subject);
    } else if (permission.kind === "plan") {
      this.needsPlanApproval = !allowed;
      if (allowed) this.conversation.addApprovedPlan(permission.text);
    } else if (this.openCalls.length === 0) {
      // With an open call, the call's result shows the model the answer. Without one, a note must.
      const verdict = allowed ? "can now be reached. Run the command again." : "stays blocked.";
      this.showRuntimeNote(`${permission.hosts.join(" and ")} ${verdict}`);
    }
  }

  private addCommit(commit: EntryOf<"committed">): void {
    this.jobs.clear();
    this.hostsToRequest = [];
    if (this.openQuestion?.answers.size !== 0 || this.verification.resultText.summary)
      return this.deliver(this.verification.addCommit(commit));
    // The Worker's question has no answer yet, and the Worker has nothing to report, so it asks again.
    this.verification.needsCommit = false;
    this.isResting = true;
    this.propose({ ...this.openQuestion.ask, again: true });
  }

  private addReview(outcome: EntryOf<"reviewed">): void {
    if (outcome.call) this.propose({ kind: "spent", ...outcome.call });
    if (this.subAgent) this.finalReport = JSON.stringify(outcome.review);
    const subject = this.verification.reviewSubject;
    if (!subject) return;
    this.endReviewer();
    this.reviews.addOutcome(subject, outcome);
    if (outcome.complaint) this.showRuntimeNote(outcome.complaint);
    this.deliver(this.verification.addReview(outcome));
  }

  private endReviewer(): void {
    if (this.reviews.running) this.updateJob(endedJob(this.reviews.running));
    this.reviews.running = undefined;
  }

  private addRebaseOutcome({ conflicts, moved }: EntryOf<"restacked">): void {
    const rebase = this.verification.pendingRebase;
    if (!rebase) return;
    this.verification.endRebase(conflicts);
    this.propose({ kind: "rebased", base: rebase.onto, absorbed: rebase.absorb?.to });
    // A rebase onto the same base is a request to run the checks again.
    if (rebase.backTo !== undefined || moved) this.pendingSetUp = this.setUpCommand;
    else this.verification.checksNotBefore = this.lastEntryAt;
    this.showRuntimeNote(describeRebase(rebase, conflicts));
  }

  private updateJob({ id, offset, ended, lost }: JobProgress): void {
    if (!ended) this.jobs.set(id, offset);
    else if (this.subAgents.delete(id)) this.propose({ kind: "subAgentEnded", subAgent: id });
    else this.jobs.delete(id);
    if (id === SET_UP_JOB && ended && !lost) this.pendingSetUp = undefined;
  }

  private deliver(work: FinishedWork | undefined): void {
    if (!work) return;
    if (work.result && !work.result.review) this.reviews.addResultWithoutReview();
    this.propose({ kind: "finish", ...work });
    this.openQuestion = undefined;
    this.isResting = true;
  }

  private showRuntimeNote(text: string): void {
    this.showToModel(truncateWithPointer(`[runtime] ${text}`, MAX_SHOWN_LENGTH, this.position), { verbatim: false });
  }

  private showToModel(text: string, { verbatim, pictures }: { verbatim: boolean; pictures?: Attachment[] }): void {
    this.addOrDefer({ position: this.position, verbatim, message: { role: "user", text, pictures } });
    this.isResting = this.isAwaitingSubAgents = false;
  }

  private addOrDefer(item: ContextItem): void {
    if (this.openCalls.length > 0) this.deferredItems.push(item);
    else this.context.add(item);
  }

  private clearApprovals(): void {
    this.pendingApproval = undefined;
    this.allowedCommands = [];
    this.deniedCommands = [];
  }

  private resetFailureLimits(): void {
    this.invalidReplies = this.identicalReplies = 0;
    this.overflowTokens = Infinity;
  }

  private propose(proposal: Proposal): void {
    this.proposals.push({ position: this.length, read: this.lastEvaluationRead, proposal });
  }
}
