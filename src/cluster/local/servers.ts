import { type ChildProcess, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { open, readFile, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { delimiter, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import which from "which";
import { resolveSettings } from "../../config/settings";
import { getErrorMessage, UserError } from "../../lib/errors";
import { PostgresDatabase } from "../store/database";
import { connectToTemporal } from "../temporal";

const START_TIMEOUT_MS = 60_000;
/** Debian keeps PostgreSQL's programs here, in a folder for each version, and not on the PATH. */
const DEBIAN_POSTGRES_FOLDER = "/usr/lib/postgresql";
/** By default, the development server polls its one shard only 20 times a second, and a step is four tasks in a row. */
const TEMPORAL_TUNING = [
  "--sqlite-pragma=journal_mode=WAL",
  "--dynamic-config-value=history.transferProcessorMaxPollRPS=1000",
];
/** Ends a server when its standard input closes, which happens even if this process is killed. */
const STOP_WITH_PARENT_SCRIPT = 'exec 3<&0; ( (read -r _ <&3; kill -INT $$ 2>/dev/null) & ); exec "$@" 3<&- </dev/null';

export interface LocalServer {
  address: string;
  ended: Promise<unknown>;
  stop(): Promise<void>;
}

export async function findFreePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Starts PostgreSQL on loopback. Its data and its password go in `folder`, which must be private. */
export async function startPostgres(folder: string, port: number): Promise<LocalServer> {
  const data = join(folder, "postgres");
  const passwordFile = join(folder, "postgres.password");
  const log = join(folder, "postgres.log");
  if (!existsSync(join(data, "PG_VERSION"))) {
    await writeFile(passwordFile, randomBytes(24).toString("hex"), { mode: 0o600 });
    const options = ["--username=superagent", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"];
    const initdb = await spawnDetached(
      [...(await findPostgresCommand("initdb")), data, `--pwfile=${passwordFile}`, ...options],
      log,
    );
    if ((await once(initdb, "exit"))[0] !== 0) throw new UserError(`initdb failed. See ${log}.`);
  }
  const address = `postgresql://superagent:${await readFile(passwordFile, "utf8")}@127.0.0.1:${port}/postgres`;
  const command = [
    ...(await findPostgresCommand("postgres")),
    "-D",
    data,
    "-h",
    "127.0.0.1",
    "-p",
    String(port),
    "-k",
    "",
  ];
  return startServer(command, log, address, async () => (await PostgresDatabase.open(address)).close());
}

/** Starts Temporal's development server, which anyone on this machine can use without a key. */
export async function startTemporal(folder: string, port: number, flags: string[] = []): Promise<LocalServer> {
  const program = await findProgram("temporal", [], "conda-forge's temporalio-cli");
  const address = `127.0.0.1:${port}`;
  const options = ["--headless", "--ip=127.0.0.1", `--port=${port}`, `--db-filename=${join(folder, "temporal.db")}`];
  const command = [program, "server", "start-dev", ...options, ...TEMPORAL_TUNING, ...flags];
  const settings = resolveSettings({ "superagent.temporal.address": address }, {});
  return startServer(command, join(folder, "temporal.log"), address, async () =>
    (await connectToTemporal(settings)).connection.close(),
  );
}

/** PostgreSQL refuses to run as root, so root starts it in a user namespace, as an ordinary user. */
async function findPostgresCommand(name: string): Promise<string[]> {
  const versions = existsSync(DEBIAN_POSTGRES_FOLDER) ? readdirSync(DEBIAN_POSTGRES_FOLDER).sort().reverse() : [];
  const folders = versions.map((version) => join(DEBIAN_POSTGRES_FOLDER, version, "bin"));
  const program = await findProgram(name, folders, "Debian's or conda-forge's postgresql");
  return process.getuid?.() === 0 ? ["unshare", "--user", "--map-user=1000", "--map-group=1000", program] : [program];
}

async function findProgram(name: string, folders: string[], packageName: string): Promise<string> {
  const program = await which(name, { nothrow: true, path: [process.env.PATH, ...folders].join(delimiter) });
  if (!program) throw new UserError(`There is no ${name} on the PATH. Install ${packageName}.`);
  return program;
}

/** The server gets its own process group, so that Ctrl+C does not end it before the hub has ended. */
async function spawnDetached(command: string[], log: string): Promise<ChildProcess> {
  const file = await open(log, "a", 0o600);
  const child = spawn("sh", ["-c", STOP_WITH_PARENT_SCRIPT, "sh", ...command], {
    stdio: ["pipe", file.fd, file.fd],
    detached: true,
  });
  await once(child, "spawn").finally(() => file.close());
  return child;
}

async function startServer(
  command: string[],
  log: string,
  address: string,
  probe: () => Promise<void>,
): Promise<LocalServer> {
  const child = await spawnDetached(command, log);
  const ended = once(child, "exit");
  const stop = async (): Promise<void> => {
    child.kill("SIGINT");
    await ended;
  };
  for (const deadline = Date.now() + START_TIMEOUT_MS; ; await setTimeout(100)) {
    try {
      await probe();
      return { address, ended, stop };
    } catch (error) {
      if (child.exitCode === null && Date.now() < deadline) continue;
      await stop();
      throw new UserError(`A server did not start. See ${log}. ${getErrorMessage(error)}`);
    }
  }
}
