// The program inside a sandbox. All of a ticket's commands are its children, so they share one network and one /tmp.
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createMessageConnection, ResponseError } from "vscode-jsonrpc/node";
import type { FileCall } from "../../../domain/device";
import { messageOf } from "../../../domain/refusal";
import { type Bench, localBench, type Server } from "../bench";
import { forward } from "./forward";
import { PORT_VARIABLE, serveHelper } from "./missing-objects";
import type { Opening, Piece } from "./protocol";

const SCRIPTS = ".local/share/superagent/bin";

// A Worker that ends its dev server with `pkill node` should not end this too.
process.title = "superagent";

const rpc = createMessageConnection(process.stdin, process.stdout);
const never = new AbortController().signal;
const servers = new Map<number, Server>();

function answer(method: string, handle: (...args: never[]) => Promise<unknown>): void {
  rpc.onRequest(method, async ({ args }: { args: never[] }) => {
    try {
      return await handle(...args);
    } catch (error) {
      throw new ResponseError(1, messageOf(error));
    }
  });
}

function offer(bench: Bench): void {
  answer("file", (call: FileCall) => bench.file(call, never));
  answer("text", (path: string) => bench.text(path));
  answer("start", (job: string, command: string) => bench.start(job, command));
  answer("look", (job: string, offset: number, stop: boolean) => bench.look(job, offset, stop));
  answer("lines", (job: string, offset: number) => bench.lines(job, offset));
  answer("end", (job: string) => bench.end(job));
  answer("forward", forward);
  rpc.onNotification("serve", ({ id, command }: { id: number; command: string[] }) => {
    const server = bench.serve(command);
    const send = (bytes: string | null): void => void rpc.sendNotification("piece", { id, bytes } satisfies Piece);
    server.output.on("data", (bytes: Buffer) => send(bytes.toString("base64"))).on("close", () => send(null));
    servers.set(id, server);
  });
  rpc.onNotification("piece", ({ id, bytes }: Piece) => {
    if (bytes === null) servers.get(id)?.input.destroy();
    else servers.get(id)?.input.write(Buffer.from(bytes, "base64"));
  });
}

/** Makes room for a file or a link, whatever the last run's commands have left in its place. */
function cleared(path: string): string {
  mkdirSync(dirname(path), { recursive: true });
  rmSync(path, { recursive: true, force: true });
  return path;
}

answer("given", () => Promise.resolve({ ...process.env }));
answer("open", async (opening: Opening) => {
  const { place, home, env, files, binaries, links, fileLinks, scripts, gitConfigs } = opening;
  for (const name of ["ELECTRON_RUN_AS_NODE", "SUPERAGENT_RUNTIME", "SUPERAGENT_AGENT", "SUPERAGENT_AUTHORITY"])
    Reflect.deleteProperty(process.env, name);
  Object.assign(process.env, env);
  // They are written from in here, because the last run's commands could have left links in their place.
  for (const [path, content] of Object.entries(files)) writeFileSync(cleared(join(home, path)), content);
  for (const [path, bytes] of Object.entries(binaries)) writeFileSync(cleared(join(home, path)), bytes, "base64");
  for (const folder of Object.values(links)) mkdirSync(folder, { recursive: true });
  for (const [path, target] of Object.entries({ ...links, ...fileLinks }))
    symlinkSync(target, cleared(join(home, path)));
  const scriptsFolder = join(home, SCRIPTS);
  for (const [name, text] of Object.entries(scripts))
    writeFileSync(cleared(join(scriptsFolder, name)), text, { mode: 0o755 });
  if (Object.keys(scripts).length > 0) process.env.PATH = `${scriptsFolder}:${process.env.PATH}`;
  // On Linux a hidden folder is an empty one in memory. Elsewhere, or if the real file is readable, this fails.
  for (const [path, text] of Object.entries(gitConfigs))
    await writeFile(path, text, { flag: "wx", mode: 0o444 }).catch(() => undefined);
  if (opening.isPartialClone)
    process.env[PORT_VARIABLE] = String(await serveHelper((ids) => rpc.sendRequest("objects", { ids })));
  offer(localBench(place, process.env));
});
rpc.onClose(() => process.exit());
rpc.listen();
