import type { JobCommand, ReproduceCall, VerifyCall } from "../../domain/sessions/device-call";
import type { DeviceEntry } from "../../domain/sessions/entry";
import type { Base } from "../../domain/tickets/worktree";
import { toNameList, withLeftOutChanges } from "../../domain/verification/evidence";
import type { ProjectCommands, VerificationOutcome } from "../../domain/verification/request";
import { truncate } from "../../lib/text";
import type { SavePicture } from "../../ports/blob-store";
import type { Verifier } from "../../ports/verifier";
import { listSubmoduleChanges } from "../git/submodules";
import type { TicketWorktree } from "../git/ticket-worktree";
import { readProjectCommands } from "../project/saved-commands";
import { CachingCheckRunner } from "./caching-runner";
import type { CheckContext } from "./context";
import { startsWithNpmCi } from "./npm-install";
import { runReproduction } from "./reproduce";
import { ApprovalNeededError, type CheckRunnerOptions } from "./scratch-runner";
import { createSiteCamera } from "./site-camera";

const FAILED_CHECKS_HEADING = "Your result has not been delivered, because the runtime's checks of it failed.";
const FAILED_CHECKS_ADVICE =
  "They ran on a clean checkout of your work. Mend the cause and finish again. Do not weaken a test. If you cannot mend it, finish and say so.";

export interface CheckedTicket {
  id: string;
  worktree: TicketWorktree;
  base: Base;
  offline: boolean;
}

/** A verification answers many `verify` calls. It pauses after each check, until the session has recorded it. */
interface ActiveVerification {
  latestCall: VerifyCall;
  /** Settles the promise of the latest call. */
  reply: { resolve(entry: DeviceEntry): void; reject(error: unknown): void };
  controller: AbortController;
  finished?: Promise<void>;
  resume?: () => void;
}

/** Answers a Worker's `verify` and `reproduce` calls. */
export class TicketChecks {
  /** The runner of each ticket whose checks are running. */
  readonly runners = new Map<string, CachingCheckRunner>();
  private readonly verifications = new Map<string, ActiveVerification>();

  constructor(
    private readonly context: CheckContext,
    private readonly deps: { verify: Verifier; savePicture: SavePicture; secrets: () => string[] },
  ) {}

  readCommands(): Promise<ProjectCommands> {
    return readProjectCommands(this.context.settings(), this.context.store);
  }

  reproduce(ticket: CheckedTicket, call: ReproduceCall & { tree: string }, signal: AbortSignal): Promise<DeviceEntry> {
    return this.withRunner(ticket, { consent: () => call, signal }, (runner, { verify }) =>
      runReproduction(ticket.worktree, call, { runner, verifyCommands: Object.values(verify) }),
    );
  }

  /** Copies installed packages into the ticket's own worktree if it can, and returns what is left of the set-up. */
  async reuseInstall(ticket: CheckedTicket, { command, approvals }: JobCommand, signal: AbortSignal): Promise<string> {
    if (!startsWithNpmCi(command)) return command;
    const { worktree } = ticket;
    const consent = { approvals, allowed: [], denied: [], notBefore: 0 };
    const rest = await this.withRunner(ticket, { consent: () => consent, signal }, async ({ scratch }) =>
      scratch.reuseInstall(await worktree.snapshotFiles(), command, worktree.path, { isInUse: true }),
    );
    return typeof rest === "string" ? rest : command;
  }

  /** Starts or resumes the verification of a commit, and resolves with the next check's entry, or with the verdict. */
  async advanceVerification(ticket: CheckedTicket, call: VerifyCall, signal: AbortSignal): Promise<DeviceEntry> {
    const wasEdited = (await ticket.worktree.commitIfChanged()) !== call.commit;
    const isSameCommit = this.verifications.get(ticket.id)?.latestCall.commit === call.commit;
    if (wasEdited || !isSameCommit) await this.stopVerification(ticket.id);
    if (wasEdited) return { kind: "abandoned", because: "files" };
    signal.throwIfAborted();
    const abort = (): void => this.verifications.get(ticket.id)?.controller.abort(signal.reason);
    signal.addEventListener("abort", abort);
    return new Promise<DeviceEntry>((resolve, reject) => {
      const request = { latestCall: call, reply: { resolve, reject } };
      const paused = this.verifications.get(ticket.id);
      if (paused) Object.assign(paused, request).resume?.();
      else this.startVerification(ticket, { ...request, controller: new AbortController() });
    }).finally(() => signal.removeEventListener("abort", abort));
  }

