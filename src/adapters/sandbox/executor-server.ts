// The program inside a sandbox. All of a ticket's commands are its children, so they share one network and one /tmp.
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createMessageConnection, ResponseError } from "vscode-jsonrpc/node";
import type { FileCall } from "../../domain/sessions/device-call";
import { getErrorMessage } from "../../lib/errors";
import { createLocalExecutor, type Executor, type ServerStreams } from "../executor/executor";
import { listenForRemoteHelper, OBJECTS_PORT_VARIABLE } from "./partial-clone";
import { forwardLocalPort } from "./port-forwarding";
import type { SandboxSetup, ServerChunk } from "./protocol";

const SCRIPTS_FOLDER = ".local/share/superagent/bin";

// A Worker that ends its dev server with `pkill node` should not end this too.
process.title = "superagent";

const rpc = createMessageConnection(process.stdin, process.stdout);
const NEVER_ABORTED = new AbortController().signal;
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

function serveExecutor(bench: Executor): void {
  handleRequest("file", (call: FileCall) => bench.runFileCall(call, NEVER_ABORTED));
  handleRequest("text", (path: string) => bench.readSourceFile(path));
  handleRequest("start", (job: string, command: string) => bench.startJob(job, command));
  handleRequest("look", (job: string, offset: number, stop: boolean) => bench.readJob(job, offset, stop));
  handleRequest("lines", (job: string, offset: number) => bench.readJobLines(job, offset));
  handleRequest("end", (job: string) => bench.waitForJobEnd(job));
  handleRequest("forward", forwardLocalPort);
  rpc.onNotification("serve", ({ id, command }: { id: number; command: string[] }) => {
    const server = bench.startServer(command);
    const send = (bytes: string | null): void =>
      void rpc.sendNotification("piece", { id, bytes } satisfies ServerChunk);
    server.output.on("data", (bytes: Buffer) => send(bytes.toString("base64"))).on("close", () => send(null));
    servers.set(id, server);
  });
  rpc.onNotification("piece", ({ id, bytes }: ServerChunk) => {
    if (bytes === null) servers.get(id)?.input.destroy();
    else servers.get(id)?.input.write(Buffer.from(bytes, "base64"));
  });
}

/** Makes room for a file or a link, whatever the last run's commands have left in its place. */
function clearPath(path: string): string {
  mkdirSync(dirname(path), { recursive: true });
  rmSync(path, { recursive: true, force: true });
  return path;
}

handleRequest("given", () => Promise.resolve({ ...process.env }));
handleRequest("open", async (opening: SandboxSetup) => {
  const {
    place,
    home,
    env,
    files,
    binaryFiles: binaries,
    folderLinks: links,
    fileLinks,
    scripts,
    gitConfigs,
  } = opening;
  for (const name of ["ELECTRON_RUN_AS_NODE", "SUPERAGENT_RUNTIME", "SUPERAGENT_AGENT", "SUPERAGENT_AUTHORITY"])
    Reflect.deleteProperty(process.env, name);
  Object.assign(process.env, env);
  // They are written from in here, because the last run's commands could have left links in their place.
  for (const [path, content] of Object.entries(files)) writeFileSync(clearPath(join(home, path)), content);
  for (const [path, bytes] of Object.entries(binaries)) writeFileSync(clearPath(join(home, path)), bytes, "base64");
  for (const folder of Object.values(links)) mkdirSync(folder, { recursive: true });
  for (const [path, target] of Object.entries({ ...links, ...fileLinks }))
    symlinkSync(target, clearPath(join(home, path)));
  const scriptsFolder = join(home, SCRIPTS_FOLDER);
  for (const [name, text] of Object.entries(scripts))
    writeFileSync(clearPath(join(scriptsFolder, name)), text, { mode: 0o755 });
  if (Object.keys(scripts).length > 0) process.env.PATH = `${scriptsFolder}:${process.env.PATH}`;
  // On Linux a hidden folder is an empty one in memory. Elsewhere, or if the real file is readable, this fails.
  for (const [path, text] of Object.entries(gitConfigs))
    await writeFile(path, text, { flag: "wx", mode: 0o444 }).catch(() => undefined);
  if (opening.isPartialClone)
    process.env[OBJECTS_PORT_VARIABLE] = String(
      await listenForRemoteHelper((ids) => rpc.sendRequest("objects", { ids })),
    );
  serveExecutor(createLocalExecutor(place, process.env));
});
rpc.onClose(() => process.exit());
rpc.listen();
