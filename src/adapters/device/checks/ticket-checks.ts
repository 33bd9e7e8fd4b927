import type { ReproduceCall, VerifyCall } from "../../../domain/device";
import { namesOf, withLeftOut } from "../../../domain/evidence";
import type { OutputOffsets, RunningOutput } from "../../../domain/running-output";
import type { DeviceEntry } from "../../../domain/session";
import { clip } from "../../../domain/text";
import type { ProjectCommands, Verdict, Verify } from "../../../domain/verification";
import type { Base } from "../../../domain/worktree";
import { projectCommands } from "../saved-commands";
import { changesInSubmodules } from "../submodules";
import type { TicketTree } from "../ticket-tree";
import type { CheckMachine } from "./machine";
import { reproduce } from "./reproduce";
import { type RunnerOptions, CachingRunner } from "./runner";
import { ApprovalNeeded } from "./scratch-runs";

const ADVICE =
  "They ran on a clean checkout of your work. Mend the cause and finish again. Do not weaken a test. If you cannot mend it, finish and say so.";

/** A ticket, as far as its checks know it. */
export interface CheckedTicket {
  id: string;
  tree: TicketTree;
  base: Base;
  offline: boolean;
}

/** A verification that is under way. It stands still after each check, until the session has recorded that. */
interface Going {
  call: VerifyCall;
  stop: AbortController;
  over: Promise<unknown>;
  answer: { resolve(entry: DeviceEntry): void; reject(error: unknown): void };
  goOn?: () => void;
}

/** Answers a Worker's `verify` and `reproduce` calls. */
export class TicketChecks {
  private readonly going = new Map<string, Going>();
  private readonly runners = new Map<string, CachingRunner>();

  constructor(
    private readonly machine: CheckMachine,
    private readonly verify: Verify,
  ) {}

  commands(): Promise<ProjectCommands> {
    return projectCommands(this.machine.settings(), this.machine.store);
  }

  reproduce(ticket: CheckedTicket, call: ReproduceCall, signal: AbortSignal): Promise<DeviceEntry> {
    return this.withRunner(ticket, { consent: () => call, signal }, (runner, { verify }) =>
      reproduce(ticket.tree, call, { runner, verifyCommands: Object.values(verify) }),
    );
  }

  /** Resolves with the next check's entry, or with the verdict. */
  async next(ticket: CheckedTicket, call: VerifyCall, signal: AbortSignal): Promise<DeviceEntry> {
    const edited = (await ticket.tree.save()) !== call.commit;
    if (edited || this.going.get(ticket.id)?.call.commit !== call.commit) await this.end(ticket.id);
    if (edited) return { kind: "abandoned", because: "files" };
    signal.throwIfAborted();
    const abort = (): void => this.going.get(ticket.id)?.stop.abort(signal.reason);
    signal.addEventListener("abort", abort);
    return new Promise<DeviceEntry>((resolve, reject) => {
      const going = this.going.get(ticket.id);
      if (going) Object.assign(going, { call, answer: { resolve, reject } }).goOn?.();
      else this.start(ticket, call, { resolve, reject });
    }).finally(() => signal.removeEventListener("abort", abort));
  }

  /** Resolves once its processes and its scratch checkouts are gone. */
  async end(ticket: string): Promise<void> {
    const going = this.going.get(ticket);
    going?.stop.abort();
    going?.goOn?.();
    await going?.over;
  }

  async printed(ticket: string): Promise<string> {
    return (await this.runners.get(ticket)?.printed()) ?? "";
  }

  async output(ticket: string, offsets: OutputOffsets): Promise<RunningOutput[]> {
    return (await this.runners.get(ticket)?.output(offsets)) ?? [];
  }

  private start(ticket: CheckedTicket, call: VerifyCall, answer: Going["answer"]): void {
    const stop = new AbortController();
    const onRun: RunnerOptions["onRun"] = async (run) => {
      stop.signal.throwIfAborted();
      await new Promise<void>((goOn) => Object.assign(going, { goOn }).answer.resolve({ kind: "checked", ...run }));
      stop.signal.throwIfAborted();
    };
    const services = call.approvals.flatMap(({ kind, subject }) => (kind === "without" ? subject : []));
    const over = this.withRunner(
      ticket,
      { consent: () => going.call, onRun, signal: stop.signal },
      async (runner, { verify }) => {
        const request = {
          ...call,
          ...(await unlessPruned(ticket.tree, call)),
          verify,
          base: baseOf(ticket),
          waived: [...call.waived, ...services],
        };
        const verdict = await this.verify(request, runner.trees, runner);
        return entryOf(verdict, going.call, await changesInSubmodules(ticket.tree));
      },
    )
      .finally(() => this.going.delete(ticket.id))
      .then(
        (entry) => going.answer.resolve(entry),
        (error: unknown) => going.answer.reject(error),
      );
    const going: Going = { call, stop, answer, over };
    this.going.set(ticket.id, going);
  }

  private async withRunner(
    ticket: CheckedTicket,
    options: Pick<RunnerOptions, "consent" | "onRun" | "signal">,
    use: (runner: CachingRunner, commands: ProjectCommands) => Promise<DeviceEntry>,
  ): Promise<DeviceEntry> {
    const { id: owner, tree, offline } = ticket;
    const commands = await this.commands();
    const runner = new CachingRunner(this.machine, {
      ...options,
      owner,
      offline,
      objects: tree.objects,
      base: baseOf(ticket),
      setUp: commands.setUp,
    });
    this.runners.set(owner, runner);
    try {
      return await use(runner, commands);
    } catch (error) {
      if (error instanceof ApprovalNeeded) return { kind: "asked", permission: error.permission };
      throw error;
    } finally {
      this.runners.delete(owner);
      await runner.close();
    }
  }
}

/** Nothing refers to a reproduction's tree, so git prunes it in time. Its command is then an ordinary check. */
async function unlessPruned({ objects }: TicketTree, { own, reproduction }: VerifyCall): Promise<Partial<VerifyCall>> {
  const isPruned = reproduction && !(await objects.treeOf(reproduction.tree).catch(() => undefined));
  return isPruned ? { reproduction: undefined, own: [...own, reproduction.command] } : {};
}

function baseOf({ base, tree: { start } }: CheckedTicket): RunnerOptions["base"] {
  return base.kind === "commit" ? base : { commit: start, head: start };
}

function entryOf(verdict: Verdict, { mayReturn }: VerifyCall, leftOut: string[]): DeviceEntry {
  if ("fault" in verdict) return { kind: "asked", permission: { kind: "setUp", fault: verdict.fault } };
  const { problems } = verdict;
  const evidence = withLeftOut(verdict.evidence, namesOf(leftOut));
  const lacking = `The checkout lacks your changes inside submodules, which no result can hold: ${clip(leftOut.join(", "), 400)}`;
  const complaint = [
    "Your result has not been delivered, because the runtime's checks of it failed.",
    ...problems,
    ...(leftOut.length > 0 ? [lacking] : []),
    ADVICE,
  ];
  return { kind: "judged", evidence, ...(mayReturn && problems.length > 0 && { complaint: complaint.join("\n\n") }) };
}
