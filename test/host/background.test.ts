import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, join, resolve } from "node:path";
import { build } from "esbuild";
import { describe, expect, onTestFinished, test } from "vitest";
import { program } from "../../.config/bundling.mjs";
import { tryLockFile } from "../../src/adapters/disk/lock";
import { Connection } from "../../src/client/connection";
import { queueLandings } from "../../src/client/merge-queue";
import { buildConfiguration } from "../../src/config/configuration";
import { createUnavailableModel } from "../../src/config/model";
import { findRepositoryPaths } from "../../src/config/repository-paths";
import { Settings } from "../../src/config/settings";
import { RpcPeer } from "../../src/lib/rpc/peer";
import { channelSettings } from "../support/channels";
import { commandLine, plainEnvironment } from "../support/cli";
import { call, finish, gate, scripted, startModel, write } from "../support/endpoint";
import { isAlive, listBackgroundProcesses, pidsIn, sleeper } from "../support/processes";
import { filesHolding, readText, scratchFolder, writeFiles } from "../support/repository";
import { startSlack } from "../support/services/slack";

const KEY = "sk-planted-key-0123456789";

/** Does what the extension does for a repository with open work, in a process that a test can kill. */
const WINDOW = `
  import { Standby } from "./src/client/background/standby";
  import { Connection } from "./src/client/connection";
  import { configureFromSource } from "./src/config/configuration-source";
  import { findRepositoryPaths } from "./src/config/repository-paths";
  import { resolveSettings } from "./src/config/settings";
  process.once("message", async ({ repo, home, values, keys, translations }) => {
    const paths = await findRepositoryPaths(repo, home);
    const source = { settings: resolveSettings(values, {}), keys, secrets: {} };
    const configuration = configureFromSource(source);
    await new Connection(paths, () => configuration, true, undefined, { hostKind: "window" }).call("status", {});
    const standby = new Standby(console.error);
    standby.prepare({ paths, source, env: process.env, translations, graceMs: 0 });
    process.on("message", () => standby.dismiss()).send("ready");
  });`;

let windowBundle;

/** A connection of this process. Without a `hostKind` it runs no work. */
async function connect({ repo, home }, hostKind) {
  const configuration = buildConfiguration(Settings.parse({}), createUnavailableModel("There is none."));
  const paths = await findRepositoryPaths(repo, home);
  const connection = new Connection(paths, () => configuration, Boolean(hostKind), undefined, { hostKind });
  onTestFinished(() => connection.close());
  return connection;
}

/** `notifierExit` is the exit code of the stand-in for notify-send. */
async function setUp(scripts, { channels, notifierExit = 0, translations = {} } = {}) {
  const { url } = await startModel({ key: KEY, worker: scripted(scripts) });
  const cli = commandLine();
  const folder = scratchFolder();
  const notified = join(folder, "notified");
  writeFiles(folder, { "bin/notify-send": `#!/bin/sh\nprintf '%s\\n' "$3|$4" >> "${notified}"\nexit ${notifierExit}` });
  chmodSync(join(folder, "bin/notify-send"), 0o755);
  const extension = join(folder, "extension");
  windowBundle ??= await build({
    ...program,
    stdin: { contents: WINDOW, resolveDir: resolve() },
    legalComments: "none",
    write: false,
  });
  cpSync("dist", extension, { recursive: true, filter: (path) => !path.includes("typescript") });
  writeFileSync(join(extension, "window.js"), windowBundle.outputFiles[0].text);
  const values = {
    "superagent.model.baseUrl": url,
    "superagent.sandbox.mode": "off",
    "superagent.review.enabled": false,
    "superagent.channels": channels ? { [cli.repo]: channels } : {},
  };
  const processes = () => listBackgroundProcesses(cli.repo);
  onTestFinished(() => processes().forEach((pid) => process.kill(pid, "SIGKILL")));
  return {
    cli,
    extension,
    processes,
    notifications: () => (existsSync(notified) ? readText(notified).trim().split("\n") : []),
    host: async () => (await cli.json("status")).host,
    async openWindow() {
      const PATH = [join(folder, "bin"), process.env.PATH].join(delimiter);
      const env = { ...plainEnvironment(), PATH, SUPERAGENT_API_KEY: KEY };
      const stdio = ["ignore", "inherit", "inherit", "ipc"];
      const child = spawn(process.execPath, [join(extension, "window.js")], { env, stdio });
      const exited = once(child, "exit");
      const kill = () => (child.kill("SIGKILL"), exited);
      onTestFinished(kill);
      child.send({ repo: cli.repo, home: cli.home, values, keys: { [new URL(url).origin]: KEY }, translations });
      await Promise.race([once(child, "message"), exited.then(() => expect.unreachable("The window has crashed."))]);
      return { pid: child.pid, kill, dismiss: () => child.send("dismiss") };
    },
  };
}

