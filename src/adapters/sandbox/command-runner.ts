import { randomUUID } from "node:crypto";
import { type JobCommand, type JobOutputCall, SET_UP_JOB } from "../../domain/sessions/device-call";
import type { DeviceEntry, EntryOf } from "../../domain/sessions/entry";
import type { OutputOffsets, RunningOutput } from "../../domain/sessions/running-output";
import { isAlreadyApproved, type Permission } from "../../domain/tickets/approval";
import { getLocalPort } from "../../lib/url";
import type { Clock } from "../../ports/clock";
import type { DeviceSettings } from "../../ports/device-settings";
import type { Executor } from "../executor/executor";
import type { JobSnapshot } from "../process/jobs";
import type { RunEnvironment } from "./run-environment";
import { isSandboxSupported } from "./sandbox";

const TIMEOUT_MS = 3_600_000;
const TIMED_OUT_EXIT_CODE = 124;
const KILLED_EXIT_CODE = 137;

export interface FinishedCommand {
  exitCode: number;
  text: string;
  /** The hosts that the sandbox turned away. */
  blockedHosts: string[];
}

interface TrackedJob {
  /** Unlike the job's own id, this is never used again. */
  run: string;
  bench: Executor;
  command: string;
  started: Promise<void>;
  ended: Promise<void>;
  live: boolean;
}

/** Starts a ticket's commands if they are allowed, and words what comes of them for the model. */
export class CommandRunner {
  private readonly jobs = new Map<string, TrackedJob>();

  constructor(
    private readonly ticket: string,
    private readonly workshop: RunEnvironment,
    private readonly settings: () => DeviceSettings,
  ) {}

  /** Returns what it needs instead, if it lacks an approval. */
  async start(wanted: JobCommand): Promise<EntryOf<"asked"> | undefined> {
    const asked = await this.checkPermission(wanted);
    if (!asked) await this.launchOnce(wanted.job, wanted.command);
    return asked;
  }

  /** Opens the sandbox to what is approved. Returns what the command needs besides, if anything. */
  async checkPermission({
    job: id,
    command,
    hosts = [],
    approvals,
    allowed,
  }: JobCommand): Promise<EntryOf<"asked"> | undefined> {
    const { network: gate } = this.workshop;
    const ground = await this.workshop.getProgramExecutor();
    if (ground.bare === undefined && !this.workshop.limits.offline) {
      gate.setApprovals(approvals);
      const open = await Promise.all(hosts.map((host) => gate.isAllowed(host)));
      const closed = hosts.filter((_host, index) => !open[index]);
      if (closed.length > 0) return { kind: "asked", permission: { kind: "hosts", hosts: closed } };
      for (const port of hosts.flatMap((host) => getLocalPort(host) ?? [])) await ground.bench.forwardPort(port);
      // A server of the Worker's own may hold the port of one that it has not asked for.
      const approved = approvals.flatMap(({ kind, subject }) => (kind === "host" && getLocalPort(subject)) || []);
      await Promise.allSettled(approved.map((port) => ground.bench.forwardPort(port)));
    } else if (ground.bare !== undefined && this.settings().sandbox.mode !== "off" && !this.jobs.has(id)) {
      const retry = this.settings().sandbox.mode === "on" && isSandboxSupported();
      const permission: Permission = { kind: "command", command, why: ground.bare, ...(retry && { retry }) };
      if (!allowed && !isAlreadyApproved(approvals, this.ticket, permission)) return { kind: "asked", permission };
    }
    return undefined;
  }

  /** Runs a command that `permit` has let through, for an hour at most. */
  async runToEnd(id: string, command: string, clock: Clock): Promise<FinishedCommand> {
    await this.launchOnce(id, command);
    const ended = new AbortController();
    const late = await Promise.race([
      this.waitForJobEnd(id).then(() => false),
      clock.sleep(TIMEOUT_MS, ended.signal).then(() => true),
    ]);
    ended.abort();
    const look = await this.jobs
      .get(id)
      ?.bench.readJob(id, 0, late)
      .catch(() => undefined);
    const blocked = this.workshop.network.takeBlockedHosts();
    const notes = [look?.text, late && "[It took too long, and was ended.]", describeBlockedHosts(blocked)];
    return {
      exitCode: late ? TIMED_OUT_EXIT_CODE : (look?.exitCode ?? KILLED_EXIT_CODE),
      text: notes.filter(Boolean).join("\n"),
      blockedHosts: blocked,
    };
  }

