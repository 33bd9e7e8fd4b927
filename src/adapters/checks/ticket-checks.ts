import type { ReproduceCall, VerifyCall } from "../../domain/sessions/device-call";
import type { DeviceEntry } from "../../domain/sessions/entry";
import type { OutputOffsets, RunningOutput } from "../../domain/sessions/running-output";
import type { Base } from "../../domain/tickets/worktree";
import { toNameList, withLeftOutChanges } from "../../domain/verification/evidence";
import type { ProjectCommands, VerificationOutcome } from "../../domain/verification/request";
import { truncate } from "../../lib/text";
import type { Verifier } from "../../ports/verifier";
import { listSubmoduleChanges } from "../git/submodules";
import type { TicketWorktree } from "../git/ticket-worktree";
import { readProjectCommands } from "../project/saved-commands";
import { CachingCheckRunner, type CachingRunnerOptions } from "./caching-runner";
import type { CheckContext } from "./context";
import { runReproduction } from "./reproduce";
import { ApprovalNeededError } from "./scratch-runner";

const FAILED_CHECKS_ADVICE =
  "They ran on a clean checkout of your work. Mend the cause and finish again. Do not weaken a test. If you cannot mend it, finish and say so.";

/** A ticket, as far as its checks know it. */
export interface CheckedTicket {
  id: string;
  worktree: TicketWorktree;
  base: Base;
  offline: boolean;
}

/** A verification that is under way. It stands still after each check, until the session has recorded that. */
interface ActiveVerification {
  call: VerifyCall;
  stop: AbortController;
  over: Promise<unknown>;
  answer: { resolve(entry: DeviceEntry): void; reject(error: unknown): void };
  goOn?: () => void;
}

/** Answers a Worker's `verify` and `reproduce` calls. */
export class TicketChecks {
  private readonly going = new Map<string, ActiveVerification>();
  private readonly runners = new Map<string, CachingCheckRunner>();

  constructor(
    private readonly machine: CheckContext,
    private readonly verify: Verifier,
  ) {}

  readCommands(): Promise<ProjectCommands> {
    return readProjectCommands(this.machine.settings(), this.machine.store);
  }

  reproduce(ticket: CheckedTicket, call: ReproduceCall, signal: AbortSignal): Promise<DeviceEntry> {
    return this.withRunner(ticket, { consent: () => call, signal }, (runner, { verify }) =>
      runReproduction(ticket.worktree, call, { runner, verifyCommands: Object.values(verify) }),
    );
  }

  /** Resolves with the next check's entry, or with the verdict. */
  async advanceVerification(ticket: CheckedTicket, call: VerifyCall, signal: AbortSignal): Promise<DeviceEntry> {
    const edited = (await ticket.worktree.commitIfChanged()) !== call.commit;
    if (edited || this.going.get(ticket.id)?.call.commit !== call.commit) await this.stopVerification(ticket.id);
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
  async stopVerification(ticket: string): Promise<void> {
    const going = this.going.get(ticket);
    going?.stop.abort();
    going?.goOn?.();
    await going?.over;
  }

  async getOutputMarker(ticket: string): Promise<string> {
    return (await this.runners.get(ticket)?.getOutputMarker()) ?? "";
  }

  async readRunningOutput(ticket: string, offsets: OutputOffsets): Promise<RunningOutput[]> {
    return (await this.runners.get(ticket)?.readRunningOutput(offsets)) ?? [];
  }

  private start(ticket: CheckedTicket, call: VerifyCall, answer: ActiveVerification["answer"]): void {
    const stop = new AbortController();
    const onRun: CachingRunnerOptions["onRun"] = async (run) => {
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
          ...(await replacePrunedReproduction(ticket.worktree, call)),
          verify,
          base: toCheckBase(ticket),
          waived: [...call.waived, ...services],
        };
        const verdict = await this.verify(request, runner.trees, runner);
        return toVerdictEntry(verdict, going.call, await listSubmoduleChanges(ticket.worktree));
      },
    )
      .finally(() => this.going.delete(ticket.id))
      .then(
        (entry) => going.answer.resolve(entry),
        (error: unknown) => going.answer.reject(error),
      );
    const going: ActiveVerification = { call, stop, answer, over };
    this.going.set(ticket.id, going);
  }

  private async withRunner(
    ticket: CheckedTicket,
    options: Pick<CachingRunnerOptions, "consent" | "onRun" | "signal">,
    use: (runner: CachingCheckRunner, commands: ProjectCommands) => Promise<DeviceEntry>,
  ): Promise<DeviceEntry> {
    const { id: owner, worktree: tree, offline } = ticket;
    const commands = await this.readCommands();
    const runner = new CachingCheckRunner(this.machine, {
      ...options,
      owner,
      offline,
      objects: tree.objects,
      base: toCheckBase(ticket),
      setUp: commands.setUp,
    });
    this.runners.set(owner, runner);
    try {
      return await use(runner, commands);
    } catch (error) {
      if (error instanceof ApprovalNeededError) return { kind: "asked", permission: error.permission };
      throw error;
    } finally {
      this.runners.delete(owner);
      await runner.close();
    }
  }
}

/** Nothing refers to a reproduction's tree, so git prunes it in time. Its command is then an ordinary check. */
async function replacePrunedReproduction(
  { objects }: TicketWorktree,
  { own, reproduction }: VerifyCall,
): Promise<Partial<VerifyCall>> {
  const isPruned = reproduction && !(await objects.resolveTree(reproduction.tree).catch(() => undefined));
  return isPruned ? { reproduction: undefined, own: [...own, reproduction.command] } : {};
}

function toCheckBase({ base, worktree: { baseCommit: start } }: CheckedTicket): CachingRunnerOptions["base"] {
  return base.kind === "commit" ? base : { commit: start, head: start };
}

function toVerdictEntry(verdict: VerificationOutcome, { mayReturn }: VerifyCall, leftOut: string[]): DeviceEntry {
  if ("fault" in verdict) return { kind: "asked", permission: { kind: "setUp", fault: verdict.fault } };
  const { problems } = verdict;
  const evidence = withLeftOutChanges(verdict.evidence, toNameList(leftOut));
  const lacking = `The checkout lacks your changes inside submodules, which no result can hold: ${truncate(leftOut.join(", "), 400)}`;
  const complaint = [
    "Your result has not been delivered, because the runtime's checks of it failed.",
    ...problems,
    ...(leftOut.length > 0 ? [lacking] : []),
    FAILED_CHECKS_ADVICE,
  ];
  return { kind: "judged", evidence, ...(mayReturn && problems.length > 0 && { complaint: complaint.join("\n\n") }) };
}