  /** Resolves when the verification's processes and scratch checkouts are gone. */
  async stopVerification(ticket: string): Promise<void> {
    const verification = this.verifications.get(ticket);
    verification?.controller.abort();
    verification?.resume?.();
    await verification?.finished;
  }

  private startVerification(ticket: CheckedTicket, verification: ActiveVerification): void {
    const { latestCall: call, controller } = verification;
    const { signal } = controller;
    const onRun: CheckRunnerOptions["onRun"] = async (run) => {
      signal.throwIfAborted();
      verification.reply.resolve({ kind: "checked", ...run });
      await new Promise<void>((resume) => (verification.resume = resume));
      signal.throwIfAborted();
    };
    const runToVerdict = async (
      runner: CachingCheckRunner,
      { verify, site }: ProjectCommands,
    ): Promise<DeviceEntry> => {
      const waivedServices = call.approvals.flatMap(({ kind, subject }) => (kind === "without" ? subject : []));
      const waived = [...call.waived, ...waivedServices];
      const request = { ...(await dropPrunedReproduction(ticket, call)), verify, base: toCheckBase(ticket), waived };
      const { scratch } = runner;
      const camera = createSiteCamera(this.context, { ...this.deps, ticket: ticket.id, site, scratch, onRun, signal });
      const outcome = await this.deps.verify(request, scratch.trees, runner, camera);
      return toVerdictEntry(outcome, verification.latestCall, await listSubmoduleChanges(ticket.worktree));
    };
    const options = { consent: () => verification.latestCall, onRun, signal };
    verification.finished = this.withRunner(ticket, options, runToVerdict)
      .finally(() => this.verifications.delete(ticket.id))
      .then(
        (entry) => verification.reply.resolve(entry),
        (error: unknown) => verification.reply.reject(error),
      );
    this.verifications.set(ticket.id, verification);
  }

  private async withRunner<T>(
    ticket: CheckedTicket,
    options: Pick<CheckRunnerOptions, "consent" | "onRun" | "signal">,
    use: (runner: CachingCheckRunner, commands: ProjectCommands) => Promise<T>,
  ): Promise<T | DeviceEntry> {
    const { id, worktree, offline } = ticket;
    const commands = await this.readCommands();
    const subject = { owner: id, offline, objects: worktree.objects, base: toCheckBase(ticket), setUp: commands.setUp };
    const runner = new CachingCheckRunner(this.context, { ...options, ...subject });
    this.runners.set(id, runner);
    try {
      return await use(runner, commands);
    } catch (error) {
      if (error instanceof ApprovalNeededError) return { kind: "asked", permission: error.permission };
      throw error;
    } finally {
      this.runners.delete(id);
      await runner.close();
    }
  }
}

/** No ref points to a reproduction's tree, so git prunes it in time. Its command then runs as an ordinary check. */
async function dropPrunedReproduction({ worktree }: CheckedTicket, call: VerifyCall): Promise<VerifyCall> {
  const { own, reproduction } = call;
  const isPruned = reproduction && !(await worktree.objects.hasObject(reproduction.tree));
  return isPruned ? { ...call, reproduction: undefined, own: [...own, reproduction.command] } : call;
}

function toCheckBase({ base, worktree }: CheckedTicket): CheckRunnerOptions["base"] {
  return base.kind === "commit" ? base : { commit: worktree.baseCommit, head: worktree.baseCommit };
}

function toVerdictEntry(outcome: VerificationOutcome, call: VerifyCall, submoduleChanges: string[]): DeviceEntry {
  if ("fault" in outcome) return { kind: "asked", permission: { kind: "setUp", fault: outcome.fault } };
  const evidence = withLeftOutChanges(outcome.evidence, toNameList(submoduleChanges));
  if (!call.mayReturn || outcome.problems.length === 0) return { kind: "judged", evidence };
  const paragraphs = [FAILED_CHECKS_HEADING, ...outcome.problems];
  const paths = truncate(submoduleChanges.join(", "), 400);
  if (paths) paragraphs.push(`The checkout lacks your changes inside submodules, which no result can hold: ${paths}`);
  return { kind: "judged", evidence, complaint: [...paragraphs, FAILED_CHECKS_ADVICE].join("\n\n") };
}
