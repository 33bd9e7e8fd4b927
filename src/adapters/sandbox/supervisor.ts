// A program of its own, one for each sandbox, because the library has one proxy and one set of rules in a process.
// It also outlives a host that is killed for just long enough to clean up.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { getErrorMessage } from "../../lib/errors";
import { LoginProxy } from "./login-proxy";
import type { ConnectionRequest, SupervisorMessage } from "./protocol";

const runtimeGone = new AbortController();
const pendingVerdicts = new Map<number, (allowed: boolean) => void>();
let lastId = 0;
let loginProxy: LoginProxy | undefined;

function askRuntime({ host, port = 443 }: { host: string; port: number | undefined }): Promise<boolean> {
  return new Promise((resolve) => {
    pendingVerdicts.set(++lastId, resolve);
    process.send?.({ id: lastId, host, port } satisfies ConnectionRequest, () => undefined);
  });
}

async function runSandbox({
  rules,
  temporary,
  logins,
  trusted,
  online,
}: Extract<SupervisorMessage, { kind: "start" }>): Promise<void> {
  if (logins.length > 0) loginProxy = await LoginProxy.start(logins, trusted);
  const network = {
    allowedDomains: [],
    deniedDomains: [],
    mitmProxy: loginProxy?.mitmOptions,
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
    askRuntime,
  );
  // The library mounts its proxy's socket first, and then our rules hide the folder that holds it.
  const allowRead = [...rules.allowRead, ...[SandboxManager.getLinuxHttpSocketPath() ?? []].flat()];
  // Through the login proxy's socket, a command would get past the gate. Its folder shows only if TMPDIR is readable.
  const denyRead = [...rules.denyRead, ...(loginProxy ? [loginProxy.socketFolder] : [])];
  // The paths go in variables, so that a Worker's `pkill -f node` does not match the agent's parents.
  const command = await SandboxManager.wrapWithSandbox('exec "$SUPERAGENT_RUNTIME" "$SUPERAGENT_AGENT"', undefined, {
    filesystem: { ...rules, allowRead, denyRead },
  });
  const env = {
    ...process.env,
    SUPERAGENT_RUNTIME: process.execPath,
    SUPERAGENT_AGENT: join(__dirname, "agent.js"),
    SUPERAGENT_AUTHORITY: loginProxy?.caCertificate,
  };
  await once(
    spawn("/bin/sh", ["-c", `exec ${command}`], {
      env,
      stdio: "inherit",
      signal: runtimeGone.signal,
      killSignal: "SIGKILL",
    }),
    "exit",
  );
}

process.on("disconnect", () => runtimeGone.abort());
process.on("message", (message: SupervisorMessage) => {
  if (message.kind === "verdict") {
    pendingVerdicts.get(message.id)?.(message.allowed);
    pendingVerdicts.delete(message.id);
    return;
  }
  void runSandbox(message)
    .catch((error: unknown) => runtimeGone.signal.aborted || console.error(getErrorMessage(error)))
    .finally(() => Promise.all([SandboxManager.reset(), loginProxy?.close()]))
    .finally(() => process.exit());
});
