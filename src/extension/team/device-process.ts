import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import which from "which";
import { systemClock } from "../../adapters/clock";
import { findClusterProgram } from "../../client/cluster-program";
import type { Connection } from "../../client/connection";
import { HUB_TOKEN_VARIABLE, TEMPORAL_KEY_VARIABLE } from "../../config/environment";
import { toolSecretNames } from "../../config/secrets";
import { resolveSettings } from "../../config/settings";
import { lockDevice } from "../../host/local-device";
import { getErrorMessage } from "../../lib/errors";
import { WakeSignal } from "../../lib/wake-signal";
import { type EditorConfiguration, readEditorSecret, readEditorSettings } from "../settings/configuration";
import { showWarning } from "../ui/dialogs";
import { t } from "../ui/l10n";
import { outputLog } from "../ui/output-log";
import { sanitizeLine } from "../ui/sanitize";

const RETRY_MS = 10_000;
/** A change to one of these settings does not restart the device, which would interrupt its commands. */
const SETTINGS_UNUSED_BY_DEVICE =
  /^superagent\.(model|review|budget|watchdog|loop|hubs|telemetry|background|passThrough|keepIgnoredDays|defaultAgent)\b/;

interface DeviceLaunch {
  settings: Record<string, unknown>;
  env: NodeJS.ProcessEnv;
}

/** Keeps `superagent device` running while the repository is attached to a hub and superagent.device.enabled is on. */
export function keepDeviceRunning(connection: Connection, configuration: EditorConfiguration): vscode.Disposable {
  const [settingsChanged, disposed] = [new WakeSignal(), new AbortController()];
  const readLaunch = (): Promise<DeviceLaunch | undefined> =>
    getLaunchOptions(connection, configuration.secrets).catch(() => undefined);
  let current: { launchJson: string | undefined; outdated: AbortController } | undefined;
  let lastWarning = "";
  const warnOnce = (error: unknown): void => {
    const warning = t("This machine cannot run tickets: {0}", sanitizeLine(getErrorMessage(error), 500));
    if (warning !== lastWarning) showWarning(warning);
    lastWarning = warning;
  };
  const restartIfOutdated = async (): Promise<void> => {
    if (JSON.stringify(await readLaunch()) !== current?.launchJson) current?.outdated.abort();
    settingsChanged.notify();
  };
  const supervise = async (): Promise<void> => {
    while (!disposed.signal.aborted) {
      const launch = await readLaunch();
      current = { launchJson: JSON.stringify(launch), outdated: new AbortController() };
      const signal = AbortSignal.any([disposed.signal, current.outdated.signal]);
      if (launch) await runDeviceProcess(connection, launch, signal).catch(warnOnce);
      await (launch ? systemClock.sleep(RETRY_MS, signal) : settingsChanged.wait(signal));
    }
  };
  const unsubscribe = configuration.onChange(() => void restartIfOutdated());
  void supervise();
  return vscode.Disposable.from({ dispose: unsubscribe }, { dispose: () => disposed.abort() });
}

async function getLaunchOptions({ hub }: Connection, secrets: vscode.SecretStorage): Promise<DeviceLaunch | undefined> {
  const all = resolveSettings(readEditorSettings(), process.env);
  if (!hub || !all["superagent.device.enabled"]) return undefined;
  const env: NodeJS.ProcessEnv = {
    SUPERAGENT_API_KEY: undefined,
    SUPERAGENT_HUB: hub.addresses.join(),
    [HUB_TOKEN_VARIABLE]: hub.token,
  };
  for (const name of [TEMPORAL_KEY_VARIABLE, ...toolSecretNames(all)])
    env[name] = await readEditorSecret(secrets, name);
  const used = Object.entries(all).filter(([key]) => !SETTINGS_UNUSED_BY_DEVICE.test(key));
  return { env, settings: Object.fromEntries(used) };
}

/** Does nothing if another device runs in this repository. Rejects with the last line of output if the device fails. */
async function runDeviceProcess({ paths }: Connection, launch: DeviceLaunch, signal: AbortSignal): Promise<void> {
  const lock = await lockDevice(paths);
  if (!lock) return;
  await lock.close();
  // The device runs on the system's Node, because Temporal's native module is not built for Electron.
  const [program, execPath] = [await findClusterProgram(), await which("node")];
  const folder = await mkdtemp(join(tmpdir(), "superagent-"));
  try {
    const file = join(folder, "settings.json");
    await writeFile(file, JSON.stringify(launch.settings));
    if (signal.aborted) return;
    const options = { execPath, execArgv: [], env: { ...process.env, ...launch.env }, silent: true };
    const child = fork(program, ["device", "--repo", paths.checkout.root, "--config", file], options);
    let lastLine = "";
    for (const input of [child.stdout, child.stderr])
      if (input) createInterface({ input }).on("line", (line) => outputLog.info((lastLine = line)));
    signal.addEventListener("abort", () => child.connected && child.disconnect());
    const [code] = (await once(child, "exit")) as [number | null];
    if (code !== 0) throw new Error(lastLine);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
