import { readdir } from "node:fs/promises";
import { join, parse } from "node:path";
import * as z from "zod";
import {
  type Specialist,
  type SpecialistCatalog,
  SpecialistName,
  SPECIALISTS_FOLDER,
} from "../../domain/knowledge/specialist";
import { AgentName } from "../../domain/messages/trigger";
import { describeZodError, getErrorMessage, ignoreMissingFile } from "../../lib/errors";
import { formatCount } from "../../lib/text";
import { readSourceFile } from "../disk/read-files";

const MAX_SPECIALISTS = 20;
const MAX_RULES_CHARACTERS = 12_000;
const MAX_WHEN_CHARACTERS = 300;
/** A name that ends in `.md.txt` matches too, so that the person is told to rename the file. */
const SPECIALIST_FILE = /^(?!\.|readme\.).*\.md(\.txt)?$/i;

const SpecialistFrontMatter = z.strictObject({
  name: SpecialistName,
  when: z
    .string("expected a sentence on when to use it")
    .overwrite((text) => text.replace(/\s+/g, " ").trim())
    .min(1, "expected a sentence on when to use it")
    .max(MAX_WHEN_CHARACTERS, `expected up to ${MAX_WHEN_CHARACTERS} characters`),
  model: z.string().trim().optional(),
  agent: z.preprocess((name) => (name === "" ? undefined : name), AgentName.optional()),
});

export async function readSpecialistCatalog(root: string): Promise<SpecialistCatalog> {
  const specialists: Specialist[] = [];
  const problems: string[] = [];
  const fileNames = await readdir(join(root, SPECIALISTS_FOLDER))
    .catch(ignoreMissingFile)
    .catch((error: unknown) => void problems.push(`${SPECIALISTS_FOLDER} cannot be read: ${getErrorMessage(error)}`));
  for (const fileName of (fileNames ?? []).filter((name) => SPECIALIST_FILE.test(name)).sort()) {
    const path = `${SPECIALISTS_FOLDER}/${fileName}`;
    try {
      if (specialists.length === MAX_SPECIALISTS)
        throw new Error(`There can be at most ${MAX_SPECIALISTS} specialists.`);
      const specialist = await readSpecialist(root, path);
      if (specialists.some(({ name }) => name === specialist.name))
        throw new Error(`Another file has the name "${specialist.name}".`);
      specialists.push(specialist);
    } catch (error) {
      problems.push(`${path} is not used. ${getErrorMessage(error).replace(/\.?$/, ".")}`);
    }
  }
  return { specialists, problems };
}

async function readSpecialist(root: string, path: string): Promise<Specialist> {
  if (!/\.md$/i.test(path)) throw new Error("Its name must end in .md.");
  const text = (await readSourceFile(root, path))?.replace(/\r\n?/g, "\n");
  if (text === undefined || /[\0\ufffd]/.test(text)) throw new Error("It must be UTF-8 text, inside this repository.");
  const [, frontMatter, body = ""] = /^\s*---[ \t]*\n([^]*?)^---[ \t]*$([^]*)/m.exec(text) ?? [];
  if (frontMatter === undefined) throw new Error("It must start with `when: …` between two lines of ---.");
  const defaultName = parse(path).name.replace(/\s+/g, "-");
  const fields = SpecialistFrontMatter.safeParse({ name: defaultName, ...parseFrontMatter(frontMatter) });
  if (!fields.success) throw new Error(describeZodError(fields.error));
  const rules = body.trim();
  if (rules.length > MAX_RULES_CHARACTERS)
    throw new Error(`Its rules are longer than ${formatCount(MAX_RULES_CHARACTERS, "character")}.`);
  return { ...fields.data, model: fields.data.model || undefined, rules };
}

/** A YAML parser would reject a sentence with a colon, and silently cut one at a #. */
function parseFrontMatter(text: string): Record<string, string> {
  const fields = [...text.matchAll(/^(\w+)[^\S\n]*[:：](.*(?:\n(?![#\n]|\w+\s*[:：]).*)*)/gm)];
  const unquote = (value: string): string => value.replace(/^[>|]-?\s/, "").replace(/^(["'])([^]*)\1$/, "$2");
  return Object.fromEntries(fields.map(([, key = "", value = ""]) => [key.toLowerCase(), unquote(value.trim())]));
}