describe.runIf(process.platform === "linux")("a repository whose window has gone", () => {
  test("is hosted in the background until its work is done, with the key in no file, argument or variable", async () => {
    const pids = join(scratchFolder(), "pids");
    const reviewed = gate();
    const ask = call("ask", { question: "Is `<b> & $(id) \\n` right?" });
    const { cli, extension, processes, notifications, host, openWindow } = await setUp({
      Build: [call("start", { command: sleeper(pids) }), ask],
      Yes: [
        write("built.txt", "built"),
        ({ messages }) =>
          reviewed.passed.then(() =>
            finish(JSON.stringify(messages).includes("outcome unknown") ? "It was cut." : "Nobody told me."),
          ),
      ],
    });
    const window = await openWindow();
    await cli.json("send", "--new", "Build");
    await expect.poll(() => pidsIn(pids)).toHaveLength(1);
    expect(await host()).toEqual({ kind: "window", pid: window.pid });
    const [standby] = processes();

    await window.kill();
    await expect.poll(notifications).toEqual(["Superagent: my shop|Build: Is &lt;b&gt; &amp; $(id) \\\\n right?"]);
    rmSync(extension, { recursive: true });
    expect(await host()).toEqual({ kind: "background", pid: standby });
    for (const file of ["cmdline", "environ"])
      expect(readFileSync(`/proc/${standby}/${file}`).includes(KEY)).toBe(false);
    expect(filesHolding(cli.home, KEY)).toEqual([]);

    const [{ id }] = await cli.json("tickets");
    await cli.json("send", "--ticket", id, "Yes");
    reviewed.open();
    await expect.poll(() => isAlive(standby)).toBe(false);
    expect(notifications().slice(1)).toEqual([expect.stringMatching(/\|Build \(.*\): It was cut\.$/)]);
    expect(await cli.json("status")).toMatchObject({ host: null, running: 0, queued: 0, needs: 1 });
    expect(pidsIn(pids).map(isAlive)).toEqual([false]);
    expect(existsSync(join(cli.store(), "background"))).toBe(false);
  });

  test("goes back to a window that opens, is left to `serve`, and stops at one command", async () => {
    const { cli, processes, notifications, host, openWindow } = await setUp({ Think: [() => gate().passed] });
    const first = await openWindow();
    await cli.json("send", "--new", "Think");
    await first.kill();
    await expect.poll(host).toMatchObject({ kind: "background" });
    const [background] = processes();

    const second = await openWindow();
    expect(await host()).toEqual({ kind: "window", pid: second.pid });
    await expect.poll(() => isAlive(background)).toBe(false);
    expect(await cli.json("stop-background")).toEqual([]);
    const server = await cli.serve();
    second.dismiss();
    await expect.poll(processes).toEqual([]);
    await second.kill();
    await expect.poll(host).toEqual({ kind: "command", pid: server.pid });

    const third = await openWindow();
    expect(await host()).toEqual({ kind: "command", pid: server.pid });
    const closeWindow = async (window) => {
      await window.kill();
      await expect.poll(() => existsSync(join(cli.store(), "background.json"))).toBe(true);
      return processes()[0];
    };
    const waiting = await closeWindow(third);
    expect(await cli.json("stop-background")).toEqual([{ pid: waiting, repo: cli.repo }]);
    await expect.poll(processes).toEqual([]);
    const outdated = await closeWindow(await openWindow());
    const last = await openWindow();
    await expect.poll(() => isAlive(outdated)).toBe(false);
    await last.kill();
    await server.kill("SIGINT");
    await expect.poll(host).toMatchObject({ kind: "background" });
    const [pid] = processes();
    expect((await cli.run(["status"])).stdout).toContain(`A background process (pid ${pid}) hosts ${cli.repo}.`);
    expect(await cli.json("stop-background", "--all")).toEqual([{ pid, repo: cli.repo }]);
    await expect.poll(processes).toEqual([]);
    expect(await cli.json("status")).toMatchObject({ host: null, running: 0, queued: 1 });
    expect(notifications()).toEqual([]);
  });

  test("lands the results that the person has queued", async () => {
    const { cli, processes, openWindow } = await setUp({ Write: [write("a.txt", "Mine"), finish("Written.")] });
    const window = await openWindow();
    const { id, evidence } = await cli.json("run", "--new", "Write");
    const client = await connect(cli);
    await queueLandings(client, [{ ticket: id, commit: evidence.commit }], { immediately: true });
    await client.close();
    await window.kill();
    await expect.poll(processes).toEqual([]);
    expect(readText(cli.repo, "a.txt")).toBe("Mine");
    expect(await cli.json("tickets")).toMatchObject([{ closure: { how: "squashed" } }]);
  });

  test("tells of needs in the person's direct chat and language if there is no desktop", async () => {
    const slack = await startSlack();
    const closed = gate();
    const text =
      "New in the inbox of {0}: {1}. To answer, open the repository in VS Code, or run `superagent needs` there.";
    const steps = [() => closed.passed.then(() => write("a.txt", "a")), finish("Private words.")];
    const { cli, processes, openWindow } = await setUp(
      { Write: steps },
      { channels: channelSettings([slack]), notifierExit: 1, translations: { [text]: "{0}: {1} 件" } },
    );
    const window = await openWindow();
    await expect.poll(slack.isLive).toBe(true);
    const mine = slack.say("Write one", { channel: "D1" });
    await expect.poll(() => slack.posts(mine)).toHaveLength(1);
    await cli.json("send", "--new", "Write two");
    await window.kill();
    closed.open();
    await expect.poll(processes).toEqual([]);
    expect(slack.posts(mine).slice(1).sort()).toEqual([expect.stringContaining("Private words."), "my shop: 1 件"]);
  });
});

test.skipIf(process.platform === "win32")("a window takes over from a background host of any version", async () => {
  const cli = commandLine();
  await cli.json("status");
  const lock = await tryLockFile(join(cli.store(), "owner.lock"));
  const asked = new Set();
  const server = createServer((socket) =>
    new RpcPeer(socket).onRequest(async (name, input) => {
      asked.add(JSON.stringify([name, input]));
      await lock.close();
      return "an answer of another version";
    }),
  );
  const address = join(scratchFolder(), "old.sock");
  await once(server.listen(address), "listening");
  onTestFinished(() => void server.close());
  writeFileSync(join(cli.store(), "owner.json"), JSON.stringify({ pid: 1, address, kind: "background", more: true }));

  const window = await connect(cli, "window");
  expect(await window.call("status", {})).toMatchObject({ host: process.pid, hostKind: "window" });
  expect([...asked]).toEqual(['["stopBackground",{}]']);
  await expect(window.call("stopBackground", {})).rejects.toThrow("No background process");
});
