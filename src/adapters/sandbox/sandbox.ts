import { type ChildProcessWithoutNullStreams, fork } from "node:child_process";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { type Duplex, PassThrough, Writable } from "node:stream";
import * as jsonRpc from "vscode-jsonrpc/node";
import which from "which";
import * as z from "zod";
import type { FileCall } from "../../domain/sessions/device-call";
import { getErrorMessage, UserError } from "../../lib/errors";
import { waitForOwnTurn } from "../../lib/event-loop";
import { disablePartialMessageTimer } from "../../lib/rpc/reader";
import { toOneLine } from "../../lib/text";
import { normalizeHost } from "../../lib/url";
import type { Executor, ServerStreams } from "../executor/executor";
import { OBJECT_ID } from "../git/formats";
import { commandEnvironment } from "../process/environment";
import type { JobSnapshot } from "../process/job-process";
import { lowerPriority, lowerSessionPriority } from "../process/priority";
import { claimCacheSlot } from "./cache-slot";
import { listTrustedCertificates } from "./certificates";
import { connectThrough } from "./connections";
import { buildFileRules, type SandboxPaths } from "./file-policy";
import { buildSandboxHome } from "./home";
import {
  ConnectionRequest,
  type SandboxSetup,
  ServerChunk,
  type SupervisorMessage,
  SupervisorVariables,
} from "./protocol";
import type { PackageRegistries } from "./registries";

const LINUX_ADVICE =
  " On Linux it needs the packages bubblewrap, socat and ripgrep, and user namespaces must be allowed.";
const MAX_STDERR_CHARS = 2000;

const JobSnapshotAnswer = z.object({ text: z.string(), offset: z.number(), exitCode: z.number().optional() });
const FetchObjectsRequest = z.object({ ids: z.array(z.string().regex(OBJECT_ID)) });

/** Whether this machine has the programs that a sandbox needs. If so, a failed start may work the next time. */
export function isSandboxSupported(): boolean {
  if (process.platform !== "linux") return process.platform === "darwin";
  return ["bwrap", "socat", "rg"].every((program) => which.sync(program, { nothrow: true }));
}

/** How a sandbox reaches the network. A sandbox without this is offline. */
export interface SandboxNetworkAccess {
  isHostAllowed: (host: string) => Promise<boolean>;
  /** Fetches objects that a partial clone lacks into the repository. */
  fetchObjects: (ids: string[]) => Promise<void>;
}

/** One ticket's sandbox. Commands can take over its executor server, so no answer from that server is trusted. */
export class Sandbox implements Executor {
  /** Resolves when all of the sandbox's processes are gone, whoever ended them. */
  readonly closed: Promise<void>;
  private readonly rpc: jsonRpc.MessageConnection;
  private readonly serverOutputs: PassThrough[] = [];
  private stderrTail = "";
  private emptied: Promise<unknown> | undefined;

  private constructor(
    private readonly supervisor: ChildProcessWithoutNullStreams,
    network: SandboxNetworkAccess | undefined,
  ) {
    const { stdin, stdout, stderr } = supervisor;
    stderr.on(
      "data",
      (text: Buffer) => (this.stderrTail = (this.stderrTail + text.toString()).slice(-MAX_STDERR_CHARS)),
    );
    supervisor.on("message", (message) => {
      const { id, host, port } = ConnectionRequest.parse(message);
      const name = normalizeHost(`${host.includes(":") ? `[${host}]` : host}:${port}`);
      const verdict = name && network ? network.isHostAllowed(name) : Promise.resolve(false);
      void verdict.then((isAllowed) => this.sendToSupervisor({ kind: "verdict", id, isAllowed }));
    });
    this.rpc = jsonRpc.createMessageConnection(
      disablePartialMessageTimer(new jsonRpc.StreamMessageReader(stdout)),
      new jsonRpc.StreamMessageWriter(stdin.on("error", () => undefined)),
    );
    this.rpc.onNotification("chunk", (message: unknown) => {
      const { id, bytes } = ServerChunk.parse(message);
      if (bytes === null) this.serverOutputs[id]?.destroy();
      else this.serverOutputs[id]?.write(Buffer.from(bytes, "base64"));
    });
    this.rpc.onRequest("fetchObjects", async (message: unknown) => {
      if (!network) throw new jsonRpc.ResponseError(1, "This ticket has no network.");
      await network.fetchObjects(FetchObjectsRequest.parse(message).ids).catch((error: unknown) => {
        throw new jsonRpc.ResponseError(1, getErrorMessage(error));
      });
    });
    this.rpc.listen();
    const exited = new Promise((resolve) => supervisor.on("error", resolve).on("exit", resolve));
    const stderrClosed = new Promise((resolve) => stderr.on("close", resolve));
    this.closed = Promise.all([exited, stderrClosed]).then(() => {
      this.rpc.dispose();
      for (const output of this.serverOutputs) output.destroy();
    });
  }

