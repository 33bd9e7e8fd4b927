import { randomUUID } from "node:crypto";
import { type JobCommand, type JobOutputCall, SET_UP_JOB } from "../../domain/sessions/device-call";
import type { DeviceEntry } from "../../domain/sessions/entry";
import type { OutputOffsets, RunningOutput } from "../../domain/sessions/running-output";
import { isAlreadyApproved, type Permission } from "../../domain/tickets/approval";
import { KILLED_EXIT_CODE } from "../../domain/verification/command-run";
import { getLocalPort } from "../../lib/url";
import type { Clock } from "../../ports/clock";
import type { Executor } from "../executor/executor";
import type { JobSnapshot } from "../process/job-process";
import type { RunEnvironment } from "./run-environment";
import { isSandboxSupported, type Sandbox } from "./sandbox";

const TIMEOUT_MS = 3_600_000;
const TIMED_OUT_EXIT_CODE = 124;

export interface FinishedCommand {
  exitCode: number;
  text: string;
  blockedHosts: string[];
}

interface TrackedJob {
  /** Unlike the job's own id, this id is never used again. */
  uniqueId: string;
  executor: Executor;
  command: string;
  started: Promise<void>;
  ended: Promise<void>;
  isRunning: boolean;
  /** The job keeps its sandbox open until its end has been read. */
  releaseSandbox: () => void;
  /** The read that showed the job's end. A sub-agent may ask for it again after the sandbox was closed. */
  lastRead?: JobSnapshot;
}

/** Checks whether a ticket's commands are allowed, runs them as jobs, and describes their outcome for the model. */
export class CommandRunner {
  private readonly jobs = new Map<string, TrackedJob>();

  constructor(
    private readonly ticket: string,
    private readonly environment: RunEnvironment,
  ) {}

  /** Opens the sandbox to the approved hosts, and returns the permission that the command still lacks, if any. */
  applyApprovals(request: JobCommand): Promise<Permission | undefined> {
    return this.environment.whileOpen(() => this.findMissingPermission(request));
  }

  /** Starts a command that has all its permissions, unless a job with that id exists already. */
  startJob(id: string, command: string): Promise<void> {
    return this.environment.whileOpen(async () => {
      const { executor } = await this.environment.getProgramExecutor();
      await (this.jobs.get(id) ?? this.launch(id, command, executor)).started;
    });
  }

  /** Starts a job, and waits at most an hour for its end. The caller must have called `applyApprovals`. */
  async runToEnd(id: string, command: string, clock: Clock): Promise<FinishedCommand> {
    await this.startJob(id, command);
    const timer = new AbortController();
    const timeout = clock.sleep(TIMEOUT_MS, timer.signal).then(() => true);
    const timedOut = await Promise.race([this.waitForJobEnd(id).then(() => false), timeout]);
    timer.abort();
    const snapshot = await this.readJob(id, 0, timedOut);
    const blockedHosts = this.environment.network.takeBlockedHosts();
    const blockedNote = blockedHosts.length > 0 && `[The sandbox blocked ${blockedHosts.join(", ")}.]`;
    const lines = [snapshot?.text, timedOut && "[It took too long, and was ended.]", blockedNote];
    const text = lines.filter(Boolean).join("\n");
    return { exitCode: timedOut ? TIMED_OUT_EXIT_CODE : (snapshot?.exitCode ?? KILLED_EXIT_CODE), text, blockedHosts };
  }

  /** Lets a job that has ended be started again under the same id. */
  forgetEndedJob(id: string): void {
    if (!this.isJobRunning(id)) this.forgetJob(id);
  }

  async answerOutputCall(request: JobOutputCall): Promise<DeviceEntry> {
    const { op, call, job: id, offset } = request;
    const command = this.jobs.get(id)?.command;
    const snapshot = await this.readJob(id, offset, op === "stop");
    if (!snapshot) this.forgetJob(id);
    const ended = !snapshot || op === "stop" || snapshot.exitCode !== undefined;
    const job = { id, offset: snapshot?.offset ?? offset, ended, ...(!snapshot && { lost: true }) };
    const output = id === SET_UP_JOB && snapshot?.exitCode === 0 ? "" : (snapshot?.text ?? "");
    const blocked = this.environment.network.takeBlockedHosts();
    let status = describeJobStatus(request, snapshot);
    if (blocked.length > 0) status += ` The sandbox blocked ${blocked.join(", ")}; name in hosts any that you need.`;
    if (call === undefined) return { kind: "note", text: `${status}\n${output}`.trim(), job };

    const hasFailed = op === "look" && Boolean(snapshot?.exitCode);
    // A person is asked only about hosts that the command or its failure names, and not about a tool's telemetry.
    const mentions = `${command} ${hasFailed ? output : ""}`;
    const wanted = blocked.filter((host) => mentions.includes(host.replace(/:\d+$/, "")));
    const text = `${output}\n[${status}]`.replace(/^\n/, "");
    const outcome = hasFailed ? "error" : "ok";
    return { kind: "result", call, outcome, text, job, ...(wanted.length > 0 && { wanted }) };
  }

