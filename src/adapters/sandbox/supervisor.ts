// The supervisor of one sandbox. It is a program of its own, because the sandbox library has only one proxy and one set
// of rules in a process. If the runtime is killed, the supervisor lives on just long enough to clean up.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-manager.js";
import { getErrorMessage } from "../../lib/errors";
import { LoginProxy } from "./login-proxy";
import type { ConnectionRequest, SupervisorMessage, SupervisorStart } from "./protocol";

const runtimeGone = new AbortController();
const pendingVerdicts = new Map<number, (isAllowed: boolean) => void>();
let lastRequestId = 0;
let loginProxy: LoginProxy | undefined;

function askRuntime({ host, port = 443 }: { host: string; port: number | undefined }): Promise<boolean> {
  return new Promise((resolve) => {
    pendingVerdicts.set(++lastRequestId, resolve);
    process.send?.({ id: lastRequestId, host, port } satisfies ConnectionRequest, () => undefined);
  });
}

async function runSandbox({
  fileRules,
  temporary,
  logins,
  trustedCertificates,
  isOnline,
}: SupervisorStart): Promise<void> {
  if (logins.length > 0) loginProxy = await LoginProxy.start(logins, trustedCertificates);
  const config = {
    network: {
      allowedDomains: [],
      deniedDomains: [],
      mitmProxy: loginProxy?.mitmOptions,
      allowLocalBinding: true,
      allowUnixSockets: [temporary],
      // Linux can only ban all Unix sockets, which breaks ordinary tools, so there the machine's sockets are hidden instead.
      allowAllUnixSockets: process.platform === "linux",
    },
    filesystem: fileRules,
    // The socket filter is not used. Without this, the library would run npm at every start to look for its program.
    seccomp: { argv0: "unused" },
    javaAgentJarPath: join(__dirname, "srt-proxy-agent.jar"),
    // On macOS, Go and pip check certificates through trustd, a service that can itself reach any host.
    enableWeakerNetworkIsolation: isOnline,
  };
  await SandboxManager.initialize(config, askRuntime);
  // The library mounts its proxy's socket first, and then our rules would hide the folder that holds it.
  const allowRead = fileRules.allowRead.concat(SandboxManager.getLinuxHttpSocketPath() ?? []);
  // The login proxy's socket would let a command bypass the network policy. It is visible if TMPDIR is readable.
  const denyRead = fileRules.denyRead.concat(loginProxy?.socketFolder ?? []);
  // The paths go in variables, so that a Worker's `pkill -f node` does not match the executor server's parent processes.
  const command = await SandboxManager.wrapWithSandbox('exec "$SUPERAGENT_NODE" "$SUPERAGENT_EXECUTOR"', undefined, {
    filesystem: { ...fileRules, allowRead, denyRead },
  });
  const env = {
    ...process.env,
    SUPERAGENT_NODE: process.execPath,
    SUPERAGENT_EXECUTOR: join(__dirname, "executor-server.js"),
    SUPERAGENT_AUTHORITY: loginProxy?.caCertificate,
  };
  const options = { env, stdio: "inherit", signal: runtimeGone.signal, killSignal: "SIGKILL" } as const;
  await once(spawn("/bin/sh", ["-c", `exec ${command}`], options), "exit");
}

process.on("disconnect", () => runtimeGone.abort());
process.on("message", (message: SupervisorMessage) => {
  if (message.kind === "verdict") {
    pendingVerdicts.get(message.id)?.(message.isAllowed);
    pendingVerdicts.delete(message.id);
    return;
  }
  void runSandbox(message)
    .catch((error: unknown) => runtimeGone.signal.aborted || console.error(getErrorMessage(error)))
    .finally(() => Promise.all([SandboxManager.reset(), loginProxy?.close()]))
    .finally(() => process.exit());
});
