import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import which from "which";
import { systemClock } from "../adapters/clock";
import { Bell } from "../domain/bell";
import { messageOf } from "../domain/refusal";
import { clusterProgram, lockDevice } from "../host/cluster";
import type { Connection } from "../host/connection";
import { HUB_TOKEN, toolSecretNames } from "../host/secrets";
import { resolveSettings } from "../host/settings";
import { TEMPORAL_KEY } from "../host/settings-file";
import { type EditorConfiguration, editorSettings, readSecret } from "./configuration";
import { inertLine } from "./inert";
import { t } from "./words";

const RETRY_MS = 10_000;
/** A device has no use for these, so a change to one does not interrupt its commands. */
const NOT_A_DEVICES = /^superagent\.(model|budget|watchdog|loop|hubs|telemetry|passThrough|keepIgnoredDays)\b/;

interface Launch {
  settings: Record<string, unknown>;
  env: NodeJS.ProcessEnv;
}

/** Keeps `superagent device` running for an attached repository, while the switch is on and no other runs there. */
export function runDevice(
  connection: Connection,
  configuration: EditorConfiguration,
  log: vscode.LogOutputChannel,
): vscode.Disposable {
  const [changed, disposed] = [new Bell(), new AbortController()];
  const wanted = (): Promise<Launch | undefined> => launchOf(connection, configuration.secrets).catch(() => undefined);
  let current: { launch: string | undefined; outdated: AbortController } | undefined;
  let told = "";
  const tell = (error: unknown): void => {
    const text = t("This machine runs no tickets: {0}", inertLine(messageOf(error), 500));
    if (text !== told) void vscode.window.showWarningMessage((told = text));
  };
  const unsubscribe = configuration.onChange(
    () =>
      void wanted().then((launch) => {
        if (JSON.stringify(launch) !== current?.launch) current?.outdated.abort();
        changed.ring();
      }),
  );
  void (async (): Promise<void> => {
    while (!disposed.signal.aborted) {
      const launch = await wanted();
      current = { launch: JSON.stringify(launch), outdated: new AbortController() };
      const signal = AbortSignal.any([disposed.signal, current.outdated.signal]);
      if (!launch) await changed.wait(signal);
      else
        await run(connection, launch, log, signal)
          .catch(tell)
          .then(() => systemClock.sleep(RETRY_MS, signal));
    }
  })();
  return new vscode.Disposable(() => {
    unsubscribe();
    disposed.abort();
  });
}

async function launchOf({ hub }: Connection, secrets: vscode.SecretStorage): Promise<Launch | undefined> {
  const all = resolveSettings(editorSettings(), process.env);
  if (!hub || !all["superagent.device.enabled"]) return undefined;
  const env: Launch["env"] = {
    SUPERAGENT_API_KEY: undefined,
    SUPERAGENT_HUB: hub.addresses.join(),
    [HUB_TOKEN]: hub.token,
  };
  for (const name of [TEMPORAL_KEY, ...toolSecretNames(all)]) env[name] = await readSecret(secrets, name);
  return { env, settings: Object.fromEntries(Object.entries(all).filter(([key]) => !NOT_A_DEVICES.test(key))) };
}

/** Rejects with the device's last words if it ends by itself. */
async function run(
  { site }: Connection,
  { settings, env }: Launch,
  log: vscode.LogOutputChannel,
  signal: AbortSignal,
): Promise<void> {
  const lock = await lockDevice(site);
  if (!lock) return;
  await lock.close();
  // Temporal's native module is not made for Electron.
  const [program, execPath] = [await clusterProgram(), await which("node")];
  const folder = await mkdtemp(join(tmpdir(), "superagent-"));
  try {
    const file = join(folder, "settings.json");
    await writeFile(file, JSON.stringify(settings));
    if (signal.aborted) return;
    const options = { execPath, execArgv: [], env: { ...process.env, ...env }, silent: true };
    const child = fork(program, ["device", "--repo", site.checkout.root, "--config", file], options);
    let last = "";
    for (const input of [child.stdout, child.stderr])
      if (input) createInterface({ input }).on("line", (line) => log.info((last = line)));
    signal.addEventListener("abort", () => child.connected && child.disconnect());
    const [code] = (await once(child, "exit")) as [number | null];
    if (code !== 0) throw new Error(last);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
