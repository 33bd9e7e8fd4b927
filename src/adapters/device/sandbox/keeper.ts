// A program of its own, one for each sandbox, because the library has one proxy and one set of rules in a process.
// It also outlives a host that is killed for just long enough to clean up.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { messageOf } from "../../../domain/refusal";
import { LoginProxy } from "./login-proxy";
import type { FromKeeper, ToKeeper } from "./protocol";

const hostGone = new AbortController();
const verdicts = new Map<number, (allowed: boolean) => void>();
let lastId = 0;
let loginProxy: LoginProxy | undefined;

function askHost({ host, port = 443 }: { host: string; port: number | undefined }): Promise<boolean> {
  return new Promise((resolve) => {
    verdicts.set(++lastId, resolve);
    process.send?.({ id: lastId, host, port } satisfies FromKeeper, () => undefined);
  });
}

async function keep({
  rules,
  temporary,
  logins,
  trusted,
  online,
}: Extract<ToKeeper, { kind: "start" }>): Promise<void> {
  if (logins.length > 0) loginProxy = await LoginProxy.start(logins, trusted);
  const network = {
    allowedDomains: [],
    deniedDomains: [],
    mitmProxy: loginProxy?.route,
    allowLocalBinding: true,
    allowUnixSockets: [temporary],
    // Linux can only ban all of them, which breaks ordinary tools. There the machine's sockets are hidden instead.
    allowAllUnixSockets: process.platform === "linux",
  };
  await SandboxManager.initialize(
    {
      network,
      filesystem: rules,
      javaAgentJarPath: join(__dirname, "srt-proxy-agent.jar"),
      // On macOS, Go and pip check certificates through trustd, a service that can itself reach any host.
      enableWeakerNetworkIsolation: online,
    },
    askHost,
  );
  // The library mounts its proxy's socket first, and then our rules hide the folder that holds it.
  const allowRead = [...rules.allowRead, ...[SandboxManager.getLinuxHttpSocketPath() ?? []].flat()];
  // Through the login proxy's socket, a command would get past the gate. Its folder shows only if TMPDIR is readable.
  const denyRead = [...rules.denyRead, ...(loginProxy ? [loginProxy.folder] : [])];
  // The paths go in variables, so that a Worker's `pkill -f node` does not match the agent's parents.
  const command = await SandboxManager.wrapWithSandbox('exec "$SUPERAGENT_RUNTIME" "$SUPERAGENT_AGENT"', undefined, {
    filesystem: { ...rules, allowRead, denyRead },
  });
  const env = {
    ...process.env,
    SUPERAGENT_RUNTIME: process.execPath,
    SUPERAGENT_AGENT: join(__dirname, "agent.js"),
    SUPERAGENT_AUTHORITY: loginProxy?.certificate,
  };
  await once(
    spawn("/bin/sh", ["-c", `exec ${command}`], {
      env,
      stdio: "inherit",
      signal: hostGone.signal,
      killSignal: "SIGKILL",
    }),
    "exit",
  );
}

process.on("disconnect", () => hostGone.abort());
process.on("message", (message: ToKeeper) => {
  if (message.kind === "verdict") {
    verdicts.get(message.id)?.(message.allowed);
    verdicts.delete(message.id);
    return;
  }
  void keep(message)
    .catch((error: unknown) => hostGone.signal.aborted || console.error(messageOf(error)))
    .finally(() => Promise.all([SandboxManager.reset(), loginProxy?.close()]))
    .finally(() => process.exit());
});
