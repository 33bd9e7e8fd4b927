import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { open, readFile, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { delimiter, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import which from "which";
import { messageOf, Refusal } from "../../domain/refusal";
import { resolveSettings } from "../../host/settings";
import { Database } from "../postgres/database";
import { connectClient } from "../temporal";

const START_MS = 60_000;
/** Debian keeps the server's programs here, a folder for each version, and off the PATH. */
const DEBIAN = "/usr/lib/postgresql";
/** It has one shard, whose tasks it would otherwise look for only 20 times a second. A step is four of them in a row. */
const TEMPORAL_TUNING = [
  "--sqlite-pragma=journal_mode=WAL",
  "--dynamic-config-value=history.transferProcessorMaxPollRPS=1000",
];
/** Ends a server when its standard input closes, as that does even if this process is killed. */
const WATCHED = 'exec 3<&0; ( (read -r _ <&3; kill -INT $$ 2>/dev/null) & ); exec "$@" 3<&- </dev/null';

export interface Server {
  address: string;
  ended: Promise<unknown>;
  stop(): Promise<void>;
}

export async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** On loopback, with its data and its password in `folder`, which must be private. */
export async function startPostgres(folder: string, port: number): Promise<Server> {
  const [data, passwordFile, log] = ["postgres", "postgres.password", "postgres.log"].map((name) =>
    join(folder, name),
  ) as [string, string, string];
  if (!existsSync(join(data, "PG_VERSION"))) {
    await writeFile(passwordFile, randomBytes(24).toString("hex"), { mode: 0o600 });
    const options = ["--username=superagent", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"];
    const initdb = await launch([...(await postgres("initdb")), data, `--pwfile=${passwordFile}`, ...options], log);
    if ((await once(initdb, "exit"))[0] !== 0) throw new Refusal(`initdb failed. See ${log}.`);
  }
  const address = `postgresql://superagent:${await readFile(passwordFile, "utf8")}@127.0.0.1:${port}/postgres`;
  const command = [...(await postgres("postgres")), "-D", data, "-h", "127.0.0.1", "-p", String(port), "-k", ""];
  return serve(command, log, address, async () => (await Database.open(address)).close());
}

/** Temporal's development server, which asks nobody on this machine for a key. */
export async function startTemporal(folder: string, port: number, more: string[] = []): Promise<Server> {
  const program = await find("temporal", [], "conda-forge's temporalio-cli");
  const address = `127.0.0.1:${port}`;
  const options = ["--headless", "--ip=127.0.0.1", `--port=${port}`, `--db-filename=${join(folder, "temporal.db")}`];
  const command = [program, "server", "start-dev", ...options, ...TEMPORAL_TUNING, ...more];
  const settings = resolveSettings({ "superagent.temporal.address": address }, {});
  return serve(command, join(folder, "temporal.log"), address, async () =>
    (await connectClient(settings)).connection.close(),
  );
}

/** PostgreSQL refuses to run as root, so for root it runs in a namespace in which it is someone else. */
async function postgres(name: string): Promise<string[]> {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort().reverse() : [];
  const folders = versions.map((version) => join(DEBIAN, version, "bin"));
  const program = await find(name, folders, "Debian's or conda-forge's postgresql");
  return process.getuid?.() === 0 ? ["unshare", "--user", "--map-user=1000", "--map-group=1000", program] : [program];
}

async function find(name: string, folders: string[], source: string): Promise<string> {
  const program = await which(name, { nothrow: true, path: [process.env.PATH, ...folders].join(delimiter) });
  if (!program) throw new Refusal(`There is no ${name} on the PATH. Install ${source}.`);
  return program;
}

/** In a group of its own, so that Ctrl+C reaches it only after the hub has gone. */
async function launch(command: string[], log: string): Promise<ChildProcess> {
  const file = await open(log, "a", 0o600);
  const child = spawn("sh", ["-c", WATCHED, "sh", ...command], { stdio: ["pipe", file.fd, file.fd], detached: true });
  await once(child, "spawn").finally(() => file.close());
  return child;
}

async function serve(command: string[], log: string, address: string, probe: () => Promise<void>): Promise<Server> {
  const child = await launch(command, log);
  const ended = once(child, "exit");
  const stop = async (): Promise<void> => {
    child.kill("SIGINT");
    await ended;
  };
  for (const deadline = Date.now() + START_MS; ; await setTimeout(100)) {
    try {
      await probe();
      return { address, ended, stop };
    } catch (error) {
      if (child.exitCode === null && Date.now() < deadline) continue;
      await stop();
      throw new Refusal(`A server did not start. See ${log}. ${messageOf(error)}`);
    }
  }
}
