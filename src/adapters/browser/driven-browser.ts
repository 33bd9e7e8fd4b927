import { join } from "node:path";
import { Duplex } from "node:stream";
import { MAX_WAIT_SECONDS } from "../../domain/browser/step";
import { createFailedReport, PageReport, type PageVisit } from "../../domain/browser/visit";
import { rejectOnAbort } from "../../lib/abort";
import { getErrorMessage, UserError } from "../../lib/errors";
import { createMutex } from "../../lib/mutex";
import { DisconnectedError, RpcPeer } from "../../lib/rpc/peer";
import type { Clock } from "../../ports/clock";
import type { Machine } from "../machine/machine";
import { describeRunaway } from "../machine/runaway";
import { killJobProcesses } from "../process/kill-job";
import { canListProcesses, createJobProcessReader, JOB_TAG_VARIABLE, toJobTag } from "../process/process-table";
import { findBrowser } from "../sandbox/find-browser";
import type { RunEnvironment } from "../sandbox/run-environment";
import { BROWSER_TIMEOUTS, type BrowserLaunch, type DriverRequest } from "./protocol";

/** About what the driver and the browser take with a small page. */
const BROWSER_BYTES = 400_000_000;
/** @internal */
export const BROWSER_IDLE_MS = 300_000;
/** The driver has shorter limits of its own, but a command can stop or replace it. */
const MAX_STEP_MS = 3 * BROWSER_TIMEOUTS.loadMs + MAX_WAIT_SECONDS * 1000;

interface DrivenBrowserDeps {
  machine: Machine;
  /** The folder of Superagent's own helper programs. */
  programs: string;
  clock: Clock;
}

interface RunningDriver {
  peer: RpcPeer;
  launch: BrowserLaunch;
  /** Why Superagent ended it. */
  whyEnded?: string;
}

let startedDrivers = 0;

/** A browser inside a run's sandbox. With no sandbox it runs as commands do, so the caller must have a person's yes. */
export class DrivenBrowser {
  private readonly mutex = createMutex();
  private driver: RunningDriver | undefined;
  private timer = new AbortController();

  constructor(
    /** The ticket's id, or the name of another user of the machine. */
    private readonly owner: string,
    private readonly environment: RunEnvironment,
    private readonly deps: DrivenBrowserDeps,
  ) {}

  get isRunning(): boolean {
    return this.driver !== undefined;
  }

  /** Starts the browser if need be. Whatever goes wrong with it or with the page is the report's `failure`. */
  visit(visit: PageVisit, signal: AbortSignal): Promise<PageReport> {
    return this.mutex(async () => {
      const report = await this.askDriver(visit, signal).catch((error: unknown) => {
        this.close();
        signal.throwIfAborted();
        return createFailedReport({ step: 0, kind: "browser", message: getErrorMessage(error) });
      });
      if (report.failure?.kind === "browser") this.close();
      else this.closeAfter(BROWSER_IDLE_MS);
      return report;
    }, signal);
  }

  close(): void {
    this.timer.abort();
    this.driver?.peer.close();
    this.driver = undefined;
  }

  private async askDriver(visit: PageVisit, signal: AbortSignal): Promise<PageReport> {
    const driver = (this.driver ??= await this.environment.whileOpen(() => this.startDriver(signal)));
    this.closeAfter((visit.serverWaitMs ?? 0) + visit.steps.length * MAX_STEP_MS);
    const request: DriverRequest = { launch: driver.launch, temporary: this.environment.folders.temporary, visit };
    try {
      return PageReport.parse(await rejectOnAbort(driver.peer.request("visit", request), signal));
    } catch (cause) {
      if (!(cause instanceof DisconnectedError)) throw cause;
      throw new UserError(driver.whyEnded ?? "The browser did not answer in time, or its program was ended.", {
        cause,
      });
    }
  }

  private async startDriver(signal: AbortSignal): Promise<RunningDriver> {
    const { owner, environment, deps } = this;
    const browser = findBrowser(environment.settings().browserPath);
    if ("whyNone" in browser) throw new UserError(browser.whyNone);
    await deps.machine.waitForMemory(owner, BROWSER_BYTES, signal);
    const { executor, whyNoSandbox } = await environment.getProgramExecutor();
    // Each start has a tag of its own, so that killing what is left of one browser spares the next.
    const tag = toJobTag(environment.folders.output, `browser-${++startedDrivers}`);
    const node = canListProcesses() ? ["/usr/bin/env", `${JOB_TAG_VARIABLE}=${tag}`, process.execPath] : ["node"];
    const { input, output } = executor.startServer([...node, join(deps.programs, "browser-driver.js")]);
    const peer = new RpcPeer(Duplex.from({ readable: output, writable: input }));
    const launch = { program: browser.path, isInSandbox: whyNoSandbox === undefined, timeouts: BROWSER_TIMEOUTS };
    const driver: RunningDriver = { peer, launch };
    const releaseSandbox = environment.keepOpen();
    deps.machine.watchCommand(owner, {
      tag,
      ended: peer.closed,
      turn: undefined,
      onRunaway: (runaway) => (driver.whyEnded = describeRunaway(runaway)),
    });
    void peer.closed.then(async () => {
      if (this.driver === driver) this.close();
      releaseSandbox();
      // A browser exits by itself when its driver is gone, unless it has hung.
      if (canListProcesses()) await killJobProcesses(tag, createJobProcessReader()).catch(() => undefined);
    });
    return driver;
  }

  private closeAfter(ms: number): void {
    this.timer.abort();
    const { signal } = (this.timer = new AbortController());
    void this.deps.clock.sleep(ms, signal).then(() => signal.aborted || this.close());
  }
}
