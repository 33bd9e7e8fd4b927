import { findCheckout } from "../../adapters/git/checkout";
import { allowHeldSettings as allow } from "../../adapters/git/held-settings";
import { type GlobalOptions, print, printJson, printToStderr } from "../../client/command-line/terminal";
import { withRepositorySettings } from "../../config/settings-file";
import type { ChangedSetting } from "../../domain/merging/landing";
import { askYesOrNo, isInteractive } from "../confirm";

/** Shows the settings that tickets have changed and that have no effect yet, and puts them in effect after a yes. */
export async function handleAllowSettings(options: GlobalOptions & { yes?: boolean }): Promise<void> {
  const checkout = await findCheckout(options.repo ?? ".");
  const settings: ChangedSetting[] = [];
  await withRepositorySettings({}, checkout, settings);
  const lines = settings.map(
    ({ file, key, value }) => `${file}: ${key} ${value === undefined ? "is removed" : `= ${JSON.stringify(value)}`}`,
  );
  if (!options.json) print(lines.join("\n") || "No setting waits to be allowed.");
  const allowed =
    settings.length > 0 &&
    (options.yes ?? (!options.json && isInteractive() && (await askYesOrNo("Put these in effect?"))));
  if (allowed) await allow(checkout, settings);
  if (options.json) printJson({ settings, allowed });
  else if (allowed)
    printToStderr("They are in effect. A `superagent serve` that is running takes them up when it restarts.");
  else if (settings.length > 0) printToStderr("They have no effect. To allow them, add --yes.");
}