  /** Throws a `UserError` that says what to install if this machine cannot make a sandbox. */
  static async start(
    paths: SandboxPaths,
    registries: PackageRegistries,
    network?: SandboxNetworkAccess,
  ): Promise<Sandbox> {
    if (process.platform === "win32") throw new UserError("There is no sandbox on Windows. Use WSL 2 to have one.");
    const { worktree, gitDir, output, home, temporary, cache, programs, git } = paths;
    for (const folder of [home, temporary, cache, output]) await mkdir(folder, { recursive: true, mode: 0o700 });
    const { NODE_EXTRA_CA_CERTS, ...env } = commandEnvironment();
    const certificateVariables = NODE_EXTRA_CA_CERTS ? { NODE_EXTRA_CA_CERTS } : undefined;
    const hasTlsProxy = Object.entries(env).some(([name, url]) => /_proxy$/i.test(name) && /^https:/i.test(url));
    await waitForOwnTurn();
    const supervisor = fork(join(programs, "supervisor.js"), {
      cwd: programs,
      // Extra certificates triple Node's start-up time. Only commands need them, and the supervisor behind such a proxy.
      env: { ...env, ...(hasTlsProxy && certificateVariables), ELECTRON_RUN_AS_NODE: "1" },
      execArgv: [],
      stdio: "pipe",
      // Ctrl+C in the terminal must reach only the runtime, which then ends the sandbox in an orderly way.
      detached: true,
    }) as ChildProcessWithoutNullStreams;
    lowerPriority(supervisor);
    void lowerSessionPriority(supervisor);
    const sandbox = new Sandbox(supervisor, network);
    const cacheSlot = claimCacheSlot(cache, sandbox.closed);
    try {
      await waitForOwnTurn();
      const { logins, certificates } = registries;
      const trustedCertificates = logins.length > 0 ? listTrustedCertificates(certificates) : [];
      const fileRules = buildFileRules(paths, registries);
      sandbox.sendToSupervisor({
        kind: "start",
        fileRules,
        temporary,
        logins,
        trustedCertificates,
        isOnline: !!network,
      });
      const variables = SupervisorVariables.parse(await sandbox.request("getVariables"));
      const sandboxHome = buildSandboxHome(paths, registries, variables, cacheSlot);
      await sandbox.request("setUp", {
        paths: { worktree, gitDir, output, home, temporary },
        gitConfigs: git.configCopies,
        isPartialClone: git.promisorRemote !== undefined,
        ...sandboxHome,
        env: { ...certificateVariables, ...sandboxHome.env },
      } satisfies SandboxSetup);
      return sandbox;
    } catch (cause) {
      await sandbox.close();
      const reason = toOneLine(sandbox.stderrTail || String(cause), 300).replace(/\.?$/, ".");
      const advice = process.platform === "linux" ? LINUX_ADVICE : "";
      throw new UserError(`The sandbox could not start: ${reason}${advice}`, { cause });
    }
  }

  async runFileCall(call: FileCall): Promise<string> {
    return z.string().parse(await this.request("runFileCall", call));
  }

  async readSourceFile(path: string): Promise<string | undefined> {
    const text = await this.request("readSourceFile", path);
    return z.string().nullish().parse(text) ?? undefined;
  }

  async startJob(job: string, command: string): Promise<void> {
    await this.request("startJob", job, command);
  }

  async readJob(job: string, offset: number, stop: boolean): Promise<JobSnapshot> {
    return JobSnapshotAnswer.parse(await this.request("readJob", job, offset, stop));
  }

  async readJobLines(job: string, offset: number): Promise<JobSnapshot> {
    return JobSnapshotAnswer.parse(await this.request("readJobLines", job, offset));
  }

  async waitForJobEnd(job: string): Promise<void> {
    await this.request("waitForJobEnd", job);
  }

  async forwardPort(port: number): Promise<void> {
    await this.request("forwardPort", port);
  }

  connect(port: number): Promise<Duplex> {
    return connectThrough((method, ...args) => this.request(method, ...args), port);
  }

  startServer(command: string[]): ServerStreams {
    const output = new PassThrough();
    const id = this.serverOutputs.push(output) - 1;
    // Sending throws once the sandbox is gone. The error is ignored, because the caller sees `output` close.
    const notify = (method: string, message: ServerChunk | { id: number; command: string[] }): void =>
      void Promise.resolve()
        .then(() => this.rpc.sendNotification(method, message))
        .catch(() => undefined);
    notify("startServer", { id, command });
    const input = new Writable({
      write(bytes: Buffer, _encoding, done): void {
        notify("chunk", { id, bytes: bytes.toString("base64") });
        done();
      },
    }).on("close", () => notify("chunk", { id, bytes: null }));
    return { input, output };
  }

  async waitUntilEmpty(): Promise<void> {
    await (this.emptied ??= this.request("waitUntilEmpty").finally(() => (this.emptied = undefined)));
  }

  /** Closes the sandbox so that the ticket's next one has the same files in /tmp. It stays open if that fails. */
  async suspend(): Promise<void> {
    await this.request("saveTmp");
    await this.close();
  }

  close(): Promise<void> {
    if (this.supervisor.connected) this.supervisor.disconnect();
    return this.closed;
  }

  private sendToSupervisor(message: SupervisorMessage): void {
    this.supervisor.send(message, () => undefined);
  }

  private async request(method: string, ...args: unknown[]): Promise<unknown> {
    return this.rpc.sendRequest(method, { args });
  }
}
