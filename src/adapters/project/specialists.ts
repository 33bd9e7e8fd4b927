import { readdir } from "node:fs/promises";
import { join, parse } from "node:path";
import * as z from "zod";
import {
  type Specialist,
  type SpecialistCatalog,
  SpecialistName,
  SPECIALISTS_FOLDER,
} from "../../domain/knowledge/specialist";
import { describeZodError, getErrorMessage, ignoreMissingFile } from "../../lib/errors";
import { formatCount } from "../../lib/text";
import { readSourceFile } from "../executor/file-tools";

const MAX_SPECIALISTS = 20;
const MAX_RULES_CHARACTERS = 12_000;
const MAX_WHEN_CHARACTERS = 300;

const SpecialistFrontMatter = z.strictObject({
  name: SpecialistName,
  when: z
    .string("expected a sentence on when to use it")
    .overwrite((text) => text.replace(/\s+/g, " ").trim())
    .min(1, "expected a sentence on when to use it")
    .max(MAX_WHEN_CHARACTERS, `expected up to ${MAX_WHEN_CHARACTERS} characters`),
  model: z.string().trim().optional(),
});

export async function readSpecialistCatalog(root: string): Promise<SpecialistCatalog> {
  const roster: SpecialistCatalog = { specialists: [], problems: [] };
  const listed = await readdir(join(root, SPECIALISTS_FOLDER))
    .catch(ignoreMissingFile)
    .catch(
      (error: unknown) => void roster.problems.push(`${SPECIALISTS_FOLDER} cannot be read: ${getErrorMessage(error)}`),
    );
  for (const name of (listed ?? []).filter((file) => /^(?!\.|readme\.).*\.md(\.txt)?$/i.test(file)).sort()) {
    const path = `${SPECIALISTS_FOLDER}/${name}`;
    try {
      if (roster.specialists.length === MAX_SPECIALISTS)
        throw new Error(`There can be ${MAX_SPECIALISTS} specialists.`);
      const specialist = await readSpecialist(root, path);
      if (roster.specialists.some((other) => other.name === specialist.name))
        throw new Error(`Another file has the name "${specialist.name}".`);
      roster.specialists.push(specialist);
    } catch (error) {
      roster.problems.push(`${path} is not used. ${getErrorMessage(error).replace(/\.?$/, ".")}`);
    }
  }
  return roster;
}

async function readSpecialist(root: string, path: string): Promise<Specialist> {
  if (!/\.md$/i.test(path)) throw new Error("Its name must end in .md.");
  const text = await readSourceFile(root, path);
  if (text === undefined || /[\0\ufffd]/.test(text)) throw new Error("It must be UTF-8 text, inside this repository.");
  const [, lines, body = ""] = /^\s*---[ \t]*\n([^]*?)^---[ \t]*$([^]*)/m.exec(text.replace(/\r\n?/g, "\n")) ?? [];
  if (lines === undefined) throw new Error("It must start with `when: …` between two lines of ---.");
  const head = SpecialistFrontMatter.safeParse({
    name: parse(path).name.replace(/\s+/g, "-"),
    ...parseFrontMatter(lines),
  });
  if (!head.success) throw new Error(describeZodError(head.error));
  const rules = body.trim();
  if (rules.length > MAX_RULES_CHARACTERS)
    throw new Error(`Its rules are longer than ${formatCount(MAX_RULES_CHARACTERS, "character")}.`);
  return { ...head.data, model: head.data.model || undefined, rules };
}

/** Not as YAML, which refuses a sentence at a colon and silently cuts it at a #. */
function parseFrontMatter(lines: string): Record<string, string> {
  const fields = [...lines.matchAll(/^(\w+)[^\S\n]*[:：](.*(?:\n(?![#\n]|\w+\s*[:：]).*)*)/gm)];
  return Object.fromEntries(
    fields.map(([, key = "", value = ""]) => [
      key.toLowerCase(),
      value
        .trim()
        .replace(/^[>|]-?\s/, "")
        .replace(/^(["'])([^]*)\1$/, "$2"),
    ]),
  );
}
