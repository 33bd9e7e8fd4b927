import { spawn } from "node:child_process";
import { once } from "node:events";
import { homedir } from "node:os";
import { setTimeout } from "node:timers/promises";
import { shellQuote } from "../../lib/text";
import { normalizeHost } from "../../lib/url";
import { personalEnvironment } from "../process/environment";
import { type ProcessTree, startProcessTree } from "../process/process-tree";

/** A browser that cannot open a window ends within this time. */
const FAILURE_WAIT_MS = 1500;

type BrowserProcess = Pick<ProcessTree, "exitCode" | "kill">;

/** Whether a window that this process opens would be in front of the person. */
export function hasOwnScreen(env: NodeJS.ProcessEnv): boolean {
  if (process.platform === "linux") return Boolean(env.DISPLAY ?? env.WAYLAND_DISPLAY);
  return env.SSH_CONNECTION === undefined;
}

/** A browser with none of the person's logins, whose pages reach only one preview and the allowed hosts. */
export class EmptyProfileBrowser {
  private readonly running: BrowserProcess[] = [];

  constructor(
    private readonly profile: string,
    private readonly url: string,
    private readonly allowedHosts: string[],
  ) {}

  /** Opens a window, and returns false if that fails. */
  async open(program: string): Promise<boolean> {
    const browser = startBrowser(program, this.listArguments());
    this.running.push(browser);
    return Promise.race([browser.exitCode.then((code) => code === 0), setTimeout(FAILURE_WAIT_MS, true)]);
  }

  async close(): Promise<void> {
    await Promise.all(this.running.map((browser) => browser.kill()));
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

/** The browser ends with this process, even if that is killed. On Windows, Node sees to that. */
function startBrowser(program: string, args: string[]): BrowserProcess {
  const env = personalEnvironment();
  if (process.platform !== "win32")
    return startProcessTree([program, ...args].map(shellQuote).join(" "), homedir(), env, () => undefined);
  const child = spawn(program, args, { env, stdio: "ignore" });
  const exitCode = once(child, "exit").then(
    ([code]) => Number(code),
    () => 1,
  );
  const kill = async (): Promise<void> => {
    if (child.kill()) await exitCode;
  };
  return { exitCode, kill };
}
