import { findCheckout } from "../../adapters/git/checkout";
import { allowHeldSettings } from "../../adapters/git/held-settings";
import { print, printJson, printToStderr } from "../../client/command-line/terminal";
import { withRepositorySettings } from "../../config/settings-file";
import type { ChangedSetting } from "../../domain/merging/landing";
import type { CliHandler } from "../command";
import { askYesOrNo } from "../input";

/** Shows the settings that tickets have changed and that have no effect yet, and puts them in effect after a yes. */
export const handleAllowSettings: CliHandler<{ yes?: boolean }> = async ({ repo = ".", json, yes }) => {
  const checkout = await findCheckout(repo);
  const settings: ChangedSetting[] = [];
  await withRepositorySettings({}, checkout, settings);
  const lines = settings.map(
    ({ file, key, value }) => `${file}: ${key} ${value === undefined ? "is removed" : `= ${JSON.stringify(value)}`}`,
  );
  if (!json) print(lines.join("\n") || "No setting waits to be allowed.");
  const allowed = settings.length > 0 && (yes ?? (!json && (await askYesOrNo("Put these settings in effect?"))));
  if (allowed) await allowHeldSettings(checkout, settings);
  if (json) printJson({ settings, allowed });
  else if (allowed) printToStderr("These settings are in effect. If `superagent serve` is running, restart it.");
  else if (settings.length > 0) printToStderr("These settings have no effect. To allow them, add --yes.");
};
