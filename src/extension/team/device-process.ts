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
import { t } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";

const RETRY_MS = 10_000;
/** A device has no use for these, so a change to one does not interrupt its commands. */
const SETTINGS_UNUSED_BY_DEVICE =
  /^superagent\.(model|budget|watchdog|loop|hubs|telemetry|passThrough|keepIgnoredDays)\b/;

interface DeviceLaunchOptions {
  settings: Record<string, unknown>;
  env: NodeJS.ProcessEnv;
}

/** Keeps `superagent device` running for an attached repository, while the switch is on and no other runs there. */
export function keepDeviceRunning(
  connection: Connection,
  configuration: EditorConfiguration,
  log: vscode.LogOutputChannel,
): vscode.Disposable {
  const [changed, disposed] = [new WakeSignal(), new AbortController()];
  const wanted = (): Promise<DeviceLaunchOptions | undefined> =>
    getLaunchOptions(connection, configuration.secrets).catch(() => undefined);
  let current: { launch: string | undefined; outdated: AbortController } | undefined;
  let told = "";
  const tell = (error: unknown): void => {
    const text = t("This machine cannot run tickets: {0}", sanitizeLine(getErrorMessage(error), 500));
    if (text !== told) void vscode.window.showWarningMessage((told = text));
  };
  const unsubscribe = configuration.onChange(
    () =>
      void wanted().then((launch) => {
        if (JSON.stringify(launch) !== current?.launch) current?.outdated.abort();
        changed.notify();
      }),
  );
  void (async (): Promise<void> => {
    while (!disposed.signal.aborted) {
      const launch = await wanted();
      current = { launch: JSON.stringify(launch), outdated: new AbortController() };
      const signal = AbortSignal.any([disposed.signal, current.outdated.signal]);
      if (!launch) await changed.wait(signal);
      else
        await runDeviceProcess(connection, launch, log, signal)
          .catch(tell)
          .then(() => systemClock.sleep(RETRY_MS, signal));
    }
  })();
  return new vscode.Disposable(() => {
    unsubscribe();
    disposed.abort();
  });
}

async function getLaunchOptions(
  { hub }: Connection,
  secrets: vscode.SecretStorage,
): Promise<DeviceLaunchOptions | undefined> {
  const all = resolveSettings(readEditorSettings(), process.env);
  if (!hub || !all["superagent.device.enabled"]) return undefined;
  const env: DeviceLaunchOptions["env"] = {
    SUPERAGENT_API_KEY: undefined,
    SUPERAGENT_HUB: hub.addresses.join(),
    [HUB_TOKEN_VARIABLE]: hub.token,
  };
  for (const name of [TEMPORAL_KEY_VARIABLE, ...toolSecretNames(all)])
    env[name] = await readEditorSecret(secrets, name);
  return {
    env,
    settings: Object.fromEntries(Object.entries(all).filter(([key]) => !SETTINGS_UNUSED_BY_DEVICE.test(key))),
  };
}

/** Rejects with the device's last words if it ends by itself. */
async function runDeviceProcess(
  { paths: site }: Connection,
  { settings, env }: DeviceLaunchOptions,
  log: vscode.LogOutputChannel,
  signal: AbortSignal,
): Promise<void> {
  const lock = await lockDevice(site);
  if (!lock) return;
  await lock.close();
  // Temporal's native module is not made for Electron.
  const [program, execPath] = [await findClusterProgram(), await which("node")];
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
