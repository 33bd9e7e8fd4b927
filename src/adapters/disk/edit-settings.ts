import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { applyEdits, modify } from "jsonc-parser";
import { readTextIfExists } from "./read-files";

const BOM = "\ufeff";

/** Sets top-level keys in a JSON file, and keeps its comments and formatting. An undefined value removes its key. */
export async function editSettingsFile(path: string, values: Record<string, unknown>): Promise<void> {
  const original = (await readTextIfExists(path)) ?? "{}\n";
  const bom = original.startsWith(BOM) ? BOM : "";
  let text = original.slice(bom.length);
  const formattingOptions = { insertSpaces: !/^\t/m.test(text), tabSize: /^ +/m.exec(text)?.[0].length ?? 2 };
  // A key cannot be removed from a file that has no object yet, so removals come last.
  const entries = Object.entries(values).toSorted(([, a], [, b]) => Number(a === undefined) - Number(b === undefined));
  for (const [key, value] of entries) text = applyEdits(text, modify(text, [key], value, { formattingOptions }));
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, bom + text);
}
