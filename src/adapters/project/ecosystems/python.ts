import * as z from "zod";
import type { Recipe } from "../../../domain/verification/project";
import { shellQuote } from "../../../lib/text";
import { isProgramInstalled } from "../../process/environment";
import { hasMakeTestTarget, type ListedProjectFiles } from "./project-files";

const tomlTable = z.record(z.string(), z.unknown()).catch({});
const Pyproject = z.object({
  project: z.object({ "optional-dependencies": tomlTable }).optional(),
  "build-system": z.unknown().optional(),
  "dependency-groups": tomlTable,
  tool: z.object({ poetry: z.object({ group: tomlTable, extras: tomlTable }).optional() }).optional(),
});

const REQUIREMENTS_FILE =
  /^(requirements([-_.](dev|tests?|testing))?|(dev|tests?)[-_]requirements|requirements\/(base|dev|tests?)|tests?\/requirements)\.txt$/;
const VENV_PYTHON = process.platform === "win32" ? ".venv/Scripts/python" : ".venv/bin/python";

/** Before Python 3.13, nothing tells git to ignore a new virtual environment. */
export const CREATE_VENV_COMMANDS = ["python3 -m venv .venv", "echo '*' > .venv/.gitignore"];
export const ACTIVATE_VENV_COMMAND = ". .venv/bin/activate";

export async function findPythonRecipes(files: ListedProjectFiles): Promise<Recipe[]> {
  const requirements = files.paths.filter((path) => REQUIREMENTS_FILE.test(path));
  const hasManifest = ["pyproject.toml", "setup.py", "setup.cfg"].some((name) => files.has(name));
  if (!hasManifest && requirements.length === 0) return [];
  const pyproject = await parsePyproject(await files.read("pyproject.toml"));
  const poetry = pyproject.tool?.poetry;
  const declaredExtras = Object.keys({ ...pyproject.project?.["optional-dependencies"], ...poetry?.extras });
  const extras = pickTestGroups([...declaredExtras, ...(await guessSetuptoolsExtras(files))]);
  const groups = pickTestGroups(Object.keys(pyproject["dependency-groups"]));
  const isPackage = pyproject.project !== undefined || pyproject["build-system"] !== undefined || files.has("setup.py");
  const editable = isPackage ? [extras.length > 0 ? `.[${extras.join(",")}]` : "."] : [];
  const pipArgs = `${flags("-e", editable)}${flags("-r", requirements)}${flags("--group", groups)} pytest`;

  const setUps: string[][] = [];
  if (files.has("uv.lock")) setUps.push([`uv sync --frozen${flags("--extra", extras)}${flags("--group", groups)}`]);
  if (isProgramInstalled("uv")) setUps.push(["uv venv --allow-existing", `uv pip install${pipArgs}`]);
  // pip knows dependency groups from version 25.1 on.
  const upgradePip = groups.length > 0 ? [`${VENV_PYTHON} -m pip install --upgrade pip`] : [];
  setUps.push([...CREATE_VENV_COMMANDS, ...upgradePip, `${VENV_PYTHON} -m pip install${pipArgs}`]);

  const poetryGroups = pickTestGroups(Object.keys(poetry?.group ?? {}));
  const poetryInstall = `poetry install${flags("--extras", extras)}${flags("--with", poetryGroups)}`;
  const makeSetUps = (await hasMakeTestTarget(files)) ? setUps.slice(0, 1) : [];
  return [
    ...(poetry || files.has("poetry.lock") ? [{ setUp: [poetryInstall], test: "poetry run pytest" }] : []),
    ...setUps.map((setUp) => ({ setUp, test: `${VENV_PYTHON} -m pytest` })),
    ...makeSetUps.map((setUp) => ({ setUp, test: `${ACTIVATE_VENV_COMMAND} && make test` })),
  ];
}

/** Repeats a flag for each value, with a space in front of each. */
function flags(flag: string, values: string[]): string {
  return values.map((value) => ` ${flag} ${shellQuote(value)}`).join("");
}

/** Returns every word in setup.py and setup.cfg that looks like a key, since setup.py is code and cannot be parsed. */
async function guessSetuptoolsExtras(files: ListedProjectFiles): Promise<string[]> {
  const text = `${await files.read("setup.py")}\n${await files.read("setup.cfg")}`;
  if (!text.includes("extras_require")) return [];
  return [...text.matchAll(/^\s*["']?(\w+)["']?\s*[:=]|["'](\w+)["']\s*:/gm)].map((key) => key[1] ?? key[2] ?? "");
}

/** A development group often brings linters and documentation tools too, so a group for tests alone is preferred. */
function pickTestGroups(names: string[]): string[] {
  const wanted = [/^(tests?|testing)$/, /^dev(elop(ment)?)?$/].find((kind) => names.some((name) => kind.test(name)));
  return [...new Set(names)].filter((name) => wanted?.test(name));
}

/** An invalid file counts as empty. When its recipes are tried, the person sees the installer's own error. */
async function parsePyproject(text = ""): Promise<z.infer<typeof Pyproject>> {
  const { parse } = await import("smol-toml");
  try {
    return Pyproject.parse(parse(text));
  } catch {
    return Pyproject.parse({});
  }
}
