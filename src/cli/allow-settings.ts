import { findCheckout } from "../adapters/device/checkout";
import { allowSettings as allow } from "../adapters/device/held-settings";
import type { ChangedSetting } from "../domain/landing";
import { withRepositorySettings } from "../host/settings-file";
import { type CommonOptions, print, printJson, remark } from "../host/terminal";
import { canAsk, confirm } from "./confirm";

/** Shows the settings that tickets have changed and that have no effect yet, and puts them in effect after a yes. */
export async function allowSettings(options: CommonOptions & { yes?: boolean }): Promise<void> {
  const checkout = await findCheckout(options.repo ?? ".");
  const settings: ChangedSetting[] = [];
  await withRepositorySettings({}, checkout, settings);
  const lines = settings.map(
    ({ file, key, value }) => `${file}: ${key} ${value === undefined ? "is removed" : `= ${JSON.stringify(value)}`}`,
  );
  if (!options.json) print(lines.join("\n") || "No setting waits to be allowed.");
  const allowed =
    settings.length > 0 && (options.yes ?? (!options.json && canAsk() && (await confirm("Put these in effect?"))));
  if (allowed) await allow(checkout, settings);
  if (options.json) printJson({ settings, allowed });
  else if (allowed) remark("They are in effect. A `superagent serve` that is running takes them up when it restarts.");
  else if (settings.length > 0) remark("They have no effect. To allow them, add --yes.");
}
