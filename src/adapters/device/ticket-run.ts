import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { type ReproduceCall, SET_UP_JOB, type ToolDeviceCall } from "../../domain/sessions/device-call";
import type { DeviceEntry } from "../../domain/sessions/entry";
import { isManifest } from "../../domain/verification/file-kinds";
import { UserError } from "../../lib/errors";
import type { Toolbox } from "../../ports/toolbox";
import { DrivenBrowser } from "../browser/driven-browser";
import { relativePosixPath, resolveInside } from "../disk/worktree-paths";
import { IgnoreCheck } from "../git/ignore-check";
import { LanguageServers, type LanguageServersDeps } from "../lsp/language-servers";
import type { Machine } from "../machine/machine";
import { CommandRunner } from "../sandbox/command-runner";
import type { RunEnvironment } from "../sandbox/run-environment";
import { runBrowseCall } from "./browse";
import { runFetchCall } from "./fetch";

export type TicketRunDeps = LanguageServersDeps & { toolbox: Toolbox };

/** Carries out a Worker's tool calls, and owns the processes that exist only while the ticket runs. */
export class TicketRun {
  readonly commands: CommandRunner;
  private readonly browser: DrivenBrowser;
  private readonly languageServers: LanguageServers;
  private readonly ignoreCheck: IgnoreCheck;

  constructor(
    ticket: string,
    readonly environment: RunEnvironment,
    private readonly deps: TicketRunDeps & { machine: Machine },
  ) {
    this.commands = new CommandRunner(ticket, environment);
    this.browser = new DrivenBrowser(ticket, environment, deps);
    this.languageServers = new LanguageServers(environment, deps);
    this.ignoreCheck = new IgnoreCheck(environment.worktree);
  }

  async runToolCall(call: Exclude<ToolDeviceCall, ReproduceCall>, signal: AbortSignal): Promise<DeviceEntry> {
    const toResult = (text: string): DeviceEntry => ({ kind: "result", call: call.call ?? "", outcome: "ok", text });
    switch (call.op) {
      case "start": {
        const permission = await this.commands.applyApprovals(call);
        if (permission) return { kind: "asked", permission };
        await this.commands.startJob(call.job, call.command);
        return { kind: "started", call: call.call, job: call.job };
      }
      case "look":
      case "stop":
        return this.commands.answerOutputCall(call);
      case "read":
      case "search":
        return toResult(await this.environment.useFiles((executor) => executor.runFileCall(call, signal)));
      case "write":
      case "edit": {
        const warning = await this.checkCommittable(call.path);
        if (isManifest(call.path)) this.commands.forgetEndedJob(SET_UP_JOB);
        return toResult((await this.languageServers.changeFile(call, signal)) + warning);
      }
      case "lookUp":
        return toResult(await this.languageServers.lookUp(call, signal));
      case "fetch":
        return runFetchCall(call, this.environment, signal);
      case "browse":
        return runBrowseCall(
          call,
          { browser: this.browser, commands: this.commands, environment: this.environment },
          signal,
        );
      case "mcp":
        return toResult(await this.deps.toolbox.call(call, signal));
    }
  }

  close(): Promise<void> {
    this.browser.close();
    this.languageServers.close();
    return this.environment.close();
  }

  /** Throws if the file is in a submodule. Returns a warning for the Worker if git ignores the file. */
  private async checkCommittable(givenPath: string): Promise<string> {
    const { worktree } = this.environment;
    const path = relativePosixPath(realpathSync.native(worktree.path), resolveInside(worktree.path, givenPath));
    const submodules = existsSync(join(worktree.path, ".gitmodules")) ? await worktree.listSubmodules() : [];
    const submodule = submodules.find((folder) => path.startsWith(`${folder}/`));
    if (submodule)
      throw new UserError(
        `${givenPath} is in the submodule ${submodule}, which is another repository, so your result cannot hold a change to it. Do without, or finish and say what must change there.`,
      );
    const isIgnored = await this.ignoreCheck.isIgnored(path).catch(() => false);
    return isIgnored ? "\n[Git ignores this file, so neither your result nor the checks will have this change.]" : "";
  }
}
