import { existsSync } from "node:fs";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import * as z from "zod";
import { clip } from "../../domain/text";
import { readWhole } from "./files";
import { splitNul } from "./git";
import { findShell } from "./process-tree";
import type { TicketTree } from "./ticket-tree";

const INSTRUCTION_FILES = ["AGENTS.md", "CLAUDE.md"];
const MAX_INSTRUCTIONS = 24_000;
const MAX_LIST = 800;

/** The first lockfile that is there decides. Each command leaves the lockfile as it is. */
const SET_UPS = {
  "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
  ".yarnrc.yml": "yarn install --immutable",
  "yarn.lock": "yarn install --frozen-lockfile",
  "bun.lock": "bun install --frozen-lockfile",
  "package-lock.json": "npm ci",
  "uv.lock": "uv sync --frozen",
  "poetry.lock": "poetry install",
  "Gemfile.lock": "bundle install",
  "composer.lock": "composer install",
};

const SCRIPTS = ["lint", "typecheck", "test"];
const Manifest = z.object({ scripts: z.record(z.string(), z.string()) });

const VERIFIES = {
  "uv.lock": "uv run pytest",
  "poetry.lock": "poetry run pytest",
  "pyproject.toml": "python3 -m pytest",
  "Cargo.toml": "cargo test",
  "go.mod": "go test ./...",
  gradlew: "./gradlew check",
  "pom.xml": "mvn --batch-mode verify",
  ".rspec": "bundle exec rspec",
};

export function suggestSetUp(worktree: string): string | undefined {
  return Object.entries(SET_UPS).find(([lockfile]) => existsSync(join(worktree, lockfile)))?.[1];
}

/** A command for a person to confirm as the one that verifies results. */
export async function suggestVerify(root: string): Promise<string | undefined> {
  const manifest = Manifest.safeParse(parse((await readWhole(root, "package.json")) ?? "")).data;
  const scripts = SCRIPTS.filter(
    (name) => manifest?.scripts[name] && !manifest.scripts[name].includes("no test specified"),
  );
  const manager = /^(pnpm|yarn|bun)/.exec(suggestSetUp(root) ?? "")?.[0] ?? "npm";
  if (scripts.length > 0) return scripts.map((name) => `${manager} run ${name}`).join(" && ");
  if (/^test:/m.test((await readWhole(root, "Makefile")) ?? "")) return "make test";
  return Object.entries(VERIFIES).find(([file]) => existsSync(join(root, file)))?.[1];
}

/** The end of the system prompt: the machine, the project's top level, and its instructions. */
export async function describeProject(tree: TicketTree, setUp: string | undefined): Promise<string> {
  const files = splitNul(await tree.git(["ls-files", "-z"]));
  const top = [...new Set(files.map((path) => path.replace(/\/.*/s, "/")))];
  const nested = files.filter((path) => INSTRUCTION_FILES.some((name) => path.endsWith(`/${name}`)));
  const facts = [
    `Commands run in ${findShell().description}, with no terminal and no input.`,
    top.length > 0
      ? `The worktree holds: ${clip(top.join(" "), MAX_LIST)}`
      : "There is no project here: the worktree starts empty.",
    setUp
      ? `\`${setUp}\` runs by itself, as the job set-up, before your first command.`
      : "Ignored files are missing, so dependencies may need installing.",
    nested.length > 0 &&
      `Before you work in one of these folders, read and follow its instructions: ${clip(nested.join(" "), MAX_LIST)}`,
  ];
  const seen = new Set([""]);
  const instructions: string[] = [];
  for (const name of INSTRUCTION_FILES) {
    const text = (await readWhole(tree.path, name))?.trim() ?? "";
    if (seen.has(text)) continue;
    seen.add(text);
    const rest = text.length > MAX_INSTRUCTIONS ? `\n[Cut. Read the rest of ${name}.]` : "";
    instructions.push(
      `The project's instructions, from ${name}. Read any file that it names with @.\n\n${clip(text, MAX_INSTRUCTIONS)}${rest}`,
    );
  }
  return [facts.filter(Boolean).join("\n"), ...instructions].join("\n\n");
}
