import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { connect, createServer } from "node:net";
import { delimiter, join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import { Database } from "../../src/cluster/postgres/database";
import { Tokens } from "../../src/cluster/tokens";
import { freePort, startPostgres, startTemporal } from "../../src/cluster/trial/servers";
import { listAll } from "../../src/api/follow";
import { configure, unavailableModel } from "../../src/host/configuration";
import { Connection } from "../../src/host/connection";
import { resolveSettings } from "../../src/host/settings";
import { findSite } from "../../src/host/site";
import { commandLine } from "./cli";
import { startModel } from "./endpoint";
import { git, makeRepository, scratchFolder, writeFiles } from "./repository";

/** A PATH on which the cluster's program is installed. */
export function pathWithCluster() {
  const bin = scratchFolder();
  symlinkSync(resolve("src/cluster/dist/cluster.js"), join(bin, "superagent-cluster"));
  return bin + delimiter + process.env.PATH;
}

export async function postgres() {
  const [folder, port] = [scratchFolder(), await freePort()];
  let server = await startPostgres(folder, port);
  onTestFinished(() => server.stop());
  return {
    url: server.address,
    async open() {
      const database = await Database.open(server.address);
      onTestFinished(() => database.close());
      return database;
    },
    async restart() {
      await server.stop();
      server = await startPostgres(folder, port);
    },
  };
}

async function temporalServer(options) {
  const [folder, port] = [scratchFolder(), await freePort()];
  let server = await startTemporal(folder, port, options);
  onTestFinished(() => server.stop());
  return {
    address: server.address,
    stop: () => server.stop(),
    start: async () => (server = await startTemporal(folder, port, options)),
  };
}

/** The processes of a team, each started as a person would. Only hubs have the database, and no device has the model. */
export async function startCluster(script = {}, { repo = makeRepository(), settings = {}, temporal: more } = {}) {
  const [database, temporal, model] = await Promise.all([postgres(), temporalServer(more), startModel(script)]);
  const PATH = pathWithCluster();
  const addresses = [await freePort(), await freePort()].map((port) => `http://127.0.0.1:${port}`);
  const admin = commandLine({ repo, env: { PATH, SUPERAGENT_DATABASE_URL: database.url } });
  const token = async (name, role = "person") => {
    const opened = await Database.open(database.url);
    return (await Tokens.edit(opened)).add(name, role).finally(() => opened.close());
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
    /** All that Temporal has of each of a ticket's workflows, as text, with the payloads decoded. */
    history(ticket) {
      const ask = (...args) =>
        execFileSync("temporal", ["workflow", ...args, "--address", temporal.address, "-o", "json"]).toString();
      return JSON.parse(ask("list", "--query", `WorkflowId = "worker-${ticket}"`)).map(({ execution }) =>
        ask("show", "-w", execution.workflowId, "-r", execution.runId).replace(/(?<="data":\s*")[^"]+/g, atob),
      );
    },
    hub: (index = 0, options = []) =>
      service(
        commandLine({ repo: cloneOf(repo), env: { PATH, SUPERAGENT_DATABASE_URL: database.url } }),
        ["serve", "--listen", new URL(addresses[index]).host, ...options],
        settings,
        {
          ...withModel,
          SUPERAGENT_TEMPORAL_ADDRESS: temporal.address,
        },
      ),
    loop: async (env = {}) =>
      service(attached(await token("loops", "loop")), ["loop"], settings, { ...withModel, ...env }),
    /** A machine with a clone of its own. `start` starts its device, also again. */
    async machine(name, { key, settings: own = { "superagent.device.people": ["*"] }, ...options } = {}) {
      const cli = attached(key ?? (await token(name, "device")), { repo: cloneOf(repo), ...options });
      return { ...cli, start: () => service(cli, ["device", "--name", name], own) };
    },
    /** The API as an editor has it, which spares a process for each question. */
    async person(name) {
      const key = await token(name);
      const hubs = resolveSettings({}, { SUPERAGENT_HUB: addresses.join() });
      const configuration = configure(hubs, unavailableModel("None."), { SUPERAGENT_HUB_TOKEN: key });
      const connection = new Connection(await findSite(repo, scratchFolder()), () => configuration, false);
      onTestFinished(() => connection.close());
      const tickets = () => listAll(connection, "tickets");
      return {
        key,
        connection,
        cli: attached(key),
        tickets,
        replies: () => listAll(connection, "replies"),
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

/** Starts a process that stays, and waits until it says that it is ready. */
export async function service(cli, args, settings = {}, env = {}) {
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

/** A way to a port on loopback that can be cut, as a laptop's network is. */
export async function cable(address) {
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