  /** Lets a job that has ended be started again under its id. */
  forgetEndedJob(id: string): void {
    if (!this.isJobRunning(id)) this.jobs.delete(id);
  }

  async answerWatchCall({ op, call, job: id, offset }: JobOutputCall): Promise<DeviceEntry> {
    const job = this.jobs.get(id);
    const look = await job?.bench.readJob(id, offset, op === "stop").catch(() => undefined);
    if (!look) this.jobs.delete(id);
    const ended = !look || op === "stop" || look.exitCode !== undefined;
    const mark = { id, offset: look?.offset ?? offset, ended, ...(!look && { lost: true }) };
    const status = look && op === "stop" ? `Job ${id} is stopped.` : describeJobStatus(id, look, call !== undefined);
    const output = id === SET_UP_JOB && look?.exitCode === 0 ? "" : (look?.text ?? "");
    const blocked = this.workshop.network.takeBlockedHosts();
    const hint =
      blocked.length > 0 ? ` The sandbox blocked ${blocked.join(", ")}; name in hosts any that you need.` : "";
    if (call === undefined) return { kind: "note", text: `${status}${hint}\n${output}`.trim(), job: mark };

    const failed = op === "look" && Boolean(look?.exitCode);
    // A tool's call home is blocked without a word, and is no reason to interrupt a person.
    const wanted = blocked.filter((host) =>
      `${job?.command} ${failed ? output : ""}`.includes(host.replace(/:\d+$/, "")),
    );
    return {
      kind: "result",
      call,
      outcome: failed ? "error" : "ok",
      text: `${output}\n[${status}${hint}]`.replace(/^\n/, ""),
      job: mark,
      ...(wanted.length > 0 && { wanted }),
    };
  }

  async readRunningOutput(offsets: OutputOffsets): Promise<RunningOutput[]> {
    const live = [...this.jobs].filter(([, job]) => job.live);
    const read = live.map(async ([job, { run: id, bench, command }]) => {
      const look = await bench.readJobLines(job, offsets[id] ?? 0).catch(() => undefined);
      return look ? [{ id, command, text: look.text, offset: look.offset }] : [];
    });
    return (await Promise.all(read)).flat();
  }

  isJobRunning(id: string): boolean {
    return this.jobs.get(id)?.live ?? false;
  }

  async waitForJobEnd(id: string): Promise<void> {
    await this.jobs.get(id)?.ended;
  }

  private async launchOnce(id: string, command: string): Promise<void> {
    const { bench } = await this.workshop.getProgramExecutor();
    await (this.jobs.get(id) ?? this.launch(id, command, bench)).started;
  }

  private launch(id: string, command: string, bench: Executor): TrackedJob {
    const started = bench.startJob(id, command);
    const over = (): void => void (job.live = false);
    const job: TrackedJob = {
      run: randomUUID(),
      bench,
      command,
      started,
      live: true,
      ended: started.then(() => bench.waitForJobEnd(id)).then(over, over),
    };
    started.catch(() => this.jobs.delete(id));
    this.jobs.set(id, job);
    return job;
  }
}

function describeBlockedHosts(hosts: string[]): string {
  return hosts.length > 0 ? `[The sandbox blocked ${hosts.join(", ")}.]` : "";
}

function describeJobStatus(id: string, look: JobSnapshot | undefined, inResult: boolean): string {
  if (!look) return `Job ${id} was ended while you were away, or with its sandbox. Start it again if you need it.`;
  if (look.exitCode === undefined) return `Still running as job ${id}.`;
  return inResult ? `Exit code ${look.exitCode}.` : `Job ${id} ended with exit code ${look.exitCode}.`;
}
