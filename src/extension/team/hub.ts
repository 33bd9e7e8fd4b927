import * as vscode from "vscode";
import * as z from "zod";
import { findClusterProgram } from "../../client/cluster-program";
import { DEFAULT_HUB_ADDRESS } from "../../client/command-line/cluster-commands";
import type { Connection } from "../../client/connection";
import { attachToHub } from "../../client/hub";
import { readVariable } from "../../config/environment";
import { findRepositoryKey } from "../../config/repository-paths";
import { hubTokenSecretName } from "../../config/secrets";
import { HubAddresses } from "../../config/settings";
import { UserError } from "../../lib/errors";
import type { ConnectDeps } from "../channels/connect";
import { InputForm } from "../channels/forms";
import { t } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";

const HUBS_SETTING = "superagent.hubs";

const TypedHubAddresses = z
  .string()
  .transform((text) => text.split(/[\s,]+/).filter(Boolean))
  .pipe(HubAddresses);

/** Asks for the address and the token, makes a test call, and only then saves. */
export async function askToAttachToHub(parts: ConnectDeps): Promise<void> {
  assertHubNotInEnvironment();
  const { hub, paths: site } = parts.connection;
  const form = new InputForm(t("Attach to a Hub"), {});
  const prompt = t("The hub's address. If it has standby hubs, add their addresses, separated by commas.");
  const addresses = TypedHubAddresses.parse(
    await form.askText(prompt, hub?.addresses.join(", ") ?? `http://${DEFAULT_HUB_ADDRESS}`, TypedHubAddresses),
  );
  await form.askSecret("token", t("Your token, from `superagent token add`."));
  const { token } = form.secrets;
  const { team } = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: t("Making a test call…") },
    async () => {
      const client = await attachToHub({ addresses, token }, site.checkout);
      return client.call("status", {}).finally(() => client.close());
    },
  );
  const left = hub ? 0 : (await parts.connection.call("openTickets", {}).catch(() => [])).length;
  await saveHub(parts, addresses, token);

  const waiting = left > 0 ? ` ${t("The tickets that were open on this machine wait until you detach.")}` : "";
  void vscode.window.showInformationMessage(
    t("Attached to the hub as {0}.", sanitizeLine(team?.person ?? "", 64)) + waiting,
  );
}

export async function enableDevice({ connection }: ConnectDeps): Promise<void> {
  assertAttached(connection);
  await findClusterProgram();
  await vscode.workspace
    .getConfiguration()
    .update("superagent.device.enabled", true, vscode.ConfigurationTarget.Global);
}

export async function detachFromHub(parts: ConnectDeps): Promise<void> {
  assertHubNotInEnvironment();
  assertAttached(parts.connection);
  await saveHub(parts, undefined);
  void vscode.window.showInformationMessage(t("Detached from the hub. Its tickets stay on the hub."));
}

function assertAttached({ hub }: Connection): void {
  if (!hub) throw new UserError(t("This repository is not attached to a hub."));
}

function assertHubNotInEnvironment(): void {
  if (readVariable(process.env, "SUPERAGENT_HUB"))
    throw new UserError(
      t(
        "The environment variable SUPERAGENT_HUB sets the hub. To choose one here, start VS Code without that variable.",
      ),
    );
}

function saveHub({ connection, configuration }: ConnectDeps, addresses?: string[], token = ""): Promise<void> {
  return configuration.save(async () => {
    const settings = vscode.workspace.getConfiguration();
    const all = { ...settings.get<Record<string, string[]>>(HUBS_SETTING) };
    const key = findRepositoryKey(connection.paths, all) ?? (addresses ? connection.paths.checkout.repository : ".");
    const { [key]: before, ...others } = all;
    if (before && !Object.values(others).some((one) => hubTokenSecretName(one) === hubTokenSecretName(before)))
      await configuration.secrets.delete(hubTokenSecretName(before));
    if (addresses) await configuration.secrets.store(hubTokenSecretName(addresses), token);
    await settings.update(HUBS_SETTING, { ...others, [key]: addresses }, vscode.ConfigurationTarget.Global);
  });
}
