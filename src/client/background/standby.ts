import { type ChildProcessByStdio, spawn } from "node:child_process";
import { dirname, join } from "node:path";
import type { Writable } from "node:stream";
import { inheritedEnvironment } from "../../adapters/process/environment";
import type { Handover } from "./handover";

/**
 * A window's end of the pipe to its standby process, which becomes the background host when the pipe closes. The
 * system closes the pipe however the window ends, so the hand-over does not depend on an orderly exit.
 */
export class Standby {
  private child: ChildProcessByStdio<Writable, null, null> | undefined;
  private lastLine = "";

  constructor(private readonly onError: (error: Error) => void) {}

  /** Starts the process if there is none, and tells it what to do once the window has gone. */
  prepare(handover: Handover): void {
    const line = `${JSON.stringify(handover)}\n`;
    if (this.child && line === this.lastLine) return;
    this.child ??= this.start(handover);
    this.child.stdin.write((this.lastLine = line));
  }

  /** Ends the process, which then hosts nothing. */
  dismiss(): void {
    this.child?.stdin.write("null\n");
    this.handOver();
  }

  handOver(): void {
    this.child?.stdin.end();
    this.child = undefined;
  }

  private start({ paths }: Handover): ChildProcessByStdio<Writable, null, null> {
    // The repository's path is an argument only so that a person can tell what the process is for.
    const child = spawn(process.execPath, [join(paths.programs, "standby.js"), paths.checkout.root], {
      cwd: dirname(paths.store),
      env: { ...inheritedEnvironment(), ELECTRON_RUN_AS_NODE: "1" },
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
      windowsHide: true,
    });
    child.on("error", this.onError).stdin.on("error", () => undefined);
    child.on("exit", () => {
      if (this.child === child) this.child = undefined;
    });
    child.unref();
    return child;
  }
}
