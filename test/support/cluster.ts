import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { connect, createServer } from "node:net";
import { delimiter, join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import { Connection } from "../../src/client/connection";
import { listAllRows } from "../../src/client/paging";
import { findFreePort, startPostgres, startTemporal } from "../../src/cluster/local/servers";
import { PostgresDatabase } from "../../src/cluster/store/database";
import { HubTokens } from "../../src/cluster/tokens";
import { buildConfiguration } from "../../src/config/configuration";
import { createUnavailableModel } from "../../src/config/model";
import { findRepositoryPaths } from "../../src/config/repository-paths";
import { resolveSettings } from "../../src/config/settings";
import { commandLine } from "./cli";
import { startModel } from "./endpoint";
import { git, makeRepository, scratchFolder, writeFiles } from "./repository";

/** Returns a PATH on which the cluster's program is installed. */
export function pathWithCluster() {
  const bin = scratchFolder();
  symlinkSync(resolve("src/cluster/dist/cluster.js"), join(bin, "superagent-cluster"));
  return bin + delimiter + process.env.PATH;
}

export async function startTestPostgres() {
  const [folder, port] = [scratchFolder(), await findFreePort()];
  let server = await startPostgres(folder, port);
  onTestFinished(() => server.stop());
  return {
    url: server.address,
    async open() {
      const database = await PostgresDatabase.open(server.address);
      onTestFinished(() => database.close());
      return database;
    },
    async restart() {
      await server.stop();
      server = await startPostgres(folder, port);
    },
  };
}

async function startTestTemporal(options) {
  const [folder, port] = [scratchFolder(), await findFreePort()];
  let server = await startTemporal(folder, port, options);
  onTestFinished(() => server.stop());
  return {
    address: server.address,
    stop: () => server.stop(),
    start: async () => (server = await startTemporal(folder, port, options)),
  };
}

/** Starts a team's processes as a person would. Only hubs have the database, and no device has the model. */
export async function startCluster(script = {}, { repo = makeRepository(), settings = {}, temporal: more } = {}) {
  const [database, temporal, model] = await Promise.all([
    startTestPostgres(),
    startTestTemporal(more),
    startModel(script),
  ]);
  const PATH = pathWithCluster();
  const addresses = [await findFreePort(), await findFreePort()].map((port) => `http://127.0.0.1:${port}`);
  const admin = commandLine({ repo, env: { PATH, SUPERAGENT_DATABASE_URL: database.url } });
  const token = async (name, role = "person") => {
    const opened = await PostgresDatabase.open(database.url);
    return (await HubTokens.openForEditing(opened)).add(name, role).finally(() => opened.close());
  };
  const attached = (key, { env, ...options } = {}) =>
    commandLine({
      repo,
      ...options,
      env: { PATH, SUPERAGENT_HUB: addresses.join(), SUPERAGENT_HUB_TOKEN: key, ...env },
    });
  const withModel = { SUPERAGENT_BASE_URL: model.url };

  return {
    repo,
    database,
    temporal,
    addresses,
    admin,
    token,
    attached,
    requests: model.requests,
    /** Returns the full history of each of a ticket's workflows, as text, with the payloads decoded. */
    history(ticket) {
      const ask = (...args) =>
        execFileSync("temporal", ["workflow", ...args, "--address", temporal.address, "-o", "json"]).toString();
      return JSON.parse(ask("list", "--query", `WorkflowId = "worker-${ticket}"`)).map(({ execution }) =>
        ask("show", "-w", execution.workflowId, "-r", execution.runId).replace(/(?<="data":\s*")[^"]+/g, atob),
      );
    },
    hub: (index = 0, options = []) =>
      startService(
        commandLine({ repo: cloneOf(repo), env: { PATH, SUPERAGENT_DATABASE_URL: database.url } }),
        ["serve", "--listen", new URL(addresses[index]).host, ...options],
        settings,
        {
          ...withModel,
          SUPERAGENT_TEMPORAL_ADDRESS: temporal.address,
        },
      ),
    loop: async (env = {}) =>
      startService(attached(await token("loops", "loop")), ["loop"], settings, { ...withModel, ...env }),
    /** A machine with a clone of its own. `start` starts its device, and can be called again. */
    async machine(name, { key, settings: own = { "superagent.device.people": ["*"] }, ...options } = {}) {
      const cli = attached(key ?? (await token(name, "device")), { repo: cloneOf(repo), ...options });
      return { ...cli, start: () => startService(cli, ["device", "--name", name], own) };
    },
    /** Connects to the API as an editor does, which is faster than starting a process for each call. */
    async person(name) {
      const key = await token(name);
      const hubs = resolveSettings({}, { SUPERAGENT_HUB: addresses.join() });
      const configuration = buildConfiguration(hubs, createUnavailableModel("None."), { SUPERAGENT_HUB_TOKEN: key });
      const connection = new Connection(await findRepositoryPaths(repo, scratchFolder()), () => configuration, false);
      onTestFinished(() => connection.close());
      const tickets = () => listAllRows(connection, "tickets");
      return {
        key,
        connection,
        cli: attached(key),
        tickets,
        replies: () => listAllRows(connection, "replies"),
        call: (method, input = {}) => connection.call(method, input),
        send: (text, message) => connection.send({ channel: "cli", text, ...message }),
        ticket: async (request) => (await tickets()).find((one) => one.request === request),
      };
    },
  };
}

export function cloneOf(repo) {
  const clone = join(scratchFolder(), "clone");
  git(repo, "clone", ".", clone);
  return clone;
}

export function settingsFile(settings) {
  const folder = scratchFolder();
  writeFiles(folder, { "settings.json": JSON.stringify(settings) });
  return join(folder, "settings.json");
}

/** Starts a long-running command, and waits until it says that it is ready. */
export async function startService(cli, args, settings = {}, env = {}) {
  const config = Object.keys(settings).length > 0 ? ["--config", settingsFile(settings)] : [];
  const started = cli.start([...args, "--json", ...config], { env });
  const lines = () => started.seen.stdout.split("\n").slice(0, -1);
  let ended = false;
  void started.ended.then(() => (ended = true));
  onTestFinished(({ task }) => {
    if (task.result.state === "fail" && started.seen.stderr)
      console.error(`superagent ${args.join(" ")}:\n${started.seen.stderr}`);
  });
  await expect.poll(() => ended || lines().length > 0).toBe(true);
  if (ended) throw new Error(started.seen.stderr);
  return { ...started, said: () => JSON.parse(lines().at(-1)) };
}

/** Forwards to a port on loopback. `cut` and `mend` imitate a laptop that loses and regains its network. */
export async function startBreakableProxy(address) {
  const sockets = new Set();
  let plugged = true;
  const server = createServer((near) => {
    if (!plugged) return near.destroy();
    const far = connect(Number(address.split(":").at(-1)), "127.0.0.1");
    for (const [one, other] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(one.on("error", () => {}).on("close", () => (sockets.delete(one), other.destroy())));
      one.pipe(other);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const cut = () => {
    plugged = false;
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => (cut(), server.close()));
  return { address: address.replace(/\d+$/, server.address().port), cut, mend: () => (plugged = true) };
}
