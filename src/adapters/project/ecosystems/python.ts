import * as z from "zod";
import type { Recipe } from "../../../domain/verification/project";
import { shellQuote } from "../../../lib/text";
import { isProgramInstalled } from "./installed";
import type { ListedProjectFiles } from "./project-files";

const tomlTable = z.record(z.string(), z.unknown()).catch({});
const Pyproject = z.object({
  project: z.object({ "optional-dependencies": tomlTable }).optional(),
  "build-system": z.unknown().optional(),
  "dependency-groups": tomlTable,
  tool: z.object({ poetry: z.object({ group: tomlTable, extras: tomlTable }).optional() }).optional(),
});

const TEST_GROUP_NAME = /^(tests?|testing)$/;
const DEVELOPMENT_GROUP_NAME = /^dev(elop(ment)?)?$/;
const REQUIREMENTS_FILE =
  /^(requirements([-_.](dev|tests?|testing))?|(dev|tests?)[-_]requirements|requirements\/(base|dev|tests?)|tests?\/requirements)\.txt$/;
const VENV_PYTHON = process.platform === "win32" ? ".venv/Scripts/python" : ".venv/bin/python";

/** Before Python 3.13, nothing tells git to ignore a new environment. */
export const CREATE_VENV_COMMANDS = ["python3 -m venv .venv", "echo '*' > .venv/.gitignore"];
export const ACTIVATE_VENV_COMMAND = ". .venv/bin/activate";

export async function findPythonRecipes(files: ListedProjectFiles): Promise<Recipe[]> {
  const requirements = files.paths.filter((path) => REQUIREMENTS_FILE.test(path));
  const legacy = `${await files.read("setup.py")}\n${await files.read("setup.cfg")}`;
  if (!files.has("pyproject.toml") && !files.has("setup.py") && !files.has("setup.cfg") && requirements.length === 0)
    return [];
  const pyproject = await parsePyproject(await files.read("pyproject.toml"));
  const poetry = pyproject.tool?.poetry;
  const legacyExtras = /extras_require/.test(legacy)
    ? [...legacy.matchAll(/^\s*["']?(\w+)["']?\s*[:=]|["'](\w+)["']\s*:/gm)].map(([, a, b]) => a ?? b ?? "")
    : [];
  const extras = pickTestGroups([
    ...Object.keys({ ...pyproject.project?.["optional-dependencies"], ...poetry?.extras }),
    ...legacyExtras,
  ]);
  const groups = pickTestGroups(Object.keys(pyproject["dependency-groups"]));
  const flags = (flag: string, names: string[]): string => names.map((name) => ` ${flag} ${shellQuote(name)}`).join("");
  const installs: string[][] = [];

  if (files.has("uv.lock")) installs.push([`uv sync --frozen${flags("--extra", extras)}${flags("--group", groups)}`]);
  const isPackage = pyproject.project !== undefined || pyproject["build-system"] !== undefined || files.has("setup.py");
  const own = isPackage ? ` -e ${shellQuote(extras.length > 0 ? `.[${extras.join(",")}]` : ".")}` : "";
  const packages = `${own}${flags("-r", requirements)}${flags("--group", groups)} pytest`;
  if (isProgramInstalled("uv")) installs.push(["uv venv --allow-existing", `uv pip install${packages}`]);
  installs.push([
    ...CREATE_VENV_COMMANDS,
    // pip knows dependency groups from version 25.1 on.
    ...(groups.length > 0 ? [`${VENV_PYTHON} -m pip install --upgrade pip`] : []),
    `${VENV_PYTHON} -m pip install${packages}`,
  ]);

  const withPoetry = `poetry install${flags("--extras", extras)}${flags("--with", pickTestGroups(Object.keys(poetry?.group ?? {})))}`;
  const make = /^test:/m.test((await files.read("Makefile")) ?? "") ? installs.slice(0, 1) : [];
  return [
    ...(poetry || files.has("poetry.lock") ? [{ setUp: [withPoetry], test: "poetry run pytest" }] : []),
    ...installs.map((setUp) => ({ setUp, test: `${VENV_PYTHON} -m pytest` })),
    ...make.map((setUp) => ({ setUp, test: `${ACTIVATE_VENV_COMMAND} && make test` })),
  ];
}

/** A set for development often brings linters and documentation tools too, so one for the tests alone is preferred. */
function pickTestGroups(names: string[]): string[] {
  const matching = (pattern: RegExp): string[] => [...new Set(names)].filter((name) => pattern.test(name));
  return matching(TEST_GROUP_NAME).length > 0 ? matching(TEST_GROUP_NAME) : matching(DEVELOPMENT_GROUP_NAME);
}

/** A file that is no TOML counts as empty. Trying its recipes shows the installer's own error. */
async function parsePyproject(text = ""): Promise<z.infer<typeof Pyproject>> {
  const { parse } = await import("smol-toml");
  try {
    return Pyproject.parse(parse(text));
  } catch {
    return Pyproject.parse({});
  }
}
