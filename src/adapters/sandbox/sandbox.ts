import { type ChildProcessWithoutNullStreams, fork } from "node:child_process";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { PassThrough, Writable } from "node:stream";
import {
  createMessageConnection,
  type MessageConnection,
  ResponseError,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-jsonrpc/node";
import which from "which";
import * as z from "zod";
import type { FileCall } from "../../domain/sessions/device-call";
import { getErrorMessage, UserError } from "../../lib/errors";
import { disablePartialMessageTimer } from "../../lib/rpc/reader";
import { toOneLine } from "../../lib/text";
import { normalizeHost } from "../../lib/url";
import type { Executor, ServerStreams } from "../executor/executor";
import { commandEnvironment } from "../process/environment";
import { JobSnapshot } from "../process/jobs";
import { claimCacheSlot } from "./cache-slot";
import { listTrustedCertificates } from "./certificates";
import { buildFileRules, type SandboxPaths } from "./file-policy";
import { buildSandboxHome, buildSandboxScripts } from "./home";
import {
  ConnectionRequest,
  type SandboxSetup,
  ServerChunk,
  type SupervisorMessage,
  SupervisorVariables,
} from "./protocol";
import type { PackageRegistries } from "./registries";

const LINUX_INSTALL_ADVICE =
  "On Linux it needs the packages bubblewrap, socat and ripgrep, and user namespaces must be allowed.";

/** Whether this machine has what a sandbox is made of, so that a start which failed may work the next time. */
export function isSandboxSupported(): boolean {
  if (process.platform !== "linux") return process.platform === "darwin";
  return ["bwrap", "socat", "rg"].every((program) => which.sync(program, { nothrow: true }));
}

const FetchObjectsRequest = z.object({ ids: z.array(z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/)) });

/** The ways out of a sandbox. One that has none is offline. */
export interface SandboxNetworkAccess {
  isHostAllowed: (host: string) => Promise<boolean>;
  /** Brings objects that a partial clone lacks into the repository. */
  fetchObjects: (ids: string[]) => Promise<void>;
}

/** One ticket's sandbox. Commands can take its agent over, so nothing that the agent says is trusted. */
export class Sandbox implements Executor {
  /** Resolves when all its processes are gone, whoever ended them. */
  readonly closed: Promise<void>;
  private readonly rpc: MessageConnection;
  private readonly servers: PassThrough[] = [];

  private constructor(private readonly keeper: ChildProcessWithoutNullStreams) {
    this.rpc = createMessageConnection(
      disablePartialMessageTimer(new StreamMessageReader(keeper.stdout)),
      new StreamMessageWriter(keeper.stdin.on("error", () => undefined)),
    );
    this.rpc.onNotification("piece", (message: unknown) => {
      const { id, bytes } = ServerChunk.parse(message);
      if (bytes === null) this.servers[id]?.destroy();
      else this.servers[id]?.write(Buffer.from(bytes, "base64"));
    });
    this.rpc.listen();
    const exited = new Promise((resolve) => keeper.on("error", resolve).on("exit", resolve));
    const silent = new Promise((resolve) => keeper.stderr.on("close", resolve));
    this.closed = Promise.all([exited, silent]).then(() => {
      this.rpc.dispose();
      for (const server of this.servers) server.destroy();
    });
  }

