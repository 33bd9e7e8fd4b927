// A value that a ticket gives one of Superagent's settings has no effect until a person allows it, however the file
// reaches their checkout. Each such value has a file in git's folder, named by a hash, that holds the value to use instead.
import { createHash } from "node:crypto";
import { mkdir, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parse } from "jsonc-parser";
import * as z from "zod";
import type { ChangedSetting } from "../../domain/merging/landing";
import type { ChangedFile } from "../../domain/tickets/worktree";
import { isSettingsFile } from "../../domain/verification/sensitive-files";
import { ignoreMissingFile, UserError } from "../../lib/errors";
import type { Checkout } from "./checkout";
import { GitObjects } from "./objects";

/** The settings that a repository's own files may set. */
export const REPOSITORY_SETTING_KEYS = [
  "superagent.verify",
  "superagent.worktree.include",
  "superagent.worktree.setUp",
];
export const HELD_SETTINGS_FOLDER = "superagent-held-settings";
const SETTINGS_FILE = ".vscode/settings.json";

const SettingsJson = z.record(z.string(), z.unknown());
const SettingHold = z.object({ previous: z.unknown().optional() });

/** A file's repository settings, with the earlier value in the place of each that is held. Those are added to `held`. */
export async function replaceHeldSettings(
  checkout: Checkout,
  file: string,
  values: Record<string, unknown>,
  held: ChangedSetting[],
): Promise<Record<string, unknown>> {
  const settings = checkout.git && new HeldSettings(checkout.root, GitObjects.forCheckout(checkout));
  const inEffect = { ...values };
  for (const key of REPOSITORY_SETTING_KEYS) {
    const setting = { file, key, value: values[key] };
    const found = await settings?.findHold(setting);
    if (!found) continue;
    held.push(setting);
    inEffect[key] = found.previous;
  }
  return Object.fromEntries(Object.entries(inEffect).filter(([, value]) => value !== undefined));
}

export function allowHeldSettings(checkout: Checkout, settings: ChangedSetting[]): Promise<void> {
  return new HeldSettings(checkout.root, GitObjects.forCheckout(checkout)).allow(settings);
}

export class HeldSettings {
  private readonly folder: string;

  constructor(
    private readonly root: string,
    private readonly objects: GitObjects,
  ) {
    this.folder = join(objects.commonDir, HELD_SETTINGS_FOLDER);
  }

  /** The settings that differ between two trees, and that the checkout does not have in effect already. */
  async findChanged(from: string, to: string, files: ChangedFile[]): Promise<ChangedSetting[]> {
    const target = await realpath(join(this.root, SETTINGS_FILE)).catch(() => this.root);
    const linked = relative(this.root, target).replaceAll(sep, "/");
    const paths = files.flatMap(({ path }) =>
      isSettingsFile(path) ? path.replace(/\.vscode$/i, "$&/settings.json") : path === linked ? SETTINGS_FILE : [],
    );
    const found: ChangedSetting[] = [];
    for (const file of new Set(paths)) {
      const [before, after] = [await this.textIn(from, file), await this.textIn(to, file)];
      for (const key of REPOSITORY_SETTING_KEYS) {
        const [old, inEffect] = [readFlatAndNestedValue(before, file, key), await this.inEffect(file, key)];
        const fresh = readFlatAndNestedValue(after, file, key).filter(
          (value, index) => !isDeepStrictEqual(value, old[index]) && !isDeepStrictEqual(value, inEffect),
        );
        for (const value of fresh)
          if (!found.some((one) => isDeepStrictEqual(one, { file, key, value }))) found.push({ file, key, value });
      }
    }
    return found;
  }

  async hold(settings: ChangedSetting[]): Promise<void> {
    for (const setting of settings) {
      const previous = await this.inEffect(setting.file, setting.key);
      await mkdir(this.folder, { recursive: true });
      await writeFile(this.pathOf(setting), JSON.stringify({ previous }), { flush: true });
    }
  }

  async allow(settings: ChangedSetting[]): Promise<void> {
    for (const setting of settings) await rm(this.pathOf(setting), { force: true });
  }

  /** Ends the holds on values that have not reached the checkout. */
  async dropUnusedHolds(settings: ChangedSetting[]): Promise<void> {
    for (const setting of settings) {
      const present = await this.inCheckout(setting.file, setting.key);
      if (!present.some((value) => isDeepStrictEqual(value, setting.value))) await this.allow([setting]);
    }
  }

  /** What to use in the place of a value that a ticket wrote. Undefined if the value itself may be used. */
  async findHold(setting: ChangedSetting): Promise<{ previous?: unknown } | undefined> {
    const text = await readFile(this.pathOf(setting), "utf8").catch(ignoreMissingFile);
    return text === undefined ? undefined : SettingHold.catch({}).parse(parse(text));
  }

  private async inCheckout(file: string, key: string): Promise<unknown[]> {
    const bytes = await readFile(join(this.root, file)).catch(() => undefined);
    return readFlatAndNestedValue(new TextDecoder().decode(bytes), file, key);
  }

  private async inEffect(file: string, key: string): Promise<unknown> {
    const [value] = await this.inCheckout(file, key);
    return ((await this.findHold({ file, key, value })) ?? { previous: value }).previous;
  }

  private async textIn(tree: string, file: string): Promise<string> {
    const output = await this.objects.runGit(["cat-file", "--batch", "--follow-symlinks", "-z"], `${tree}:${file}\0`);
    if (output.startsWith("symlink "))
      throw new UserError(`${file} is a link that leads out of the repository, so its settings cannot be checked.`);
    return /^\w+ blob \d+\n\ufeff?([^]*)/.exec(output)?.[1] ?? "";
  }

  private pathOf({ file, key, value }: ChangedSetting): string {
    const identity = JSON.stringify({ file: file.toLowerCase(), key, value });
    return join(this.folder, createHash("sha256").update(identity).digest("hex"));
  }
}

/** A setting as the command line reads it, by its whole key, and as VS Code does, which also takes it in nested parts. */
function readFlatAndNestedValue(text: string, file: string, key: string): [unknown, unknown] {
  const json = SettingsJson.safeParse(parse(text)).data ?? {};
  const values = /\.code-workspace$/i.test(file) ? (SettingsJson.safeParse(json.settings).data ?? {}) : json;
  const tree: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(values).filter(([one]) => /^superagent(\.|$)/.test(one))) {
    const parts = name.split(".");
    const last = parts.pop() ?? "";
    const parent = parts.reduce<Record<string, unknown> | undefined>(
      (node, part) => asObject(node && (Object.hasOwn(node, part) ? node[part] : (node[part] = {}))),
      tree,
    );
    if (parent && last !== "__proto__") parent[last] = structuredClone(value);
  }
  return [values[key], key.split(".").reduce<unknown>((node, part) => asObject(node)?.[part], tree)];
}

function asObject(value: unknown): Record<string, unknown> | undefined {
  return typeof value === "object" && value !== null ? (value as Record<string, unknown>) : undefined;
}
