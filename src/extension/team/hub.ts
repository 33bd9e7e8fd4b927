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
import { saveSetting } from "../settings/configuration";
import { showInfo, withProgress } from "../ui/dialogs";
import { InputForm } from "../ui/input-form";
import { t } from "../ui/l10n";
import { sanitizeLine } from "../ui/sanitize";

const HUBS_SETTING = "superagent.hubs";

const TypedHubAddresses = z
  .string()
  .transform((text) => text.split(/[\s,]+/).filter(Boolean))
  .pipe(HubAddresses);

/** Asks for the address and the token, makes a test call, and only then saves. */
export async function askToAttachToHub(deps: ConnectDeps): Promise<void> {
  assertHubNotInEnvironment();
  const { hub, paths } = deps.connection;
  const form = new InputForm(t("Attach to a Hub"));
  const prompt = t("The hub's address. If it has standby hubs, add their addresses, separated by commas.");
  const suggestion = hub?.addresses.join(", ") ?? `http://${DEFAULT_HUB_ADDRESS}`;
  const addresses = TypedHubAddresses.parse(await form.askText(prompt, suggestion, TypedHubAddresses));
  const token = await form.askSecret(t("Your token, from `superagent token add`."));
  const { team } = await withProgress(t("Making a test call…"), async () => {
    const client = await attachToHub({ addresses, token }, paths.checkout);
    return client.call("status", {}).finally(() => client.close());
  });
  const hasLocalTickets = !hub && (await deps.connection.call("openTickets", {}).catch(() => [])).length > 0;
  await saveHub(deps, addresses, token);

  const note = hasLocalTickets ? ` ${t("The tickets that were open on this machine wait until you detach.")}` : "";
  showInfo(t("Attached to the hub as {0}.", sanitizeLine(team?.person ?? "", 64)) + note);
}

export async function enableDevice({ connection }: ConnectDeps): Promise<void> {
  assertAttached(connection);
  await findClusterProgram();
  await saveSetting("superagent.device.enabled", true);
}

export async function detachFromHub(deps: ConnectDeps): Promise<void> {
  assertHubNotInEnvironment();
  assertAttached(deps.connection);
  await saveHub(deps, undefined);
  showInfo(t("Detached from the hub. Its tickets stay on the hub."));
}

function assertAttached({ hub }: Connection): void {
  if (!hub) throw new UserError(t("This repository is not attached to a hub."));
}

function assertHubNotInEnvironment(): void {
  if (!readVariable(process.env, "SUPERAGENT_HUB")) return;
  throw new UserError(t("The variable SUPERAGENT_HUB sets the hub. To choose one here, start VS Code without it."));
}

/** Without `addresses`, removes the repository's hub. A token is deleted once no repository uses its hub. */
function saveHub({ connection, configuration }: ConnectDeps, addresses?: string[], token = ""): Promise<void> {
  return configuration.save(async () => {
    const all = { ...vscode.workspace.getConfiguration().get<Record<string, string[]>>(HUBS_SETTING) };
    const key = findRepositoryKey(connection.paths, all) ?? (addresses ? connection.paths.checkout.repository : ".");
    const { [key]: previous, ...others } = all;
    if (previous && !Object.values(others).map(hubTokenSecretName).includes(hubTokenSecretName(previous)))
      await configuration.secrets.delete(hubTokenSecretName(previous));
    if (addresses) await configuration.secrets.store(hubTokenSecretName(addresses), token);
    await saveSetting(HUBS_SETTING, { ...others, [key]: addresses });
  });
}