  /** Refuses, with what to do about it, if this machine cannot make one. */
  static async start(
    place: SandboxPaths,
    registries: PackageRegistries,
    access?: SandboxNetworkAccess,
  ): Promise<Sandbox> {
    if (process.platform === "win32") throw new UserError("There is no sandbox on Windows. In WSL 2 there is one.");
    const { worktree, gitDir, output, temporary, programs } = place;
    for (const folder of [place.home, temporary, place.cache, output])
      await mkdir(folder, { recursive: true, mode: 0o700 });
    const keeper = fork(join(programs, "keeper.js"), {
      cwd: programs,
      env: { ...commandEnvironment(), ELECTRON_RUN_AS_NODE: "1" },
      execArgv: [],
      stdio: "pipe",
      // Ctrl+C in the host's terminal is for the host, which then ends this in order.
      detached: true,
    }) as ChildProcessWithoutNullStreams;
    const tell = (message: SupervisorMessage): void => void keeper.send(message, () => undefined);
    let complaint = "";
    keeper.stderr.on("data", (text: Buffer) => (complaint = (complaint + text.toString()).slice(-2000)));
    keeper.on("message", (message) => {
      const { id, host, port } = ConnectionRequest.parse(message);
      const name = normalizeHost(`${host.includes(":") ? `[${host}]` : host}:${port}`);
      void (name && access ? access.isHostAllowed(name) : Promise.resolve(false)).then((allowed) =>
        tell({ kind: "verdict", id, allowed }),
      );
    });
    const sandbox = new Sandbox(keeper);
    sandbox.rpc.onRequest("objects", async (message: unknown) => {
      const fetched =
        access?.fetchObjects(FetchObjectsRequest.parse(message).ids) ??
        Promise.reject(new Error("This ticket has no network."));
      await fetched.catch((error: unknown) => Promise.reject(new ResponseError(1, getErrorMessage(error))));
    });
    const slot = claimCacheSlot(place.cache, sandbox.closed);
    try {
      const { logins, ecosystems } = registries;
      const authorities =
        logins.length > 0 ? listTrustedCertificates(ecosystems.flatMap(({ certificates = [] }) => certificates)) : [];
      const rules = buildFileRules(place, registries);
      tell({ kind: "start", rules, temporary, logins, trusted: authorities, online: access !== undefined });
      const given = SupervisorVariables.parse(await sandbox.ask("given"));
      await sandbox.ask("open", {
        place: { worktree, gitDir, output },
        home: place.home,
        scripts: buildSandboxScripts(place),
        gitConfigs: place.git.configCopies,
        isPartialClone: place.git.promisorRemote !== undefined,
        ...buildSandboxHome(place, registries, { given, slot }),
      } satisfies SandboxSetup);
      return sandbox;
    } catch (cause) {
      await sandbox.close();
      const why = toOneLine(complaint || String(cause), 300).replace(/\.?$/, ".");
      throw new UserError(
        `The sandbox could not start: ${why} ${process.platform === "linux" ? LINUX_INSTALL_ADVICE : ""}`.trim(),
        {
          cause,
        },
      );
    }
  }

  async runFileCall(call: FileCall): Promise<string> {
    return z.string().parse(await this.ask("file", call));
  }

  async readSourceFile(path: string): Promise<string | undefined> {
    return (
      z
        .string()
        .nullish()
        .parse(await this.ask("text", path)) ?? undefined
    );
  }

  async startJob(job: string, command: string): Promise<void> {
    await this.ask("start", job, command);
  }

  async readJob(job: string, offset: number, stop: boolean): Promise<JobSnapshot> {
    return JobSnapshot.parse(await this.ask("look", job, offset, stop));
  }

  async readJobLines(job: string, offset: number): Promise<JobSnapshot> {
    return JobSnapshot.parse(await this.ask("lines", job, offset));
  }

  async waitForJobEnd(job: string): Promise<void> {
    await this.ask("end", job);
  }

  async forwardPort(port: number): Promise<void> {
    await this.ask("forward", port);
  }

  startServer(command: string[]): ServerStreams {
    const output = new PassThrough();
    const id = this.servers.push(output) - 1;
    // Once the sandbox is gone this throws, and `output` has closed to say so.
    const notify = (method: string, message: object): void =>
      void Promise.resolve()
        .then(() => this.rpc.sendNotification(method, message))
        .catch(() => undefined);
    notify("serve", { id, command });
    const input = new Writable({
      write(bytes: Buffer, _encoding, done): void {
        notify("piece", { id, bytes: bytes.toString("base64") } satisfies ServerChunk);
        done();
      },
    }).on("close", () => notify("piece", { id, bytes: null } satisfies ServerChunk));
    return { input, output };
  }

  close(): Promise<void> {
    if (this.keeper.connected) this.keeper.disconnect();
    return this.closed;
  }

  private async ask(method: string, ...args: unknown[]): Promise<unknown> {
    return this.rpc.sendRequest(method, { args });
  }
}
