// The program that runs inside a sandbox, and serves an Executor to the runtime. All of a ticket's commands are its
// children, so they share one network and one /tmp.
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createMessageConnection, ResponseError } from "vscode-jsonrpc/node";
import type { FileCall } from "../../domain/sessions/device-call";
import { getErrorMessage } from "../../lib/errors";
import { createLocalExecutor, type Executor, type ServerStreams } from "../executor/executor";
import { lowerSessionPriority } from "../process/priority";
import { createConnectionHandlers } from "./connections";
import { LinuxNamespace } from "./linux-namespace";
import { listenForRemoteHelper, OBJECTS_PORT_VARIABLE } from "./partial-clone";
import { forwardLocalPort } from "./port-forwarding";
import type { SandboxSetup, ServerChunk } from "./protocol";

const SCRIPTS_FOLDER = ".local/share/superagent/bin";
const NEVER_ABORTED = new AbortController().signal;

// With this title, a Worker that ends its dev server with `pkill node` does not end this process too.
process.title = "superagent";
// The sandbox has a session of its own, which its language servers and its browser share.
void lowerSessionPriority(process);

const rpc = createMessageConnection(process.stdin, process.stdout);
const servers = new Map<number, ServerStreams>();

function handleRequest(method: string, handle: (...args: never[]) => Promise<unknown>): void {
  rpc.onRequest(method, async ({ args }: { args: never[] }) => {
    try {
      return await handle(...args);
    } catch (error) {
      throw new ResponseError(1, getErrorMessage(error));
    }
  });
}

function serveExecutor(executor: Executor): void {
  handleRequest("runFileCall", (call: FileCall) => executor.runFileCall(call, NEVER_ABORTED));
  for (const method of ["readSourceFile", "startJob", "readJob", "readJobLines", "waitForJobEnd"] as const)
    handleRequest(method, executor[method].bind(executor));
  handleRequest("forwardPort", forwardLocalPort);
  for (const [method, handle] of Object.entries({ ...createConnectionHandlers() })) handleRequest(method, handle);
  rpc.onNotification("startServer", ({ id, command }: { id: number; command: string[] }) => {
    const server = executor.startServer(command);
    const send = (bytes: ServerChunk["bytes"]): void => void rpc.sendNotification("chunk", { id, bytes });
    server.output.on("data", (bytes: Buffer) => send(bytes.toString("base64"))).on("close", () => send(null));
    servers.set(id, server);
  });
  rpc.onNotification("chunk", ({ id, bytes }: ServerChunk) => {
    if (bytes === null) servers.get(id)?.input.destroy();
    else servers.get(id)?.input.write(Buffer.from(bytes, "base64"));
  });
}

/** The home is written from inside the sandbox, because the last run's commands could have left links in it. */
function writeHome({ paths: { home }, files, binaryFiles, folderLinks, fileLinks, scripts }: SandboxSetup): void {
  const makeRoom = (pathInHome: string): string => {
    const path = join(home, pathInHome);
    mkdirSync(dirname(path), { recursive: true });
    rmSync(path, { recursive: true, force: true });
    return path;
  };
  for (const [path, text] of Object.entries(files)) writeFileSync(makeRoom(path), text);
  for (const [path, bytes] of Object.entries(binaryFiles)) writeFileSync(makeRoom(path), bytes, "base64");
  for (const folder of Object.values(folderLinks)) mkdirSync(folder, { recursive: true });
  for (const [path, target] of Object.entries({ ...folderLinks, ...fileLinks })) symlinkSync(target, makeRoom(path));
  for (const [name, text] of Object.entries(scripts))
    writeFileSync(makeRoom(join(SCRIPTS_FOLDER, name)), text, { mode: 0o755 });
}

handleRequest("getVariables", () => Promise.resolve({ ...process.env }));
handleRequest("setUp", async (setup: SandboxSetup) => {
  const { env } = process;
  for (const name of ["ELECTRON_RUN_AS_NODE", "SUPERAGENT_NODE", "SUPERAGENT_EXECUTOR", "SUPERAGENT_AUTHORITY"])
    Reflect.deleteProperty(env, name);
  Object.assign(env, setup.env);
  writeHome(setup);
  if (Object.keys(setup.scripts).length > 0) env.PATH = `${join(setup.paths.home, SCRIPTS_FOLDER)}:${env.PATH}`;
  // On Linux a hidden folder is an empty one in memory, which takes the copy. The write fails on other systems, and where
  // the real file is readable.
  for (const [path, text] of Object.entries(setup.gitConfigs))
    await writeFile(path, text, { flag: "wx", mode: 0o444 }).catch(() => undefined);
  const fetchObjects = (ids: string[]): Promise<unknown> => rpc.sendRequest("fetchObjects", { ids });
  if (setup.isPartialClone) env[OBJECTS_PORT_VARIABLE] = String(await listenForRemoteHelper(fetchObjects));
  const namespace = process.platform === "linux" ? new LinuxNamespace(setup.paths.temporary) : undefined;
  await namespace?.restoreTmp();
  const executor = createLocalExecutor(setup.paths, env);
  handleRequest("waitUntilEmpty", () => (namespace ?? executor).waitUntilEmpty());
  handleRequest("saveTmp", async () => namespace?.saveTmp());
  serveExecutor(executor);
});
rpc.onClose(() => process.exit());
rpc.listen();
