import { join } from "node:path";
import type { CommitCall, Device, DeviceCall, FileCall } from "../../domain/device";
import { messageOf, Refusal } from "../../domain/refusal";
import type { Entry, EntryOf } from "../../domain/session";
import type { Base, ChangedFile } from "../../domain/worktree";
import type { Checkout } from "./checkout";
import { edit, read, write } from "./files";
import { Jobs } from "./jobs";
import { findShell } from "./process-tree";
import { search } from "./search";
import type { TicketTree } from "./ticket-tree";
import { Worktrees } from "./worktrees";

/** This machine. It keeps worktrees and commands' output under `folder`. */
export class LocalDevice implements Device {
  private readonly worktrees: Worktrees;
  private readonly jobs = new Map<string, Jobs>();

  constructor(
    checkout: Checkout,
    private readonly folder: string,
  ) {
    this.worktrees = new Worktrees(checkout, join(folder, "worktrees"));
  }

  async prepare(ticket: string, base: Base | null, signal: AbortSignal): Promise<EntryOf<"prepared">> {
    return {
      kind: "prepared",
      shell: findShell().description,
      ...(await this.worktrees.prepare(ticket, base, signal)),
    };
  }

  async run(ticket: string, call: DeviceCall, signal: AbortSignal): Promise<Entry> {
    const tree = await this.worktrees.find(ticket);
    if (!tree) throw new Refusal("Its worktree has been deleted. Resuming makes it again from its branch.");
    if (call.op === "commit") return this.commit(ticket, tree, call);
    try {
      if ("job" in call) return await this.jobsOf(ticket).run(call, tree.path);
      return { kind: "result", call: call.call, outcome: "ok", text: await runFileCall(tree, call, signal) };
    } catch (error) {
      if (signal.aborted || call.call === undefined) throw error;
      return { kind: "result", call: call.call, outcome: "error", text: messageOf(error) };
    }
  }

  isLive(ticket: string, job: string): boolean {
    return this.jobs.get(ticket)?.isLive(job) ?? false;
  }

  jobEnd(ticket: string, job: string): Promise<void> {
    return this.jobsOf(ticket).end(job);
  }

  async endJobs(ticket: string): Promise<void> {
    await this.jobs.get(ticket)?.killAll();
    this.jobs.delete(ticket);
  }

  async changes(ticket: string): Promise<ChangedFile[]> {
    return (await this.worktrees.find(ticket))?.changesNow() ?? [];
  }

  private async commit(ticket: string, tree: TicketTree, { message, since = tree.start }: CommitCall): Promise<Entry> {
    await this.endJobs(ticket);
    const commit = await tree.commit(message);
    return { kind: "committed", commit, files: await tree.changesIn(commit), changed: commit !== since };
  }

  private jobsOf(ticket: string): Jobs {
    const jobs = this.jobs.get(ticket) ?? new Jobs(join(this.folder, "output", ticket));
    this.jobs.set(ticket, jobs);
    return jobs;
  }
}

function runFileCall(tree: TicketTree, call: FileCall, signal: AbortSignal): Promise<string> {
  switch (call.op) {
    case "read":
      return read(tree.path, call);
    case "write":
      return write(tree.path, call);
    case "edit":
      return edit(tree.path, call);
    case "search":
      return search(tree, call, signal);
  }
}
