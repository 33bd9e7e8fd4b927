// When a ticket changes one of Superagent's settings, the new value is "held": it has no effect until a person allows
// it, however the file reaches their checkout. Each hold is a file in git's folder, with the value to use meanwhile.
import { createHash } from "node:crypto";
import { mkdir, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parse } from "jsonc-parser";
import * as z from "zod";
import type { ChangedSetting } from "../../domain/merging/landing";
import type { ChangedFile } from "../../domain/tickets/worktree";
import { isSettingsFile } from "../../domain/verification/sensitive-files";
import { UserError } from "../../lib/errors";
import { readTextIfExists } from "../disk/read-files";
import { relativePosixPath } from "../disk/worktree-paths";
import type { Checkout } from "./checkout";
import { GitObjects } from "./objects";

/** The settings that a repository's own files may set. */
export const REPOSITORY_SETTING_KEYS = [
  "superagent.site",
  "superagent.verify",
  "superagent.worktree.include",
  "superagent.worktree.setUp",
];
export const HELD_SETTINGS_FOLDER = "superagent-held-settings";
const SETTINGS_FILE = ".vscode/settings.json";

const SettingsJson = z.record(z.string(), z.unknown());
type SettingsJson = z.infer<typeof SettingsJson>;
const SettingHold = z.object({ previous: z.unknown().optional() });

/** Returns a file's settings with each held value replaced by the previous one, and adds the held ones to `held`. */
export async function replaceHeldSettings(
  checkout: Checkout,
  file: string,
  values: SettingsJson,
  held: ChangedSetting[],
): Promise<SettingsJson> {
  const heldSettings = checkout.git && new HeldSettings(checkout);
  const effective = { ...values };
  for (const key of REPOSITORY_SETTING_KEYS) {
    const setting = { file, key, value: values[key] };
    const hold = await heldSettings?.findHold(setting);
    if (!hold) continue;
    held.push(setting);
    effective[key] = hold.previous;
  }
  return Object.fromEntries(Object.entries(effective).filter(([, value]) => value !== undefined));
}

export function allowHeldSettings(checkout: Checkout, settings: ChangedSetting[]): Promise<void> {
  return new HeldSettings(checkout).allow(settings);
}

export class HeldSettings {
  private readonly objects: GitObjects;
  private readonly folder: string;

  constructor(private readonly checkout: Checkout) {
    this.objects = GitObjects.forCheckout(checkout);
    this.folder = join(this.objects.commonDir, HELD_SETTINGS_FOLDER);
  }

  /** Finds the settings that differ between two trees, except for values that are already in effect in the checkout. */
  async findChanged(from: string, to: string, files: ChangedFile[]): Promise<ChangedSetting[]> {
    const { root } = this.checkout;
    // The settings file may be a link, in which case a change to its target changes the settings.
    const linkTarget = relativePosixPath(root, await realpath(join(root, SETTINGS_FILE)).catch(() => root));
    const settingsFiles = files.flatMap(({ path }) => {
      if (isSettingsFile(path)) return path.replace(/\.vscode$/i, "$&/settings.json");
      return path === linkTarget ? SETTINGS_FILE : [];
    });
    const changed: ChangedSetting[] = [];
    for (const file of new Set(settingsFiles)) {
      const [oldText, newText] = [await this.readTreeFile(from, file), await this.readTreeFile(to, file)];
      for (const key of REPOSITORY_SETTING_KEYS) {
        const oldValues = readFlatAndNestedValue(oldText, file, key);
        const effectiveValue = await this.readEffectiveValue(file, key);
        for (const [index, value] of readFlatAndNestedValue(newText, file, key).entries()) {
          const isNew = !includesDeep([oldValues[index], effectiveValue], value);
          if (isNew && !includesDeep(changed, { file, key, value })) changed.push({ file, key, value });
        }
      }
    }
    return changed;
  }

  async hold(settings: ChangedSetting[]): Promise<void> {
    for (const setting of settings) {
      const previous = await this.readEffectiveValue(setting.file, setting.key);
      await mkdir(this.folder, { recursive: true });
      await writeFile(this.holdPath(setting), JSON.stringify({ previous }), { flush: true });
    }
  }

  async allow(settings: ChangedSetting[]): Promise<void> {
    for (const setting of settings) await rm(this.holdPath(setting), { force: true });
  }

  /** Ends the holds on values that have not reached the checkout. */
  async dropUnusedHolds(settings: ChangedSetting[]): Promise<void> {
    for (const setting of settings)
      if (!includesDeep(await this.readCheckoutValues(setting.file, setting.key), setting.value))
        await this.allow([setting]);
  }

  /** Returns undefined if the setting's value is not held, and may be used. */
  async findHold(setting: ChangedSetting): Promise<{ previous?: unknown } | undefined> {
    const text = await readTextIfExists(this.holdPath(setting));
    return text === undefined ? undefined : SettingHold.catch({}).parse(parse(text));
  }

  private async readCheckoutValues(file: string, key: string): Promise<unknown[]> {
    const bytes = await readFile(join(this.checkout.root, file)).catch(() => undefined);
    return readFlatAndNestedValue(new TextDecoder().decode(bytes), file, key);
  }

  private async readEffectiveValue(file: string, key: string): Promise<unknown> {
    const [value] = await this.readCheckoutValues(file, key);
    const hold = await this.findHold({ file, key, value });
    return hold ? hold.previous : value;
  }

  private async readTreeFile(tree: string, file: string): Promise<string> {
    const input = `${tree}:${file}\0`;
    const output = await this.objects.runGit(["cat-file", "--batch", "--follow-symlinks", "-z"], { input });
    if (output.startsWith("symlink "))
      throw new UserError(`${file} is a link that leads out of the repository, so its settings cannot be checked.`);
    return /^\w+ blob \d+\n\ufeff?([^]*)/.exec(output)?.[1] ?? "";
  }

  private holdPath({ file, key, value }: ChangedSetting): string {
    const identity = JSON.stringify({ file: file.toLowerCase(), key, value });
    return join(this.folder, createHash("sha256").update(identity).digest("hex"));
  }
}

/** The command line reads a setting only by its whole key. VS Code also accepts the key split over nested objects. */
function readFlatAndNestedValue(text: string, file: string, key: string): [flat: unknown, nested: unknown] {
  const json = SettingsJson.safeParse(parse(text)).data ?? {};
  const values = /\.code-workspace$/i.test(file) ? (SettingsJson.safeParse(json.settings).data ?? {}) : json;
  const nested: SettingsJson = {};
  for (const [name, value] of Object.entries(values).filter(([name]) => /^superagent(\.|$)/.test(name))) {
    const segments = name.split(".");
    const last = segments.pop() ?? "";
    let parent: SettingsJson | undefined = nested;
    for (const segment of segments) {
      if (parent && !Object.hasOwn(parent, segment)) parent[segment] = {};
      parent = asObject(parent?.[segment]);
    }
    if (parent && last !== "__proto__") parent[last] = structuredClone(value);
  }
  return [values[key], key.split(".").reduce<unknown>((node, segment) => asObject(node)?.[segment], nested)];
}

function asObject(value: unknown): SettingsJson | undefined {
  return typeof value === "object" && value !== null ? (value as SettingsJson) : undefined;
}

function includesDeep(items: unknown[], value: unknown): boolean {
  return items.some((item) => isDeepStrictEqual(item, value));
}