  async readRunningOutput(offsets: OutputOffsets): Promise<RunningOutput[]> {
    const running = [...this.jobs].filter(([, job]) => job.isRunning);
    const outputs = running.map(async ([id, { uniqueId, executor, command }]) => {
      const lines = await executor.readJobLines(id, offsets[uniqueId] ?? 0).catch(() => undefined);
      return lines ? [{ id: uniqueId, command, text: lines.text, offset: lines.offset }] : [];
    });
    return (await Promise.all(outputs)).flat();
  }

  isJobRunning(id: string): boolean {
    return this.jobs.get(id)?.isRunning ?? false;
  }

  async waitForJobEnd(id: string): Promise<void> {
    await this.jobs.get(id)?.ended;
  }

  private async findMissingPermission(request: JobCommand): Promise<Permission | undefined> {
    const { job, command, approvals, allowed } = request;
    const { executor, whyNoSandbox } = await this.environment.getProgramExecutor();
    if (whyNoSandbox === undefined)
      return this.environment.limits.offline ? undefined : this.openHosts(executor, request);
    const { mode } = this.environment.settings().sandbox;
    if (mode === "off" || this.jobs.has(job) || allowed) return undefined;
    const retry = mode === "on" && isSandboxSupported();
    const permission: Permission = { kind: "command", command, why: whyNoSandbox, ...(retry && { retry }) };
    return isAlreadyApproved(approvals, this.ticket, permission) ? undefined : permission;
  }

  private async openHosts(sandbox: Sandbox, { hosts = [], approvals }: JobCommand): Promise<Permission | undefined> {
    const { network } = this.environment;
    network.setApprovals(approvals);
    const isAllowed = await Promise.all(hosts.map((host) => network.isAllowed(host)));
    const unapproved = hosts.filter((_host, index) => !isAllowed[index]);
    if (unapproved.length > 0) return { kind: "hosts", hosts: unapproved };
    const forward = (port: number): Promise<void> => this.environment.forwardPort(sandbox, port);
    for (const port of hosts.flatMap((host) => getLocalPort(host) ?? [])) await forward(port);
    // Forwarding an approved port that this command did not ask for may fail, since the Worker's own server may use it.
    const approvedPorts = approvals.flatMap(({ kind, subject }) => (kind === "host" && getLocalPort(subject)) || []);
    await Promise.allSettled(approvedPorts.map(forward));
    return undefined;
  }

  /** Returns undefined if the job is unknown, or was lost with its sandbox. */
  private async readJob(id: string, offset: number, stopFirst: boolean): Promise<JobSnapshot | undefined> {
    const job = this.jobs.get(id);
    if (!job) return undefined;
    const snapshot = await job.executor.readJob(id, offset, stopFirst).catch(() => job.lastRead);
    if (snapshot?.exitCode !== undefined) job.lastRead ??= snapshot;
    if (job.lastRead || stopFirst) job.releaseSandbox();
    return snapshot;
  }

  private forgetJob(id: string): void {
    this.jobs.get(id)?.releaseSandbox();
    this.jobs.delete(id);
  }

  private launch(id: string, command: string, executor: Executor): TrackedJob {
    const started = executor.startJob(id, command);
    const markEnded = (): void => void (job.isRunning = false);
    const ended = started.then(() => executor.waitForJobEnd(id)).then(markEnded, markEnded);
    const releaseSandbox = this.environment.keepOpen();
    const job: TrackedJob = {
      uniqueId: randomUUID(),
      executor,
      command,
      started,
      ended,
      isRunning: true,
      releaseSandbox,
    };
    started.catch(() => this.forgetJob(id));
    this.jobs.set(id, job);
    return job;
  }
}

function describeJobStatus({ op, call, job }: JobOutputCall, snapshot: JobSnapshot | undefined): string {
  if (!snapshot) return `Job ${job} was ended while you were away, or with its sandbox. Start it again if you need it.`;
  const { exitCode } = snapshot;
  if (op === "stop") return `Job ${job} is stopped.`;
  if (exitCode === undefined) return `Still running as job ${job}.`;
  return call === undefined ? `Job ${job} ended with exit code ${exitCode}.` : `Exit code ${exitCode}.`;
}
