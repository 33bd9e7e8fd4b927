import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { normalizeHost } from "../../lib/url";
import { personalEnvironment } from "../process/environment";

/** A browser that cannot open a window ends within this time. */
const FAILURE_WAIT_MS = 1500;

/** Whether a window that this process opens would be in front of the person. */
export function hasOwnScreen(env: NodeJS.ProcessEnv): boolean {
  if (process.platform === "linux") return Boolean(env.DISPLAY ?? env.WAYLAND_DISPLAY);
  return env.SSH_CONNECTION === undefined;
}

/** A browser with none of the person's logins, whose pages reach only one preview and the allowed hosts. */
export class EmptyProfileBrowser {
  private readonly running = new Map<ChildProcess, Promise<unknown>>();

  constructor(
    private readonly profile: string,
    private readonly url: string,
    private readonly allowedHosts: string[],
  ) {}

  /** Opens a window, and returns false if that fails. */
  async open(program: string): Promise<boolean> {
    const detached = process.platform !== "win32";
    const child = spawn(program, this.listArguments(), { env: personalEnvironment(), stdio: "ignore", detached });
    const exited = once(child, "exit").then(
      ([exitCode]) => exitCode === 0,
      () => false,
    );
    this.running.set(child, exited);
    void exited.then(() => this.running.delete(child));
    return Promise.race([exited, setTimeout(FAILURE_WAIT_MS, true)]);
  }

  async close(): Promise<void> {
    for (const child of this.running.keys()) endBrowser(child);
    await Promise.race([Promise.all(this.running.values()), setTimeout(FAILURE_WAIT_MS, undefined, { ref: false })]);
  }

  private listArguments(): string[] {
    const { host, port } = new URL(this.url);
    const direct = this.allowedHosts.flatMap((entry) => {
      const name = entry.startsWith("*.") ? entry : normalizeHost(entry);
      if (name === undefined) return [];
      return /:\d+$/.test(name) ? name : [`${name}:80`, `${name}:443`];
    });
    return [
      `--user-data-dir=${this.profile}`,
      "--no-first-run",
      "--no-default-browser-check",
      // All other requests go to the preview's port, which refuses them. `<-loopback>` includes this machine's ports.
      `--proxy-server=http://127.0.0.1:${port}`,
      `--proxy-bypass-list=${["<-loopback>", host, ...direct].join(";")}`,
      "--webrtc-ip-handling-policy=disable_non_proxied_udp",
      this.url,
    ];
  }
}

/** The program may be a script that has started the real browser, so its whole process group is ended. */
function endBrowser(child: ChildProcess): void {
  if (process.platform === "win32" || child.pid === undefined) child.kill();
  else process.kill(-child.pid);
}
