import { randomUUID } from "node:crypto";
import { covers, type Permission } from "../../domain/approval";
import type { Clock } from "../../domain/clock";
import { type Command, SET_UP_JOB, type WatchCall } from "../../domain/device";
import { localPort } from "../../domain/host";
import type { OutputOffsets, RunningOutput } from "../../domain/running-output";
import type { DeviceEntry, EntryOf } from "../../domain/session";
import type { Bench } from "./bench";
import type { Look } from "./jobs";
import { hasSandbox } from "./sandbox/sandbox";
import type { DeviceSettings } from "./settings";
import type { Workshop } from "./workshop";

const TIMEOUT_MS = 3_600_000;
const TIMED_OUT = 124;
const KILLED = 137;

export interface Ending {
  exitCode: number;
  text: string;
  /** The hosts that the sandbox turned away. */
  blocked: string[];
}

interface Job {
  /** Unlike the job's own id, this is never used again. */
  run: string;
  bench: Bench;
  command: string;
  started: Promise<void>;
  ended: Promise<void>;
  live: boolean;
}

/** Starts a ticket's commands if they are allowed, and words what comes of them for the model. */
export class Commands {
  private readonly jobs = new Map<string, Job>();

  constructor(
    private readonly ticket: string,
    private readonly workshop: Workshop,
    private readonly settings: () => DeviceSettings,
  ) {}

  /** Returns what it needs instead, if it lacks an approval. */
  async start(wanted: Command): Promise<EntryOf<"asked"> | undefined> {
    const asked = await this.permit(wanted);
    if (!asked) await this.launchOnce(wanted.job, wanted.command);
    return asked;
  }

  /** Opens the sandbox to what is approved. Returns what the command needs besides, if anything. */
  async permit({ job: id, command, hosts = [], approvals, allowed }: Command): Promise<EntryOf<"asked"> | undefined> {
    const { gate } = this.workshop;
    const ground = await this.workshop.forPrograms();
    if (ground.bare === undefined && !this.workshop.limits.offline) {
      gate.approve(approvals);
      const open = await Promise.all(hosts.map((host) => gate.isOpen(host)));
      const closed = hosts.filter((_host, index) => !open[index]);
      if (closed.length > 0) return { kind: "asked", permission: { kind: "hosts", hosts: closed } };
      for (const port of hosts.flatMap((host) => localPort(host) ?? [])) await ground.bench.forward(port);
      // A server of the Worker's own may hold the port of one that it has not asked for.
      const approved = approvals.flatMap(({ kind, subject }) => (kind === "host" && localPort(subject)) || []);
      await Promise.allSettled(approved.map((port) => ground.bench.forward(port)));
    } else if (ground.bare !== undefined && this.settings().sandbox.mode !== "off" && !this.jobs.has(id)) {
      const retry = this.settings().sandbox.mode === "on" && hasSandbox();
      const permission: Permission = { kind: "command", command, why: ground.bare, ...(retry && { retry }) };
      if (!allowed && !covers(approvals, this.ticket, permission)) return { kind: "asked", permission };
    }
    return undefined;
  }

  /** Runs a command that `permit` has let through, for an hour at most. */
  async runToEnd(id: string, command: string, clock: Clock): Promise<Ending> {
    await this.launchOnce(id, command);
    const ended = new AbortController();
    const late = await Promise.race([
      this.end(id).then(() => false),
      clock.sleep(TIMEOUT_MS, ended.signal).then(() => true),
    ]);
    ended.abort();
    const look = await this.jobs
      .get(id)
      ?.bench.look(id, 0, late)
      .catch(() => undefined);
    const blocked = this.workshop.gate.takeBlocked();
    const notes = [look?.text, late && "[It took too long, and was ended.]", blockedHint(blocked)];
    return { exitCode: late ? TIMED_OUT : (look?.exitCode ?? KILLED), text: notes.filter(Boolean).join("\n"), blocked };
  }

  /** Lets a job that has ended be started again under its id. */
  forget(id: string): void {
    if (!this.isLive(id)) this.jobs.delete(id);
  }

  async watch({ op, call, job: id, offset }: WatchCall): Promise<DeviceEntry> {
    const job = this.jobs.get(id);
    const look = await job?.bench.look(id, offset, op === "stop").catch(() => undefined);
    if (!look) this.jobs.delete(id);
    const ended = !look || op === "stop" || look.exitCode !== undefined;
    const mark = { id, offset: look?.offset ?? offset, ended, ...(!look && { lost: true }) };
    const status = look && op === "stop" ? `Job ${id} is stopped.` : statusOf(id, look, call !== undefined);
    const output = id === SET_UP_JOB && look?.exitCode === 0 ? "" : (look?.text ?? "");
    const blocked = this.workshop.gate.takeBlocked();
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

  async output(offsets: OutputOffsets): Promise<RunningOutput[]> {
    const live = [...this.jobs].filter(([, job]) => job.live);
    const read = live.map(async ([job, { run: id, bench, command }]) => {
      const look = await bench.lines(job, offsets[id] ?? 0).catch(() => undefined);
      return look ? [{ id, command, text: look.text, offset: look.offset }] : [];
    });
    return (await Promise.all(read)).flat();
  }

  isLive(id: string): boolean {
    return this.jobs.get(id)?.live ?? false;
  }

  async end(id: string): Promise<void> {
    await this.jobs.get(id)?.ended;
  }

  private async launchOnce(id: string, command: string): Promise<void> {
    const { bench } = await this.workshop.forPrograms();
    await (this.jobs.get(id) ?? this.launch(id, command, bench)).started;
  }

  private launch(id: string, command: string, bench: Bench): Job {
    const started = bench.start(id, command);
    const over = (): void => void (job.live = false);
    const job: Job = {
      run: randomUUID(),
      bench,
      command,
      started,
      live: true,
      ended: started.then(() => bench.end(id)).then(over, over),
    };
    started.catch(() => this.jobs.delete(id));
    this.jobs.set(id, job);
    return job;
  }
}

function blockedHint(hosts: string[]): string {
  return hosts.length > 0 ? `[The sandbox blocked ${hosts.join(", ")}.]` : "";
}

function statusOf(id: string, look: Look | undefined, inResult: boolean): string {
  if (!look) return `Job ${id} was ended while you were away, or with its sandbox. Start it again if you need it.`;
  if (look.exitCode === undefined) return `Still running as job ${id}.`;
  return inResult ? `Exit code ${look.exitCode}.` : `Job ${id} ended with exit code ${look.exitCode}.`;
}
